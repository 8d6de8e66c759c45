"""What a function's code says, read from the source that it was compiled from."""

import ast
import copy
import dis
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.source.changes import changes
from pipeline_magic.source.scope import FUNCTIONS, Chain, Function, Import, Usage, analyse, every_node
from pipeline_magic.source.text import BLOCKS, canonical, first_line

#: By name and first line.
type Definitions = dict[tuple[str, int], list[Function | ast.Lambda]]
_LAMBDA = "<lambda>"
_LOADING = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_ASKING = {ast.Compare, ast.If, ast.Attribute, ast.Try, ast.Call}


@dataclass(frozen=True)
class Facts:
    """The part of a piece of code's identity that does not depend on any value."""

    digest: str
    text: str
    chains: tuple[Chain, ...]
    imports: tuple[Import, ...]
    assigns: frozenset[str]
    texts: tuple[str, ...]
    habits: frozenset[str]
    #: Names that it both consults and fills, as one does a cache.
    memos: frozenset[str] = frozenset()
    #: The same for attributes.
    lazy: frozenset[str] = frozenset()


def facts_of_syntax(node: ast.AST, usage: Usage, skip: tuple[str, ...] = ()) -> Facts:
    text = canonical(node)
    nodes = every_node(node)
    consulted = list(_consulted(nodes))
    asked = frozenset(subject.id for subject in consulted if isinstance(subject, ast.Name))
    return Facts(
        digest=digest_plain(text),
        text=text,
        chains=tuple(sorted({use.chain for use in usage.uses if use.name not in skip})),
        imports=tuple(usage.inner_imports),
        assigns=frozenset(usage.assigns_globals),
        texts=tuple(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)),
        habits=habits.in_syntax(nodes),
        memos=asked and asked & (changes(nodes).surely | usage.assigns_globals),
        lazy=_filled_attributes(nodes, consulted) if consulted else frozenset(),
    )


def _consulted(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """What code asks for an earlier answer, as one asks a cache: `key in name`, `name is None`."""
    for node in (node for node in nodes if type(node) in _ASKING):
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[subject]):
                yield subject
            case ast.Compare(left=subject, ops=[ast.Is() | ast.IsNot()]):
                yield subject
            case ast.If(test=ast.UnaryOp(operand=subject)) | ast.Attribute(value=subject, attr="get"):
                yield subject
            case ast.Try(
                body=[ast.Return(value=ast.Subscript() as item) | ast.Assign(value=ast.Subscript() as item)]
            ):
                yield item.value
            case ast.Call(func=ast.Name("hasattr"), args=[owner, ast.Constant(str(name))]):
                yield ast.Attribute(owner, name)


def _filled_attributes(nodes: list[ast.AST], consulted: list[ast.AST]) -> frozenset[str]:
    """A whole attribute that is set from arguments is state: it would not come out the same next time."""
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    filled = [node.value for node in stored if isinstance(node, ast.Subscript)]
    whole = stored if sum(isinstance(node, ast.arg) for node in nodes) == 1 else []
    names = {node.attr for node in [*filled, *whole] if isinstance(node, ast.Attribute)}
    return frozenset(node.attr for node in consulted if isinstance(node, ast.Attribute)) & names


# By id, with the code object held: equal code objects may come from different files.
_known: dict[int, tuple[CodeType, Facts]] = {}
_MOST_KNOWN = 50_000


def facts_of(code: CodeType) -> Facts:
    if id(code) not in _known:
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        definition = _definition(code)
        _known[id(code)] = (code, _from_source(code, definition) if definition else _from_bytecode(code))
    return _known[id(code)][1]


