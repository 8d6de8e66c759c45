/** An item's size follows from its name alone, so that no change of state moves anything. */

import type { ISize } from './geometry';
import type { Item } from './scene';

/** These match `.pm-card` and `.pm-pill` in `style/cards.css`. */
const CARD = { font: '600 13px', margins: 44, narrowest: 148, height: 42 };
const PILL = { font: '12px', margins: 35, narrowest: 44, height: 22 };
const WIDEST = 240;

let ruler: { context: CanvasRenderingContext2D | null; family: string } | undefined;

function textWidth(text: string, font: string): number {
  ruler ??= {
    context: document.createElement('canvas').getContext('2d'),
    family: getComputedStyle(document.body).getPropertyValue('--jp-ui-font-family') || 'sans-serif'
  };
  if (!ruler.context) {
    return text.length * 8;
  }
  ruler.context.font = `${font} ${ruler.family}`;
  return ruler.context.measureText(text).width;
}

/** A parameter's icon and outline stand in for its prefix. */
export function labelOf(item: Item): string {
  return item.kind === 'dataset' ? item.name.replace(/^params:/, '') : item.name;
}

export function sizeOf(item: Item): ISize {
  const { font, margins, narrowest, height } = item.kind === 'dataset' ? PILL : CARD;
  const width = Math.ceil(textWidth(labelOf(item), font)) + margins;
  return { width: Math.min(Math.max(width, narrowest), WIDEST), height };
}
