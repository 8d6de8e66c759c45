"""A module's node as a notebook cell that runs as it stands."""

import ast
import functools
import importlib.util
import inspect
import linecache
import re
import shlex
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.functions import facts_of
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.declarations import variable_for
from pipeline_magic.notebook.paths import Mover
from pipeline_magic.notebook.refusals import SESSION_NAMES
from pipeline_magic.notebook.render import statements_text
from pipeline_magic.notebook.selection import Selection
from pipeline_magic.notebook.wiring import Wiring
from pipeline_magic.source.text import first_line


def cell_for(node: Node, root: Path, folder: Path) -> str:
    """`folder` is where the kernel works, which the module's relative paths have to be moved to."""
    function = node.written_function
    if node.origin:
        raise DefinitionError(f"The node `{node.name}` is already in this notebook, at {node.origin.place}.")
    if (
        not inspect.isfunction(function)
        or function.__closure__
        or not facts_of(function.__code__).wording().text
    ):
        raise DefinitionError(
            f"The node `{node.name}` ({node.place}) is not a plain function with source, so it cannot be "
            "put in a cell. Edit its module instead: the next run uses the edit."
        )
    chunks = _chunks(function)
    name = next((key for key, value in function.__globals__.items() if _is_it(value, function, key)), None)
    if name is None or _defining(chunks, name) is None:
        name, definition = _as_definition(node, function)
        chunks.append(definition)
    entry = name
    if (
        isinstance(node.func, functools.partial)
        or isinstance(node.output_wiring, dict)
        or _is_list_of_one(node)
    ):
        entry = f"{name}_node"
        chunks.append(_adapter(node, name, entry))
    header = f"#| node: {_header(node, entry)}"
    at = _defining(chunks, entry)
    cells = [Cell(f"{header}\n{chunk}" if i == at else chunk, node.place) for i, chunk in enumerate(chunks)]
    selection = Selection(Wiring(cells, lambda name: False), with_setup=True)
    mover = Mover(folder, root)
    text = statements_text(selection, {s: list(mover.edits(s.node, s.lines)) for s in selection.statements})
    target = next(s for s in reversed(Cell(text, "").statements) if getattr(s.node, "name", None) == entry)
    lines = text.split("\n")
    lines.insert(first_line(target.node) - 1, header)
    taken = {name for statement in selection.statements for name in statement.usage.binds}
    return "\n".join([*lines, "", *_try_out(node, entry, taken)])


def _defining(chunks: list[str], name: str) -> int | None:
    found = (index for index, chunk in enumerate(chunks) if re.search(rf"^def {name}\b", chunk, re.MULTILINE))
    return max(found, default=None)


def _is_it(value: Any, function: Any, key: str) -> bool:
    return key == function.__name__ and inspect.unwrap(value) is function


def _is_list_of_one(node: Node) -> bool:
    return isinstance(node.output_wiring, list) and len(node.outputs) == 1


def _chunks(function: Any) -> list[str]:
    """The module's statements, each with its comments, and with relative imports spelt out."""
    package = function.__globals__.get("__package__")
    lines = "".join(linecache.getlines(function.__code__.co_filename)).split("\n")
    for item in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(item, ast.ImportFrom) and item.level:
            absolute = importlib.util.resolve_name("." * item.level + (item.module or ""), package)
            lines[item.lineno - 1] = re.sub(
                r"from\s+\.[\w.]*", f"from {absolute}", lines[item.lineno - 1], count=1
            )
    lines = [line for line in lines if not line.startswith(("# Exported from ", "# To change it, "))]
    statements: list[Statement] = Cell("\n".join(lines), "").statements
    file = repr(function.__globals__.get("__file__"))
    return [
        re.sub(r"\b__file__\b", lambda _: file, "\n".join(s.lines[s.span.start : s.span.stop]))
        for s in statements
    ]


def _as_definition(node: Node, function: Any) -> tuple[str, str]:
    """For a lambda, or a function defined inside `create_pipeline`."""
    text = facts_of(function.__code__).wording().text
    found = ast.parse(text).body[0]
    if isinstance(found, ast.Expr) and isinstance(found.value, ast.Lambda):
        name = f"make_{variable_for(node.local_name)}"
        return (
            name,
            f"def {name}({ast.unparse(found.value.args)}):\n    return {ast.unparse(found.value.body)}",
        )
    return function.__name__, text


def _variables(node: Node, taken: set[str]) -> dict[str, str]:
    """A variable for each input, by dataset."""
    arguments = (
        {name: key for key, name in node.input_wiring.items()} if isinstance(node.input_wiring, dict) else {}
    )
    found: dict[str, str] = {}
    for name in node.inputs:
        variable = arguments.get(name) or variable_for(name)
        while name not in found and variable in {*taken, *found.values(), *SESSION_NAMES}:
            variable += "_"
        found.setdefault(name, variable)
    return found


def _arguments(node: Node, variables: dict[str, str]) -> list[str]:
    args, kwargs = node.arguments(variables)
    return [*args, *(f"{key}={variable}" for key, variable in kwargs.items())]


def _adapter(node: Node, name: str, entry: str) -> str:
    """A header has no way to say a partial's arguments, or to pick outputs from a dict."""
    variables = _variables(node, {name, "result"})
    fixed = node.func if isinstance(node.func, functools.partial) else functools.partial(node.func)
    arguments = [
        *map(repr, fixed.args),
        *_arguments(node, variables),
        *(f"{k}={v!r}" for k, v in fixed.keywords.items()),
    ]
    keys = list(node.output_wiring) if isinstance(node.output_wiring, dict) else [0] * _is_list_of_one(node)
    picked = ", ".join(f"result[{key!r}]" for key in keys) or "result"
    lines = [
        f"def {entry}({', '.join(variables.values())}):",
        f"    result = {name}({', '.join(arguments)})",
        f"    return {picked}",
    ]
    return "\n".join(lines)


def _is_adapted(node: Node, entry: str) -> bool:
    return entry.endswith("_node") and entry != getattr(node.written_function, "__name__", "")


def _header(node: Node, entry: str) -> str:
    by_name = isinstance(node.input_wiring, dict) and not _is_adapted(node, entry)
    inputs = _arguments(node, {name: name for name in node.inputs}) if by_name else node.inputs
    flags = [f"--name {node.name}"] * (node.name != entry) + ["--always"] * node.always
    flags += [f"--reads {shlex.quote(pattern)}" for pattern in node.reads]
    listed = ", ".join(dict.fromkeys(inputs) if _is_adapted(node, entry) else inputs)
    return " ".join(filter(None, [listed, "->", ", ".join(node.outputs) or "None", *flags]))


def _try_out(node: Node, entry: str, taken: set[str]) -> list[str]:
    variables = _variables(node, taken)
    loads = [
        f'{variable} = context.{"catalog.load" if is_parameter(name) else "compute"}("{name}")'
        for name, variable in variables.items()
    ]
    arguments = variables.values() if _is_adapted(node, entry) else _arguments(node, variables)
    return ["# Its real inputs, and a call to try it on them.", *loads, f"{entry}({', '.join(arguments)})"]
