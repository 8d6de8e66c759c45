/** A layered layout in near-linear time and without recursion, for graphs too large for dagre. */

import { append } from '../topology';
import { type IBox, type IRoute, least, ROW_GAP } from './geometry';
import { align, type Neighbours, spread } from './rows';

const SWEEPS = 3;

function rowsOf(boxes: readonly IBox[], parents: Neighbours, children: Neighbours): IBox[][] {
  const ranks = new Map<IBox, number>();
  const unranked = new Map(boxes.map(box => [box, parents.get(box)?.length ?? 0]));
  const rankFrom = (start: IBox): void => {
    const queue = ranks.has(start) ? [] : [start];
    for (const box of queue) {
      ranks.set(
        box,
        (parents.get(box) ?? []).reduce((rank, up) => Math.max(rank, (ranks.get(up) ?? -1) + 1), 0)
      );
      for (const child of children.get(box) ?? []) {
        unranked.set(child, (unranked.get(child) ?? 0) - 1);
        if (unranked.get(child) === 0 && !ranks.has(child)) {
          queue.push(child);
        }
      }
    }
  };
  boxes.filter(box => !parents.has(box)).forEach(rankFrom);
  // What is left lies in or below a cycle, which collapsing a namespace can make.
  boxes.forEach(rankFrom);

  // An input sits just above its first reader, not at the very top, and so does all else that shortens links there.
  const sinking = [...ranks.keys()].filter(
    box => (children.get(box)?.length ?? 0) > (parents.get(box)?.length ?? 0)
  );
  for (const box of sinking.reverse()) {
    const first = (children.get(box) ?? []).reduce(
      (rank, down) => Math.min(rank, ranks.get(down) ?? 1),
      Infinity
    );
    ranks.set(box, Math.max(first - 1, ranks.get(box) ?? 0));
  }
  const rows = new Map<number, IBox[]>();
  boxes.forEach(box => append(rows, ranks.get(box) ?? 0, box));
  return [...rows].sort(([one], [other]) => one - other).map(([, row]) => row);
}

/** Orders a row by where its boxes wish to be, but keeps each namespace together, on one side of the others. */
function placer(boxes: readonly IBox[]): (row: IBox[]) => void {
  const sums = new Map<string | undefined, [total: number, count: number]>();
  for (const { group, x } of boxes.filter(box => box.group)) {
    const [total, count] = sums.get(group) ?? [0, 0];
    sums.set(group, [total + x, count + 1]);
  }
  const centre = ({ group, x }: IBox): number => {
    const [total, count] = sums.get(group) ?? [x, 1];
    return total / count;
  };
  return row => spread(row.sort((one, other) => centre(one) - centre(other) || one.x - other.x));
}

export function placeInLayers(boxes: readonly IBox[], routes: readonly IRoute[]): void {
  const parents = new Map<IBox, IBox[]>();
  const children = new Map<IBox, IBox[]>();
  for (const { from, to } of routes) {
    append(parents, to, from);
    append(children, from, to);
  }
  const rows = rowsOf(boxes, parents, children);
  rows.forEach(row => spread(row));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const place = placer(boxes);
    align([...rows].reverse(), children, parents, place);
    align(rows, parents, children, place);
  }
  // The last sweep drew every row towards its parents. Those above the longest row belong over their children.
  const longest = rows.indexOf(least(rows, row => -row.length) ?? []);
  align(rows.slice(0, longest).reverse(), children, parents, spread);
  let top = 0;
  for (const row of rows) {
    const height = row.reduce((most, box) => Math.max(most, box.height), 0);
    row.forEach(box => (box.y = top + height / 2));
    // Links that run far sideways need room to be told apart.
    const sideways = row
      .flatMap(box => (children.get(box) ?? []).map(child => Math.abs(child.x - box.x)))
      .reduce((most, distance) => Math.max(most, distance), 0);
    top += height + ROW_GAP + Math.min(sideways / 12, 4 * ROW_GAP);
  }
}
