"""The text of an exported module."""

import ast
import builtins
import itertools
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from pipeline_magic.notebook.cells import IMPORTS, NODE_COMMENT, Statement
from pipeline_magic.notebook.declarations import declarations
from pipeline_magic.notebook.paths import Edit, edited
from pipeline_magic.notebook.selection import Selection, is_imported_for_effect
from pipeline_magic.notebook.wiring import Instance, Spec
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.text import first_line
from pipeline_magic.source.trees import FUNCTIONS, Import, imports_of

_WIDTH = 88
_BEFORE_IMPORTS = re.compile(r"sys\.path|addsitedir|environ|\.use\(|dotenv|warnings")
#: Text, what it is grouped with, and whether it is a definition.
_Block = tuple[str, object, bool]


def render(
    selection: Selection,
    pipelines: dict[str, list[Spec]],
    edits: dict[Statement, list[Edit]],
    helpers: dict[str, str],
    move: Callable[[str], str],
) -> str:
    """`helpers` has the folder of each module beside the notebook; `move` rewrites a `--reads` pattern."""
    statements = selection.statements
    taken = {name for s in statements for name in s.usage.binds}
    prefix = "pipeline_magic." * bool({"node", "Pipeline", "*"} & taken)
    imports = _Imports(selection, helpers)
    top = [text for statement in imports.hoisted if (text := imports.text(statement))]
    if "display" not in taken and any("display" in statement.usage.names for statement in statements):
        top.append("from IPython.display import display")
    top += [f"import {name}" for name in ("pathlib", "sys") if helpers and imports.is_new(name)]
    top.append("import pipeline_magic" if prefix else "from pipeline_magic import Pipeline, node")
    blocks: list[_Block] = [("# ruff: noqa: F403, F405\n" * ("*" in taken) + _grouped(top), object(), False)]
    blocks += [(_search_path(folder), object(), False) for folder in dict.fromkeys(helpers.values())]
    for statement in statements:
        if not isinstance(statement.node, IMPORTS):
            blocks.append(_block(statement, selection, edits, statement.cell))
        elif statement not in imports.hoisted and (text := imports.text(statement)):
            blocks.append((text, statement.cell, False))
    blocks += [(text, None, True) for text in _factories(pipelines, prefix, move)]
    return _joined(blocks)


def _search_path(folder: str) -> str:
    root = "pathlib.Path(__file__).resolve().parents[3]"
    path = root if folder == "." else f"{root} / {_literal(folder)}"
    return f"# The notebook imports modules that lie beside it.\nsys.path.insert(0, str({path}))"


def statements_text(selection: Selection, edits: dict[Statement, list[Edit]]) -> str:
    """The selected statements alone, in order."""
    return _joined([_block(statement, selection, edits, None) for statement in selection.statements]).lstrip(
        "\n"
    )


def _block(
    statement: Statement, selection: Selection, edits: dict[Statement, list[Edit]], group: object
) -> _Block:
    node = statement.node
    text = _import(statement, _needed(statement, selection)) if isinstance(node, IMPORTS) else None
    text = text or _text(statement, edits[statement])
    return text, group, isinstance(node, (*FUNCTIONS, ast.ClassDef))


