/** All links as a few paths. A component for each costs more than the cards do. */

import React, { memo, useMemo } from 'react';

import type { ILayout, IRoute } from './geometry';

const ARROW = 4.5;

/** A link runs straight for this far above and below the middle of a row that it passes. */
const CLEARANCE = 14;

/** The browser strokes the whole of any path that touches what it repaints, so each holds only a band of links. */
const LINKS_PER_PATH = 40;

function bands(routes: readonly IRoute[]): IRoute[][] {
  const sorted = [...routes].sort((one, other) => one.from.y - other.from.y || one.from.x - other.from.x);
  return Array.from({ length: Math.ceil(sorted.length / LINKS_PER_PATH) }, (_, index) =>
    sorted.slice(index * LINKS_PER_PATH, (index + 1) * LINKS_PER_PATH)
  );
}

function line({ from, to, via }: IRoute): string {
  let [x, y] = [from.x, from.y + from.height / 2];
  let path = `M${x} ${y}`;
  const curveTo = (nextX: number, nextY: number): void => {
    const pull = Math.max((nextY - y) / 2, nextY < y ? 60 : 0);
    path += `C${x} ${y + pull} ${nextX} ${nextY - pull} ${nextX} ${nextY}`;
    [x, y] = [nextX, nextY];
  };
  for (const bend of to.y > from.y ? via : []) {
    curveTo(bend.x, bend.y - CLEARANCE);
    path += `V${(y += 2 * CLEARANCE)}`;
  }
  curveTo(to.x, to.y - to.height / 2 - ARROW);
  return path;
}

function head({ to }: IRoute): string {
  return `M${to.x} ${to.y - to.height / 2}l-3.2 ${-ARROW}h6.4z`;
}

const Bundle = memo(function Bundle({ routes, className }: { routes: readonly IRoute[]; className: string }) {
  return (
    <g className={className}>
      {bands(routes).map((band, index) => (
        <React.Fragment key={index}>
          <path className="pm-line" d={band.map(line).join('')} />
          <path className="pm-arrow" d={band.map(head).join('')} />
        </React.Fragment>
      ))}
    </g>
  );
});

interface IProps {
  layout: ILayout;
  selected: ReadonlySet<string>;
  lit: ReadonlySet<string> | undefined;
  /** A multiple of the usual width. */
  thickness: number;
}

export const Links = memo(function Links({ layout, selected, lit, thickness }: IProps) {
  const stressed = useMemo(
    () =>
      layout.routes.filter(({ from, to }) =>
        lit ? lit.has(from.id) && lit.has(to.id) : selected.has(from.id) || selected.has(to.id)
      ),
    [layout, selected, lit]
  );
  return (
    <svg
      className="pm-links"
      style={{ '--pm-thickness': thickness } as React.CSSProperties}
      aria-hidden="true"
    >
      <Bundle className="pm-plain" routes={layout.routes} />
      <Bundle className="pm-stressed" routes={stressed} />
    </svg>
  );
});
