"""A script or notebook file as cells that know their place in it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import jupytext

from pipeline_magic.tasks.scripts import percent
from pipeline_magic.tasks.scripts.schemas import import_jsonschema
from pipeline_magic.tasks.task import TaskError

_COMMENTED_MAGIC = re.compile(r"^([ \t]*)# ?((?:\w+ ?= ?)?(?:%|! ?)[A-Za-z.~$])", re.MULTILINE)


@dataclass
class Cell:
    kind: str
    source: str
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] | None = None
    #: Counted from one. None for a cell that the file does not have.
    number: int | None = None
    #: In a script: where each of its lines is in the file.
    lines: list[int] = field(default_factory=list)

    @property
    def tags(self) -> list[str]:
        return list(self.metadata.get("tags") or ())

    def line(self, executed: int) -> int:
        """The line to look at for this one of a traceback. IPython drops blank lines at a cell's start."""
        index = executed - 1 + self.source[: -len(self.source.lstrip())].count("\n")
        return self.lines[min(index, len(self.lines) - 1)] if self.lines else index + 1


@dataclass
class Script:
    #: In lower case, such as "python" or "r".
    language: str
    cells: list[Cell]
    metadata: dict[str, Any] = field(default_factory=dict)
    #: Whether the cells are those that run. Otherwise there is one, which holds the whole text.
    exact: bool = True

    @property
    def code(self) -> list[str]:
        return [cell.source for cell in self.cells if cell.kind == "code"]


def read_script(path: Path) -> Script:
    """Raises TaskError."""
    text = _text(path)
    if script := _read_plain(path, text):
        return script
    import_jsonschema()

    try:
        notebook = jupytext.reads(text, {"extension": path.suffix})
        return _script(path, json.loads(json.dumps(notebook, default=str)), text)
    except Exception as error:
        raise TaskError(
            f"{path.name}: Jupytext cannot read it ({error}). Fix its header or markers."
        ) from None


def skim(path: Path) -> Script:
    """As much as can be told without Jupytext. Raises TaskError."""
    text = _text(path)
    return _read_plain(path, text) or Script(
        _language(path, {}), [Cell("code", _COMMENTED_MAGIC.sub(r"\1\2", text))], exact=False
    )


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TaskError(f"{path.name}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise TaskError(f"{path} cannot be read: {error.strerror}. Check the task's `source`.") from None


def _read_plain(path: Path, text: str) -> Script | None:
    if path.suffix.lower() == ".ipynb":
        try:
            return _script(path, json.loads(text), None)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise TaskError(
                f"{path.name} is not a valid notebook ({cause}). Open it in Jupyter and save it again."
            ) from None
    notebook = percent.read(text) if path.suffix.lower() == ".py" else None
    return _script(path, notebook, text) if notebook else None


def _script(path: Path, notebook: dict[str, Any], text: str | None) -> Script:
    cells = [
        Cell(
            cell["cell_type"],
            "".join(cell["source"]),
            {**cell.get("metadata", {})},
            cell.get("attachments"),
            n,
        )
        for n, cell in enumerate(notebook["cells"], 1)
    ]
    if not all(isinstance(tag, str) for cell in cells for tag in cell.tags):
        raise TypeError("a cell's tags are not texts")
    if text is not None:
        _locate(cells, text.split("\n"))
    metadata = notebook.get("metadata", {})
    return Script(_language(path, metadata), cells, metadata)


def _language(path: Path, metadata: dict[str, Any]) -> str:
    if path.suffix.lower() != ".ipynb":
        return "python" if path.suffix.lower() == ".py" else "r"
    named = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    return str(named or "python").lower().rstrip("3")


def _locate(cells: list[Cell], lines: list[str]) -> None:
    """Jupytext keeps no line numbers, but only ever takes comment signs off a line."""
    bare, passed = [line.strip("#' \t") for line in lines], 0
    for cell in cells:
        for line in cell.source.split("\n"):
            if wanted := line.strip("#' \t"):
                passed = next((n + 1 for n in range(passed, len(bare)) if bare[n] == wanted), passed)
            cell.lines.append(passed if wanted else passed + 1)
