/** Keeps one notebook's state in step with its kernel and its cells. */

import type { NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

import { codeCells } from '../notebook/cells';
import type { Connection } from '../tokens';
import { Transport, type ITransportListener, type Push } from '../transport';
import { editsIn } from './edits';
import { Store } from './store';

/** Cells that run one after another ask for one refresh, and a burst of typing for one comparison. */
const QUIET_MILLISECONDS = 150;

export class Link implements ITransportListener {
  /** Emitted at most once a frame, also when only the cells changed. */
  readonly changed = new Signal<this, void>(this);
  readonly store = new Store(() => this.notify());
  transport: Transport | null = null;
  private cellIds = new Set<string>();
  private readonly deleted = new Set<string>();
  private outOfDate = false;
  private refreshTimer = 0;
  private cellsTimer = 0;
  private frame = 0;

  constructor(readonly panel: NotebookPanel) {
    const { context, sessionContext } = panel;
    sessionContext.sessionChanged.connect(this.onSession, this);
    sessionContext.kernelChanged.connect(this.onSession, this);
    sessionContext.statusChanged.connect(this.onSession, this);
    context.pathChanged.connect(this.onSession, this);
    context.model.contentChanged.connect(this.onTyping, this);
    context.model.cells.changed.connect(this.onCellList, this);
    window.addEventListener('pagehide', this.keep);
    void sessionContext.ready.then(() => this.onSession());
    this.onSession();
    this.onCellList();
  }

  dispose(): void {
    window.removeEventListener('pagehide', this.keep);
    clearTimeout(this.refreshTimer);
    clearTimeout(this.cellsTimer);
    cancelAnimationFrame(this.frame);
    this.transport?.dispose();
    Signal.clearData(this);
  }

  /** Something that the graph depends on may have changed. It is asked for once the kernel is idle. */
  invalidate(): void {
    this.outOfDate = true;
    clearTimeout(this.refreshTimer);
    this.refreshTimer = window.setTimeout(() => {
      const { busy, connection } = this.store.state;
      if (!busy && connection === 'ready') {
        void this.refresh();
      } else if (!busy && (connection === 'not-installed' || connection === 'not-loaded')) {
        // It may have been `%pip install`, or a `%load_ext` from a client that the kernel does not greet.
        this.outOfDate = false;
        this.transport?.connect();
      }
    }, QUIET_MILLISECONDS);
  }

  /** Resolves once the graph is current, without these cells. */
  async refresh(dropped: string[] = []): Promise<void> {
    clearTimeout(this.refreshTimer);
    this.outOfDate = false;
    const deleted = [...this.deleted, ...dropped];
    this.deleted.clear();
    if (!(await this.transport?.refresh(deleted))) {
      deleted.forEach(id => this.deleted.add(id));
    }
  }

  onConnection(connection: Connection): void {
    this.store.disconnect(connection);
    if (connection === 'dead') {
      this.store.update({ busy: false });
    }
  }

  onPush(message: Push): void {
    this.store.apply(message);
    if (message.type === 'graph') {
      this.compareCells();
      if (this.deleted.size) {
        this.invalidate();
      }
    }
  }

  onBusy(busy: boolean): void {
    this.outOfDate ||= busy;
    this.store.update(busy ? { busy } : { busy, run: null });
    if (!busy && this.outOfDate) {
      this.invalidate();
    }
  }

  onRestart(crashed: boolean): void {
    this.deleted.clear();
    this.store.disconnect('connecting');
    this.store.update({
      busy: false,
      ...(crashed ? { outcome: { failed: true, text: 'The kernel died, and was restarted.' } } : {})
    });
  }

  private readonly keep = (): void => {
    if (this.transport) {
      this.store.keep(this.transport.kernel.id);
    }
  };

  private onSession(): void {
    if (this.panel.isDisposed) {
      return;
    }
    const { context, sessionContext } = this.panel;
    const kernel = sessionContext.session?.kernel ?? null;
    this.store.update({ notebook: context.path });
    if (kernel !== (this.transport?.kernel ?? null)) {
      this.transport?.dispose();
      this.transport = kernel && new Transport(kernel, this);
      if (kernel) {
        this.onRestart(false);
        this.store.restore(kernel.id);
      }
    }
    if (!kernel && this.store.state.connection !== 'dead') {
      this.store.disconnect(sessionContext.hasNoKernel ? 'no-kernel' : 'connecting');
      this.store.update({ busy: false });
    }
  }

  private onTyping(): void {
    clearTimeout(this.cellsTimer);
    this.cellsTimer = window.setTimeout(() => this.compareCells(), QUIET_MILLISECONDS);
  }

  /** Moving a cell removes it and inserts it again, so the list is read once both are done. */
  private onCellList(): void {
    queueMicrotask(() => {
      if (this.panel.isDisposed) {
        return;
      }
      const present = new Set(codeCells(this.panel).map(cell => cell.model.id));
      const gone = [...this.cellIds].filter(id => !present.has(id));
      this.cellIds = present;
      present.forEach(id => this.deleted.delete(id));
      if (gone.length) {
        void this.refresh(gone);
      }
      this.notify();
    });
  }

  private compareCells(): void {
    const { graph, edited } = this.store.state;
    const edits = editsIn(codeCells(this.panel), graph);
    const names = edits.flatMap(edit => edit.nodes.map(node => node.name));
    if (names.length !== edited.size || names.some(name => !edited.has(name))) {
      this.store.update({ edited: new Set(names) });
    }
    this.notify();
  }

  private notify(): void {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.changed.emit();
    });
  }
}
