import React from 'react';

import type { NodeState } from '../protocol';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5';

/** Strokes on a 16 px grid. Each state has its own outline, so that none relies on colour. */
const PATHS = {
  fresh: `${RING}M5.2 8.2l2 2l3.6-4`,
  stale: 'M13.4 6A5.75 5.75 0 1 0 13.5 9.6M13.8 2.2V6H10',
  waiting: `${RING}M8 4.6V8l2.3 1.5`,
  running: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  failed: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  blocked: `${RING}M3.6 3.6l8.8 8.8`,
  dataset: 'M3 4c0-2.7 10-2.7 10 0s-10 2.7-10 0v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0',
  memory: 'M8 5a3 3 0 1 0 0 6a3 3 0 1 0 0-6',
  parameter: 'M2 5h12M2 11h12M5.5 2.8v4.4M10.5 8.8v4.4',
  namespace: 'M8 2l6 3l-6 3l-6-3zM2 8l6 3l6-3M2 11l6 3l6-3',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  edited: 'M2.5 13.5l.7-3.2l7.8-7.8l2.5 2.5l-7.8 7.8z',
  run: 'M4.5 2.8v10.4L13 8z',
  runner: 'M2 4h7M2 8h11M2 12h5M7.5 2.3L9.2 4L7.5 5.7M11.5 6.3L13.2 8l-1.7 1.7M5.5 10.3L7.2 12l-1.7 1.7',
  stop: 'M4 4h8v8H4z',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3',
  check: 'M3 8.5l3.2 3.2L13 4.5',
  close: 'M4 4l8 8M12 4l-8 8',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.3 10.3L14 14',
  filter: 'M2 3h12L9.5 8.5V13l-3-1.5v-3z',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  open: 'M9.5 2.5h4v4M13.5 2.5L8 8M6.5 3.5h-4v10h10v-4',
  export: 'M8 2v8M5 7l3 3l3-3M2.5 11v2.5h11V11',
  code: 'M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5',
  graph: 'M1.5 2h5v3.5h-5zM9.5 2h5v3.5h-5zM5.5 10.5h5V14h-5zM4 5.5V8h8V5.5M8 8v2.5'
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): React.JSX.Element {
  return (
    <svg className={`pm-icon pm-icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton({
  icon,
  label,
  ...rest
}: { icon: IconName; label: string } & React.ComponentProps<'button'>): React.JSX.Element {
  return (
    <button type="button" className="pm-icon-button" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function StateChip({ state, count }: { state: NodeState; count?: number }): React.JSX.Element {
  return (
    <span className={`pm-chip pm-is-${state}`}>
      <Icon name={state} />
      {count === undefined ? state : `${count.toLocaleString('en')} ${state}`}
    </span>
  );
}
