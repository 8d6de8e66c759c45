"""The `injected-parameters` cell."""

import json
import keyword
import math
import re
from collections.abc import Mapping
from typing import Any

from pipeline_magic.tasks.scripts.source import Cell, Script
from pipeline_magic.tasks.task import Task, TaskError

INJECTED = "injected-parameters"


def inject(task: Task, script: Script, parameters: Mapping[str, Any]) -> list[Cell]:
    """After the cell tagged `parameters`, or else first. One that was saved with the file is dropped."""
    lines = ["# Parameters", *(_assignment(task, script.language, *item) for item in parameters.items())]
    cells = [cell for cell in script.cells if INJECTED not in cell.tags]
    at = next((index + 1 for index, cell in enumerate(cells) if "parameters" in cell.tags), 0)
    return [*cells[:at], Cell("code", "\n".join(lines), {"tags": [INJECTED]}), *cells[at:]]


def _assignment(task: Task, language: str, name: str, value: Any) -> str:
    if language == "r" and re.fullmatch(r"[^`\\]+", str(name)):
        return f"`{name}` <- {_r(value)}"
    if not str(name).isidentifier() or keyword.iskeyword(name):
        raise TaskError(f"{task.place}: the parameter `{name}` cannot be a variable's name. Rename it.")
    return f"{name} = {_python(value)}"


def _python(value: Any) -> str:
    """What has no literal, such as a date, arrives as text, as it does under Ploomber."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_python(key)}: {_python(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value) if isinstance(value, int | float | None) else _quoted(value)


def _r(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"list({', '.join(f'{_quoted(key)} = {_r(item)}' for key, item in value.items())})"
    if isinstance(value, list | tuple):
        return f"list({', '.join(map(_r, value))})"
    if not isinstance(value, int | float | None):
        return _quoted(value)
    words = {"None": "NULL", "True": "TRUE", "False": "FALSE", "nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return words.get(repr(value), repr(value))


def _quoted(value: Any) -> str:
    return json.dumps(str(value), ensure_ascii=False)
