"""A notebook's function as code, compiled so that tracebacks, debuggers and `inspect` show its lines."""

import ast
import linecache
from types import CodeType
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.ipython import display
from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.magics import MAGIC
from pipeline_magic.source.trees import FUNCTIONS

_SHOW = f"__import__({display.__name__!r}, fromlist=['_']).show_value"


def compiled(shell: Any, statement: Statement, show_last: bool = False) -> CodeType:
    """`show_last` displays the function's last expression, as a cell would."""
    lines = [f"{_with_magics(shell, line)}\n" for line in statement.lines]
    text = "".join(lines)
    number = int("".join(filter(str.isdigit, statement.cell.place)) or 0)
    filename = shell.compile.cache(text, number, raw_code=text)
    # IPython also splits lines at form feeds, which Python does not.
    linecache.cache[filename] = (len(text), None, lines, filename)
    node = next(node for node in ast.parse(text).body if node.lineno == statement.node.lineno)
    if show_last and isinstance(node, FUNCTIONS):
        last = next(item for item in reversed(node.body) if isinstance(item, ast.Expr))
        last.value = ast.Call(ast.parse(_SHOW, mode="eval").body, [last.value], [])
        for made in [last.value, *ast.walk(last.value.func)]:
            ast.copy_location(made, last)
    try:
        code: CodeType = shell.compile(ast.Module([node], []), filename, "exec")
    except SyntaxError as error:
        place = statement.cell.at(error.lineno or 1)
        raise DefinitionError(
            f"{place}: a node cannot hold this ({error.msg}). Move it to another cell."
        ) from None
    return code


def _with_magics(shell: Any, line: str) -> str:
    start, found, rest = line.partition(f"{MAGIC}(")
    if not found:
        return line
    code = start.lstrip() + ast.literal_eval(rest.removesuffix(")"))
    return start.removesuffix(start.lstrip()) + str(shell.transform_cell(code)).strip()
