import React, { useSyncExternalStore } from 'react';

import type { IPanelModel, IPanelState } from '../tokens';
import { Problems, Report } from './report';
import { Screen } from './screens';
import { Workspace } from './workspace';

interface IProps {
  model: IPanelModel;
  /** The state to draw. */
  read: () => IPanelState;
  /** For the copy in the main area, which has room for the details beside the graph. */
  wide: boolean;
}

export function Panel({ model, read, wide }: IProps): React.JSX.Element {
  const state = useSyncExternalStore(model.subscribe, read);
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