def held_by(func: FunctionType) -> list[tuple[str, Any]]:
    """Its defaults, closure and attributes, by name."""
    code = func.__code__
    arguments = code.co_varnames[: code.co_argcount]
    held = list(zip(reversed(arguments), reversed(func.__defaults__ or ()), strict=False))
    held += (func.__kwdefaults__ or {}).items()
    for name, cell in zip(code.co_freevars, func.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            held.append((name, cell.cell_contents))
    return held + [item for item in vars(func).items() if item[0] != "__signature__"]


def _from_source(code: CodeType, definition: Function | ast.Lambda) -> Facts:
    if isinstance(definition, FUNCTIONS) and definition.decorator_list:
        # Decorators count through the objects that they made.
        definition = copy.copy(definition)
        definition.decorator_list = []
    usage = analyse([definition])
    usage.uses = [use for use in usage.uses if use.deferred]
    return facts_of_syntax(definition, usage, skip=code.co_freevars)


class Source:
    """One file's or cell's text."""

    def __init__(self, text: str, filename: str) -> None:
        self._text, self._filename = text, filename

    def _compiled(self, flags: int) -> Any:
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return compile(self._text, self._filename, "exec", flags, dont_inherit=True)
        return None

    @cached_property
    def tree(self) -> ast.Module:
        return self._compiled(ast.PyCF_ONLY_AST) or ast.Module([], [])

    @cached_property
    def codes(self) -> set[CodeType]:
        return set(_nested(code)) if (code := self._compiled(0)) else set()

    @cached_property
    def functions(self) -> Definitions:
        found: Definitions = defaultdict(list)
        statements: list[Any] = [self.tree]
        for node in statements:  # grows as it goes
            statements += (inner for name in BLOCKS for inner in getattr(node, name, ()))
            if isinstance(node, FUNCTIONS):
                found[node.name, first_line(node)].append(node)
        return found

    @cached_property
    def lambdas(self) -> Definitions:
        found: Definitions = defaultdict(list)
        for node in every_node(self.tree):
            if isinstance(node, ast.Lambda):
                found[_LAMBDA, node.lineno].append(node)
        return found


_parsed = lru_cache(maxsize=512)(Source)
_by_lines: dict[str, tuple[list[str], Source]] = {}


def source_of(filename: str) -> Source:
    lines = linecache.getlines(filename)
    if filename not in _by_lines or _by_lines[filename][0] is not lines:
        _by_lines[filename] = (lines, _parsed("".join(lines), filename))
    return _by_lines[filename][1]


def _definition(code: CodeType) -> Function | ast.Lambda | None:
    """The syntax of this very code. A file that was edited since it was imported does not qualify."""
    source = source_of(code.co_filename)
    entry = linecache.cache.get(code.co_filename, ())
    is_cell = len(entry) == 4 and entry[1] is None and not code.co_filename.startswith(("<string", "<stdin"))
    definitions = source.lambdas if code.co_name == _LAMBDA else source.functions
    found = definitions.get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        found = _lambda_at(code, found)
    return found[0] if found and (is_cell or code in source.codes) else None


def _lambda_at(code: CodeType, candidates: list[Function | ast.Lambda]) -> list[Function | ast.Lambda]:
    """Of several lambdas on one line, the innermost whose body spans all of this code."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]

    def holds(body: ast.expr) -> bool:
        start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        return all(start <= first and last <= end for first, last in spans)

    found = [node for node in candidates if isinstance(node, ast.Lambda) and spans and holds(node.body)]
    # A lambda whose body is a lambda spans the same text; only bytecode tells the two apart.
    return [*found] if len(found) == 1 else []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _from_bytecode(code: CodeType) -> Facts:
    """For code with no source, such as what `exec` or `dataclass` made. It reaches whatever it may."""
    codes = list(_nested(code))
    steps = [step for inner in codes for step in dis.get_instructions(inner)]
    names = sorted({name for inner in codes for name in inner.co_names})
    loaded = sorted({step.argval for step in steps if step.opname in _LOADING})
    identity = [
        (
            (inner.co_code, inner.co_exceptiontable, inner.co_names, inner.co_varnames, inner.co_freevars),
            (inner.co_argcount, inner.co_kwonlyargcount, inner.co_flags & 0x2EF),
            [_constant(constant) for constant in inner.co_consts],
        )
        for inner in codes
    ]
    imported = [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]
    return Facts(
        digest=digest_plain(identity),
        text="",
        chains=tuple((name,) for name in loaded),
        imports=tuple(Import(name, 0, name, ()) for name in imported),
        assigns=frozenset(step.argval for step in steps if step.opname == "STORE_GLOBAL"),
        texts=tuple(constant for inner in codes for constant in inner.co_consts if isinstance(constant, str)),
        # In the methods that `dataclass` writes, a name such as `today` is only a field.
        habits=frozenset() if "__create_fn__" in code.co_qualname else habits.in_names(names),
    )


def _constant(value: object) -> str:
    if isinstance(value, frozenset):
        return repr(sorted(map(_constant, value)))
    return value.co_name if isinstance(value, CodeType) else repr(value)
