"""A diagram as PNG, as SVG, and as SVG within a page."""

import html
import struct
from importlib.resources import files
from string import Template
from xml.etree import ElementTree

from pipeline_magic.views.pictures import graphviz
from pipeline_magic.views.pictures.diagram import Diagram, printable
from pipeline_magic.views.table import marked_up

_XMLNS = "http://www.w3.org/2000/svg"
_DPI, _MOST_INCHES = 144, 60
# A picture shrinks to fit a notebook only while its names can be read; beyond that it scrolls.
_SMALLEST_SCALE = 0.7


def png(diagram: Diagram) -> bytes:
    return graphviz.draw(diagram, "png", f'bgcolor=white dpi={_DPI} size="{_MOST_INCHES},{_MOST_INCHES}"')


def was_shrunk(image: bytes) -> bool:
    """Whether a PNG met the limit on its size."""
    return bool(max(struct.unpack(">II", image[16:24])) >= _DPI * _MOST_INCHES - 1)


def svg(diagram: Diagram) -> str:
    return _markup(_drawing(diagram, "white"))


def fragment(diagram: Diagram, most_height: int = 720) -> str:
    """HTML for a notebook, on the notebook's own background."""
    drawing = _drawing(diagram, "transparent")
    width = float(drawing.attrib["viewBox"].split()[2])
    drawing.set(
        "style",
        f"display:block;margin:auto;height:auto;width:{width}px;"
        f"max-width:100%;min-width:{width * _SMALLEST_SCALE:.0f}px",
    )
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="overflow:auto;max-height:{most_height}px">'
        f"{_markup(drawing)}</div>"
    )


def page(diagram: Diagram, title: str) -> str:
    """A page that needs no other file and no network."""
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(printable(title)),
        caption=diagram.caption,
        problems="".join(f"<li>{marked_up(printable(problem))}</li>" for problem in diagram.problems),
        picture=_markup(_drawing(diagram, "transparent")),
    )


def _markup(drawing: ElementTree.Element) -> str:
    return ElementTree.tostring(drawing, encoding="unicode") + "\n"


def _drawing(diagram: Diagram, background: str) -> ElementTree.Element:
    """Graphviz's SVG, with tooltips in place of our made-up ids."""
    root = ElementTree.fromstring(graphviz.draw(diagram, "svg", f"bgcolor={background}"))
    boxes = {box.id: box for box in diagram.boxes}
    for element in root.iter():
        # An HTML parser knows SVG's tags only without a prefix, and a page may hold several pictures.
        element.tag = element.tag.removeprefix(f"{{{_XMLNS}}}")
        element.attrib.pop("id", None)
    for group in list(root.iter("g")):
        if (title := group.find("title")) is None:
            continue
        key = title.text or ""
        # Graphviz's classes, such as `node`, would pick up the styles of other libraries on the page.
        if group.attrib.pop("class", "") == "edge":
            group.set("data-arrow", key.replace("->", " "))
        if box := boxes.get(key):
            title.text = box.tooltip
            group.set("data-box", box.id)
            group.set("data-node" if box.kind == "node" else "data-dataset", printable(box.name))
            group.attrib |= {"data-state": box.paint} if box.kind == "node" else {}
        else:
            group.remove(title)
    root.attrib |= {"xmlns": _XMLNS, "role": "img", "aria-label": f"A pipeline of {diagram.caption}"}
    return root
