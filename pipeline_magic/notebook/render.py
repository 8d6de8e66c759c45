"""The text of an exported module."""

from __future__ import annotations

import ast
import itertools
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from pipeline_magic.notebook.cells import IMPORTS, NODE_COMMENT, Statement
from pipeline_magic.notebook.paths import Edit, edited
from pipeline_magic.notebook.selection import Selection, is_imported_for_effect
from pipeline_magic.notebook.wiring import Instance, Spec
from pipeline_magic.source.scope import FUNCTIONS, imports_of
from pipeline_magic.source.text import first_line

_WIDTH = 88
#: Text, what it is grouped with, and whether it is a definition.
_Block = tuple[str, object, bool]


def render(
    selection: Selection,
    pipelines: dict[str, list[Spec]],
    edits: dict[Statement, list[Edit]],
    helper_folder: str | None,
    move: Callable[[str], str],
) -> str:
    """`helper_folder` holds modules that the notebook imports; `move` rewrites a `--reads` pattern."""
    statements = selection.statements
    bound = Counter(name for s in statements for name in s.usage.binds if not isinstance(s.node, IMPORTS))
    taken = {name for s in statements for name in s.usage.binds}
    prefix = "pipeline_magic." * bool({"node", "Pipeline", "*"} & taken)
    hoisted = list(_hoistable(statements, bound, helper_folder is not None))
    imports = [_import(statement, selection) for statement in hoisted]
    if "display" not in taken and any("display" in statement.usage.names for statement in statements):
        imports.append("from IPython.display import display")
    blocks: list[_Block] = []
    if helper_folder:
        imports += ["import sys", "import pathlib"]
        path = f"str(pathlib.Path(__file__).resolve().parents[3] / {_literal(helper_folder)})"
        blocks.append(
            (f"# The notebook imports modules that lie beside it.\nsys.path.append({path})", None, False)
        )
    imports.append("import pipeline_magic" if prefix else "from pipeline_magic import Pipeline, node")
    blocks.insert(0, (_grouped(imports), object(), False))
    blocks += [_block(s, selection, edits, s.cell) for s in statements if s not in hoisted]
    blocks += [(text, None, True) for text in _factories(pipelines, prefix, move)]
    return _joined(blocks)


def statements_text(selection: Selection, edits: dict[Statement, list[Edit]]) -> str:
    """The selected statements alone, in order."""
    return _joined([_block(statement, selection, edits, None) for statement in selection.statements]).lstrip(
        "\n"
    )


def _block(
    statement: Statement, selection: Selection, edits: dict[Statement, list[Edit]], group: object
) -> _Block:
    is_import = isinstance(statement.node, IMPORTS)
    text = _import(statement, selection) if is_import else _text(statement, edits[statement])
    return text, group, isinstance(statement.node, (*FUNCTIONS, ast.ClassDef))


def _hoistable(statements: list[Statement], bound: Counter[str], beside: bool) -> Iterator[Statement]:
    """Imports go to the top, unless something that runs before them may be meant to."""
    meanings: dict[str, set[object]] = {}
    for statement in statements:
        if isinstance(statement.node, IMPORTS):
            for item in imports_of(statement.node):
                meanings.setdefault(item.name, set()).add(item.name if ".." in item.chain else item)
    barrier = beside
    for statement in statements:
        node = statement.node
        if isinstance(node, IMPORTS):
            items = imports_of(node)
            standard = all(item.module.partition(".")[0] in sys.stdlib_module_names for item in items)
            contested = any(bound[item.name] or len(meanings[item.name]) > 1 for item in items)
            barrier |= "*" in statement.usage.binds
            if (standard or not barrier) and not contested and "*" not in statement.usage.binds:
                yield statement
        elif not statement.is_code:
            barrier |= any(
                mark in ast.unparse(node) for mark in ("sys.path", "environ", ".use(", "dotenv", "warnings")
            )


def _import(statement: Statement, selection: Selection) -> str:
    """Without the names that only exploration uses."""
    node = statement.node
    assert isinstance(node, IMPORTS)
    needed = selection.needed_names(statement)
    kept = [
        alias
        for alias, item in zip(node.names, imports_of(node), strict=True)
        if item.name in needed or is_imported_for_effect(item.module, item.name)
    ]
    if len(kept) == len(node.names) and (isinstance(node, ast.ImportFrom) or len(kept) == 1):
        return _text(statement, []).lstrip("\n")
    if isinstance(node, ast.Import):
        return "\n".join(ast.unparse(ast.Import([alias])) for alias in kept)
    return ast.unparse(ast.ImportFrom(node.module, kept, node.level))


