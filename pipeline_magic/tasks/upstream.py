"""The upstream tasks that a task's source names. Scripts are read as text, since Jupytext is slow to load."""

import ast
import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError

# Jupytext's percent and light formats, and R Markdown.
_CELL_START = re.compile(r"^(?:# ?%%(?!\w)|# \+|# -[ \t]*$|```).*", re.MULTILINE)
_TAGGED = re.compile(r"""\btags\b.*["']parameters["']""")
_ASSIGNMENT = re.compile(r"^upstream[ \t]*(?::[^=\n]+)?(?:=(?!=)|<-)[ \t]*", re.MULTILINE)
_R_TEXT = r"""(?:"[^"]*"|'[^']*')"""
_R_VALUE = re.compile(rf"NULL\b|{_R_TEXT}|(?:list|c)\((?:[\s,]|{_R_TEXT}|#.*\n)*\)")


def of_script(source: Path) -> list[str]:
    """What the cell tagged `parameters` assigns to `upstream`."""
    cells, is_r = _cells(source)
    parameters = next((code for is_tagged, code in cells if is_tagged), None)
    read = _r_names if is_r else _python_names
    if parameters is None:
        if any(read(code[found.end() :]) for _, code in cells for found in _ASSIGNMENT.finditer(code)):
            raise DefinitionError(
                f"{source.name} sets `upstream`, but no cell has the tag `parameters`. Tag that cell"
                + ("." if source.suffix == ".ipynb" else ': `# %% tags=["parameters"]`.')
            )
        return []
    assignments = list(_ASSIGNMENT.finditer(parameters))
    names = read(parameters[assignments[-1].end() :]) if assignments else []
    if names is None:
        example = 'list("clean")' if is_r else '["clean"]'
        raise DefinitionError(
            f"`upstream` in {source.name} is not a plain list of names. Write `upstream = {example}`."
        )
    return names


def _cells(source: Path) -> tuple[list[tuple[bool, str]], bool]:
    """Each cell's code with whether it is tagged `parameters`, and whether the language is R."""
    text = source.read_text("utf-8-sig", errors="replace")
    if source.suffix != ".ipynb":
        tagged = [False, *(bool(_TAGGED.search(marker)) for marker in _CELL_START.findall(text))]
        return list(zip(tagged, _CELL_START.split(text), strict=True)), source.suffix != ".py"
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        return [
            ("parameters" in cell.get("metadata", {}).get("tags", ()), "".join(cell["source"]))
            for cell in notebook["cells"]
            if cell["cell_type"] == "code"
        ], language.lower() == "r"
    except ValueError, KeyError, TypeError, AttributeError:
        raise DefinitionError(f"{source.name} is not a valid notebook. Save it again from Jupyter.") from None


def _python_names(code: str) -> list[str] | None:
    """`code` starts with the value. What follows it need not be Python."""
    lines = code.splitlines()
    for count in range(1, len(lines) + 1):
        try:
            statements = ast.parse("\n".join(lines[:count])).body
        except SyntaxError, ValueError:
            continue
        with suppress(ValueError, TypeError, IndexError, AttributeError):
            value = ast.literal_eval(statements[0].value) or []  # type: ignore[attr-defined]
            if not isinstance(value, str) and all(isinstance(name, str) for name in value):
                return sorted(value) if isinstance(value, set) else list(value)
        break
    return None


def _r_names(code: str) -> list[str] | None:
    value = _R_VALUE.match(code)
    if value is None:
        return None
    return [text[1:-1] for text in re.findall(rf"#.*|({_R_TEXT})", value[0]) if text]


def of_function(function: Callable[..., Any]) -> list[str]:
    """Each `upstream["name"]` in its body."""
    try:
        code = inspect.getsource(function)
    except OSError, TypeError:
        return []
    tree = ast.parse(f"if 1:\n{code}" if code[0].isspace() else code)
    found = []
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value=ast.Name("upstream"), slice=ast.Constant(str(name))):
                found.append((node.lineno, node.col_offset, name))
    return [name for *_, name in sorted(found)]
