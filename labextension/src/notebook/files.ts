/** Opening the file that holds a node. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import type { FileEditor } from '@jupyterlab/fileeditor';
import type { NotebookPanel } from '@jupyterlab/notebook';

import type { IFile } from '../protocol';

/** Jupytext's Lab extension registers this, and its server extension reads a script as cells. */
const TEXT_NOTEBOOK = 'Jupytext Notebook';

export async function openFile(app: JupyterFrontEnd, { context }: NotebookPanel, file: IFile): Promise<void> {
  const path = app.serviceManager.contents.resolvePath(PathExt.dirname(context.path), file.path);
  const opened = (await app.commands.execute('docmanager:open', { path, factory: factoryFor(app, file) })) as
    { content: FileEditor; revealed: Promise<void> } | undefined;
  if (opened && file.line !== null) {
    await opened.revealed;
    opened.content.editor.setCursorPosition({ line: file.line - 1, column: 0 });
  }
}

function factoryFor({ docRegistry }: JupyterFrontEnd, { path, notebook }: IFile): string {
  if (path.endsWith('.ipynb')) {
    return 'Notebook';
  }
  return notebook && docRegistry.getWidgetFactory(TEXT_NOTEBOOK) ? TEXT_NOTEBOOK : 'Editor';
}
