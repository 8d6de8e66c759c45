/** Where an arrow key leads. */

import { type IBox, type ILayout, least } from './geometry';

export type Arrow = 'ArrowUp' | 'ArrowDown' | 'ArrowLeft' | 'ArrowRight';

/** Sideways within a row. Up and down along a link, or else to the next row, so that all can be reached. */
export function step(layout: ILayout, from: IBox | undefined, arrow: Arrow): IBox | undefined {
  const boxes = [...layout.boxes.values()];
  if (!from) {
    return least(boxes, box => box.y * layout.width + box.x);
  }
  const sign = arrow === 'ArrowUp' || arrow === 'ArrowLeft' ? -1 : 1;
  const distance = (box: IBox): number => Math.abs(box.y - from.y) * layout.width + Math.abs(box.x - from.x);
  if (arrow === 'ArrowLeft' || arrow === 'ArrowRight') {
    return least(
      boxes.filter(box => box.y === from.y && (box.x - from.x) * sign > 0),
      distance
    );
  }
  const ahead = (box: IBox): boolean => (box.y - from.y) * sign > 0;
  const linked = layout.routes.flatMap(route =>
    route.from === from ? route.to : route.to === from ? route.from : []
  );
  return least(linked.filter(ahead), distance) ?? least(boxes.filter(ahead), distance);
}
