"""The part of a piece of code's identity that does not depend on any value."""

import ast
import dis
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.pieces import Wording
from pipeline_magic.source.scope import Usage
from pipeline_magic.source.text import canonical
from pipeline_magic.source.trees import Chain, Import, every_node
lazy from pipeline_magic.source.changes import changes

_LOADING = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_ASKING = {ast.Compare, ast.If, ast.Attribute, ast.Try, ast.Call}


class Facts(NamedTuple):
    wording: Callable[[], Wording]
    digest: str
    chains: tuple[Chain, ...] = ()
    imports: tuple[Import, ...] = ()
    assigns: frozenset[str] = frozenset()
    habits: frozenset[str] = frozenset()
    #: Names that it both consults and fills, as one does a cache.
    memos: frozenset[str] = frozenset()
    #: The same for attributes.
    lazy: frozenset[str] = frozenset()

    def encoded(self) -> list[Any]:
        """For JSON. The wording stays out, since it may hold a secret."""
        sets = (self.assigns, self.habits, self.memos, self.lazy)
        return [self.digest, self.chains, self.imports, *(map(sorted, sets) if any(sets) else ())]

    @classmethod
    def decoded(cls, fields: list[Any], wording: Callable[[], Wording]) -> Facts:
        digest, chains, imports, *sets = fields
        imported = [Import(name, level, module, tuple(chain)) for name, level, module, chain in imports]
        return cls(wording, digest, tuple(map(tuple, chains)), tuple(imported), *map(frozenset, sets))


def of_syntax(node: ast.AST, usage: Usage, skip: tuple[str, ...] = ()) -> Facts:
    nodes = every_node(node)
    strings = [each.value for each in nodes if type(each) is ast.Constant and type(each.value) is str]
    wording = Wording(canonical(node), strings)
    consulted = list(_consulted(nodes))
    asked = frozenset([subject.id for subject in consulted if isinstance(subject, ast.Name)])
    return Facts(
        wording=lambda: wording,
        digest=digest_plain(wording.text),
        chains=tuple(sorted({use.chain for use in usage.uses if use.name not in skip})),
        imports=tuple(usage.inner_imports),
        assigns=frozenset(usage.assigns_globals),
        habits=habits.in_syntax(nodes),
        memos=asked and asked & (changes(nodes).surely | usage.assigns_globals),
        lazy=_filled_attributes(nodes, consulted) if consulted else frozenset(),
    )


def _consulted(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """What code asks for an earlier answer, as one asks a cache: `key in name`, `name is None`."""
    for node in [node for node in nodes if type(node) in _ASKING]:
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


def nested(code: CodeType) -> list[CodeType]:
    codes = [code]
    for each in codes:  # grows as it goes
        codes += [constant for constant in each.co_consts if type(constant) is CodeType]
    return codes


def of_bytecode(code: CodeType) -> Facts:
    """For code with no source, such as what `exec` or `dataclass` made. It reaches whatever it may."""
    codes = nested(code)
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
    strings = [constant for inner in codes for constant in inner.co_consts if isinstance(constant, str)]
    return Facts(
        wording=lambda: Wording("", strings),
        digest=digest_plain(identity),
        chains=tuple((name,) for name in loaded),
        imports=tuple(Import(name, 0, name, ()) for name in imported),
        assigns=frozenset(step.argval for step in steps if step.opname == "STORE_GLOBAL"),
        # In the methods that `dataclass` writes, a name such as `today` is only a field.
        habits=frozenset() if "__create_fn__" in code.co_qualname else habits.in_names(names),
    )


def _constant(value: object) -> str:
    if isinstance(value, frozenset):
        return repr(sorted(map(_constant, value)))
    return value.co_name if isinstance(value, CodeType) else repr(value)
