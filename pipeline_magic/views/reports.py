"""Results, statuses, pipelines and catalogs as tables."""

import re
import shlex
from collections import Counter
from collections.abc import Callable
from itertools import filterfalse

from pipeline_magic.engine.events import NodeReport, Report, RunResult, Status
from pipeline_magic.errors import quoted
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.views.table import Table
lazy from pipeline_magic.project.catalog_view import CatalogView

_MOST_ROWS = 40
_MOST_REASONS = 3
_INPUT_CHANGED = re.compile(r"input (`[^`]+`) changed")
_URGENCY = ("failed", "ran", "stale", "blocked", "waiting", "reused", "fresh")


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def why(node: NodeReport) -> str:
    reasons = node.reasons[-1:] if node.error else node.reasons
    inputs = [found[1] for found in map(_INPUT_CHANGED.fullmatch, reasons) if found]
    if len(inputs) > 1:
        reasons = [*filterfalse(_INPUT_CHANGED.fullmatch, reasons), f"inputs {', '.join(inputs)} changed"]
    more = len(reasons) - _MOST_REASONS
    shown = (reason.partition("\n")[0][:300] for reason in reasons[:_MOST_REASONS])
    return "; ".join(shown) + f"; and {more} more" * (more > 0)


def _counts(report: Report) -> str:
    counts = Counter(node.state for node in report.nodes)
    return ", ".join(f"{counts[state]} {state}" for state in sorted(counts, key=_URGENCY.index))


def _worth_showing(report: Report) -> tuple[list[NodeReport], list[str]]:
    if len(report.nodes) <= _MOST_ROWS:
        return report.nodes, []
    ranked = sorted(report.nodes, key=lambda node: (_URGENCY.index(node.state), -node.seconds))
    kept = {node.name for node in ranked[:_MOST_ROWS]}
    return [node for node in report.nodes if node.name in kept], [
        f"{len(report.nodes) - _MOST_ROWS} more nodes are not shown; --json lists all."
    ]


def headline(result: RunResult) -> str:
    saved = f" Reuse saved {duration(result.saved_seconds)}." if result.saved_seconds >= 0.001 else ""
    return f"{_counts(result)} in {duration(result.seconds)}.{saved}"


def how_to_resume(result: RunResult) -> str:
    if not result.forced:
        return f"Fix {quoted(result.failed)} and run again to resume there: finished nodes are reused."
    rest = shlex.quote(",".join(result.failed + result.blocked))
    return f"Fix {quoted(result.failed)}, then resume with `run --force --nodes {rest}`."


def run_table(result: RunResult) -> Table:
    total = sum(node.seconds for node in result.nodes) or 1.0
    nodes, footer = _worth_showing(result)
    rows = [
        [
            node.name,
            node.state,
            *([duration(node.seconds), f"{node.seconds / total:.0%}"] if node.seconds else ["", ""]),
            why(node),
        ]
        for node in nodes
    ]
    footer += [headline(result), *([how_to_resume(result)] if result.failed else [])]
    return Table(["node", "state", "time", "share", "why"], rows, ["time", "share"], footer)


def build_table(result: RunResult) -> Table:
    """The same, under Ploomber's headings."""
    table = run_table(result)
    total = sum(node.seconds for node in result.nodes) or 1.0
    answers = {"ran": "True", "reused": "False"}
    rows = [
        [n.name, answers.get(n.state, n.state), f"{n.seconds:.2f}", f"{100 * n.seconds / total:.1f}", why(n)]
        for n in _worth_showing(result)[0]
    ]
    numeric = ["Elapsed (s)", "Percentage"]
    return Table(["name", "Ran?", *numeric, "why"], rows, numeric, table.footer)


def status_table(status: Status) -> Table:
    nodes, footer = _worth_showing(status)
    rows = [
        [node.name, node.state, duration(node.seconds) if node.seconds else "", why(node)] for node in nodes
    ]
    diffs = list(dict.fromkeys(node.diff for node in status.nodes if node.diff))
    return Table(
        ["node", "state", "last took", "why"], rows, ["last took"], [*footer, f"{_counts(status)}."], diffs
    )


def pipeline_table(pipeline: Pipeline) -> Table:
    nodes = pipeline.nodes
    rows = [
        [n.name, ", ".join(n.inputs), ", ".join(n.outputs), ", ".join(sorted(n.tags))]
        for n in nodes[:_MOST_ROWS]
    ]
    count = f"{len(nodes)} node{'s' * (len(nodes) != 1)}" + f", of which {_MOST_ROWS} are shown" * (
        len(nodes) > _MOST_ROWS
    )
    return Table(["node", "inputs", "outputs", "tags"], rows, footer=[f"{count}."])


def catalog_table(catalog: CatalogView) -> Table:
    rows = [[row.name, row.type or "node output", row.location, row.made_by] for row in catalog.rows()]
    footer = (
        []
        if rows
        else ["The catalog is empty. Add entries in a %%catalog cell, or in conf/base/catalog.yml."]
    )
    return Table(["dataset", "type", "location", "made by"], rows, footer=footer)


def wiring_line(node: Node, provided: Callable[[str], bool]) -> str:
    inputs = [name if provided(name) else f"{name} (nothing provides it yet)" for name in node.inputs]
    return f"node {node.name}: {', '.join(inputs) or '()'} -> {', '.join(node.outputs) or 'None'}"


def added_line(added: list[str]) -> str:
    more = len(added) - 10
    return f"Added upstream of the slice: {quoted(added[:10])}{f' and {more} more' * (more > 0)}."
