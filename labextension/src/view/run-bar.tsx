import React from 'react';

import { Icon, IconButton } from './icons';
import { RunButton } from './run-button';
import { type RunOptions, useSession } from './session';

export function RunBar({
  setOptions,
  wide
}: {
  setOptions: (options: RunOptions) => void;
  wide: boolean;
}): React.JSX.Element {
  const { model, state, topology, filters, options } = useSession();
  const { runners } = topology.graph;
  const [usual] = runners;
  return (
    <div className="pm-bar pm-run-bar">
      <RunButton primary name="Run pipeline" slice={{ pipeline: filters.pipeline || undefined }} />
      {state.run ? (
        <button type="button" className="pm-button pm-stop" onClick={() => model.stop()}>
          <Icon name="stop" />
          Stop
        </button>
      ) : (
        <label className="pm-check" title="Run the slice's nodes even if they are fresh">
          <input
            type="checkbox"
            checked={options.force ?? false}
            onChange={event => setOptions({ ...options, force: event.target.checked })}
          />
          Force
        </label>
      )}
      {runners.length > 1 && (
        <span className="pm-runner" data-chosen={options.runner !== undefined}>
          <Icon name="runner" />
          <select
            aria-label="Runner"
            title={`Runner: ${options.runner ?? usual}`}
            value={options.runner ?? usual}
            onChange={({ target: { value } }) =>
              setOptions({ ...options, runner: value === usual ? undefined : value })
            }
          >
            {runners.map(runner => (
              <option key={runner}>{runner}</option>
            ))}
          </select>
        </span>
      )}
      <span className="pm-end">
        <IconButton icon="export" label="Export the pipeline" onClick={() => model.exportNotebook()} />
        {!wide && model.hasMainArea && (
          <IconButton icon="open" label="Open in the main area" onClick={() => model.openInMainArea()} />
        )}
      </span>
    </div>
  );
}
