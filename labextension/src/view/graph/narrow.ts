/** Dagre keeps links straight at any cost in width. This draws its picture together, into a sidebar if it can. */

import { append } from '../topology';
import { COLUMN_GAP, type IBox, type IRoute } from './geometry';
import { align, spread } from './rows';

/** What a sidebar shows at a readable zoom. */
const SIDEBAR_WIDTH = 340;
const SWEEPS = 6;

/** The order within each row stays, so no crossing is added. */
export function narrow(boxes: readonly IBox[], routes: readonly IRoute[]): void {
  const parents = new Map<IBox, IBox[]>();
  const children = new Map<IBox, IBox[]>();
  for (const { from, to, via } of routes) {
    [...via, to].reduce((above, below) => {
      append(parents, below, above);
      append(children, above, below);
      return below;
    }, from);
  }
  const byHeight = new Map<number, IBox[]>();
  [...boxes, ...routes.flatMap(route => route.via)].forEach(box => append(byHeight, box.y, box));
  const rows = [...byHeight]
    .sort(([one], [other]) => one - other)
    .map(([, row]) => row.sort((one, other) => one.x - other.x));
  const width = Math.max(
    SIDEBAR_WIDTH,
    ...rows.map(row => row.reduce((sum, box) => sum + box.width + COLUMN_GAP, -COLUMN_GAP))
  );

  const place = (row: IBox[]): void => spread(row, width);
  const middle = boxes.reduce((sum, box) => sum + box.x, 0) / boxes.length;
  rows.flat().forEach(box => (box.x -= middle));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    align(rows, parents, children, place);
    align([...rows].reverse(), children, parents, place);
  }
  align(rows, parents, children, place);
}
