"""Every fault that a pipeline's wiring can have, found together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType

from pipeline_magic.errors import quoted, suggest
from pipeline_magic.graph.names import is_parameter, stem
from pipeline_magic.graph.nodes import Node
from pipeline_magic.graph.pipelines import Pipeline
from pipeline_magic.signatures import signature_of


def faults(
    pipeline: Pipeline, provides: Callable[[str], bool], known: Callable[[], Iterable[str]]
) -> list[str]:
    """`provides` says whether something outside the pipeline gives a name; `known` lists such names."""
    return [
        *_cycles(pipeline),
        *_shared_outputs(pipeline),
        *_shared_names(pipeline),
        *_mixed_forms(pipeline),
        *(fault for node in pipeline.nodes for fault in _node_faults(node)),
        *_missing_inputs(pipeline, provides, known),
    ]


def _cycles(pipeline: Pipeline) -> Iterator[str]:
    stuck = set(pipeline.unordered)
    visited: set[Node] = set()
    for start in pipeline.unordered:
        # Every stuck node has a stuck parent, so walking upstream must meet a cycle.
        path: list[Node] = []
        node = start
        while node not in visited:
            visited.add(node)
            path.append(node)
            node = next((p for p in pipeline.parents(node) if p in stuck and p is not node), node)
        if node in path and len(loop := [node, *reversed(path[path.index(node) :])]) > 2:
            shown = " -> ".join(member.name for member in loop)
            link = next(name for name in node.outputs if stem(name) in map(stem, loop[1].inputs))
            yield f"These nodes form a cycle: {shown}. Break it, for example at the dataset `{link}`."


def _located(nodes: list[Node]) -> str:
    return " and ".join(f"`{node.name}` ({node.place})" for node in nodes)


def _shared_outputs(pipeline: Pipeline) -> Iterator[str]:
    shared = {stem(name): nodes for name, nodes in pipeline.producers.items() if len(nodes) > 1}
    for name, nodes in shared.items():
        yield f"The dataset `{name}` is an output of {_located(nodes)}. Rename all but one."


def _mixed_forms(pipeline: Pipeline) -> Iterator[str]:
    names = pipeline.datasets()
    forms = sorted(name for name in names if stem(name) != name)
    for bare, name in {stem(name): name for name in forms}.items():
        if bare in names:
            node = next(node for node in pipeline.nodes if bare in node.inputs + node.outputs)
            yield (
                f"{node.place}: node `{node.name}` uses `{bare}`, which is also used as `{name}`. "
                "Give it a form after `@` everywhere, or nowhere."
            )


def _shared_names(pipeline: Pipeline) -> Iterator[str]:
    by_name = defaultdict(list)
    for node in pipeline.nodes:
        by_name[node.name].append(node)
    for nodes in by_name.values():
        if len(nodes) > 1:
            yield f"Nodes share one name: {_located(nodes)}. Give each its own name."


def _node_faults(node: Node) -> Iterator[str]:
    if node.origin:
        yield from node.origin.faults
    tags = [("tag", tag) for tag in sorted(map(str, node.tags))] if node.tags else []
    for kind, label in [("name", node.name), *tags]:
        if "," in str(label):
            yield (
                f"{node.place}: the {kind} `{label}` holds a comma, which separates {kind}s on the command "
                f"line. {'Give tags as a list' if kind == 'tag' else 'Rename the node or its namespace'}."
            )
    if mismatch := _argument_mismatch(node):
        yield f"{node.place}: node `{node.name}` {mismatch}"
    for name in dict.fromkeys(node.outputs):
        if stem(name) in map(stem, node.inputs):
            yield f"{node.place}: node `{node.name}` reads and writes `{name}`. Give the output a new name."
        elif is_parameter(name):
            yield f"{node.place}: node `{node.name}` writes the parameter `{name}`. Name a dataset instead."
        elif len(node.outputs) > 1 and [*map(stem, node.outputs)].count(stem(name)) > 1:
            yield f"{node.place}: node `{node.name}` lists the output `{stem(name)}` twice. Rename one."


def _argument_mismatch(node: Node) -> str | None:
    func = node.func
    if type(func) is FunctionType and not isinstance(node.input_wiring, dict):
        code = func.__code__
        if code.co_argcount == len(node.inputs) and not code.co_kwonlyargcount:
            return None
    args, kwargs = node.arguments(dict.fromkeys(node.inputs))
    try:
        # A decorator may add or supply arguments, so the outer signature is the one that counts.
        signature = signature_of(func, follow_wrapped=False)
    except TypeError, ValueError:
        return None
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        given = f"the inputs {quoted(node.inputs)}" if node.inputs else "no input"
        return (
            f"has {given}, but its function takes the arguments ({', '.join(signature.parameters)}): "
            f"{error}. Make the two agree."
        )
    return None


def _missing_inputs(
    pipeline: Pipeline, provides: Callable[[str], bool], known: Callable[[], Iterable[str]]
) -> Iterator[str]:
    for name in sorted(pipeline.inputs()):
        if provides(name):
            continue
        node = pipeline.consumers[name][0]
        remedy = (
            "Add it to %%params or conf/base/parameters.yml."
            if is_parameter(name)
            else "Add it to the catalog, or make it a node's output."
        )
        near = suggest(name, {*known(), *pipeline.producers} - set(node.outputs))
        yield f"{node.place}: node `{node.name}` reads `{name}`, which nothing provides.{near} {remedy}"
