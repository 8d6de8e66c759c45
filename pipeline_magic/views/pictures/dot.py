"""A diagram in Graphviz's language."""

import html
from collections.abc import Iterator, Mapping

from pipeline_magic.views.pictures.diagram import DASHED, FAINT_INK, INK, LINE, PAINTS, Box, Diagram, Group
from pipeline_magic.views.pictures.grid import Grid, breadth, ranks

_FONT = 'fontname="Helvetica,Arial,sans-serif"'
_SHAPES = {
    "node": 'shape=box penwidth=1.6 margin="0.2,0.08"',
    "dataset": 'shape=cylinder margin="0.16,0.05"',
    "value": 'shape=ellipse margin="0.04,0.03"',
    "parameter": 'shape=note margin="0.12,0.05"',
}
# Names are wider than high, so many side by side fit better in a column than in a row.
_WIDEST_ROW = 8


def source(diagram: Diagram, settings: str, grid: Grid | None = None) -> str:
    """`settings` are attributes of the graph. With a grid, everything has its place already."""
    direction = "LR" if breadth(ranks(diagram)) > _WIDEST_ROW and not grid else "TB"
    lines = [
        f"graph [rankdir={direction} ranksep={0.5 if direction == 'LR' else 0.3} nodesep=0.25 pad=0.2]",
        f'graph [outputorder=edgesfirst {_FONT} fontsize=12 fontcolor="{LINE}" {settings}]',
        f'node [{_FONT} fontsize=11 fontcolor="{INK}" height=0.3]',
        f'edge [color="{LINE}" arrowsize=0.65]',
        *_members(diagram.root, grid.places if grid else {}),
    ]
    for tail, head in diagram.arrows:
        style = "dashed" if tail.kind == "parameter" else "solid"
        lines.append(f"{tail.id} -> {head.id} [style={style} {grid.curve(tail, head) if grid else ''}]")
    return "\n".join(["digraph pipeline {", *lines, "}"])


def _members(group: Group, places: Mapping[str, str]) -> Iterator[str]:
    for box in group.boxes:
        yield f"{box.id} [{_attributes(box)} {places.get(box.id, '')}]"
    for inner in group.groups.values():
        yield f"subgraph cluster_{inner.id} {{"
        yield f'graph [label=<<b>{_text(inner.label)}</b>> labeljust=l style="rounded,filled" margin=12]'
        yield f'graph [color="{LINE}80" fillcolor="{LINE}14" {places.get(inner.id, "")}]'
        yield from _members(inner, places)
        yield "}"


def _attributes(box: Box) -> str:
    fill, outline = PAINTS[box.paint]
    name, style = _text(box.label), "filled" + ",dashed" * (box.paint in DASHED)
    if box.kind == "node":
        name, style = f'<font point-size="13"><b>{name}</b></font>', f"{style},rounded"
    rows = [name] + [f'<font point-size="10" color="{FAINT_INK}">{_text(box.note)}</font>'] * bool(box.note)
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    label = f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'
    return f'label={label} {_SHAPES[box.kind]} style="{style}" fillcolor="{fill}" color="{outline}"'


def _text(text: str) -> str:
    # Graphviz expands `\N` and its kin even in HTML labels, and refuses an empty element.
    return html.escape(text).replace("\\", "\\\\") or " "
