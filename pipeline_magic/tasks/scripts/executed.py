"""The executed notebook, put together from a task's messages. It holds no time and no random id."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

lazy from nbconvert import HTMLExporter
lazy from nbformat.v4 import reads

from pipeline_magic.catalog.atomic import replacing
from pipeline_magic.tasks.scripts import job
from pipeline_magic.tasks.scripts.schemas import import_jsonschema
from pipeline_magic.tasks.scripts.source import Cell
from pipeline_magic.tasks.secrets import masked

_FIELDS = {
    "stream": ("name", "text"),
    "display_data": ("data", "metadata"),
    "execute_result": ("data", "metadata", "execution_count"),
    "error": ("ename", "evalue", "traceback"),
}
_SHOWN = {"text", "data", "evalue", "traceback"}
# Base64, in which a short password may turn up by chance.
_ENCODED = {"image/png", "image/jpeg", "image/gif", "application/pdf", "buffers"}
# These are about the source file, or about an earlier run of it.
_NOT_COPIED = {"jupytext", "widgets", "papermill", "execution", "ExecuteTime", "lines_to_next_cell"}


class Executed:
    def __init__(self, cells: Sequence[Cell], metadata: dict[str, Any], secrets: Collection[str]) -> None:
        self._cells, self._metadata, self._secrets = cells, _copied(metadata), secrets
        self.runnable = [
            cell
            for cell in cells
            if cell.kind == "code" and cell.source.strip() and "skip-execution" not in cell.tags
        ]
        #: Of each cell that has started.
        self._outputs: list[list[dict[str, Any]]] = []
        self._displays: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._clears_next = False

    @property
    def current(self) -> Cell | None:
        return self.runnable[len(self._outputs) - 1] if self._outputs else None

    def take(self, kind: str, content: dict[str, Any]) -> None:
        if kind == job.CELL:
            self._outputs.append([])
            self._clears_next = False
        elif kind == job.METADATA:
            self._metadata |= content | self._masked({k: v for k, v in content.items() if k == "widgets"})
        elif self._outputs:
            self._show(kind, content, self._outputs[-1])

    def _show(self, kind: str, content: dict[str, Any], outputs: list[dict[str, Any]]) -> None:
        display = (content.get("transient") or {}).get("display_id")
        for earlier in self._displays.get(display or "", ()):
            earlier.update(data=content["data"], metadata=content.get("metadata") or {})
        if kind == "clear_output":
            self._clears_next = bool(content.get("wait"))
            if not self._clears_next:
                outputs.clear()
        if kind not in _FIELDS:
            return
        if self._clears_next:
            outputs.clear()
            self._clears_next = False
        output = {"output_type": kind, **{name: content.get(name, {}) for name in _FIELDS[kind]}}
        if kind == "stream":
            if not outputs or outputs[-1].get("name") != content["name"]:
                outputs.append(output | {"text": []})
            outputs[-1]["text"].append(content["text"])
            return
        outputs.append(output)
        if display:
            self._displays[display].append(output)

    def text(self) -> str:
        """As `nbformat.writes` lays it out, which takes a second to import."""
        counts = {id(cell): count for count, cell in enumerate(self.runnable[: len(self._outputs)], 1)}
        cells = [self._cell(cell, counts.get(id(cell))) for cell in self._cells]
        notebook = {"cells": cells, "metadata": self._metadata, "nbformat": 4, "nbformat_minor": 5}
        return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False, default=str) + "\n"

    def _cell(self, cell: Cell, count: int | None) -> dict[str, Any]:
        found = {
            "cell_type": cell.kind,
            "id": f"cell-{cell.number}" if cell.number else "injected-parameters",
            "metadata": _copied(cell.metadata),
            "source": (cell.source if cell.number else self._masked(cell.source)).splitlines(keepends=True),
        }
        if cell.kind != "code":
            return found | ({"attachments": cell.attachments} if cell.attachments else {})
        outputs = self._outputs[count - 1] if count else []
        return found | {"execution_count": count, "outputs": list(map(self._output, outputs))}

    def _output(self, output: dict[str, Any]) -> dict[str, Any]:
        whole = output | {"text": "".join(output["text"])} if "text" in output else output
        return _in_lines(
            {key: self._masked(value) if key in _SHOWN else value for key, value in whole.items()}
        )

    def _masked(self, value: Any) -> Any:
        if not self._secrets:
            return value
        if isinstance(value, dict):
            return {key: item if key in _ENCODED else self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        return masked(value, self._secrets) if isinstance(value, str) else value

    def write(self, path: Path) -> None:
        text = _html(self.text(), path.stem) if path.suffix.lower() == ".html" else self.text()
        with replacing(path) as draft:
            draft.write_bytes(text.encode(errors="backslashreplace"))


def _copied(metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key not in _NOT_COPIED}


def _in_lines(output: dict[str, Any]) -> dict[str, Any]:
    if "text" in output:
        return output | {"text": output["text"].splitlines(keepends=True)}
    data = {
        mime: value.splitlines(keepends=True)
        if mime.startswith("text/") and isinstance(value, str)
        else value
        for mime, value in output.get("data", {}).items()
    }
    return output | {"data": data} if data else output


def _html(text: str, title: str) -> str:
    import_jsonschema()

    exporter: Any = HTMLExporter
    return str(exporter().from_notebook_node(reads(text), {"metadata": {"name": title}})[0])
