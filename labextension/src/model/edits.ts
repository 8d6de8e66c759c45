/** Which cells differ from what the kernel ran, and which of those a run needs. */

import type { CodeCell } from '@jupyterlab/cells';

import { isConfigCell, isNodeCell, sourceOf } from '../notebook/cells';
import type { IGraph, INode } from '../protocol';
import type { ISlice } from '../tokens';
import { members, reach, topologyOf } from '../view/topology';

export interface IEdit {
  cell: CodeCell;
  /** What the cell made when it last ran. None for configuration, setup, or a cell that was refused. */
  nodes: INode[];
}

/** A top-level line that is no part of a definition, an import, a comment or a header. */
const STATEMENT = /^(?!\s|$|[#@)]|%%node|(def|async|class|import|from)\s)/m;

export function nodesByCell(graph: IGraph | null): Map<string, INode[]> {
  const found = new Map<string, INode[]>();
  for (const node of graph?.nodes ?? []) {
    if (node.cell) {
      found.set(node.cell.id, [...(found.get(node.cell.id) ?? []), node]);
    }
  }
  return found;
}

export function isEdited({ model }: CodeCell, nodes: INode[]): boolean {
  if (nodes.length) {
    return nodes[0]?.cell?.source !== sourceOf(model) || !isNodeCell(model);
  }
  return model.isDirty && (isNodeCell(model) || isConfigCell(model));
}

export function editsIn(cells: CodeCell[], graph: IGraph | null): IEdit[] {
  const made = nodesByCell(graph);
  return cells
    .map(cell => ({ cell, nodes: made.get(cell.model.id) ?? [] }))
    .filter(({ cell, nodes }) => isEdited(cell, nodes));
}

/**
 * The edits to run before a slice, in order. Definitions come first and always, since they compute nothing
 * and may change what the slice is. A cell that computes comes only if the slice uses it, producers first.
 */
export function editsFor(slice: ISlice, edits: IEdit[], graph: IGraph): IEdit[] {
  const topology = topologyOf(graph);
  const chosen = members(topology, slice);
  const used = slice.only ? new Set(chosen) : reach(chosen, topology.parents);
  const everything = used.size === graph.nodes.length;
  const place = ({ nodes: [node] }: IEdit): number => (node ? graph.nodes.indexOf(node) : graph.nodes.length);
  const computing = edits
    .filter(edit => computes(edit) && (everything || edit.nodes.some(node => used.has(node.name))))
    .sort((a, b) => place(a) - place(b));
  return [...edits.filter(edit => !computes(edit)), ...computing];
}

export function computes({ cell: { model }, nodes }: IEdit): boolean {
  const source = sourceOf(model);
  const isSetup = !nodes.length && !source.includes('->');
  return /\s--run\b/.test(source) || (STATEMENT.test(source) && !isSetup && !isConfigCell(model));
}