class _Imports:
    """Each import once, at the top, unless something that runs before it may be meant to."""

    def __init__(self, selection: Selection, helpers: Collection[str]) -> None:
        self._selection = selection
        self._written: set[Import] = set()
        meanings: dict[str, set[object]] = defaultdict(set)
        for statement in selection.statements:
            if isinstance(statement.node, IMPORTS):
                for item in imports_of(statement.node):
                    is_package = item.module.partition(".")[0] == item.name and item.chain != (item.name,)
                    meanings[item.name].add(item.name if is_package else item)
            else:
                for name in statement.usage.binds:
                    meanings[name].add(statement)
        #: Names whose meaning depends on where their import stands.
        self._contested = {name for name, all_ in meanings.items() if len(all_) > 1} | {"*", *dir(builtins)}
        self._has_star = "*" in meanings
        self.hoisted = dict.fromkeys(self._hoistable(helpers))

    def _hoistable(self, helpers: Collection[str]) -> Iterator[Statement]:
        after_setup = after_star = False
        for statement in self._selection.statements:
            if isinstance(statement.node, IMPORTS):
                packages = {item.module.partition(".")[0] for item in _needed(statement, self._selection)}
                after_star |= "*" in statement.usage.binds
                is_free = packages <= sys.stdlib_module_names or not after_setup
                is_plain = packages.isdisjoint(helpers) and self._contested.isdisjoint(statement.usage.binds)
                if packages == {"__future__"} or (is_free and is_plain and not after_star):
                    yield statement
            elif not statement.is_code:
                after_setup |= bool(_BEFORE_IMPORTS.search(unparse(statement.node)))

    def is_new(self, module: str) -> bool:
        item = Import(module, 0, module, ())
        is_new = item not in self._written
        self._written.add(item)
        return is_new

    def text(self, statement: Statement) -> str:
        """Empty if earlier statements import it all."""
        items = _needed(statement, self._selection)
        if statement in self.hoisted or not self._has_star:
            items = [item for item in items if item not in self._written or item.name in self._contested]
        self._written.update(items)
        return _import(statement, items) if items else ""


def _needed(statement: Statement, selection: Selection) -> list[Import]:
    """Without the names that only exploration uses."""
    assert isinstance(statement.node, IMPORTS)
    needed, items = selection.needed_names(statement), imports_of(statement.node)
    return [item for item in items if item.name in needed or is_imported_for_effect(item.module, item.name)]


def _import(statement: Statement, items: list[Import]) -> str:
    node = statement.node
    assert isinstance(node, IMPORTS)
    kept = [alias for alias, item in zip(node.names, imports_of(node), strict=True) if item in items]
    is_whole = len(kept) == len(node.names) and (isinstance(node, ast.ImportFrom) or len(kept) == 1)
    for_effect = any(
        is_imported_for_effect(item.module, item.name) and item.name != "*" and item.module != "__future__"
        for item in items
    )
    if is_whole and not for_effect:
        return _text(statement, []).lstrip("\n")
    parts: list[ast.stmt] = [ast.Import([alias], node.is_lazy) for alias in kept]
    if isinstance(node, ast.ImportFrom):
        parts = [ast.ImportFrom(node.module, kept, node.level, node.is_lazy)]
    return "\n".join(unparse(part) + "  # noqa: F401" * for_effect for part in parts)


def _code_line(text: str) -> str:
    lines = (re.sub(r"^lazy\s+", "", line) for line in text.split("\n"))
    return next(line for line in lines if line.startswith(("import", "from")))


def _grouped(imports: list[str]) -> str:
    groups: list[list[str]] = [[], [], [], []]
    for text in dict.fromkeys(imports):
        package = _code_line(text).split()[1].partition(".")[0]
        usual = 1 if package in sys.stdlib_module_names else 2
        groups[{"__future__": 0, "pipeline_magic": 3}.get(package, usual)].append(text)
    # Other libraries may depend on their order, as scikit-learn's `enable_` imports do.
    groups[1].sort(key=lambda text: (_code_line(text).startswith("from"), _code_line(text)))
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
    if isinstance(node, IMPORTS) and any(each.function is None for each in declarations(statement.cell)):
        above, below = [], []  # a statement cell's comments stay in its function
    comments = "\n".join(above).strip()
    gap = "\n" * bool(above and not above[0].strip())
    # A statement cell's function has blank lines where its imports were.
    blanked = {
        i for i, line in enumerate(statement.cell.lines[start:end], start) if line.strip() and not lines[i]
    }
    code = [lines[index] for index in range(start, end) if index not in blanked]
    while len(code) > 1 and code[0].startswith("def ") and not code[1].strip():
        del code[1]
    return gap + "\n".join([*filter(None, [comments]), *code, *below])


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
    yield "\n".join(["def create_pipelines(**kwargs) -> dict:", "    return {", *entries, "    }"])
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
