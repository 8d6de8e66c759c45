"""From a slice to the nodes that a run considers, checked before any of them starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline_magic.catalog import FileDataset
from pipeline_magic.catalog.versions import require_version
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError, DefinitionError, refuse, suggest
from pipeline_magic.graph import Node, Pipeline, is_parameter
from pipeline_magic.graph.checks import faults
from pipeline_magic.graph.names import stem


@dataclass(frozen=True)
class Plan:
    pipeline: Pipeline
    #: The slice itself. The other nodes are upstream of it.
    asked: frozenset[str]
    #: Inputs that are read as they are, although a node outside the plan makes them.
    as_stored: Mapping[str, Node] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    force: bool = False
    keep_going: bool = False
    #: Datasets to hand back, unless their content still has the digest given here.
    keep: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def added(self) -> list[str]:
        return [node.name for node in self.pipeline.nodes if node.name not in self.asked]


def make_plan(
    chosen: Pipeline,
    around: Sequence[Pipeline],
    workspace: Workspace,
    *,
    only: bool = False,
    versions: Mapping[str, str] | None = None,
) -> Plan:
    """An input's producer is taken from the first pipeline in `around` that has one."""
    versions = {**workspace.catalog.load_versions, **(versions or {})}
    nodes = chosen.nodes
    included = set(nodes)
    as_stored: dict[str, Node] = {}
    settled = set(versions)
    for node in nodes:  # grows as it goes
        for name in node.inputs:
            if name in settled or chosen.makers_of(name):
                continue
            settled.add(name)
            for producer in next(filter(None, (p.makers_of(name) for p in around)), ()):
                if only or _writes_remotely(producer, workspace):
                    as_stored[name] = producer
                elif producer not in included:
                    included.add(producer)
                    nodes.append(producer)
    pipeline, asked = chosen, chosen.nodes
    if len(nodes) > len(asked):
        pipeline = Pipeline(_as_defined(nodes, around))
        asked = list(filter(set(asked).__contains__, pipeline.nodes))
    plan = Plan(pipeline, frozenset(node.name for node in asked), as_stored, versions)

    def known() -> list[str]:
        return [*workspace.names(), *(name for other in around for name in other.producers)]

    refuse(
        [
            *faults(pipeline, lambda name: name in as_stored or workspace.provides(name), known),
            *_dataset_faults(pipeline, workspace),
            *_form_faults(pipeline, workspace),
            *_version_faults(versions, workspace),
        ]
    )
    # What is not a local file is loaded by name alone.
    workspace.catalog.load_versions = versions
    return plan


def _as_defined(nodes: list[Node], around: Sequence[Pipeline]) -> list[Node]:
    rank = {node: position for position, node in enumerate(n for p in reversed(around) for n in p.nodes)}
    return sorted(nodes, key=lambda node: rank.get(node, len(rank)))


def _writes_remotely(node: Node, workspace: Workspace) -> bool:
    catalog = workspace.catalog
    return any(name in catalog and not catalog.faults(name) and catalog[name].remote for name in node.outputs)


def _dataset_faults(pipeline: Pipeline, workspace: Workspace) -> Iterator[str]:
    catalog = workspace.catalog
    writers: dict[object, str] = {}
    outputs = pipeline.all_outputs()
    for name in sorted(name for name in pipeline.datasets() if name in catalog and not is_parameter(name)):
        yield from (problems := catalog.faults(name))
        if not problems and name in outputs and isinstance(dataset := catalog[name], FileDataset):
            if (other := writers.setdefault(dataset.path, name)) != name:
                yield (
                    f"The outputs `{other}` and `{name}` are both {dataset.location()}. "
                    "Give each its own file."
                )


def _form_faults(pipeline: Pipeline, workspace: Workspace) -> Iterator[str]:
    """Data passes from `name@one` to `name@other` only through what their entries share."""
    catalog = workspace.catalog
    for name in sorted(pipeline.producers.keys() - pipeline.all_outputs()):
        saved = next(each for each in pipeline.producers[name][0].outputs if stem(each) == stem(name))
        for form in (saved, name):
            is_faulty = form in catalog and catalog.faults(form)
            if not is_faulty and not workspace.is_catalogued(form):
                yield (
                    f"`{saved}` is read as `{name}`, but the catalog does not say where `{form}` is stored. "
                    "Give each an entry, with the same file."
                )


def _version_faults(versions: Mapping[str, str], workspace: Workspace) -> Iterator[str]:
    catalog = workspace.catalog
    for name, version in versions.items():
        if name not in catalog:
            near = suggest(name, catalog.list())
            yield f"A version is pinned for `{name}`, which is not in the catalog.{near}"
            continue
        try:
            with catalog.handling(name, "pin") as dataset:
                require_version(dataset, version)
        except DefinitionError as error:
            yield from error.problems
        except DatasetError as error:
            yield str(error)
