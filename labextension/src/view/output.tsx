import React from 'react';

import type { Shown } from '../protocol';
import { withoutColours } from './format';

export function Figure({ png }: { png: string }): React.JSX.Element {
  return <img className="pm-figure" alt="Figure" src={`data:image/png;base64,${png}`} />;
}

export function Output({ items }: { items: readonly Shown[] }): React.JSX.Element {
  return (
    <div className="pm-output">
      {items.map((item, index) =>
        item.kind === 'image' ? (
          <Figure key={index} png={item.png} />
        ) : (
          <pre key={index} className={`pm-${item.kind}`}>
            {withoutColours(item.text)}
          </pre>
        )
      )}
    </div>
  );
}

/** The kernel's messages put names between backticks. */
export function Prose({ text }: { text: string }): React.JSX.Element {
  return (
    <>
      {text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </>
  );
}
