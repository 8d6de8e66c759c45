/** What the view sees of the active notebook's pipeline, and what it can ask for. */

import type { Details, IGraph, IStatus, Shown } from './protocol';

export type Connection =
  | 'no-notebook'
  | 'no-kernel'
  | 'connecting'
  | 'not-loaded'
  | 'not-installed'
  | 'other-language'
  | 'other-version'
  | 'dead'
  | 'ready';

/** The flags of `run`. Different flags intersect. */
export interface ISlice {
  pipeline?: string;
  nodes?: string[];
  fromNodes?: string[];
  toNodes?: string[];
  tags?: string[];
  only?: boolean;
  force?: boolean;
  runner?: string;
}

/** Replaced whole on every change. Parts that did not change keep their identity. */
export interface IPanelState {
  connection: Connection;
  /** The notebook's path. */
  notebook: string | null;
  graph: IGraph | null;
  /** By node. These are live; the ones inside `graph` are only as of that message. */
  statuses: ReadonlyMap<string, IStatus>;
  /** The nodes whose cells were edited since they were run. */
  edited: ReadonlySet<string>;
  /** The run in progress, whoever started it. */
  run: { done: number; total: number } | null;
  /** Whether the kernel is executing anything. */
  busy: boolean;
  /** What the panel's latest command printed. */
  log: readonly Shown[];
  /** How that command ended, or a later run that a cell started. */
  outcome: { failed: boolean; text: string } | null;
}

export interface IPanelModel {
  readonly state: IPanelState;
  readonly subscribe: (listener: () => void) => () => void;
  /** Runs edited node cells first. */
  run(slice: ISlice): void;
  stop(): void;
  details(kind: 'node' | 'dataset', name: string): Promise<Details>;
  /** Show the node's cell, or open its file. */
  goTo(node: string): void;
  insertLoadCell(dataset: string): void;
  insertExampleCell(): void;
  /** Add `%load_ext pipeline_magic` to the notebook, and run it. */
  loadExtension(): void;
  startKernel(): void;
  exportNotebook(): void;
  /** False in Jupyter Notebook, whose main area holds one document. */
  readonly hasMainArea: boolean;
  openInMainArea(): void;
}
