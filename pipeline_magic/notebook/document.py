"""A notebook file, read without running it."""

from __future__ import annotations

import json
import keyword
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.notebook.cells import NODE_TAG, Cell


@dataclass(frozen=True)
class Document:
    path: Path
    #: Its path as messages show it.
    label: str
    #: The Python code cells. They are numbered among all cells, from 1.
    cells: list[Cell]
    #: Whether papermill or nbconvert wrote it, as the executed copy of another.
    is_copy: bool = False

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
    try:
        # nbformat takes most of a second to import, so only old formats pay for it.
        content = json.loads(path.read_bytes())
        if content["nbformat"] < 4:
            import nbformat

            content = nbformat.reads(json.dumps(content), as_version=4)
        metadata = content.get("metadata", {})
        papermill = metadata.get("papermill", {})
        is_copy = papermill.get("input_path") != papermill.get("output_path") or ".nbconvert." in path.name
        language = metadata.get("kernelspec", {}).get("language") or "python"
        cells = [
            _cell(cell, f"{label}, cell {number}")
            for number, cell in enumerate(content["cells"], 1)
            if cell["cell_type"] == "code" and "python" in language.lower()
        ]
    except OSError as error:
        raise DefinitionError(f"{label} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = (
            f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else repr(error)
        )
        raise DefinitionError(
            f"{label} is not a valid notebook ({cause}). Repair it, or look for merge conflict marks in it."
        ) from None
    return Document(path, label, cells, is_copy)


def _cell(cell: dict[str, Any], place: str) -> Cell:
    return Cell("".join(cell["source"]), place, is_tagged(cell.get("metadata", {})), str(cell.get("id", "")))


def is_tagged(metadata: dict[str, Any]) -> bool:
    return NODE_TAG in (str(tag).strip().lower() for tag in metadata.get("tags") or ())
