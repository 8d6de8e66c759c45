import React, { useMemo, useState } from 'react';

import { enclosing, NO_FILTERS } from './graph/scene';
import { Icon, IconButton } from './icons';
import { RunButton } from './run-button';
import { useSession } from './session';
import { pipelineFor } from './topology';

const distinct = (names: string[]): string[] => [...new Set(names)].sort();

function Choice(props: {
  label: string;
  names: string[];
  value: string;
  choose: (name: string) => void;
}): React.JSX.Element | null {
  return props.names.length ? (
    <select aria-label={props.label} value={props.value} onChange={event => props.choose(event.target.value)}>
      <option value="">All {props.label.toLowerCase()}s</option>
      {props.names.map(name => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  ) : null;
}

function Namespaces({ names }: { names: string[] }): React.JSX.Element {
  const { filters, setFilters } = useSession();
  const { collapsed } = filters;
  const all = names.every(name => collapsed.includes(name));
  return (
    <div className="pm-bar pm-namespaces" role="group" aria-label="Namespaces">
      <button type="button" className="pm-button" onClick={() => setFilters({ collapsed: all ? [] : names })}>
        {all ? 'Expand all' : 'Collapse all'}
      </button>
      {names.map(name => (
        <button
          type="button"
          key={name}
          className="pm-button pm-toggle"
          aria-label={`Collapse ${name}`}
          aria-pressed={collapsed.includes(name)}
          onClick={() =>
            setFilters({
              collapsed: collapsed.includes(name)
                ? collapsed.filter(other => other !== name)
                : [...collapsed, name]
            })
          }
        >
          <span>{name}</span>
        </button>
      ))}
    </div>
  );
}

/** Everything that narrows the graph, around the search box given as the child. */
export function Filters({ children }: React.PropsWithChildren): React.JSX.Element {
  const { topology, filters, setFilters } = useSession();
  const { nodes, pipelines } = topology.graph;
  const [listed, setListed] = useState(false);
  const tags = useMemo(() => distinct(nodes.flatMap(node => node.tags)), [nodes]);
  const namespaces = useMemo(() => distinct(nodes.flatMap(node => enclosing(node.namespace))), [nodes]);
  const { pipeline, tag, hideDatasets } = filters;
  const narrowing = pipeline || pipelines.some(name => nodes.some(node => !node.pipelines.includes(name)));
  const tagged = nodes.filter(node => node.tags.includes(tag));
  return (
    <>
      <div className="pm-bar pm-filters">
        <div className="pm-find">
          {children}
          <IconButton
            icon="dataset"
            label="Hide datasets"
            aria-pressed={hideDatasets}
            onClick={() => setFilters({ hideDatasets: !hideDatasets })}
          />
          {namespaces.length > 0 && (
            <IconButton
              icon="namespace"
              label="Namespaces"
              aria-expanded={listed}
              onClick={() => setListed(!listed)}
            />
          )}
        </div>
        <Choice
          label="Pipeline"
          names={narrowing ? pipelines : []}
          value={pipeline}
          choose={name => setFilters({ pipeline: name })}
        />
        <Choice label="Tag" names={tags} value={tag} choose={name => setFilters({ tag: name })} />
        {tag && (
          <RunButton name="Run tag" slice={{ pipeline: pipeline || pipelineFor(tagged, ''), tags: [tag] }} />
        )}
      </div>
      {listed && namespaces.length > 0 && <Namespaces names={namespaces} />}
    </>
  );
}

export function NothingShown(): React.JSX.Element {
  const { setFilters } = useSession();
  return (
    <div className="pm-screen">
      <Icon name="filter" />
      <h2>No node passes these filters</h2>
      <button type="button" className="pm-button" onClick={() => setFilters(NO_FILTERS)}>
        Clear the filters
      </button>
    </div>
  );
}
