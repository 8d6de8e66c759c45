/** The model that the view sees: the active notebook's pipeline. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import type { CodeCell } from '@jupyterlab/cells';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import { CommandIds } from '../ids';
import { codeCells, insertCell, reveal, runCell, setTagged, sourceOf } from '../notebook/cells';
import { openFile } from '../notebook/files';
import { drawMarkers } from '../notebook/markers';
import type { Details } from '../protocol';
import type { IPanelModel, IPanelState, ISlice } from '../tokens';
import { Jobs } from './jobs';
import { Link } from './link';
import { EMPTY } from './store';

const LOAD = '%load_ext pipeline_magic';
const LOADS = /^%(re)?load_ext\s+pipeline_magic\b/m;
const EXAMPLE = '%%node -> numbers\ndef make_numbers():\n    return [1, 2, 3]';

interface IFollowed {
  link: Link;
  jobs: Jobs;
}

export class PanelModel implements IPanelModel {
  private readonly followed = new Map<NotebookPanel, IFollowed>();
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly tracker: INotebookTracker,
    readonly hasMainArea: boolean
  ) {
    tracker.forEach(panel => this.follow(panel));
    tracker.widgetAdded.connect((_, panel) => this.follow(panel));
    tracker.currentChanged.connect(() => this.notify());
    // Any file may be a module, configuration or data of any open notebook's pipeline.
    const invalidate = (): void => this.followed.forEach(({ link }) => link.invalidate());
    app.serviceManager.contents.fileChanged.connect(invalidate);
    // Another editor announces nothing, and Jupyter Notebook edits each file in a page of its own.
    window.addEventListener('focus', invalidate);
  }

  get state(): IPanelState {
    return this.active?.link.store.state ?? EMPTY;
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  run(slice: ISlice): void {
    void this.active?.jobs.run(slice);
  }

  stop(): void {
    this.active?.jobs.stop();
  }

  details(kind: 'node' | 'dataset', name: string): Promise<Details> {
    return (
      this.active?.link.transport?.details(kind, name) ?? Promise.reject(new Error('There is no kernel.'))
    );
  }

  goTo(name: string): void {
    const node = this.state.graph?.nodes.find(each => each.name === name);
    this.withNotebook(async panel => {
      const cell = codeCells(panel).find(each => each.model.id === node?.cell?.id);
      if (cell) {
        this.app.shell.activateById(panel.id);
        reveal(panel, cell);
      } else if (node?.file) {
        await openFile(this.app, panel, node.file);
      } else {
        Notification.warning(`The cell of ${name} is not in this notebook.`, { autoClose: 5000 });
      }
    });
  }

  insertLoadCell(dataset: string): void {
    this.insert(`context.catalog.load(${JSON.stringify(dataset)})`);
  }

  insertExampleCell(): void {
    this.withNotebook(panel => runCell(panel, insertCell(panel, EXAMPLE)));
  }

  loadExtension(): void {
    this.withNotebook(load);
  }

  /** Tag the cell and run it, loading the extension first if need be. */
  makeNode(cell: CodeCell): void {
    setTagged(cell.model, true);
    const { connection } = this.state;
    this.withNotebook(async panel => {
      if (connection === 'not-loaded') {
        await load(panel);
        reveal(panel, cell);
      }
      await runCell(panel, cell);
    });
  }

  startKernel(): void {
    this.withNotebook(async ({ sessionContext }) => {
      // Until it next polls, Lab holds on to a dead kernel's session, which the server no longer knows.
      await this.app.serviceManager.sessions.refreshRunning();
      const mustChoose = await sessionContext.startKernel();
      if (mustChoose) {
        await this.app.commands.execute('notebook:change-kernel');
      }
    });
  }

  /** The panel may be closed, so the end is also announced. */
  exportNotebook(): void {
    void this.active?.jobs.exportNotebook().then(outcome => {
      const actions = [{ label: 'Show', callback: () => void this.app.commands.execute(CommandIds.show) }];
      if (!outcome) {
        Notification.warning('The pipeline is running. Export when it has finished.', { autoClose: 5000 });
      } else {
        Notification.emit(outcome.text, outcome.failed ? 'error' : 'success', { actions, autoClose: 5000 });
      }
    });
  }

  openInMainArea(): void {
    void this.app.commands.execute(CommandIds.openInMainArea);
  }

  private get active(): IFollowed | undefined {
    const panel = this.tracker.currentWidget;
    return panel ? this.followed.get(panel) : undefined;
  }

  private follow(panel: NotebookPanel): void {
    const link = new Link(panel);
    this.followed.set(panel, { link, jobs: new Jobs(link) });
    link.changed.connect(() => {
      drawMarkers(panel, link.store.state);
      this.notify();
    });
    panel.disposed.connect(() => {
      link.dispose();
      this.followed.delete(panel);
      this.notify();
    });
    this.notify();
  }

  private notify(): void {
    this.listeners.forEach(listener => listener());
  }

  private withNotebook(action: (panel: NotebookPanel) => Promise<unknown>): void {
    const panel = this.active?.link.panel;
    if (panel) {
      // A cell shows its own failure, and Lab the kernel's.
      action(panel).catch(console.warn);
    }
  }

  private insert(source: string): void {
    const panel = this.active?.link.panel;
    if (panel) {
      this.app.shell.activateById(panel.id);
      insertCell(panel, source);
    }
  }
}

/** After a restart, the notebook already has its cell. */
function load(panel: NotebookPanel): Promise<unknown> {
  const existing = codeCells(panel).find(cell => LOADS.test(sourceOf(cell.model)));
  return runCell(panel, existing ?? insertCell(panel, LOAD, 0));
}
