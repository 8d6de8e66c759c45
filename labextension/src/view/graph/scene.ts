/** The items and links that are left of a graph after filtering and collapsing. */

import type { IDataset, IGraph, INode, NodeState } from '../../protocol';
import { append, type ITopology } from '../topology';

export interface IFilters {
  /** Empty for all. */
  pipeline: string;
  tag: string;
  collapsed: readonly string[];
  hideDatasets: boolean;
}

export const NO_FILTERS: IFilters = { pipeline: '', tag: '', collapsed: [], hideDatasets: false };

/** A collapsed namespace shows the first of these that one of its nodes has. */
export const URGENCY: readonly NodeState[] = ['running', 'failed', 'blocked', 'stale', 'waiting', 'fresh'];

export type Item = { id: string; name: string } & (
  | { kind: 'node'; node: INode }
  | { kind: 'namespace'; nodes: INode[] }
  | { kind: 'dataset'; dataset: IDataset }
);

export type Link = readonly [from: string, to: string];

export interface IScene {
  items: ReadonlyMap<string, Item>;
  links: readonly Link[];
}

/** A node, a dataset and a namespace may share a name. */
export const idOf = (kind: Item['kind'], name: string): string => `${kind}:${name}`;

export function nodesIn(item: Item): readonly INode[] {
  return item.kind === 'node' ? [item.node] : item.kind === 'namespace' ? item.nodes : [];
}

/** `a` and `a.b`, for `a.b`. */
export function enclosing(namespace: string | null): string[] {
  return namespace?.split('.').map((_, index, parts) => parts.slice(0, index + 1).join('.')) ?? [];
}

/** A filter on a pipeline or tag that is gone would hide everything, with no control left to undo it. */
export function stillValid(filters: IFilters, graph: IGraph): IFilters {
  return {
    ...filters,
    pipeline: graph.pipelines.includes(filters.pipeline) ? filters.pipeline : '',
    tag: graph.nodes.some(node => node.tags.includes(filters.tag)) ? filters.tag : ''
  };
}

/** The item that stands for each node that passes the filters. */
function holdersOf(nodes: readonly INode[], { pipeline, tag, collapsed }: IFilters): Map<string, Item> {
  const holders = new Map<string, Item>();
  const groups = new Map(
    collapsed.map(name => [
      name,
      { kind: 'namespace' as const, id: idOf('namespace', name), name, nodes: [] as INode[] }
    ])
  );
  for (const node of nodes) {
    if ((!pipeline || node.pipelines.includes(pipeline)) && (!tag || node.tags.includes(tag))) {
      const [group] = enclosing(node.namespace).flatMap(name => groups.get(name) ?? []);
      group?.nodes.push(node);
      holders.set(node.name, group ?? { kind: 'node', id: idOf('node', node.name), name: node.name, node });
    }
  }
  return holders;
}

export function sceneOf(topology: ITopology, filters: IFilters): IScene {
  const holders = holdersOf(topology.graph.nodes, filters);
  const items = new Map([...holders.values()].map(item => [item.id, item]));
  const links = new Map<string, Link>();
  const link = (from: string, to: string): unknown => from !== to && links.set(`${from}\n${to}`, [from, to]);

  const readers = new Map<string, string[]>();
  for (const item of items.values()) {
    for (const node of nodesIn(item)) {
      node.inputs.forEach(name => append(readers, name, item.id));
      node.outputs.forEach(name => readers.has(name) || readers.set(name, []));
    }
  }
  for (const [name, targets] of readers) {
    const sources = topology.producersOf(name).flatMap(node => holders.get(node)?.id ?? []);
    const dataset = topology.datasets.get(name);
    const internal = targets.length > 0 && targets.every(target => sources.includes(target));
    // A missing input stays in view even among hidden datasets, since it stops a run.
    if (!dataset || internal || (filters.hideDatasets && dataset.provided)) {
      sources.forEach(source => targets.forEach(target => link(source, target)));
    } else {
      const id = idOf('dataset', name);
      items.set(id, { kind: 'dataset', id, name, dataset });
      sources.forEach(source => link(source, id));
      targets.forEach(target => sources.includes(target) || link(id, target));
    }
  }
  return { items, links: [...links.values()] };
}

/** The items with this text in a name, or undefined if there is nothing to look for. */
export function search(scene: IScene, query: string): string[] | undefined {
  const text = query.trim().toLowerCase();
  if (!text) {
    return undefined;
  }
  return [...scene.items.values()]
    .filter(item => [item, ...nodesIn(item)].some(({ name }) => name.toLowerCase().includes(text)))
    .map(item => item.id);
}

/** The items that stand for these nodes, and the datasets that they write. */
export function itemsHolding(scene: IScene, nodes: ReadonlySet<string>): Set<string> {
  const ids = new Set<string>();
  for (const item of scene.items.values()) {
    for (const node of nodesIn(item).filter(({ name }) => nodes.has(name))) {
      ids.add(item.id);
      node.outputs.forEach(name => ids.add(idOf('dataset', name)));
    }
  }
  return ids;
}
