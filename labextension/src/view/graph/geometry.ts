export interface IPoint {
  x: number;
  y: number;
}

export interface ISize {
  width: number;
  height: number;
}

/** `x` and `y` are the centre. Boxes of one row have the same `y`. */
export interface IBox extends IPoint, ISize {
  id: string;
  /** The outermost namespace that it belongs to. */
  group?: string;
}

export interface IRoute {
  from: IBox;
  to: IBox;
  /** Empty boxes, where it passes the rows between its ends. */
  via: IBox[];
}

/** The boxes lie between the origin and the size. */
export interface ILayout extends ISize {
  boxes: ReadonlyMap<string, IBox>;
  routes: readonly IRoute[];
}

export const COLUMN_GAP = 14;
export const ROW_GAP = 22;

export function least<T>(values: Iterable<T>, cost: (value: T) => number): T | undefined {
  let best: T | undefined;
  let lowest = Infinity;
  for (const value of values) {
    const own = cost(value);
    if (own < lowest) {
      [best, lowest] = [value, own];
    }
  }
  return best;
}
