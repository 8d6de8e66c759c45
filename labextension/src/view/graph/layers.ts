/** A layered layout in near-linear time and without recursion, for graphs too large for dagre. */

import { append } from '../topology';
import { COLUMN_GAP, type IBox, type IRoute, ROW_GAP } from './geometry';

type Neighbours = ReadonlyMap<IBox, readonly IBox[]>;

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
  const sources = boxes.filter(box => !parents.has(box));
  sources.forEach(rankFrom);
  // What is left lies in or below a cycle, which collapsing a namespace can make.
  boxes.forEach(rankFrom);

  // An input sits just above its first reader, not at the very top.
  for (const box of sources.filter(source => children.has(source))) {
    const first = (children.get(box) ?? []).reduce(
      (rank, down) => Math.min(rank, ranks.get(down) ?? 1),
      Infinity
    );
    ranks.set(box, first - 1);
  }
  const rows = new Map<number, IBox[]>();
  boxes.forEach(box => append(rows, ranks.get(box) ?? 0, box));
  return [...rows].sort(([one], [other]) => one - other).map(([, row]) => row);
}

/** Moves a row's boxes as little as will part them: each run of touching boxes centres on its members' wishes. */
function spread(row: IBox[]): void {
  row.sort((one, other) => one.x - other.x);
  const runs: { count: number; shift: number }[] = [];
  let edge = 0;
  for (const box of row) {
    const packed = edge + box.width / 2;
    let run = { count: 1, shift: box.x - packed };
    for (let last = runs.at(-1); last && last.shift > run.shift; last = runs.at(-1)) {
      const count = last.count + run.count;
      run = { count, shift: (last.shift * last.count + run.shift * run.count) / count };
      runs.pop();
    }
    runs.push(run);
    box.x = packed;
    edge += box.width + COLUMN_GAP;
  }
  let start = 0;
  for (const { count, shift } of runs) {
    row.slice(start, (start += count)).forEach(box => (box.x += shift));
  }
}

/** A neighbour that many share, such as a parameter, says little about where one of them belongs. */
function align(rows: readonly IBox[][], neighbours: Neighbours, sharers: Neighbours): void {
  for (const row of rows) {
    for (const box of row) {
      let [sum, weights] = [0, 0];
      for (const other of neighbours.get(box) ?? []) {
        const weight = 1 / (sharers.get(other)?.length ?? 1) ** 2;
        sum += other.x * weight;
        weights += weight;
      }
      box.x = weights ? sum / weights : box.x;
    }
    spread(row);
  }
}

export function placeInLayers(boxes: readonly IBox[], routes: readonly IRoute[]): void {
  const parents = new Map<IBox, IBox[]>();
  const children = new Map<IBox, IBox[]>();
  for (const { from, to } of routes) {
    append(parents, to, from);
    append(children, from, to);
  }
  const rows = rowsOf(boxes, parents, children);
  rows.forEach(spread);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    align([...rows].reverse(), children, parents);
    align(rows, parents, children);
  }
  let top = 0;
  for (const row of rows) {
    const height = row.reduce((most, box) => Math.max(most, box.height), 0);
    row.forEach(box => (box.y = top + height / 2));
    // Links between long rows run far sideways, and need room to be told apart.
    top += height + ROW_GAP + Math.min(row.length, ROW_GAP);
  }
}
