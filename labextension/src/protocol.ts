/** What the panel and `pipeline_magic/ipython/panel.py` say to each other. Every string is plain text. */

/** The panel opens a comm with this target. A kernel without the extension closes it at once. */
export const COMM_TARGET = 'pipeline_magic';

/** The kernel opens and closes a comm with this target when the extension loads. */
export const GREETING_TARGET = 'pipeline_magic.greeting';

/** The panel and the kernel's package may be installed apart. */
export const PROTOCOL = 1;

export type NodeState = 'fresh' | 'stale' | 'waiting' | 'running' | 'failed' | 'blocked';

export interface IStatus {
  state: NodeState;
  reasons: string[];
  /** How long it took when it last ran. */
  seconds: number | null;
  /** What the latest run did with it. Null if that run did not finish it, or did not include it. */
  lastRun: 'ran' | 'reused' | null;
  /** The exception's type and message, while the state is `failed`. */
  error: string | null;
  /** The type and shape of each output, such as "DataFrame 6027 × 21". */
  shapes: Record<string, string>;
  /** How far a running task has come. */
  cells?: { done: number; total: number };
}

export interface INode {
  name: string;
  inputs: string[];
  outputs: string[];
  tags: string[];
  namespace: string | null;
  /** The pipelines that hold it, `__default__` included. */
  pipelines: string[];
  /** For a node of this notebook: its cell, and that cell's text when it was run. */
  cell: { id: string; source: string } | null;
  /** For a module's node, or a task. */
  file: IFile | null;
  status: IStatus;
}

export interface IFile {
  /** It starts at the notebook's folder. */
  path: string;
  /** Null where the whole file is the node. */
  line: number | null;
  /** True for a task's script, which is developed cell by cell. */
  notebook: boolean;
}

export interface IDataset {
  /** A parameter's name is `parameters`, or starts with `params:`. */
  name: string;
  kind: 'dataset' | 'parameter';
  /** The catalog entry's type. Null for an output that only the store keeps. */
  type: string | null;
  location: string | null;
  /** False for an input that nothing provides. */
  provided: boolean;
}

export interface IGraph {
  /** Producers come before their consumers. */
  nodes: INode[];
  datasets: IDataset[];
  /** Without `__default__`. */
  pipelines: string[];
  /** The default comes first. */
  runners: string[];
  /** Faults of definition, such as a cycle or a module that does not import. */
  problems: string[];
}

export type Shown = { kind: 'stdout' | 'stderr' | 'text'; text: string } | { kind: 'image'; png: string };

export type Preview =
  | { kind: 'table'; columns: string[]; dtypes: string[]; index: string[]; rows: string[][] }
  | { kind: 'image'; png: string }
  | { kind: 'text'; text: string };

export interface INodeDetails {
  kind: 'node';
  /** A unified diff of the code since it last ran, or empty. */
  diff: string;
  output: Shown[];
  traceback: string | null;
}

export interface IDatasetDetails {
  kind: 'dataset';
  shape: string | null;
  /** Newest first. */
  versions: string[];
  preview: Preview | null;
  /** Why there is no preview, or that what is shown is out of date. */
  note: string | null;
}

export type Details = INodeDetails | IDatasetDetails;

/** Requests wait while a cell runs. Opening the comm counts as a `refresh`. */
export type PanelMessage =
  | { type: 'refresh'; deleted: string[] }
  | { type: 'details'; id: number; kind: 'node' | 'dataset'; name: string };

/** A run's messages are pushed whoever started it. A `graph` comes before each run that changes it. */
export type KernelMessage =
  | { type: 'graph'; protocol: number; graph: IGraph }
  | { type: 'run-started'; nodes: string[] }
  | { type: 'status'; statuses: Record<string, IStatus> }
  | { type: 'run-finished'; summary: string; failed: boolean }
  | { type: 'details'; id: number; details: Details };

/** Code for `requestExecute` that does what `%pipeline` does with these words. No word is expanded or split. */
export function commandCode(words: string[]): string {
  return `get_ipython()._pipeline_magic_command(${JSON.stringify(words)})`;
}

/** In the metadata of a cell that the panel runs before a run: register its nodes, and run none of them. */
export const REGISTER_ONLY = 'pipelineMagicRegisterOnly';
