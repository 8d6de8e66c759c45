"""What a picture shows, whatever its format: boxes, arrows, groups and colours."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pipeline_magic.engine.events import NodeReport
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.overview import Overview
from pipeline_magic.views.reports import duration
from pipeline_magic.views.table import LOOKS

type Kind = Literal["node", "dataset", "value", "parameter"]
#: The parts of a namespace, outermost first.
type Namespace = tuple[str, ...]

# Boxes are light with dark text, and all else is a middle grey, so one picture suits light and dark pages.
INK, FAINT_INK, LINE = "#1f2933", "#52606d", "#8792a0"
#: Fill and outline, by a node's state or another box's kind.
PAINTS = {
    "fresh": ("#d7f2dc", "#2e8b46"),
    "stale": ("#ffe2ad", "#d97706"),
    "waiting": ("#eceef1", "#7b8794"),
    "failed": ("#ffd6d6", "#d32f2f"),
    "blocked": ("#eceef1", "#d97706"),
    "dataset": ("#dcebfc", "#4a86cf"),
    "value": ("#f3f8fe", "#9bbbe3"),
    "parameter": ("#f0e6fb", "#9b72cf"),
    "missing": ("#fff1f1", "#d32f2f"),
}
DASHED = ("waiting", "blocked", "missing")
_LONGEST_LABEL = 60
_LONGEST_REASON = 300
# XML cannot hold most of these, even escaped.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Box:
    #: Made up, so that no name is ever syntax, and a dataset may share its name with a node.
    id: str
    kind: Kind
    name: str
    namespace: Namespace
    #: A key of `PAINTS`.
    paint: str
    #: The smaller line below the name.
    note: str
    details: list[str]

    @property
    def label(self) -> str:
        """Without the namespace, which the group around it shows."""
        text = self.name.replace(f"{'.'.join(self.namespace)}.", "", 1) if self.namespace else self.name
        return shortened(text)

    @property
    def tooltip(self) -> str:
        return "\n".join(printable(line) for line in [self.name, *self.details] if line)


@dataclass
class Group:
    """A namespace, or the whole picture."""

    id: str = ""
    label: str = ""
    boxes: list[Box] = field(default_factory=list)
    groups: dict[str, Group] = field(default_factory=dict)


class Diagram:
    def __init__(self, overview: Overview) -> None:
        self.problems = overview.problems
        #: Each box after those that it reads, unless they form a cycle.
        self.boxes: list[Box] = []
        self.arrows: list[tuple[Box, Box]] = []
        self._overview = overview
        self._data: dict[str, Box] = {}
        self._namespaces = {
            parts[:end] for parts in map(_parts, overview.nodes) for end in range(1, len(parts) + 1)
        }
        for number, node in enumerate(overview.nodes):
            inputs = [self._data_box(name) for name in dict.fromkeys(node.inputs)]
            box = _node_box(f"n{number}", node, overview.reports[node.name])
            self.boxes.append(box)
            self.arrows += [(each, box) for each in inputs]
            self.arrows += [(box, self._data_box(name)) for name in dict.fromkeys(node.outputs)]
        self.root = _grouped(self.boxes)

    @property
    def caption(self) -> str:
        counts = Counter(box.paint for box in self.boxes if box.kind == "node")
        states = ", ".join(f"{counts[state]} {state}" for state in PAINTS if state in counts)
        return f"{counts.total()} node{'s' * (counts.total() != 1)}: {states}"

    def _data_box(self, name: str) -> Box:
        if name in self._data:
            return self._data[name]
        row = self._overview.datasets[name]
        kind: Kind = "parameter" if is_parameter(name) else "dataset" if row.type else "value"
        paint, note = str(kind), row.type.rpartition(".")[2].removesuffix("Dataset")
        maker = self._overview.reports.get(row.made_by)
        details = [row.type, row.location]
        details += [maker.shapes.get(name, ""), f"made by {maker.name}"] if maker else []
        if name in self._overview.missing:
            paint, note, details = "missing", "missing", ["nothing provides it"]
        parts = tuple(name.removeprefix("params:").split("."))[:-1]
        while parts and parts not in self._namespaces:
            parts = parts[:-1]
        self._data[name] = Box(f"d{len(self._data)}", kind, name, parts, paint, shortened(note), details)
        self.boxes.append(self._data[name])
        return self._data[name]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


def shortened(text: str) -> str:
    """The middle goes, since long names tend to differ at either end."""
    half = _LONGEST_LABEL // 2
    return printable(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}")


def _parts(node: Node) -> Namespace:
    return tuple(node.namespace.split(".")) if node.namespace else ()


def _node_box(identity: str, node: Node, report: NodeReport) -> Box:
    details = [report.state, *(f"• {reason[:_LONGEST_REASON]}" for reason in report.reasons)]
    details += [f"last took {duration(report.seconds)}"] if report.seconds else []
    details += [f"tags: {', '.join(sorted(node.tags))}"] if node.tags else []
    note = f"{LOOKS[report.state].icon} {report.state}"
    return Box(identity, "node", node.name, _parts(node), report.state, note, details)


def _grouped(boxes: Iterable[Box]) -> Group:
    root, count = Group(), 0
    for box in boxes:
        group = root
        for part in box.namespace:
            if part not in group.groups:
                count += 1
                group.groups[part] = Group(f"g{count}", shortened(part))
            group = group.groups[part]
        group.boxes.append(box)
    return root
