/** The whole of a large graph in a corner: where the view is, and where the trouble is. */

import type { Viewport } from '@xyflow/react';
import React, { useMemo } from 'react';

import type { IStatus, NodeState } from '../../protocol';
import { append } from '../topology';
import { fits } from './camera';
import type { ILayout, ISize } from './geometry';
import { type IScene, nodesIn, URGENCY } from './scene';

/** A smaller graph is found again by a glance or a short drag. */
const FEWEST_ITEMS = 30;

interface IProps {
  layout: ILayout;
  scene: IScene;
  statuses: ReadonlyMap<string, IStatus>;
  size: ISize;
  viewport: Viewport;
  moveTo: (viewport: Viewport) => void;
}

/** One path for each state, with a dash for each node. The most urgent is drawn last, and so on top. */
function dashes({ layout, scene, statuses }: Pick<IProps, 'layout' | 'scene' | 'statuses'>): React.ReactNode {
  const paths = new Map<NodeState, string[]>();
  for (const { id, x, y, width } of layout.boxes.values()) {
    const item = scene.items.get(id);
    for (const node of item ? nodesIn(item) : []) {
      const { state } = statuses.get(node.name) ?? node.status;
      append(paths, state, `M${Math.round(x - width / 4)} ${Math.round(y)}h${width / 2}`);
    }
  }
  return [...URGENCY]
    .reverse()
    .map(state => <path key={state} className={`pm-is-${state}`} d={paths.get(state)?.join('')} />);
}

function Overview({ layout, scene, statuses, size, viewport, moveTo }: IProps): React.JSX.Element {
  const nodes = useMemo(() => dashes({ layout, scene, statuses }), [layout, scene, statuses]);
  const { x, y, zoom } = viewport;
  const follow = ({ buttons, clientX, clientY, currentTarget, pointerId }: React.PointerEvent): void => {
    const map = currentTarget.firstElementChild?.getBoundingClientRect();
    if (buttons === 1 && map) {
      currentTarget.setPointerCapture(pointerId);
      moveTo({
        zoom,
        x: size.width / 2 - ((clientX - map.left) / map.width) * layout.width * zoom,
        y: size.height / 2 - ((clientY - map.top) / map.height) * layout.height * zoom
      });
    }
  };
  return (
    <div className="pm-minimap" title="Drag to move the view" onPointerDown={follow} onPointerMove={follow}>
      <svg viewBox={`0 0 ${layout.width} ${layout.height}`} preserveAspectRatio="none" aria-hidden="true">
        {nodes}
        <rect x={-x / zoom} y={-y / zoom} width={size.width / zoom} height={size.height / zoom} />
      </svg>
    </div>
  );
}

export function Minimap(props: IProps): React.JSX.Element | null {
  const { layout, size, viewport } = props;
  return layout.boxes.size < FEWEST_ITEMS || fits(layout, size, viewport.zoom) ? null : (
    <Overview {...props} />
  );
}
