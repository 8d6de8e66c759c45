/** One notebook's state, and what the kernel's messages do to it. */

import type { IGraph, IStatus } from '../protocol';
import type { IPanelState } from '../tokens';
import type { Push } from '../transport';

export const EMPTY: IPanelState = {
  connection: 'no-notebook',
  notebook: null,
  graph: null,
  statuses: new Map(),
  edited: new Set(),
  run: null,
  busy: false,
  log: [],
  outcome: null
};

/** What a page keeps over a reload, since a kernel answers nothing until its run ends. */
interface IKept {
  graph: IGraph;
  statuses: [string, IStatus][];
  unfinished: string[];
  run: IPanelState['run'];
}

export class Store {
  state: IPanelState = { ...EMPTY, connection: 'connecting' };
  /** How the latest run ended, in the kernel's words. */
  summary: IPanelState['outcome'] = null;
  /** Whether a command of the panel's is under way. It reports its own end. */
  working = false;
  private unfinished = new Set<string>();

  constructor(private readonly changed: () => void) {}

  update(changes: Partial<IPanelState>): void {
    const keys = Object.keys(changes) as (keyof IPanelState)[];
    if (keys.some(key => changes[key] !== this.state[key])) {
      this.state = { ...this.state, ...changes };
      this.changed();
    }
  }

  /** Nothing that the kernel said still holds. */
  disconnect(connection: IPanelState['connection']): void {
    const { graph, statuses, edited, run } = EMPTY;
    this.update({ connection, graph, statuses, edited, run });
  }

  apply(message: Push): void {
    switch (message.type) {
      case 'graph': {
        const { graph } = message;
        const statuses = new Map(graph.nodes.map(node => [node.name, node.status]));
        return this.update({ connection: 'ready', graph, statuses });
      }
      case 'run-started':
        this.unfinished = new Set(message.nodes);
        return this.update({
          run: { done: 0, total: this.unfinished.size },
          ...(this.working ? {} : { log: EMPTY.log, outcome: null })
        });
      case 'status':
        return this.applyStatuses(Object.entries(message.statuses));
      case 'run-finished':
        this.summary = { failed: message.failed, text: message.summary };
        return this.update({ run: null, outcome: this.working ? null : this.summary });
    }
  }

  keep(kernelId: string): void {
    const { graph, statuses, run, busy } = this.state;
    if (graph && busy) {
      const kept: IKept = { graph, statuses: [...statuses], unfinished: [...this.unfinished], run };
      try {
        sessionStorage.setItem(storageKey(kernelId), JSON.stringify(kept));
      } catch {
        // It does not fit. The graph comes back when the run ends.
      }
    }
  }

  restore(kernelId: string): void {
    const text = sessionStorage.getItem(storageKey(kernelId));
    if (text) {
      sessionStorage.removeItem(storageKey(kernelId));
      const { graph, statuses, unfinished, run } = JSON.parse(text) as IKept;
      this.unfinished = new Set(unfinished);
      this.update({ connection: 'ready', graph, statuses: new Map(statuses), run, busy: true });
    }
  }

  private applyStatuses(news: [string, IStatus][]): void {
    for (const [name, { state, lastRun }] of news) {
      if (state === 'failed' || state === 'blocked' || (state !== 'running' && lastRun)) {
        this.unfinished.delete(name);
      }
    }
    const { run, statuses } = this.state;
    this.update({
      statuses: new Map([...statuses, ...news]),
      run: run && { total: run.total, done: run.total - this.unfinished.size }
    });
  }
}

function storageKey(kernelId: string): string {
  return `pipeline-magic:${kernelId}`;
}
