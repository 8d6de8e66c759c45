"""A diagram as Mermaid text, bare or as a Markdown page."""

import re
from collections.abc import Iterator

from pipeline_magic.views.pictures.diagram import DASHED, INK, LINE, PAINTS, Diagram, Group

_SHAPES = {"node": '("{}")', "dataset": '[("{}")]', "value": '(["{}"])', "parameter": '{{{{"{}"}}}}'}
# Even within quotes Mermaid reads Markdown, HTML, formulas, icons and `direction TB`. Only letters, digits,
# spaces, and joiners between letters are safe.
_UNSAFE = re.compile(r"(?<=direction) |^ |(?<=www)\.|(?<![^\W_])[_.-]|[_.-](?![^\W_])|[^\w. ✓…!-]")
_MARK = "<!-- Written by `pipeline-magic plot`. -->"
_OWN_PAGE = re.compile(rf"{re.escape(_MARK)}\s*```mermaid\n[^`]*```\s*")
# What Mermaid draws unless its host raises `maxEdges` and `maxTextSize`.
_MOST_ARROWS, _MOST_CHARACTERS = 500, 50_000


def flowchart(diagram: Diagram) -> str:
    lines = list(_members(diagram.root))
    lines += [
        f"{tail.id} {'-.->' if tail.kind == 'parameter' else '-->'} {head.id}"
        for tail, head in diagram.arrows
    ]
    for paint in dict.fromkeys(box.paint for box in diagram.boxes):
        fill, outline = PAINTS[paint]
        dashes = ",stroke-dasharray:4 3" * (paint in DASHED)
        lines.append(f"classDef {paint} fill:{fill},stroke:{outline},color:{INK}{dashes}")
    return "flowchart TB\n" + "".join(f"    {line}\n" for line in lines)


def markdown(diagram: Diagram) -> str:
    return f"{_MARK}\n\n```mermaid\n{flowchart(diagram)}```\n"


def is_own_page(text: str) -> bool:
    """Whether `markdown` wrote it, and nobody has added prose since."""
    return _OWN_PAGE.fullmatch(text) is not None


def is_oversized(diagram: Diagram) -> bool:
    return len(diagram.arrows) > _MOST_ARROWS or len(flowchart(diagram)) > _MOST_CHARACTERS


def _members(group: Group) -> Iterator[str]:
    for box in group.boxes:
        prefix = "params:" * box.label.startswith("params:")
        note = f"<br>{_text(box.note)}" if box.note else ""
        label = prefix + _text(box.label.removeprefix(prefix)) + note
        yield f"{box.id}{_SHAPES[box.kind].format(label)}:::{box.paint}"
    for inner in group.groups.values():
        yield f'subgraph {inner.id}["{_text(inner.label) or " "}"]'
        yield from (f"    {line}" for line in _members(inner))
        yield "end"
        yield f"style {inner.id} fill:{LINE}14,stroke:{LINE}"


def _text(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"#{ord(match[0])};", text)
