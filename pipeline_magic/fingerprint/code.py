"""Everything that a function reaches, as named parts."""

from __future__ import annotations

import ast
import importlib
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FunctionType
from typing import Any

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.functions import facts_of_syntax
from pipeline_magic.fingerprint.hashing import digest_plain, unique
from pipeline_magic.fingerprint.ownership import is_user_class
from pipeline_magic.fingerprint.pieces import Namespace, Piece, PieceHasher
from pipeline_magic.fingerprint.setup import LiveNotebook, concerns, setup_statements
from pipeline_magic.source.scope import analyse

OWN_CODE = "its code"
_MEMO_NAME = re.compile(r"^_|cache|memo", re.IGNORECASE)
_ABSENT = object()


@dataclass
class Reach:
    """`pieces` is what the function itself leads to, and `setup` what setup statements add."""

    pieces: list[Piece]
    setup: list[Piece] = field(default_factory=list)
    #: What per-node seeds derive from, if setup seeds a generator.
    seed: str | None = None

    @cached_property
    def parts(self) -> dict[str, str]:
        """Digests by label. Labels hold no module names, so pieces from two modules may share one."""
        parts: dict[str, str] = {}
        for piece in self.pieces + self.setup:
            earlier = parts.get(piece.label)
            parts[piece.label] = digest_plain((earlier, piece.digest)) if earlier else piece.digest
        return parts

    def __add__(self, other: Reach) -> Reach:
        return Reach(self.pieces + other.pieces, self.setup + other.setup, self.seed or other.seed)

    def digest(self) -> str:
        """Of all parts together. It equals no other if any of them has no identity."""
        return unique() if any(piece.opaque for piece in self.pieces) else digest_plain(self.parts)

    @cached_property
    def packages(self) -> frozenset[str]:
        return frozenset().union(*(piece.packages for piece in self.pieces + self.setup))

    @cached_property
    def habits(self) -> set[str]:
        return set().union(*(piece.habits for piece in self.pieces))

    @cached_property
    def sources(self) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for piece in self.pieces:
            found.setdefault(piece.label, []).extend(filter(None, piece.sources))
        return {label: "\n\n".join(texts) for label, texts in found.items() if texts}


class CodeFingerprints:
    """Lasts for one run: a piece that many nodes reach is hashed once."""

    def __init__(self, notebook: LiveNotebook | None = None) -> None:
        self._notebook = notebook
        self._globals: dict[tuple[int, str], Piece] = {}
        self._setups: dict[int, list[Piece]] = {}
        self._reaches: dict[tuple[int, str], tuple[Any, Reach]] = {}
        self._remakers: dict[int, tuple[Piece, Callable[[], Piece]]] = {}
        self._resetters: dict[int, Callable[[], None]] = {}

    def of(self, value: Any, label: str = OWN_CODE) -> Reach:
        key = (id(value), label)
        if key not in self._reaches:
            self._reaches[key] = (value, self._reach(value, label))
        return self._reaches[key][1]

    def _reach(self, value: Any, label: str) -> Reach:
        seen: set[int] = set()
        reach = Reach(self._closure([self._tracked(lambda: PieceHasher().finish(label, value))], seen))
        namespaces = {id(namespace): namespace for piece in reach.pieces for namespace in piece.namespaces}
        for namespace in namespaces.values():
            for statement in self._setup(namespace):
                reach.setup += self._closure([statement], seen)
                whole = Reach(self._closure([statement], set()))
                if habits.SEEDS in whole.habits:
                    reach.seed = digest_plain((reach.seed, whole.parts))
        if self._notebook and id(self._notebook.namespace) in namespaces:
            for untagged in self._notebook.untagged:
                if concerns(untagged, reach.habits):
                    reach.setup += self._closure([_statement(untagged, self._notebook.namespace)], seen)
        return reach

    def _closure(self, start: list[Piece], seen: set[int]) -> list[Piece]:
        found = list(start)
        for piece in found:  # grows as it goes
            for namespace, name in piece.leads_to + piece.assigns:
                reached = self._global(namespace, name)
                if id(reached) not in seen:
                    seen.add(id(reached))
                    found.append(reached)
        return found

    def _global(self, namespace: Namespace, name: str) -> Piece:
        key = (id(namespace), name)
        if key not in self._globals:
            piece = self._globals[key] = self._tracked(partial(_global, namespace, name))
            value = namespace.get(name, _ABSENT)
            if _MEMO_NAME.search(name) and value is None:
                self._resetters[id(piece)] = partial(namespace.__setitem__, name, None)
            elif _MEMO_NAME.search(name) and type(value) is dict and not value:
                piece.empty_dicts.append(value)
        return self._globals[key]

    def _tracked(self, make: Callable[[], Piece]) -> Piece:
        piece = make()
        self._remakers[id(piece)] = (piece, make)
        return piece

    def _setup(self, namespace: Namespace) -> list[Piece]:
        if id(namespace) not in self._setups:
            statements = setup_statements(namespace, self._notebook)
            self._setups[id(namespace)] = [_statement(statement, namespace) for statement in statements]
        return self._setups[id(namespace)]

    def changed_by_running(self, reach: Reach) -> list[str]:
        """The labels of the pieces that a node changed. Call it when the node has run.

        A private cache that it filled is emptied instead: a hit would hide the reads behind it.
        """
        assigned = {id(self._global(*target)) for piece in reach.pieces for target in piece.assigns}
        changed = []
        for piece in reach.pieces:
            for cache in piece.empty_dicts:
                cache.clear()
            if id(piece) in assigned and id(piece) in self._resetters:
                self._resetters[id(piece)]()
            if (piece.mutable or id(piece) in assigned) and not piece.opaque:
                if self._remakers[id(piece)][1]().digest != piece.digest:
                    changed.append(piece.label)
        if changed:
            for memo in (self._globals, self._setups, self._reaches):
                memo.clear()
        return changed


def _global(namespace: Namespace, name: str) -> Piece:
    value = namespace.get(name)
    if isinstance(value, type):
        noun = "class" if is_user_class(value) else "import"
    else:
        noun = "helper" if isinstance(value, FunctionType) or callable(value) else "global"
    return PieceHasher().finish(f"{noun} `{name}`", value)


def _statement(statement: ast.stmt, namespace: Namespace) -> Piece:
    facts = facts_of_syntax(statement, analyse([statement]))
    hasher = PieceHasher()
    hasher.facts(facts, namespace)
    # Arguments may be secrets, and labels are stored.
    return hasher.finish(f"setup `{re.split(r'[(=:[]', facts.text)[0].strip()}`", None)


def resolve(module: str, qualname: str, namespace: Namespace | None = None) -> Any:
    """Today's object of this name, or the module itself for an empty name. Raises LookupError."""
    try:
        if namespace is None:
            found: Any = sys.modules.get(module) or importlib.import_module(module)
            names: Iterable[str] = filter(None, qualname.split("."))
        else:
            first, *names = qualname.split(".")
            found = namespace[first]
        for name in names:
            found = getattr(found, name)
    except Exception as error:
        raise LookupError(qualname or module) from error
    return found
