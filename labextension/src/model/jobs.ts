/** The commands that the panel runs in a notebook's kernel, one at a time. */

import { PathExt } from '@jupyterlab/coreutils';

import { codeCells, reveal, runCell, sourceOf } from '../notebook/cells';
import { REGISTER_ONLY } from '../protocol';
import { runWords } from '../slices';
import type { ISlice } from '../tokens';
import { computes, editsFor, editsIn, type IEdit } from './edits';
import type { Link } from './link';
import { STOPPED, appended, outcomeOf, type Outcome } from './output';

const CUT_SHORT: Outcome = { failed: true, text: 'The kernel stopped before this finished.' };

export class Jobs {
  private stopped = false;

  constructor(private readonly link: Link) {}

  /** Resolves to null, having done nothing, while another job is under way. */
  run(slice: ISlice): Promise<Outcome | null> {
    return this.alone(async () => (await this.registerEdits(slice)) ?? this.command(runWords(slice)));
  }

  exportNotebook(): Promise<Outcome | null> {
    return this.alone(async () => {
      const { context } = this.link.panel;
      try {
        await context.save();
      } catch {
        return { failed: true, text: 'The notebook was not saved, so it was not exported.' };
      }
      const name = PathExt.basename(context.path);
      return this.command(['convert', `./${name}`], `Exported ${name}.`);
    });
  }

  stop(): void {
    this.stopped = true;
    this.link.transport?.kernel.interrupt().catch(console.error);
  }

  private async alone(job: () => Promise<Outcome>): Promise<Outcome | null> {
    const { store } = this.link;
    if (store.working) {
      return null;
    }
    store.working = true;
    this.stopped = false;
    store.update({ log: [], outcome: null });
    const outcome = await job().catch(() => CUT_SHORT);
    store.working = false;
    // A copy, since the view tells a dismissed outcome from the next by identity.
    store.update({ outcome: { ...outcome } });
    return outcome;
  }

  /** Resolves to why the run must not start, if it must not. */
  private async registerEdits(slice: ISlice): Promise<Outcome | null> {
    const { panel, store } = this.link;
    const done = new Set<string>();
    const remaining = (): IEdit[] => {
      const { graph } = store.state;
      const edits = editsIn(codeCells(panel), graph).filter(edit => !done.has(edit.cell.model.id));
      return graph ? editsFor(slice, edits, graph) : [];
    };
    // An edit can change the wiring, and so which of the others the slice needs. The graph may also be behind
    // a cell that just ran. So a cell that computes is only ever chosen from a current graph.
    while (remaining().length && !this.stopped) {
      await this.link.refresh();
      const edits = remaining();
      const definitions = edits.filter(edit => !computes(edit));
      for (const edit of definitions.length ? definitions : edits.slice(0, 1)) {
        done.add(edit.cell.model.id);
        const refusal = this.stopped ? STOPPED : await this.register(edit);
        if (refusal) {
          return refusal;
        }
      }
      await this.link.refresh();
    }
    return this.stopped ? STOPPED : null;
  }

  private async register({ cell }: IEdit): Promise<Outcome | null> {
    if (!sourceOf(cell.model).trim()) {
      // Lab never sends an empty cell.
      await this.link.refresh([cell.model.id]);
      return null;
    }
    const reply = await runCell(this.link.panel, cell, { [REGISTER_ONLY]: true });
    const outcome = reply && outcomeOf(reply, '');
    if (!outcome?.failed) {
      return null;
    }
    reveal(this.link.panel, cell);
    return outcome === STOPPED ? outcome : { failed: true, text: `An edited cell failed. ${outcome.text}` };
  }

  private async command(words: string[], success = 'Done.'): Promise<Outcome> {
    const { store, transport } = this.link;
    if (!transport) {
      return CUT_SHORT;
    }
    store.summary = null;
    const reply = await transport.command(words, message =>
      store.update({ log: appended(store.state.log, message) })
    );
    const outcome = outcomeOf(reply, success);
    // The cast undoes the narrowing above: the summary arrives while the command runs.
    const summary = store.summary as Outcome | null;
    return outcome !== STOPPED && summary?.failed === outcome.failed ? summary : outcome;
  }
}
