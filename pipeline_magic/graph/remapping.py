"""Modular pipelines: the same nodes on other datasets, or in a namespace."""

from collections.abc import Iterable, Iterator, Mapping

from pipeline_magic.errors import refuse, suggest
from pipeline_magic.graph.names import is_parameter, listed, prefixed
from pipeline_magic.graph.nodes import Node

type Remap = str | Iterable[str] | Mapping[str, str] | None


def remapped(
    nodes: list[Node], inputs: Remap, outputs: Remap, parameters: Remap, namespace: str | None, prefix: bool
) -> list[Node]:
    """Listed names are kept or renamed; all others move into the namespace."""
    reads, writes = _mapping(inputs), _mapping(outputs)
    params = {_parameter(old): _parameter(new) for old, new in _mapping(parameters).items()}
    refuse(_faults(nodes, reads, writes, params))
    mapping = reads | writes | params

    def rename(name: str) -> str:
        return mapping.get(name) or (prefixed(name, namespace) if namespace and prefix else name)

    return [node.remapped(rename, namespace) for node in nodes]


def _mapping(remap: Remap) -> dict[str, str]:
    return dict(remap) if isinstance(remap, Mapping) else {name: name for name in listed(remap)}


def _parameter(name: str) -> str:
    return name if is_parameter(name) else f"params:{name}"


def _faults(
    nodes: list[Node], inputs: Iterable[str], outputs: Iterable[str], parameters: Iterable[str]
) -> Iterator[str]:
    made = {name for node in nodes for name in node.outputs}
    free = {name for node in nodes for name in node.inputs} - made
    for name in inputs:
        if is_parameter(name):
            yield f"pipeline(inputs=) holds the parameter `{name}`. Move it to parameters=."
        elif name in made:
            yield f"pipeline(inputs=) holds `{name}`, which one of its nodes makes. Move it to outputs=."
        elif name not in free:
            yield f"pipeline(inputs=) holds `{name}`, which none of its nodes reads.{suggest(name, free)}"
    for name in outputs:
        if name not in made:
            yield f"pipeline(outputs=) holds `{name}`, which none of its nodes makes.{suggest(name, made)}"
    for name in parameters:
        if name not in free:
            yield f"pipeline(parameters=) holds `{name}`, which none of its nodes reads.{suggest(name, free)}"
