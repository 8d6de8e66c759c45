"""Writing a diagram to a file, in the format that its suffix names."""

from collections.abc import Callable
from pathlib import Path

from pipeline_magic.catalog.atomic import replacing
from pipeline_magic.errors import DefinitionError
from pipeline_magic.views.pictures import images, mermaid
from pipeline_magic.views.pictures.diagram import Diagram

_MERMAID = (".mmd", ".mermaid", ".md")
_FORMATS: dict[str, Callable[[Diagram, str], bytes]] = {
    ".png": lambda diagram, _: images.png(diagram),
    ".svg": lambda diagram, _: images.svg(diagram).encode(),
    ".html": lambda diagram, title: images.page(diagram, title).encode(),
    ".mmd": lambda diagram, _: mermaid.flowchart(diagram).encode(),
    ".mermaid": lambda diagram, _: mermaid.flowchart(diagram).encode(),
    ".md": lambda diagram, _: mermaid.markdown(diagram).encode(),
}


def check(target: Path) -> None:
    """Refuse a target before any work is done."""
    if target.suffix.lower() not in _FORMATS:
        raise DefinitionError(
            f"The suffix of `{target}` names no format. Use {', '.join(_FORMATS)}, "
            "or `-o -` for Mermaid on standard output."
        )
    try:
        if _is_someones_work(target.resolve()):
            raise DefinitionError(
                f"`{target}` holds work that `plot` did not write, so it was left alone. Choose another name."
            )
    except OSError as error:
        raise _unwritable(target, error) from None


def write(diagram: Diagram, target: Path, title: str) -> list[str]:
    """Returns advice, if the format does not suit a graph of this size."""
    suffix = target.suffix.lower()
    content = _FORMATS[suffix](diagram, title)
    try:
        with replacing(target) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise _unwritable(target, error) from None
    remedy = "Plot a slice, or use `-o pipeline.html`, which zooms."
    if suffix == ".png" and images.was_shrunk(content):
        return [f"The picture was shrunk to fit a PNG. {remedy}"]
    if suffix in _MERMAID and mermaid.is_oversized(diagram):
        return [f"The graph is larger than Mermaid draws by default. {remedy}"]
    return []


def _is_someones_work(path: Path) -> bool:
    if not path.exists():
        return False
    if path.suffix.lower() == ".md":
        text = path.read_text("utf-8", errors="replace")
        return bool(text.strip()) and not mermaid.is_own_page(text)
    # A link may lead to any kind of file, such as a notebook.
    return path.suffix.lower() not in _FORMATS


def _unwritable(target: Path, error: OSError) -> DefinitionError:
    return DefinitionError(f"Cannot write `{target}`: {error.strerror or error}. Choose another place.")
