/** The lines around the graph: faults of definition, the count by state, and the latest run. */

import React from 'react';

import type { NodeState } from '../protocol';
import type { IPanelState } from '../tokens';
import { counted, withoutColours } from './format';
import { URGENCY } from './graph/scene';
import { Icon, StateChip } from './icons';
import { Output } from './output';

export function Problems({ problems }: { problems: readonly string[] }): React.JSX.Element | null {
  return problems.length ? (
    <details className="pm-problems" open>
      <summary>
        <Icon name="warning" />
        {counted(problems.length, 'problem')}
      </summary>
      <ul role="alert">
        {problems.map((problem, index) => (
          <li key={index}>{problem}</li>
        ))}
      </ul>
    </details>
  ) : null;
}

/** Doubles as the legend of the state icons. */
export function Tally({ state }: { state: IPanelState }): React.JSX.Element {
  const counts = new Map<NodeState, number>();
  state.statuses.forEach(status => counts.set(status.state, (counts.get(status.state) ?? 0) + 1));
  return (
    <div className="pm-bar pm-tally">
      {URGENCY.filter(name => counts.has(name)).map(name => (
        <StateChip key={name} state={name} count={counts.get(name)} />
      ))}
      {state.busy && !state.run && (
        <span className="pm-end pm-busy" title="A run starts when the running cell ends">
          Kernel busy
        </span>
      )}
    </div>
  );
}

export function Report({ state: { run, log, outcome } }: { state: IPanelState }): React.JSX.Element | null {
  if (!run && !outcome && !log.length) {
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
          <span>{withoutColours(outcome.text)}</span>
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
