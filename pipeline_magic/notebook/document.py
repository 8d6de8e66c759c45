"""A notebook file, read without running it."""

import json
import keyword
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.notebook.cells import NODE_TAG, Cell

MOST_BYTES = 500_000_000
MOST_CELLS = 50_000
MOST_CODE = 10_000_000

_MARKS = (b"%%node", b'"node"', b"| node", b"|node", b"%%catalog", b"%%params")
_PYTHON = re.compile(r"python|pyspark|pypy", re.IGNORECASE)
_TOO_BIG = "Clear its outputs, or split it."


class Unreadable(DefinitionError):
    """A file that is broken, or past a limit."""

    #: Whether its text holds something like a node's mark.
    may_be_marked = False


@dataclass(frozen=True)
class Document:
    path: Path
    #: Its path as messages show it.
    label: str
    #: The code cells. They are numbered among all cells, from 1.
    cells: list[Cell]
    #: Whether papermill or nbconvert wrote it, as the executed copy of another.
    is_copy: bool = False
    #: If it is not in Python, its language. It then has no cells.
    foreign: str | None = None

    @property
    def name(self) -> str:
        return module_name(self.path.stem)

    @property
    def is_marked(self) -> bool:
        return any(cell.is_node_cell or cell.config for cell in self.cells)


def module_name(stem: str, prefix: str = "nb_") -> str:
    """An importable name: `01 Données-brutes` gives `nb_01_Donnees_brutes`."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", stem) if not "\u0300" <= c <= "\u036f")
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", plain)).strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"{prefix}{name}".rstrip("_")


def read_document(path: Path, label: str) -> Document:
    """Raises Unreadable. nbformat is not asked: it rejects files that editors open, and is slow to import."""
    data = b""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Unreadable(f"{label} is larger than the limit of {MOST_BYTES // 10**6} MB. {_TOO_BIG}")
        data = path.read_bytes()
        return _document(json.loads(data), path, label)
    except Unreadable as error:
        refusal = error
    except OSError as error:
        refusal = Unreadable(f"{label} cannot be read: {error.strerror}. Check the path.")
    except MemoryError:
        refusal = Unreadable(f"{label} does not fit in memory. {_TOO_BIG}")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        refusal = Unreadable(f"{label} is not a valid notebook: {_damage(data, error)}")
    refusal.may_be_marked = any(mark in data for mark in _MARKS)
    raise refusal


def _damage(data: bytes, error: Exception) -> str:
    restore = "Restore it from version control or from .ipynb_checkpoints."
    if not data.strip():
        return f"it is empty. {restore}"
    if data.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer. Run `git lfs pull`."
    if (at := (b"\n" + data).find(b"\n<<<<<<< ")) >= 0:
        line = data.count(b"\n", 0, at) + 1
        return f"line {line} starts a merge conflict. Resolve it."
    if isinstance(error, UnicodeError):
        return "its text is not UTF-8. Save it as UTF-8."
    if isinstance(error, RecursionError):
        return "its JSON is nested too deeply. Clear its outputs."
    if not isinstance(error, json.JSONDecodeError):
        return "it is JSON, but not a list of cells with their source. Save it again from Jupyter."
    if not error.doc.lstrip().startswith("{"):
        return "it is not JSON. Name an .ipynb file as Jupyter saves it, not a script or a web page."
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return f"it is cut off at line {error.lineno}. {restore}"
    return f"its JSON breaks at line {error.lineno} ({error.msg}). Repair that line."


def _document(content: dict[str, Any], path: Path, label: str) -> Document:
    metadata = content.get("metadata") or {}
    if "cells" in content:
        cells = content["cells"]
    else:  # before format 4
        cells = [cell for sheet in content["worksheets"] for cell in sheet["cells"]]
    if language := _foreign_language(metadata):
        return Document(path, label, [], foreign=language)
    if len(cells) > MOST_CELLS:
        raise Unreadable(f"{label} has more cells than the limit of {MOST_CELLS:,}. Split it.")
    code = [
        _cell(cell, f"{label}, cell {number}")
        for number, cell in enumerate(cells, 1)
        if cell["cell_type"] == "code"
    ]
    if sum(len(cell.source) for cell in code) > MOST_CODE:
        raise Unreadable(
            f"{label} has more code than the limit of {MOST_CODE:,} characters. Move its data into files."
        )
    papermill = metadata.get("papermill") or {}
    is_copy = papermill.get("input_path") != papermill.get("output_path") or ".nbconvert." in path.name
    return Document(path, label, code, is_copy)


def _foreign_language(metadata: dict[str, Any]) -> str | None:
    """Jupyter names it in the kernel's entry, Colab and VS Code in `language_info`, format 3 at the top."""
    kernel, info = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    by_kernel = {"ir": "R", "julia": "Julia"}.get(str(kernel.get("name")).partition("-")[0])
    language = str(kernel.get("language") or by_kernel or info.get("name") or metadata.get("language") or "")
    return None if not language or _PYTHON.search(language) else language


def _cell(cell: dict[str, Any], place: str) -> Cell:
    source = "".join(cell.get("source") or cell.get("input") or ())
    return Cell(source, place, is_tagged(cell.get("metadata") or {}), str(cell.get("id") or ""))


def is_tagged(metadata: dict[str, Any]) -> bool:
    tags = metadata.get("tags") or ()
    return NODE_TAG in (str(tag).strip().lower() for tag in ([tags] if isinstance(tags, str) else tags))
