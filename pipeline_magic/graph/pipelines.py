"""A pipeline: a set of nodes, their order, and Kedro's ways to slice it."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

from pipeline_magic.errors import DefinitionError, refuse, suggest
from pipeline_magic.graph.names import Names, listed, stem
from pipeline_magic.graph.nodes import Node
from pipeline_magic.graph.remapping import Remap, remapped

MOST_NODES = 100_000
TOO_MANY_NODES = (
    f"A pipeline has more nodes than the limit of {MOST_NODES:,}. Let one node do the work of many."
)


class Pipeline:
    """Nodes, ordered by the datasets that they share.

    `inputs`, `outputs` and `parameters` rename datasets or keep them out of `namespace`.
    `name` is a tag, as in early Kedro.
    """

    def __init__(
        self,
        nodes: Iterable[Node | Pipeline] | Pipeline = (),
        *,
        inputs: Remap = None,
        outputs: Remap = None,
        parameters: Remap = None,
        tags: Names = None,
        namespace: str | None = None,
        prefix_datasets_with_namespace: bool = True,
        name: str | None = None,
    ) -> None:
        members = _merged([nodes] if isinstance(nodes, Pipeline | Node) else nodes)
        if inputs or outputs or parameters or namespace:
            members = remapped(
                members, inputs, outputs, parameters, namespace, prefix_datasets_with_namespace
            )
        if extra := listed(tags) + listed(name):
            members = [member.tag(extra) for member in members]
        self._members = _named_apart(members)

    @cached_property
    def producers(self) -> Mapping[str, list[Node]]:
        """By output, and by each other form of it (`name@form`) that a node reads."""
        names = [*_index(self._members, lambda node: node.outputs), *self.consumers]
        return {name: makers for name in names if (makers := self.makers_of(name))}

    def makers_of(self, name: str) -> list[Node]:
        """The nodes that write a dataset, in whichever form."""
        return self._writers.get(stem(name), [])

    @cached_property
    def _writers(self) -> Mapping[str, list[Node]]:
        return _index(self._members, lambda node: map(stem, node.outputs))

    @cached_property
    def _readers(self) -> Mapping[str, list[Node]]:
        return _index(self._members, lambda node: map(stem, node.inputs))

    @cached_property
    def consumers(self) -> Mapping[str, list[Node]]:
        return _index(self._members, lambda node: node.inputs)

    def parents(self, node: Node) -> list[Node]:
        return [parent for name in node.inputs for parent in self.producers.get(name, ())]

    def children(self, node: Node) -> list[Node]:
        return [child for name in node.outputs for child in self._readers.get(stem(name), ())]

    @property
    def nodes(self) -> list[Node]:
        """Producers before consumers, otherwise as defined. Nodes in or after a cycle come last."""
        return [*self._order[0], *self._order[1]]

    @property
    def unordered(self) -> list[Node]:
        """The nodes that a cycle keeps from running."""
        return self._order[1]

    @cached_property
    def _order(self) -> tuple[list[Node], list[Node]]:
        members = self._members
        position = {id(node): index for index, node in enumerate(members)}
        waiting = [sum(len(self.makers_of(name)) for name in set(map(stem, node.inputs))) for node in members]
        ready = [index for index, count in enumerate(waiting) if not count]
        order = []
        while ready:
            order.append(members[heapq.heappop(ready)])
            for name in set(map(stem, order[-1].outputs)):
                for child in self._readers.get(name, ()):
                    index = position[id(child)]
                    waiting[index] -= 1
                    if not waiting[index]:
                        heapq.heappush(ready, index)
        return order, [node for node, count in zip(members, waiting, strict=True) if count]

    def all_inputs(self) -> set[str]:
        return set(self.consumers)

    def all_outputs(self) -> set[str]:
        return {name for node in self._members for name in node.outputs}

    def inputs(self) -> set[str]:
        """What the pipeline reads and does not make."""
        return self.consumers.keys() - self.producers.keys()

    def outputs(self) -> set[str]:
        """What the pipeline makes and does not read."""
        return {name for name in self.all_outputs() if stem(name) not in self._readers}

    def datasets(self) -> set[str]:
        return self.consumers.keys() | self.producers.keys()

    def tag(self, tags: Names) -> Pipeline:
        return Pipeline(self, tags=tags)

    def decorate(self, *decorators: Callable[[Any], Any]) -> Pipeline:
        return Pipeline(node.decorate(*decorators) for node in self._members)

    def only_nodes(self, *names: str) -> Pipeline:
        _require(names, {node.name for node in self._members}, "node")
        wanted = set(names)
        return self._where(lambda node: node.name in wanted)

    def only_nodes_with_tags(self, *tags: str) -> Pipeline:
        return self._where(lambda node: not node.tags.isdisjoint(tags))

    def only_nodes_with_namespaces(self, namespaces: Iterable[str]) -> Pipeline:
        wanted = listed(namespaces)
        _require(wanted, {scope for node in self._members for scope in _scopes(node)}, "namespace")
        return self._where(lambda node: not _scopes(node).isdisjoint(wanted))

    def only_nodes_with_inputs(self, *names: str) -> Pipeline:
        """A bare name stands for all forms of a dataset, and `name@form` for that one."""
        wanted = self._known(names)
        return self._where(lambda node: not wanted.isdisjoint([*node.inputs, *map(stem, node.inputs)]))

    def only_nodes_with_outputs(self, *names: str) -> Pipeline:
        wanted = set(map(stem, self._known(names)))
        return self._where(lambda node: not wanted.isdisjoint(map(stem, node.outputs)))

    def _known(self, names: Collection[str]) -> set[str]:
        _require(names, self.datasets().union(self._readers, self._writers), "dataset")
        return set(names)

    def from_nodes(self, *names: str) -> Pipeline:
        return self._reach(self.only_nodes(*names), self.children)

    def to_nodes(self, *names: str) -> Pipeline:
        return self._reach(self.only_nodes(*names), self.parents)

    def from_inputs(self, *names: str) -> Pipeline:
        return self._reach(self.only_nodes_with_inputs(*names), self.children)

    def to_outputs(self, *names: str) -> Pipeline:
        return self._reach(self.only_nodes_with_outputs(*names), self.parents)

    def filter(
        self,
        tags: Names = None,
        from_nodes: Names = None,
        to_nodes: Names = None,
        node_names: Names = None,
        from_inputs: Names = None,
        to_outputs: Names = None,
        node_namespaces: Names = None,
    ) -> Pipeline:
        """The nodes that every given condition selects."""
        slicers: list[tuple[Callable[..., Pipeline], Names]] = [
            (self._tagged, tags),
            (self.from_nodes, from_nodes),
            (self.to_nodes, to_nodes),
            (self.only_nodes, node_names),
            (self.from_inputs, from_inputs),
            (self.to_outputs, to_outputs),
            (lambda *names: self.only_nodes_with_namespaces(names), node_namespaces),
        ]
        result = self
        problems: list[str] = []
        for slicer, names in slicers:
            try:
                result = result & slicer(*listed(names)) if names else result
            except DefinitionError as error:
                problems += error.problems
        refuse(problems)
        if self._members and not result._members:
            raise DefinitionError("The slice holds no node: different flags intersect. Drop or widen one.")
        return result

    def _tagged(self, *tags: str) -> Pipeline:
        _require(tags, {tag for node in self._members for tag in node.tags}, "tag")
        return self.only_nodes_with_tags(*tags)

    def _where(self, keep: Callable[[Node], bool]) -> Pipeline:
        return Pipeline(node for node in self._members if keep(node))

    def _reach(self, start: Pipeline, step: Callable[[Node], list[Node]]) -> Pipeline:
        found = set(start._members)
        queue = list(found)
        while queue:
            new = set(step(queue.pop())) - found
            found |= new
            queue += new
        return self._where(found.__contains__)

    def describe(self) -> str:
        return "\n".join(map(str, self.nodes))

    def __add__(self, other: object) -> Pipeline:
        return Pipeline([self, other]) if isinstance(other, Pipeline) else NotImplemented

    __or__ = __add__

    def __radd__(self, other: object) -> Pipeline:
        return self if other == 0 else NotImplemented

    def __sub__(self, other: Pipeline) -> Pipeline:
        dropped = set(other._members)
        return self._where(lambda node: node not in dropped)

    def __and__(self, other: Pipeline) -> Pipeline:
        return self._where(set(other._members).__contains__)

    def __repr__(self) -> str:
        count = len(self._members)
        lines = [f"  {node}" for node in self.nodes[:20]] + ["  ..."] * (count > 20)
        return "\n".join([f"Pipeline of {count} node{'s' * (count != 1)}", *lines])


def pipeline(
    nodes: Iterable[Node | Pipeline] | Pipeline = (),
    *,
    pipe: Iterable[Node | Pipeline] | Pipeline | None = None,
    **options: Any,
) -> Pipeline:
    """Make a `Pipeline`. `pipe` is the earlier name of `nodes`."""
    return Pipeline(nodes if pipe is None else pipe, **options)


def _merged(items: Iterable[Node | Pipeline]) -> list[Node]:
    """Each node once, with the tags of all its copies."""
    found: dict[Node, Node] = {}
    for item in items:
        if not isinstance(item, Node | Pipeline):
            raise DefinitionError(f"A pipeline holds nodes and pipelines, not {item!r}. Wrap it in node().")
        for member in item._members if isinstance(item, Pipeline) else [item]:
            earlier = found.setdefault(member, member)
            if not member.tags <= earlier.tags:
                found[member] = earlier.tag(member.tags)
        if len(found) > MOST_NODES:
            raise DefinitionError(TOO_MANY_NODES)
    return list(found.values())


def _named_apart(members: list[Node]) -> list[Node]:
    """Unnamed nodes that share a function's name are told apart by their datasets, whatever their order."""
    counts = Counter(node.name for node in members)
    taken = set(counts)
    result = []
    for node in members:
        if counts[node.name] > 1 and not node.given_name:
            stem = "__".join([node.local_name, *(node.outputs[:1] or node.inputs)]).replace(",", "_")
            twins = (node.called(f"{stem}__{n}" if n > 1 else stem) for n in itertools.count(1))
            result.append(next(twin for twin in twins if twin.name not in taken))
            taken.add(result[-1].name)
        else:
            result.append(node)
    return result


def _index(members: list[Node], names: Callable[[Node], Iterable[str]]) -> dict[str, list[Node]]:
    index = defaultdict(list)
    for node in members:
        for name in dict.fromkeys(names(node)):
            index[name].append(node)
    return dict(index)


def _scopes(node: Node) -> set[str]:
    parts = node.namespace.split(".") if node.namespace else []
    return {".".join(parts[: end + 1]) for end in range(len(parts))}


def _require(names: Iterable[str], known: Collection[str], noun: str) -> None:
    def hint(name: str) -> str:
        some = ", ".join(sorted(known)[:12]) + ", ..." * (len(known) > 12)
        return suggest(name, known) or (f" It has: {some}." if known else " It has none.")

    refuse(f"The pipeline has no {noun} `{name}`.{hint(name)}" for name in names if name not in known)
