/** The panel once there are nodes. It holds what the user chose; the model holds the rest. */

import React, { useCallback, useMemo, useState } from 'react';

import type { IGraph } from '../protocol';
import { runCommand } from '../slices';
import type { IPanelModel, IPanelState, ISlice } from '../tokens';
import { Inspector } from './details/inspector';
import { Filters, NothingShown } from './filters';
import { counted } from './format';
import { Canvas } from './graph/canvas';
import {
  type IFilters,
  type Item,
  itemsHolding,
  NO_FILTERS,
  sceneOf,
  search,
  stillValid
} from './graph/scene';
import { Problems, Report } from './report';
import { RunBar } from './run-bar';
import { Search } from './search';
import { type ISession, type RunOptions, Session } from './session';
import { Tally } from './tally';
import { topologyOf, wouldRun } from './topology';

interface IProps {
  model: IPanelModel;
  state: IPanelState;
  graph: IGraph;
  wide: boolean;
}

/** One button may have the focus while another is hovered. The later one wins, until it is left. */
function usePreview(): [ISlice | undefined, ISession['preview']] {
  const [slices, setSlices] = useState<ISlice[]>([]);
  const preview = useCallback((slice: ISlice) => {
    setSlices(others => [...others, slice]);
    return () => setSlices(all => all.filter(other => other !== slice));
  }, []);
  return [slices.at(-1), preview];
}

export function Workspace({ model, state, graph, wide }: IProps): React.JSX.Element {
  const [chosenFilters, setChosenFilters] = useState(NO_FILTERS);
  const [options, setOptions] = useState<RunOptions>({});
  const [query, setQuery] = useState('');
  const [selection, setSelection] = useState<readonly string[]>([]);
  const [previewed, preview] = usePreview();

  const topology = useMemo(() => topologyOf(graph), [graph]);
  const filters = useMemo(() => stillValid(chosenFilters, graph), [chosenFilters, graph]);
  const scene = useMemo(() => sceneOf(topology, filters), [topology, filters]);
  const selected = useMemo(() => selection.flatMap(id => scene.items.get(id) ?? []), [selection, scene]);
  const matches = useMemo(() => search(scene, query), [scene, query]);
  const forecast = useMemo(
    () => previewed && wouldRun(topology, previewed, state.statuses, state.edited),
    [previewed, topology, state.statuses, state.edited]
  );
  const lit = useMemo(() => forecast && itemsHolding(scene, forecast), [scene, forecast]);

  const setFilters = (change: Partial<IFilters>): void => setChosenFilters({ ...filters, ...change });
  const select = (id: string | null): void => setSelection(id ? [id] : []);
  const open = (item: Item): void => {
    if (item.kind === 'node') {
      model.goTo(item.name);
    } else if (item.kind === 'namespace') {
      setFilters({ collapsed: filters.collapsed.filter(name => name !== item.name) });
    }
  };

  // The first click opens the details, which may move the item from under the second.
  const onDoubleClick = ({ target }: React.MouseEvent): void => {
    const item = selected.at(-1);
    if (item && target instanceof Element && !target.closest('.pm-details, .pm-zoom, .pm-minimap')) {
      open(item);
    }
  };

  return (
    <Session.Provider value={{ model, state, topology, filters, setFilters, options, preview, select }}>
      <div className="pm-head">
        <RunBar setOptions={setOptions} wide={wide} />
        <Filters>
          <Search
            query={query}
            setQuery={setQuery}
            matches={matches ?? []}
            selected={selected[0]?.id}
            select={select}
          />
        </Filters>
      </div>
      <Problems problems={graph.problems} />
      <div className="pm-body" onDoubleClick={onDoubleClick}>
        <div className="pm-stage">
          {scene.items.size ? (
            <Canvas
              // Other filters draw another picture, which is framed anew.
              frameKey={chosenFilters}
              scene={scene}
              statuses={state.statuses}
              edited={state.edited}
              selected={selected}
              matches={matches}
              lit={lit}
              setSelection={setSelection}
              open={open}
            />
          ) : (
            <NothingShown />
          )}
          {state.busy && !state.run && (
            <span className="pm-busy" title="A run starts when the running cell ends">
              Kernel busy
            </span>
          )}
          {previewed && forecast && (
            <div className="pm-forecast" role="tooltip">
              {forecast.size ? `Would run ${counted(forecast.size, 'node')}` : 'Nothing to run'}
              <code>{runCommand(previewed)}</code>
            </div>
          )}
        </div>
        {(wide || selected.length > 0) && <Inspector selected={selected} open={open} />}
      </div>
      <Report state={state} />
      <Tally scene={scene} selected={selected.at(-1)} />
    </Session.Provider>
  );
}
