"""Running Graphviz, in a process of its own: native code can be neither interrupted nor survived."""

import importlib
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pipeline_magic.errors import DefinitionError, PipelineMagicError
from pipeline_magic.views.pictures import dot
from pipeline_magic.views.pictures.diagram import Diagram
from pipeline_magic.views.pictures.grid import Grid, ranks

INSTALL = 'pip install "pipeline-magic[plot]"'
_PROGRAM = """
import sys
folder, form, layout = sys.argv[1:]
sys.path.append(folder)
import pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=form, prog=layout))
"""
# dot adds a hidden box wherever an arrow passes a rank, and its time grows steeply with their number.
_MOST_HIDDEN_BOXES = 5000
_DOT_SECONDS = 8


class NoGraphviz(DefinitionError):
    """The extra is not installed."""


def draw(diagram: Diagram, form: str, settings: str) -> bytes:
    """With dot's layout where that is quick, and on a grid elsewhere."""
    rank = ranks(diagram)
    if sum(abs(rank[head.id] - rank[tail.id]) - 1 for tail, head in diagram.arrows) <= _MOST_HIDDEN_BOXES:
        with suppress(subprocess.SubprocessError):
            return _run(dot.source(diagram, settings), form, "dot", _DOT_SECONDS)
    try:
        return _run(dot.source(diagram, settings, Grid(diagram)), form, "nop2")
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().splitlines() or [f"status {error.returncode}"]
        raise PipelineMagicError(
            f"Graphviz could not draw the graph ({said[-1]}). Mermaid does without it: `-o pipeline.md`."
        ) from None


def _run(source: str, form: str, layout: str, seconds: float | None = None) -> bytes:
    # -P keeps the working folder's modules from standing in for the standard library's.
    command = [sys.executable, "-P", "-c", _PROGRAM, _library_folder(), form, layout]
    done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=seconds, check=True)
    return done.stdout


def _library_folder() -> str:
    try:
        return str(Path(importlib.import_module("pygraphviz").__path__[0]).parent)
    except ImportError:
        raise NoGraphviz(
            f"PNG, SVG and HTML pictures need Graphviz: run `{INSTALL}`. "
            "Mermaid needs nothing more: `plot -o pipeline.md`."
        ) from None
