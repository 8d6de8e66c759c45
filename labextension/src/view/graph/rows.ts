/** Places boxes from left to right within their rows. */

import { COLUMN_GAP, type IBox } from './geometry';

export type Neighbours = ReadonlyMap<IBox, readonly IBox[]>;

/**
 * Moves a row's boxes as little as will part them, in their order and within `width` around zero.
 * Each run of touching boxes centres on where its members wish to be.
 */
export function spread(row: IBox[], width = Infinity): void {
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
    const within = Math.min(Math.max(shift, -width / 2), width / 2 - edge + COLUMN_GAP);
    row.slice(start, (start += count)).forEach(box => (box.x += within));
  }
}

/** A neighbour that many share, such as a parameter, says little about where one of them belongs. */
export function align(
  rows: readonly IBox[][],
  neighbours: Neighbours,
  sharers: Neighbours,
  place: (row: IBox[]) => void
): void {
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
    place(row);
  }
}
