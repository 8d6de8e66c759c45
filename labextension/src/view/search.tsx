import React from 'react';

import { Icon } from './icons';

interface IProps {
  query: string;
  setQuery: (query: string) => void;
  matches: readonly string[];
  selected: string | undefined;
  select: (id: string) => void;
}

export function Search({ query, setQuery, matches, selected, select }: IProps): React.JSX.Element {
  const position = selected ? matches.indexOf(selected) : -1;
  const onKeyDown = (event: React.KeyboardEvent): void => {
    if (event.key === 'Escape') {
      setQuery('');
    } else if (event.key === 'Enter') {
      const next = matches.at(event.shiftKey ? Math.max(position, 0) - 1 : (position + 1) % matches.length);
      if (next) {
        select(next);
      }
    }
  };
  return (
    <div className="pm-search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search the graph"
        placeholder="Search"
        title="Enter selects the next match"
        spellCheck={false}
        value={query}
        onChange={event => setQuery(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <span aria-live="polite">
        {query.trim() && (position < 0 ? `${matches.length} found` : `${position + 1} of ${matches.length}`)}
      </span>
    </div>
  );
}
