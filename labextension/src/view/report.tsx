/** The lines around the graph: faults of definition, and the latest run. */

import React, { useState } from 'react';

import type { IPanelState } from '../tokens';
import { counted, withoutColours } from './format';
import { Icon, IconButton } from './icons';
import { Output, Prose } from './output';

export function Problems({ problems }: { problems: readonly string[] }): React.JSX.Element | null {
  return problems.length ? (
    <details className="pm-problems" open>
      <summary>
        <Icon name="warning" />
        {counted(problems.length, 'problem')}
      </summary>
      <ul role="alert">
        {problems.map((problem, index) => (
          <li key={index}>
            <Prose text={problem} />
          </li>
        ))}
      </ul>
    </details>
  ) : null;
}

export function Report({ state: { run, log, outcome } }: { state: IPanelState }): React.JSX.Element | null {
  const [dismissed, setDismissed] = useState<IPanelState['outcome']>(null);
  if (!run && (outcome ? outcome === dismissed : !log.length)) {
    return null;
  }
  return (
    <section className="pm-report" aria-label="Latest run">
      {run && (
        <div className="pm-progress">
          <progress aria-label="Progress" value={run.done} max={Math.max(run.total, 1)} />
          {run.done} of {run.total}
        </div>
      )}
      {!run && outcome && (
        <div className={`pm-outcome pm-is-${outcome.failed ? 'failed' : 'fresh'}`} role="status">
          <Icon name={outcome.failed ? 'failed' : 'check'} />
          <span>
            <Prose text={withoutColours(outcome.text)} />
          </span>
          <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(outcome)} />
        </div>
      )}
      {log.length > 0 && (
        <details>
          <summary>Log</summary>
          <Output items={log} />
        </details>
      )}
    </section>
  );
}
