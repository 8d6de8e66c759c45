/** Who feeds whom, and what a slice would run. */

import type { IDataset, IGraph, INode, IStatus } from '../protocol';
import type { ISlice } from '../tokens';

const DEFAULT_PIPELINE = '__default__';

type Neighbours = ReadonlyMap<string, readonly string[]>;

export interface ITopology {
  graph: IGraph;
  nodes: ReadonlyMap<string, INode>;
  datasets: ReadonlyMap<string, IDataset>;
  producersOf(dataset: string): readonly string[];
  parents: Neighbours;
  children: Neighbours;
}

export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) {
    list.push(value);
  } else {
    lists.set(key, [value]);
  }
}

/** `table@pandas` and `table@spark` are one dataset, read in two ways. */
const stored = (dataset: string): string => dataset.split('@')[0] ?? dataset;

export function topologyOf(graph: IGraph): ITopology {
  const producers = new Map<string, string[]>();
  const parents = new Map<string, string[]>();
  const children = new Map<string, string[]>();
  const producersOf = (dataset: string): string[] => producers.get(stored(dataset)) ?? [];
  for (const node of graph.nodes) {
    node.outputs.forEach(output => append(producers, stored(output), node.name));
  }
  for (const node of graph.nodes) {
    for (const parent of new Set(node.inputs.flatMap(producersOf))) {
      append(parents, node.name, parent);
      append(children, parent, node.name);
    }
  }
  return {
    graph,
    nodes: new Map(graph.nodes.map(node => [node.name, node])),
    datasets: new Map(graph.datasets.map(dataset => [dataset.name, dataset])),
    producersOf,
    parents,
    children
  };
}

export function reach(
  start: Iterable<string>,
  neighbours: Neighbours,
  allowed: (name: string) => boolean = () => true
): Set<string> {
  const found = new Set(start);
  // A set's iterator also visits what is added on the way.
  for (const name of found) {
    neighbours.get(name)?.forEach(next => allowed(next) && found.add(next));
  }
  return found;
}

/** The `--pipeline` that a slice of these nodes needs: the filter's, unless that one lacks them. */
export function pipelineFor(nodes: readonly INode[], filter: string): string | undefined {
  const shared = [filter, DEFAULT_PIPELINE, ...(nodes[0]?.pipelines ?? [])].find(name =>
    nodes.every(node => node.pipelines.includes(name))
  );
  return shared === DEFAULT_PIPELINE ? undefined : shared || undefined;
}

export function members(topology: ITopology, slice: ISlice): string[] {
  const pipeline = slice.pipeline ?? DEFAULT_PIPELINE;
  const within = (name: string): boolean => topology.nodes.get(name)?.pipelines.includes(pipeline) ?? false;
  const limits = [
    slice.nodes && new Set(slice.nodes),
    slice.fromNodes && reach(slice.fromNodes, topology.children, within),
    slice.toNodes && reach(slice.toNodes, topology.parents, within)
  ];
  return topology.graph.nodes
    .filter(node => within(node.name) && limits.every(limit => !limit || limit.has(node.name)))
    .filter(node => !slice.tags || slice.tags.some(tag => node.tags.includes(tag)))
    .map(node => node.name);
}

/** At most these run: a waiting node is reused if its inputs come out the same. */
export function wouldRun(
  topology: ITopology,
  slice: ISlice,
  statuses: ReadonlyMap<string, IStatus>,
  edited: ReadonlySet<string>
): Set<string> {
  const chosen = new Set(members(topology, slice));
  const planned = slice.only ? chosen : reach(chosen, topology.parents);
  // A run registers edited cells first, so the kernel's "fresh" does not hold for them or for what follows.
  const changing = reach(
    [...edited].filter(name => planned.has(name)),
    topology.children,
    name => planned.has(name)
  );
  return new Set(
    [...planned].filter(
      name => (slice.force && chosen.has(name)) || changing.has(name) || statuses.get(name)?.state !== 'fresh'
    )
  );
}
