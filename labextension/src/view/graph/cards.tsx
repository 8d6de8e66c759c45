/** How one item looks. */

import type { NodeProps } from '@xyflow/react';
import React, { createContext, memo, useContext } from 'react';

import type { IDataset, IStatus, NodeState } from '../../protocol';
import { counted, dimensions, duration } from '../format';
import { Icon, type IconName } from '../icons';
import { type IScene, type Item, nodesIn, URGENCY } from './scene';
import { labelOf } from './sizes';

/** Cards read what changes from here, so that React Flow's own nodes change only with the layout. */
export interface IPaint {
  scene: IScene;
  statuses: ReadonlyMap<string, IStatus>;
  edited: ReadonlySet<string>;
  selected: ReadonlySet<string>;
  emphasis: { reason: 'would-run' | 'match'; ids: ReadonlySet<string> } | null;
  elementId: (id: string) => string;
}

export const Paint = createContext<IPaint | null>(null);

export function datasetIcon(dataset: IDataset): IconName {
  if (!dataset.provided) {
    return 'warning';
  }
  return dataset.kind === 'parameter' ? 'parameter' : dataset.type ? 'dataset' : 'memory';
}

function caption({ state, error, shapes, seconds, lastRun, reasons, cells }: IStatus): string {
  if (cells) {
    return `${cells.done} of ${counted(cells.total, 'cell')}`;
  }
  if (state !== 'fresh') {
    return (state === 'failed' && error) || (state === 'stale' && reasons[0]?.replaceAll('`', '')) || state;
  }
  const [shape] = Object.values(shapes).filter(text => / \d/.test(text));
  const time = lastRun === 'ran' && seconds !== null ? duration(seconds) : (lastRun ?? 'fresh');
  return shape ? `${dimensions(shape)} · ${time}` : time;
}

interface IFaceProps {
  item: Item;
  elementId: string;
  selected: boolean;
  emphasis?: string;
  state?: NodeState;
  lastRun?: IStatus['lastRun'];
  text?: string;
  edited?: boolean;
  /** The share of a running task's cells that is done. */
  progress?: number;
}

const Face = memo(function Face({ item, state = 'stale', text, edited, ...props }: IFaceProps) {
  const common = {
    id: props.elementId,
    role: 'option',
    'aria-selected': props.selected,
    'data-emphasis': props.emphasis
  };
  if (item.kind === 'dataset') {
    const { kind, provided } = item.dataset;
    const description = `${kind} ${item.name}${provided ? '' : ', which nothing provides'}`;
    return (
      <div
        {...common}
        className="pm-item pm-pill"
        data-dataset={item.name}
        data-kind={kind}
        data-missing={!provided || undefined}
        aria-label={description}
        title={description}
      >
        <Icon name={datasetIcon(item.dataset)} />
        <span>{labelOf(item)}</span>
      </div>
    );
  }
  const isNode = item.kind === 'node';
  return (
    <div
      {...common}
      {...(isNode ? { 'data-node': item.name, 'data-state': state } : { 'data-namespace': item.name })}
      className={`pm-item pm-card pm-is-${state}`}
      data-last-run={props.lastRun ?? undefined}
      data-edited={edited || undefined}
      aria-label={`${item.kind} ${item.name}, ${state}${edited ? ', edited' : ''}`}
      title={`${item.name}\n${text}`}
    >
      <Icon name={state} />
      <strong>{item.name}</strong>
      <small>{text}</small>
      {props.progress !== undefined && <i className="pm-done" style={{ scale: `${props.progress} 1` }} />}
      {edited && (
        <span className="pm-badge" title="Edited since its cell was run">
          <Icon name="edited" />
        </span>
      )}
    </div>
  );
});

function liveProps(item: Item, paint: IPaint): Partial<IFaceProps> {
  const nodes = nodesIn(item);
  const statuses = nodes.map(node => paint.statuses.get(node.name) ?? node.status);
  const edited = nodes.some(node => paint.edited.has(node.name));
  const [status] = statuses;
  if (!status) {
    return {};
  }
  if (item.kind === 'node') {
    const text = edited && status.state === 'fresh' ? 'edited' : caption(status);
    const progress = status.cells && status.cells.done / Math.max(status.cells.total, 1);
    return { state: status.state, lastRun: status.lastRun, text, edited, progress };
  }
  const state = URGENCY.find(name => statuses.some(other => other.state === name));
  const count = statuses.filter(other => other.state === state).length;
  const text =
    count < nodes.length ? `${count} of ${nodes.length} ${state}` : counted(count, `${state} node`);
  return { state, text, edited };
}

export function Card({ id }: NodeProps): React.JSX.Element | null {
  const paint = useContext(Paint);
  const item = paint?.scene.items.get(id);
  if (!paint || !item) {
    return null;
  }
  const { emphasis } = paint;
  return (
    <Face
      item={item}
      elementId={paint.elementId(id)}
      selected={paint.selected.has(id)}
      emphasis={emphasis ? (emphasis.ids.has(id) ? emphasis.reason : 'dimmed') : undefined}
      {...liveProps(item, paint)}
    />
  );
}
