/** The picture, with its mouse and keyboard handling. */

import { type Node, ReactFlow, ViewportPortal } from '@xyflow/react';
import React, { useCallback, useId, useLayoutEffect, useMemo, useRef, useState } from 'react';

import type { IStatus } from '../../protocol';
import { IconButton } from '../icons';
import { MAX_ZOOM, MIN_ZOOM, useCamera, useSize } from './camera';
import { Card, FaceSource } from './cards';
import { Faces, type IPaint } from './faces';
import type { IBox } from './geometry';
import { useLayout } from './layout';
import { Links } from './links';
import { Minimap } from './minimap';
import type { IScene, Item } from './scene';
import { type Arrow, step } from './steps';

const NODE_TYPES = { card: Card };
const ZOOM_STEP = 1.3;

/** Up to this many items are all in the page, where a screen reader and the browser's search find them. */
const ALWAYS_DRAWN = 200;

/** Below this zoom no text can be read, so cards are drawn as blocks of their state's colour. */
const DISTANT_ZOOM = 0.35;
/** There links keep this share of their usual width on the screen, or they would vanish. */
const DISTANT_LINK = 0.6;

/** The graph is not edited here, and the keys belong to the wrapper and to Lab. */
const READ_ONLY = {
  nodesDraggable: false,
  nodesConnectable: false,
  nodesFocusable: false,
  elementsSelectable: false,
  disableKeyboardA11y: true,
  zoomOnDoubleClick: false,
  deleteKeyCode: null,
  selectionKeyCode: null,
  multiSelectionKeyCode: null,
  panActivationKeyCode: null
};

interface IProps {
  frameKey: unknown;
  scene: IScene;
  statuses: ReadonlyMap<string, IStatus>;
  edited: ReadonlySet<string>;
  selected: readonly Item[];
  matches: readonly string[] | undefined;
  /** What would run. */
  lit: ReadonlySet<string> | undefined;
  setSelection: (ids: string[]) => void;
  open: (item: Item) => void;
}

/** With its size and handles given, React Flow need not draw a node to measure it. */
function flowNode({ id, x, y, width, height }: IBox): Node {
  const position = { x: x - width / 2, y: y - height / 2 };
  return { id, type: 'card', data: {}, position, width, height, measured: { width, height }, handles: [] };
}

/** React Flow redraws every node when it is given another handler. */
function useStable<A extends unknown[]>(handler: (...args: A) => unknown): (...args: A) => void {
  const latest = useRef(handler);
  useLayoutEffect(() => {
    latest.current = handler;
  });
  return useCallback((...args) => void latest.current(...args), []);
}

export function Canvas(props: IProps): React.JSX.Element {
  const { scene, statuses, edited, selected, matches, lit, setSelection, open } = props;
  const wrapper = useRef<HTMLDivElement>(null);
  const prefix = useId();
  const layout = useLayout(scene);
  const current = selected.at(-1);
  const target = !matches?.length || (current && matches.includes(current.id)) ? current?.id : matches[0];
  const size = useSize(wrapper);
  const camera = useCamera(layout, size, target, props.frameKey);
  const nodes = useMemo(() => [...layout.boxes.values()].map(flowNode), [layout]);
  const selectedIds = useMemo(() => new Set(selected.map(item => item.id)), [selected]);
  const zoom = camera.viewport?.zoom ?? 1;
  const distant = zoom < DISTANT_ZOOM;
  const paint = useMemo(
    (): IPaint => ({
      scene,
      statuses,
      edited,
      selected: selectedIds,
      emphasis: lit?.size
        ? { reason: 'would-run', ids: lit }
        : matches
          ? { reason: 'match', ids: new Set(matches) }
          : null,
      distant,
      elementId: id => prefix + encodeURIComponent(id)
    }),
    [scene, statuses, edited, selectedIds, lit, matches, distant, prefix]
  );
  const [faces] = useState(() => new Faces(paint));
  useLayoutEffect(() => faces.repaint(paint), [faces, paint]);

  const choose = (id: string | undefined, extend: boolean): void => {
    const anchor = selected[0]?.id;
    if (id) {
      setSelection(extend && anchor && anchor !== id ? [anchor, id] : [id]);
    }
  };
  const onNodeClick = useStable(
    (event: React.MouseEvent, { id }: Node) =>
      event.detail < 2 && choose(id, event.shiftKey || event.ctrlKey || event.metaKey)
  );
  const onPaneClick = useStable((event: React.MouseEvent) => event.detail < 2 && setSelection([]));
  const onViewportChange = useStable(camera.moveTo);
  const onKeyDown = (event: React.KeyboardEvent): void => {
    const move = (): void =>
      choose(step(layout, current && layout.boxes.get(current.id), event.key as Arrow)?.id, event.shiftKey);
    const actions: Partial<Record<string, () => void>> = {
      ArrowUp: move,
      ArrowDown: move,
      ArrowLeft: move,
      ArrowRight: move,
      Enter: () => current && open(current),
      Escape: () => setSelection([]),
      '+': () => camera.zoomBy(ZOOM_STEP),
      '=': () => camera.zoomBy(ZOOM_STEP),
      '-': () => camera.zoomBy(1 / ZOOM_STEP),
      '0': camera.fit
    };
    const action = actions[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  };

  return (
    <>
      <div
        ref={wrapper}
        className="pm-canvas"
        role="listbox"
        aria-label="Graph"
        aria-multiselectable="true"
        aria-activedescendant={current && paint.elementId(current.id)}
        data-distant={distant}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onClick={() => wrapper.current?.focus({ preventScroll: true })}
      >
        {camera.viewport && (
          <FaceSource.Provider value={faces}>
            <ReactFlow
              {...READ_ONLY}
              nodes={nodes}
              nodeTypes={NODE_TYPES}
              onlyRenderVisibleElements={nodes.length > ALWAYS_DRAWN}
              minZoom={MIN_ZOOM}
              maxZoom={MAX_ZOOM}
              defaultViewport={camera.viewport}
              viewport={camera.viewport}
              onViewportChange={onViewportChange}
              onNodeClick={onNodeClick}
              onPaneClick={onPaneClick}
            >
              <ViewportPortal>
                <Links
                  layout={layout}
                  selected={selectedIds}
                  lit={lit}
                  thickness={distant ? DISTANT_LINK / zoom : 1}
                />
              </ViewportPortal>
            </ReactFlow>
          </FaceSource.Provider>
        )}
      </div>
      {size && camera.viewport && (
        <Minimap {...{ layout, scene, statuses, size }} viewport={camera.viewport} moveTo={camera.moveTo} />
      )}
      <div className="pm-zoom">
        <IconButton icon="plus" label="Zoom in" onClick={() => camera.zoomBy(ZOOM_STEP)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => camera.zoomBy(1 / ZOOM_STEP)} />
        <IconButton icon="fit" label="Fit the graph" onClick={camera.fit} />
      </div>
    </>
  );
}
