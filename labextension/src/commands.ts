/** The commands behind the palette's entries and the toolbars' buttons. `schema/plugin.json` places those. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { WidgetTracker } from '@jupyterlab/apputils';
import { CodeCell } from '@jupyterlab/cells';
import type { INotebookTracker } from '@jupyterlab/notebook';

import { exportIcon, nodeIcon, pipelineIcon } from './icons';
import { CommandIds, MAIN_AREA_ID, PANEL_ID } from './ids';
import type { PanelModel } from './model/panel';
import { hasHeader, isConfigCell, isTagged, setTagged } from './notebook/cells';
import { PipelineWidget } from './widget';

export function addCommands(
  { commands, shell }: JupyterFrontEnd,
  model: PanelModel,
  notebooks: INotebookTracker,
  mainArea: WidgetTracker<PipelineWidget>
): void {
  const show = (): void => shell.activateById(PANEL_ID);
  const hasNotebook = (): boolean => notebooks.currentWidget !== null;
  const isReady = (): boolean => model.state.connection === 'ready';
  /** The active cell, if a tag decides whether it is a node. */
  const taggable = (): CodeCell | null => {
    const cell = notebooks.activeCell;
    return cell instanceof CodeCell && !hasHeader(cell.model) && !isConfigCell(cell.model) ? cell : null;
  };
  const isNode = (): boolean => {
    const cell = taggable();
    return cell !== null && isTagged(cell.model);
  };

  commands.addCommand(CommandIds.show, {
    label: 'Show Pipeline Panel',
    caption: 'Show the pipeline panel',
    icon: args => (args.toolbar ? pipelineIcon : undefined),
    // Lab's sidebar has a tab for the panel. Jupyter Notebook's has none, so there the toolbar offers it.
    isVisible: args => !(args.toolbar && model.hasMainArea),
    execute: show
  });

  commands.addCommand(CommandIds.openInMainArea, {
    label: 'Open Pipeline in Main Area',
    isVisible: () => model.hasMainArea,
    execute: async () => {
      if (!mainArea.size) {
        const widget = new PipelineWidget(MAIN_AREA_ID, model, true);
        shell.add(widget, 'main', { mode: 'split-right' });
        await mainArea.add(widget);
      }
      shell.activateById(MAIN_AREA_ID);
    }
  });

  commands.addCommand(CommandIds.run, {
    label: 'Run Pipeline',
    isEnabled: isReady,
    execute: () => {
      show();
      model.run({});
    }
  });

  commands.addCommand(CommandIds.stop, {
    label: 'Stop Pipeline',
    isEnabled: () => model.state.busy,
    execute: () => model.stop()
  });

  commands.addCommand(CommandIds.load, {
    label: 'Load pipeline-magic in This Notebook',
    isEnabled: () => model.state.connection === 'not-loaded',
    execute: () => model.loadExtension()
  });

  const toggleLabel = (): string => (isNode() ? 'Remove Node Tag from Cell' : 'Make Cell a Node');
  commands.addCommand(CommandIds.toggleNode, {
    label: toggleLabel,
    caption: toggleLabel,
    icon: args => (args.isPalette ? undefined : nodeIcon),
    isVisible: () => taggable() !== null,
    isToggled: isNode,
    execute: () => {
      const cell = taggable();
      if (cell && isTagged(cell.model)) {
        setTagged(cell.model, false);
      } else if (cell) {
        model.makeNode(cell);
        if (!isReady()) {
          show();
        }
      }
    }
  });

  commands.addCommand(CommandIds.export, {
    label: args => (args.isPalette ? 'Export Notebook as a Pipeline Module' : 'Export'),
    caption: 'Save the notebook, and export its nodes as a module',
    icon: args => (args.isPalette ? undefined : exportIcon),
    isEnabled: hasNotebook,
    // The panel says what is missing, and offers the remedy.
    execute: () => (isReady() ? model.exportNotebook() : show())
  });

  // The cell toolbar redraws its button only when told to.
  let drawn = '';
  const redraw = (): void => {
    const wanted = `${taggable() !== null} ${isNode()}`;
    if (wanted !== drawn) {
      drawn = wanted;
      commands.notifyCommandChanged(CommandIds.toggleNode);
    }
  };
  model.subscribe(redraw);
  notebooks.activeCellChanged.connect(redraw);
  notebooks.currentChanged.connect(() => commands.notifyCommandChanged(CommandIds.export));
}