def _grouped(imports: list[str]) -> str:
    groups: list[list[str]] = [[], [], [], []]
    for text in dict.fromkeys(imports):
        package = (
            next(line for line in text.split("\n") if line.strip() and line[0] != "#")
            .split()[1]
            .split(".")[0]
        )
        rank = {"__future__": 0, "pipeline_magic": 3}.get(
            package, 1 if package in sys.stdlib_module_names else 2
        )
        groups[rank].append(text)
    return "\n\n".join("\n".join(group) for group in groups if group)


def _text(statement: Statement, edits: list[Edit]) -> str:
    """With the comments above it, and a leading newline if a blank line was there."""
    node, span = statement.node, statement.span
    start, end = first_line(node) - 1, node.end_lineno or node.lineno
    lines = list(statement.lines)
    rest = lines[end - 1].encode()[node.end_col_offset :].decode()
    if rest.strip().startswith(";"):
        after = rest.strip(" ;")
        lines[end - 1] = lines[end - 1].removesuffix(rest) + (f"  {after}" if after.startswith("#") else "")
    lines = edited(lines, edits)
    lines[start] = lines[start].encode()[0 if first_line(node) < node.lineno else node.col_offset :].decode()
    above = [line for line in lines[span.start : start] if not NODE_COMMENT.match(line)]
    below = [line for line in lines[end : span.stop] if line.strip() and not NODE_COMMENT.match(line)]
    comments = "\n".join(above).strip()
    gap = "\n" * bool(above and not above[0].strip())
    return gap + "\n".join([*filter(None, [comments]), *_without_leading_blanks(lines[start:end]), *below])


def _without_leading_blanks(lines: list[str]) -> list[str]:
    """A statement cell's imports leave blank lines under its `def`."""
    while len(lines) > 1 and lines[0].startswith("def ") and not lines[1].strip():
        del lines[1]
    return lines


def _joined(blocks: list[_Block]) -> str:
    result = blocks[0][0]
    for (_, earlier_cell, after_definition), (text, cell, definition) in itertools.pairwise(blocks):
        blank = (
            2 if definition or after_definition else int(cell is not earlier_cell or text.startswith("\n"))
        )
        result += "\n" * (blank + 1) + text.lstrip("\n")
    return f"{result}\n"


def _factories(pipelines: dict[str, list[Spec]], prefix: str, move: Callable[[str], str]) -> Iterator[str]:
    kind = f"{prefix}Pipeline"

    def listing(specs: list[Spec], indent: str) -> str:
        calls = [
            _call(spec, each, prefix, f"{indent}        ", move) for spec in specs for each in spec.instances
        ]
        return "\n".join([f"{kind}(", f"{indent}    [", *calls, f"{indent}    ]", f"{indent})"])

    if list(pipelines) == [""]:
        yield f"def create_pipeline(**kwargs) -> {kind}:\n    return {listing(pipelines[''], '    ')}"
        return
    entries = [f"        {_literal(name)}: {listing(specs, ' ' * 8)}," for name, specs in pipelines.items()]
    yield "\n".join(
        [f"def create_pipelines(**kwargs) -> dict[str, {kind}]:", "    return {", *entries, "    }"]
    )
    yield f"def create_pipeline(**kwargs) -> {kind}:\n    return {kind}(create_pipelines().values())"


def _call(spec: Spec, instance: Instance, prefix: str, indent: str, move: Callable[[str], str]) -> str:
    options = {"inputs": instance.inputs, "outputs": instance.outputs, **instance.options}
    if "reads" in options:
        options["reads"] = [move(pattern) for pattern in options["reads"]]
    arguments = [spec.function_name, *(f"{key}={_literal(value)}" for key, value in options.items())]
    line = f"{indent}{prefix}node({', '.join(arguments)}),"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{indent}{prefix}node(", *(f"{indent}    {a}," for a in arguments), f"{indent}),"])


def _literal(value: Any) -> str:
    return repr(value) if value is None or value is True else json.dumps(value, ensure_ascii=False)
