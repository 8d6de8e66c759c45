/** What each card shows, as plain values, so that only a card whose values change is drawn again. */

import type { IDataset, IStatus, NodeState } from '../../protocol';
import { counted, dimensions, duration } from '../format';
import type { IconName } from '../icons';
import { type IScene, type Item, nodesIn, URGENCY } from './scene';
import { labelOf } from './sizes';

export interface IPaint {
  scene: IScene;
  statuses: ReadonlyMap<string, IStatus>;
  edited: ReadonlySet<string>;
  selected: ReadonlySet<string>;
  emphasis: { reason: 'would-run' | 'match'; ids: ReadonlySet<string> } | null;
  /** Whether the view is too far away for text and icons. */
  distant: boolean;
  elementId: (id: string) => string;
}

export interface IPillFace {
  kind: IDataset['kind'];
  label: string;
  icon: IconName;
  provided: boolean;
}

export interface ICardFace {
  kind: 'node' | 'namespace';
  state: NodeState;
  text: string;
  edited: boolean;
  lastRun?: IStatus['lastRun'];
  /** The share of a running task's cells that is done. */
  progress?: number;
}

export type Face = (IPillFace | ICardFace) & {
  name: string;
  elementId: string;
  selected: boolean;
  emphasis: string | undefined;
  distant: boolean;
};

function datasetIcon(dataset: IDataset): IconName {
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

function ownFace(item: Item, paint: IPaint): IPillFace | ICardFace {
  if (item.kind === 'dataset') {
    const { kind, provided } = item.dataset;
    return { kind, provided, label: labelOf(item), icon: datasetIcon(item.dataset) };
  }
  const nodes = nodesIn(item);
  const statuses = nodes.map(node => paint.statuses.get(node.name) ?? node.status);
  const edited = nodes.some(node => paint.edited.has(node.name));
  const [status] = statuses;
  if (item.kind === 'node' && status) {
    const text = edited && status.state === 'fresh' ? 'edited' : caption(status);
    const progress = status.cells && status.cells.done / Math.max(status.cells.total, 1);
    return { kind: item.kind, state: status.state, lastRun: status.lastRun, text, edited, progress };
  }
  const state = URGENCY.find(name => statuses.some(other => other.state === name)) ?? 'stale';
  const count = statuses.filter(other => other.state === state).length;
  const text =
    count < nodes.length ? `${count} of ${nodes.length} ${state}` : counted(count, `${state} node`);
  return { kind: item.kind, state, text, edited };
}

function faceOf(id: string, paint: IPaint): Face | null {
  const { scene, emphasis, distant } = paint;
  const item = scene.items.get(id);
  return item
    ? Object.assign(ownFace(item, paint), {
        name: item.name,
        elementId: paint.elementId(id),
        selected: paint.selected.has(id),
        emphasis: emphasis ? (emphasis.ids.has(id) ? emphasis.reason : 'dimmed') : undefined,
        distant
      })
    : null;
}

function same(one: Face | null, other: Face | null): boolean {
  return one && other
    ? (Object.keys(one) as (keyof Face)[]).every(key => one[key] === other[key])
    : one === other;
}

/** An external store for React. Through a context, one change would render every card. */
export class Faces {
  private readonly faces = new Map<string, Face | null>();
  private readonly listeners = new Map<string, () => void>();

  constructor(private paint: IPaint) {}

  /** The same object, for as long as the card looks the same. */
  get(id: string): Face | null {
    if (!this.faces.has(id)) {
      this.faces.set(id, faceOf(id, this.paint));
    }
    return this.faces.get(id) ?? null;
  }

  subscribe(id: string, listener: () => void): () => void {
    this.listeners.set(id, listener);
    return () => {
      this.listeners.delete(id);
      this.faces.delete(id);
    };
  }

  repaint(paint: IPaint): void {
    this.paint = paint;
    for (const [id, shown] of this.faces) {
      const face = faceOf(id, paint);
      if (!same(face, shown)) {
        this.faces.set(id, face);
        this.listeners.get(id)?.();
      }
    }
  }
}
