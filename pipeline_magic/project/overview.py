"""The whole graph with each node's state, for drawing. A faulty part does not hide the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline_magic.engine.events import NodeReport
from pipeline_magic.engine.plan import make_plan
from pipeline_magic.engine.status import surveying
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DefinitionError, quoted, refuse
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.graph.checks import faults
from pipeline_magic.project.catalog_view import DatasetRow, dataset_row
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.project.snapshot import Snapshot


@dataclass
class Overview:
    #: Each node once, producers first.
    nodes: list[Node] = field(default_factory=list)
    #: The names of each pipeline's nodes.
    pipelines: dict[str, set[str]] = field(default_factory=dict)
    #: Every dataset and parameter that a node reads or writes.
    datasets: dict[str, DatasetRow] = field(default_factory=dict)
    #: The inputs that nothing provides.
    missing: set[str] = field(default_factory=set)
    #: By node. Empty in an outline.
    reports: dict[str, NodeReport] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def outline(now: Snapshot, workspace: Workspace) -> Overview:
    """The structure alone, which needs no look at code, data or the store."""
    try:
        pipelines, problems = now.pipelines, []
    except DefinitionError as error:
        # A module that does not import still leaves the notebook's own nodes to show.
        own = now.overlay.pipelines
        pipelines, problems = {DEFAULT: Pipeline(own.values()), **own}, list(error.problems)
    nodes = Pipeline(_distinct([pipelines[DEFAULT], *pipelines.values()])).nodes
    makers = {name: node for node in reversed(nodes) for name in node.outputs}
    names = dict.fromkeys(name for node in nodes for name in node.inputs + node.outputs)
    return Overview(
        nodes=nodes,
        pipelines={name: {node.name for node in each.nodes} for name, each in pipelines.items()},
        datasets={name: dataset_row(workspace.catalog, name, makers.get(name)) for name in names},
        missing={name for name in names if name not in makers and not workspace.provides(name)},
        problems=problems,
    )


def overview(now: Snapshot, workspace: Workspace) -> Overview:
    """Only the slice, if the request names one."""
    found = outline(now, workspace)
    refuse(now.idle_overrides([Pipeline(found.nodes)], workspace))
    around = [Pipeline(found.nodes)] if found.problems else [now.pipelines[DEFAULT], *now.pipelines.values()]
    # Two pipelines may be alternatives that make the same datasets, so each is judged by itself.
    for pipeline in around:
        if any(node.name not in found.reports for node in pipeline.nodes):
            found.reports = _judged(pipeline, [pipeline, *around], workspace, found.problems) | found.reports
    for node in found.nodes:
        found.reports.setdefault(
            node.name, NodeReport(node.name, "stale", ["it shares its name with another"])
        )
    found.problems = list(dict.fromkeys(found.problems))
    if now.request.selects:
        _narrow(found, {node.name for node in now.chosen().nodes})
    return found


def _distinct(pipelines: list[Pipeline]) -> list[Node]:
    by_name: dict[str, Node] = {}
    for node in (node for pipeline in pipelines for node in pipeline.nodes):
        by_name.setdefault(node.name, node)
    return list(by_name.values())


def _narrow(found: Overview, names: set[str]) -> None:
    found.nodes = [node for node in found.nodes if node.name in names]
    used = {name for node in found.nodes for name in node.inputs + node.outputs}
    found.datasets = {name: row for name, row in found.datasets.items() if name in used}


def _judged(
    pipeline: Pipeline, around: list[Pipeline], workspace: Workspace, problems: list[str]
) -> dict[str, NodeReport]:
    reports: dict[str, NodeReport] = {}
    for _ in range(2):  # as it is, and then without its faulty nodes
        try:
            with surveying(workspace, make_plan(pipeline, around, workspace), diff=True) as survey:
                return survey.reports | reports
        except DefinitionError as error:
            problems += error.problems
            reports |= {report.name: report for report in _unrunnable(pipeline, around, workspace, error)}
            pipeline = Pipeline(node for node in pipeline.nodes if node.name not in reports)
    unknown = (NodeReport(node.name, "stale", ["the pipeline has a fault"]) for node in pipeline.nodes)
    return reports | {report.name: report for report in unknown}


def _unrunnable(
    pipeline: Pipeline, around: list[Pipeline], workspace: Workspace, error: DefinitionError
) -> Iterator[NodeReport]:
    """Each faulty node, and each that follows one."""
    made = {name for each in around for name in each.producers}
    counts = Counter(node.name for node in pipeline.nodes)
    stuck, behind = set(pipeline.unordered), set()
    for node in pipeline.nodes:
        missing = [name for name in node.inputs if name not in made and not workspace.provides(name)]
        own = [f"nothing provides `{name}`" for name in dict.fromkeys(missing)]
        own += faults(Pipeline([node]), lambda name: True, workspace.names)
        catalogued = (name for name in node.inputs + node.outputs if name in workspace.catalog)
        own += [fault for name in catalogued for fault in workspace.catalog.faults(name)]
        shares = counts[node.name] > 1 or any(len(pipeline.producers[name]) > 1 for name in node.outputs)
        own = own or [problem for problem in error.problems if f"node `{node.name}`" in problem]
        own = own or ["it shares its name or an output with another node"] * shares
        own = own or ["it is in a cycle, or follows one"] * (node in stuck)
        parents = [parent.name for parent in pipeline.parents(node) if parent in behind]
        if own or parents:
            behind.add(node)
            # A card has room for a few words, so the cause comes first. The problems keep the place.
            own = [fault.replace(f"{node.place}: node `{node.name}` ", "it ", 1) for fault in own]
            reasons = own or [f"it waits for {quoted(dict.fromkeys(parents))}"]
            yield NodeReport(node.name, "stale" if own else "waiting", reasons)
