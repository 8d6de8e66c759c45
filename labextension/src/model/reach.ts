/** The nodes that a run of a slice may execute. */

import type { IGraph, INode } from '../protocol';
import type { ISlice } from '../tokens';

export function nodesUsedBy(slice: ISlice, { nodes }: IGraph): Set<INode> {
  const named = (names: string[]): INode[] => nodes.filter(node => names.includes(node.name));
  // Producers come before their consumers, so one pass in the right direction reaches everything.
  const upstream = (start: INode[]): Set<INode> => follow(start, [...nodes].reverse(), 'inputs', 'outputs');
  const downstream = (start: INode[]): Set<INode> => follow(start, nodes, 'outputs', 'inputs');
  const { pipeline, tags, fromNodes, toNodes } = slice;
  const limits = [
    pipeline ? new Set(nodes.filter(node => node.pipelines.includes(pipeline))) : null,
    tags?.length ? new Set(nodes.filter(node => node.tags.some(tag => tags.includes(tag)))) : null,
    slice.nodes?.length ? new Set(named(slice.nodes)) : null,
    fromNodes?.length ? downstream(named(fromNodes)) : null,
    toNodes?.length ? upstream(named(toNodes)) : null
  ];
  const chosen = nodes.filter(node => limits.every(limit => limit?.has(node) ?? true));
  return slice.only ? new Set(chosen) : upstream(chosen);
}

type Side = 'inputs' | 'outputs';

function follow(start: INode[], order: INode[], leaving: Side, arriving: Side): Set<INode> {
  const found = new Set(start);
  const datasets = new Set<string>();
  for (const node of order) {
    if (found.has(node) || node[arriving].some(name => datasets.has(name))) {
      found.add(node);
      node[leaving].forEach(name => datasets.add(name));
    }
  }
  return found;
}
