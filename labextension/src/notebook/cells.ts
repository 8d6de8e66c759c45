/** Reading and running a notebook's cells. The kernel parses them; these tests only recognise their marks. */

import { CodeCell, type ICellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { KernelMessage } from '@jupyterlab/services';

const NODE_TAG = 'node';
const HEADER = /^[ \t]*%%node(\s|$)|^#\s*\|\s*node[ \t]*(:|$)/m;
const CONFIG = /^\s*%%(catalog|params)(\s|$)/;

export function codeCells(panel: NotebookPanel): CodeCell[] {
  return panel.content.widgets.filter(cell => cell instanceof CodeCell);
}

export function sourceOf(cell: ICellModel): string {
  return cell.sharedModel.getSource();
}

function tagsOf(cell: ICellModel): string[] {
  const tags: unknown = cell.getMetadata('tags');
  return Array.isArray(tags) ? (tags as string[]) : [];
}

export function isTagged(cell: ICellModel): boolean {
  return tagsOf(cell).includes(NODE_TAG);
}

export function setTagged(cell: ICellModel, tagged: boolean): void {
  const tags = [...tagsOf(cell).filter(tag => tag !== NODE_TAG), ...(tagged ? [NODE_TAG] : [])];
  if (tags.length) {
    cell.setMetadata('tags', tags);
  } else {
    cell.deleteMetadata('tags');
  }
}

export function hasHeader(cell: ICellModel): boolean {
  return HEADER.test(sourceOf(cell));
}

export function isConfigCell(cell: ICellModel): boolean {
  return CONFIG.test(sourceOf(cell));
}

export function isNodeCell(cell: ICellModel): boolean {
  return hasHeader(cell) || (isTagged(cell) && !isConfigCell(cell));
}

/** Resolves to nothing for an empty cell, and rejects if the kernel restarts first. */
export async function runCell(
  panel: NotebookPanel,
  cell: CodeCell,
  metadata: Record<string, boolean> = {}
): Promise<KernelMessage.IExecuteReplyMsg['content'] | undefined> {
  return (await CodeCell.execute(cell, panel.sessionContext, metadata))?.content;
}

/** By default below the active cell. */
export function insertCell(
  panel: NotebookPanel,
  source: string,
  index = panel.content.activeCellIndex + 1
): CodeCell {
  panel.context.model.sharedModel.insertCell(index, {
    cell_type: 'code',
    source,
    metadata: { trusted: true }
  });
  const cell = panel.content.widgets[index] as CodeCell;
  reveal(panel, cell);
  return cell;
}

export function reveal({ content }: NotebookPanel, cell: CodeCell): void {
  content.deselectAll();
  content.activeCellIndex = content.widgets.indexOf(cell);
  // A later scroll rejects this one.
  content.scrollToItem(content.activeCellIndex).catch(() => undefined);
}
