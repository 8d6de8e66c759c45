/** What the panel shows while it has no graph to draw. */

import React from 'react';

import type { Connection, IPanelModel, IPanelState } from '../tokens';
import { Snippet } from './copy';
import { Icon, type IconName } from './icons';

interface IScreen {
  icon: IconName;
  title: string;
  text: string;
  snippet?: string;
  action?: { label: string; perform: (model: IPanelModel) => void };
}

const SCREENS: Record<Connection, IScreen> = {
  'no-notebook': {
    icon: 'graph',
    title: 'No notebook is open',
    text: 'Open a notebook to see its pipeline here, and to run any part of it.'
  },
  'no-kernel': {
    icon: 'graph',
    title: 'This notebook has no kernel',
    text: 'The pipeline lives in the kernel. Start one, then run the cells that define the nodes.',
    action: { label: 'Start a kernel', perform: model => model.startKernel() }
  },
  connecting: {
    icon: 'running',
    title: 'Connecting to the kernel',
    text: 'The graph appears when it answers.'
  },
  'not-loaded': {
    icon: 'graph',
    title: 'The extension is not loaded',
    text: 'This line lets the notebook define a pipeline. After a restart, run it and the node cells again.',
    snippet: '%load_ext pipeline_magic',
    action: { label: 'Load the extension', perform: model => model.loadExtension() }
  },
  'not-installed': {
    icon: 'warning',
    title: 'pipeline-magic is not installed in this kernel',
    text: "Install it in the kernel's environment as you did in JupyterLab's, or choose another kernel. This shows which Python the kernel uses:",
    snippet: 'import sys; sys.executable',
    action: { label: 'Try again', perform: model => model.loadExtension() }
  },
  'other-language': {
    icon: 'graph',
    title: 'This kernel does not run Python',
    text: 'Switch to a Python notebook of the project to see the pipeline and run it.'
  },
  'other-version': {
    icon: 'warning',
    title: 'The panel and the kernel have different versions',
    text: "Install the same version of pipeline-magic in JupyterLab's environment and the kernel's, then restart the kernel and reload this page. This shows the kernel's:",
    snippet: '%pip show pipeline-magic'
  },
  dead: {
    icon: 'failed',
    title: 'The kernel has died',
    text: 'Stored results are safe. Restart it and run the cells again: what was finished is reused.',
    action: { label: 'Restart the kernel', perform: model => model.startKernel() }
  },
  ready: {
    icon: 'graph',
    title: 'No nodes yet',
    text: "Start a cell with %%node and run it. The function's arguments name its inputs, and its own name is its output.",
    snippet: '%%node\ndef clean(raw):\n    return raw.dropna()',
    action: { label: 'Insert an example', perform: model => model.insertExampleCell() }
  }
};

export function Screen({ model, state }: { model: IPanelModel; state: IPanelState }): React.JSX.Element {
  const connection = state.connection === 'ready' && !state.graph ? 'connecting' : state.connection;
  const { icon, title, text, snippet, action } = SCREENS[connection];
  return (
    <div className="pm-screen">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>
        {connection === 'connecting' && state.busy
          ? 'The kernel is busy. It answers when the running cell ends.'
          : text}
      </p>
      {snippet && <Snippet text={snippet} />}
      {action && (
        <button type="button" className="pm-button pm-primary" onClick={() => action.perform(model)}>
          {action.label}
        </button>
      )}
    </div>
  );
}
