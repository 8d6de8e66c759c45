/** The state of each node cell, as an attribute that `notebook.css` draws. */

import type { CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { isEdited, nodesByCell } from '../model/edits';
import type { INode, NodeState } from '../protocol';
import type { IPanelState } from '../tokens';
import { codeCells, isNodeCell } from './cells';

/** A cell with several nodes shows the first of these that any of them has. */
const URGENCY: NodeState[] = ['running', 'failed', 'blocked', 'stale', 'waiting', 'fresh'];

export function drawMarkers(panel: NotebookPanel, state: IPanelState): void {
  const made = nodesByCell(state.graph);
  for (const cell of codeCells(panel)) {
    const marker = markerOf(cell, made.get(cell.model.id) ?? [], state);
    const { dataset } = cell.node;
    if (!marker) {
      delete dataset.pipelineState;
    } else if (dataset.pipelineState !== marker) {
      dataset.pipelineState = marker;
    }
  }
}

function markerOf(cell: CodeCell, nodes: INode[], state: IPanelState): NodeState | 'edited' | 'node' | null {
  if (state.graph && isEdited(cell, nodes)) {
    return 'edited';
  }
  const states = nodes.map(node => state.statuses.get(node.name)?.state);
  // A marked cell that has no node is setup, or has not been run.
  return URGENCY.find(each => states.includes(each)) ?? (isNodeCell(cell.model) ? 'node' : null);
}
