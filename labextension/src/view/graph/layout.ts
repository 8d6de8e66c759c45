/** Where each item goes, from top to bottom. */

import { type EdgeLabel, Graph, type GraphLabel, layout as dagre, type NodeLabel } from '@dagrejs/dagre';
import { useMemo } from 'react';

import { COLUMN_GAP, type IBox, type ILayout, type IRoute, ROW_GAP } from './geometry';
import { placeInLayers } from './layers';
import { narrow } from './narrow';
import type { IScene, Item, Link } from './scene';
import { sizeOf } from './sizes';

/** Beyond these dagre blocks the page for seconds, and on a long chain it overflows the stack. */
const DAGRE_LIMITS = { boxes: 200, routes: 320 };

interface IStructure {
  boxes: IBox[];
  links: readonly Link[];
}

function placeWithDagre(boxes: readonly IBox[], routes: readonly IRoute[]): void {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  // In a larger graph links run further sideways, and need room to be told apart.
  graph.setGraph({ nodesep: COLUMN_GAP, edgesep: 8, ranksep: ROW_GAP + Math.round(boxes.length / 10) });
  boxes.forEach(({ id, width, height }) => graph.setNode(id, { width, height }));
  routes.forEach(({ from, to }) => graph.setEdge(from.id, to.id, {}));
  dagre(graph);
  // Mirrored, since dagre puts what was defined first on the right.
  for (const box of boxes) {
    const { x = 0, y = 0 } = graph.node(box.id);
    Object.assign(box, { x: -x, y });
  }
  for (const route of routes) {
    // Dagre's points alternate between rows and the gaps between them.
    const points = graph.edge(route.from.id, route.to.id).points ?? [];
    route.via = points
      .slice(1, -1)
      .filter((_, index) => index % 2 === 1)
      .map(({ x, y }) => ({ x: -x, y, id: '', width: 0, height: 0 }));
  }
  narrow(boxes, routes);
}

function layOut({ boxes, links }: IStructure): ILayout {
  const byId = new Map(boxes.map(box => [box.id, box]));
  const routes = links.flatMap(([source, target]): IRoute[] => {
    const [from, to] = [byId.get(source), byId.get(target)];
    return from && to ? [{ from, to, via: [] }] : [];
  });
  const small = boxes.length <= DAGRE_LIMITS.boxes && routes.length <= DAGRE_LIMITS.routes;
  (small ? placeWithDagre : placeInLayers)(boxes, routes);

  const extents = [...boxes, ...routes.flatMap(route => route.via)];
  const left = extents.reduce((edge, box) => Math.min(edge, box.x - box.width / 2), Infinity);
  const right = extents.reduce((edge, box) => Math.max(edge, box.x + box.width / 2), -Infinity);
  const height = boxes.reduce((edge, box) => Math.max(edge, box.y + box.height / 2), 0);
  extents.forEach(box => (box.x -= left));
  return { boxes: byId, routes, width: right - left, height };
}

function groupOf(item: Item): string | undefined {
  const namespace = item.kind === 'node' ? item.node.namespace : /^(?:params:)?(.+)\./.exec(item.name)?.[1];
  return namespace?.split('.')[0];
}

/** The kernel sends a new graph after most cells. Only one with another structure is laid out. */
export function useLayout(scene: IScene): ILayout {
  const structure = useMemo(() => {
    const boxes = [...scene.items.values()].map(item => ({
      id: item.id,
      group: groupOf(item),
      x: 0,
      y: 0,
      ...sizeOf(item)
    }));
    return JSON.stringify({ boxes, links: scene.links } satisfies IStructure);
  }, [scene]);
  return useMemo(() => layOut(JSON.parse(structure) as IStructure), [structure]);
}
