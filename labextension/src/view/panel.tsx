import React, { useSyncExternalStore } from 'react';

import type { IPanelModel } from '../tokens';
import { Problems, Report } from './report';
import { Screen } from './screens';
import { Workspace } from './workspace';

/** `wide` is for the copy in the main area, which has room for the details beside the graph. */
export function Panel({ model, wide }: { model: IPanelModel; wide: boolean }): React.JSX.Element {
  const state = useSyncExternalStore(model.subscribe, () => model.state);
  const graph = state.connection === 'ready' ? state.graph : null;
  return (
    <div className="pm-panel" data-connection={state.connection} data-wide={wide}>
      {graph?.nodes.length ? (
        // The key keeps one notebook's filters and selection from applying to the next.
        <Workspace key={state.notebook} model={model} state={state} graph={graph} wide={wide} />
      ) : (
        <>
          <Problems problems={graph?.problems ?? []} />
          <Screen model={model} state={state} />
          <Report state={state} />
        </>
      )}
    </div>
  );
}
