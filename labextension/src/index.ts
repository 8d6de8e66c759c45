import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, WidgetTracker } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';

import { addCommands } from './commands';
import { CommandIds, MAIN_AREA_ID, PANEL_ID, PLUGIN_ID } from './ids';
import { PanelModel } from './model/panel';
import { PipelineWidget } from './widget';

const plugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: "Shows the active notebook's pipeline, and runs any slice of it.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer, ILabShell],
  activate: (
    app,
    notebooks: INotebookTracker,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
    labShell: ILabShell | null
  ) => {
    const model = new PanelModel(app, notebooks, labShell !== null);
    const sidebar = new PipelineWidget(PANEL_ID, model, false);
    const mainArea = new WidgetTracker<PipelineWidget>({ namespace: MAIN_AREA_ID });
    app.shell.add(sidebar, 'right', { rank: 50 });
    addCommands(app, model, notebooks, mainArea);
    for (const command of Object.values(CommandIds)) {
      palette?.addItem({ command, category: 'Pipeline', args: { isPalette: true } });
    }
    restorer?.add(sidebar, PANEL_ID);
    void restorer?.restore(mainArea, { command: CommandIds.openInMainArea, name: () => MAIN_AREA_ID });
  }
};

export default plugin;
