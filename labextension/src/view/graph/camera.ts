/** Which part of the graph is in view. */

import type { Viewport } from '@xyflow/react';
import { type RefObject, useLayoutEffect, useRef, useState } from 'react';

import { type IBox, type ILayout, type ISize, least } from './geometry';

export const MIN_ZOOM = 0.001;
export const MAX_ZOOM = 2;
/** Text can just be read at the first. A graph that does not fit even then opens at the second. */
const READABLE_ZOOM = 0.7;
const COMFORTABLE_ZOOM = 0.9;
const LARGEST_FIT = 1.15;
const MARGIN = 12;

const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

export const fits = (layout: ILayout, size: ISize, zoom: number): boolean =>
  layout.width * zoom <= size.width && layout.height * zoom <= size.height;

/** The shift that brings a point nearest the middle, without trading graph for empty space. */
function centring(point: number, length: number, room: number): number {
  const spare = room - length;
  return spare >= 0 ? spare / 2 : clamp(room / 2 - point, spare - MARGIN, MARGIN);
}

/** The `x` at or near the first item where a view of this size shows most. Straight below it may be a gap. */
function beginning({ boxes, width }: ILayout, view: ISize): number {
  const first = least(boxes.values(), box => box.y * width + Math.abs(box.x - width / 2))?.x ?? 0;
  const near = [...boxes.values()].filter(
    box => box.y < view.height && Math.abs(box.x - first) < 2 * view.width
  );
  const shown = (x: number): number =>
    near.filter(box => Math.abs(box.x - x) < (view.width - box.width) / 2).length;
  const fullest = least(near, ({ x }) => Math.abs(x - first) / width - shown(x))?.x ?? first;
  return shown(fullest) > 1.5 * shown(first) ? fullest : first;
}

/** The whole graph if it fits at `smallest`, and otherwise its beginning. */
function framed(layout: ILayout, size: ISize, smallest: number): Viewport {
  const across = (size.width - 2 * MARGIN) / layout.width;
  const whole = Math.min(across, (size.height - 2 * MARGIN) / layout.height);
  const partial = across >= smallest ? Math.min(across, COMFORTABLE_ZOOM) : COMFORTABLE_ZOOM;
  const zoom = whole >= smallest ? Math.min(whole, LARGEST_FIT) : partial;
  const spareY = size.height - layout.height * zoom;
  const start = beginning(layout, { width: size.width / zoom, height: size.height / zoom });
  const x = centring(start * zoom, layout.width * zoom, size.width);
  return { zoom, x, y: clamp(spareY / 2, MARGIN, zoom < READABLE_ZOOM ? Infinity : 2 * MARGIN) };
}

/** How far the view must move to show the whole box. */
function offset(view: Viewport, size: ISize, box: IBox): [number, number] {
  const along = (centre: number, length: number, room: number): number => {
    const half = Math.min((length * view.zoom) / 2 + MARGIN / 2, room / 2);
    return clamp(centre, half, room - half) - centre;
  };
  return [
    along(box.x * view.zoom + view.x, box.width, size.width),
    along(box.y * view.zoom + view.y, box.height, size.height)
  ];
}

const inView = (view: Viewport, size: ISize, box: IBox): boolean =>
  offset(view, size, box).every(by => by === 0);

function showing(view: Viewport, size: ISize, layout: ILayout, box: IBox): Viewport {
  if (view.zoom >= READABLE_ZOOM / 2 && inView(view, size, box)) {
    return view;
  }
  const zoom = view.zoom < READABLE_ZOOM ? COMFORTABLE_ZOOM : view.zoom;
  const centred = {
    zoom,
    x: centring(box.x * zoom, layout.width * zoom, size.width),
    y: centring(box.y * zoom, layout.height * zoom, size.height)
  };
  const [dx, dy] = offset(view, size, box);
  return zoom > view.zoom ? centred : { zoom, x: dx ? centred.x : view.x, y: dy ? centred.y : view.y };
}

/** Null until the element is first shown. A hidden panel keeps its last size, and so its view. */
export function useSize(element: RefObject<HTMLElement>): ISize | null {
  const [size, setSize] = useState<ISize | null>(null);
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) {
      return undefined;
    }
    const measure = (): void => {
      const { clientWidth: width, clientHeight: height } = target;
      if (width && height) {
        setSize(last => (last?.width === width && last.height === height ? last : { width, height }));
      }
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

export interface ICamera {
  viewport: Viewport | null;
  moveTo: (viewport: Viewport) => void;
  zoomBy: (factor: number) => void;
  fit: () => void;
}

/** Follows the graph and the panel's size until the user moves it, and keeps `target` in view. */
export function useCamera(
  layout: ILayout,
  size: ISize | null,
  target: string | undefined,
  frameKey: unknown
): ICamera {
  const [viewport, setViewport] = useState<Viewport | null>(null);
  const held = useRef<{ view: Viewport; frameKey: unknown } | null>(null);

  useLayoutEffect(() => {
    if (!size) {
      return;
    }
    const kept = held.current?.frameKey === frameKey ? held.current?.view : undefined;
    const usable = kept && [...layout.boxes.values()].some(box => inView(kept, size, box));
    const start = usable ? kept : framed(layout, size, READABLE_ZOOM);
    const box = target ? layout.boxes.get(target) : undefined;
    const view = box ? showing(start, size, layout, box) : start;
    held.current = usable || (view !== start && !fits(layout, size, view.zoom)) ? { view, frameKey } : null;
    setViewport(view);
  }, [layout, size, target, frameKey]);

  const moveTo = (view: Viewport): void => {
    held.current = { view, frameKey };
    setViewport(view);
  };
  return {
    viewport,
    moveTo,
    fit: () => size && moveTo(framed(layout, size, MIN_ZOOM)),
    zoomBy: factor => {
      if (viewport && size) {
        const zoom = clamp(viewport.zoom * factor, MIN_ZOOM, MAX_ZOOM);
        const about = (centre: number, from: number): number =>
          centre - ((centre - from) * zoom) / viewport.zoom;
        moveTo({ zoom, x: about(size.width / 2, viewport.x), y: about(size.height / 2, viewport.y) });
      }
    }
  };
}
