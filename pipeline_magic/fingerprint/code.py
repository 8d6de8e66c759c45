"""Everything that a function reaches, as named parts."""

import ast
import importlib
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import ModuleType
from typing import Any, NamedTuple

from pipeline_magic.fingerprint import facts, habits, options
from pipeline_magic.fingerprint.deferred import global_of
from pipeline_magic.fingerprint.hashing import digest_plain, unique
from pipeline_magic.fingerprint.objects import PieceHasher
from pipeline_magic.fingerprint.ownership import is_user_class
from pipeline_magic.fingerprint.pieces import Global, Namespace, Piece, Place
from pipeline_magic.fingerprint.scripts import Composite
from pipeline_magic.fingerprint.setup import LiveNotebook, concerns, imported_by, setup_statements
from pipeline_magic.source.scope import analyse
from pipeline_magic.source.strings import marked_names

OWN_CODE = "its code"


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

    def empty_caches(self) -> None:
        """A cached call would hide the reads behind it."""
        for piece in self.pieces:
            for clear in piece.cache_clearers:
                clear()

    def digest(self) -> str:
        """Of all parts together. It equals no other if any of them has no identity."""
        return unique() if any(piece.opaque for piece in self.pieces) else digest_plain(self.parts)

    @cached_property
    def packages(self) -> frozenset[str]:
        return frozenset([name for piece in self.pieces + self.setup for name in piece.packages])

    @cached_property
    def habits(self) -> set[str]:
        found = {habit for piece in self.pieces for habit in piece.habits}
        if habits.QUERIES in found and any(habits.queries_the_present(piece.texts) for piece in self.pieces):
            found.add(habits.ASKS_THE_DATE)
        return found

    @cached_property
    def sources(self) -> dict[str, str]:
        return self.sources_of(self.parts)

    def sources_of(self, labels: Container[str]) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for piece in [piece for piece in self.pieces if piece.label in labels]:
            found.setdefault(piece.label, []).extend(filter(None, [each().text for each in piece.wordings]))
        return {label: "\n\n".join(texts) for label, texts in found.items() if texts}


class CodeFingerprints:
    """Lasts for one run: a piece that many nodes reach is hashed once."""

    def __init__(self, notebook: LiveNotebook | None = None) -> None:
        self._notebook = notebook
        self._globals: dict[Place, Piece] = {}
        self._setups: dict[tuple[int, bool], list[Piece]] = {}
        self._settings: dict[tuple[object, ...], list[tuple[Piece, Reach]]] = {}
        self._imports: dict[int, list[Namespace]] = {}
        self._reaches: dict[tuple[int, str], tuple[Any, Reach]] = {}
        self._origins: dict[int, _Origin] = {}
        self._memo_owners: dict[Place, list[Piece]] = defaultdict(list)
        self._shared: set[Place] = set()

    def of(self, value: Any, label: str = OWN_CODE) -> Reach:
        key = (id(value), label)
        if (known := self._reaches.get(key)) is None:
            known = self._reaches[key] = (value, self._reach(value, label))
        return known[1]

    def options(self) -> dict[str, str]:
        """By library, a digest of the global options that are not at their defaults now."""
        return {library: self.of(found).digest() for library, found in options.changed()}

    def named_in(self, parameter: Any, reach: Reach) -> Reach:
        """The globals that a parameter names, where the code evaluates it as a query."""
        seen = set(map(id, reach.pieces))
        return Reach(self._closure(self._queried(reach.pieces, self.of(parameter).pieces, seen), seen))

    def _reach(self, value: Any, label: str) -> Reach:
        if isinstance(value, Composite):
            return sum(map(self._of_part, value.parts()), Reach([]))
        seen: set[int] = set()
        own = self._tracked(lambda: value, lambda: PieceHasher().finish(label, value))
        reach = Reach(self._closure([own], seen))
        if queried := self._queried(reach.pieces, reach.pieces, seen):
            reach.pieces += self._closure(queried, seen)
        reach.pieces += self._namesakes(reach.pieces)
        if habits.READS_DOCSTRINGS in reach.habits:
            docstrings = [piece.docstrings for piece in reach.pieces]
            reach.pieces.append(Piece("a docstring", digest_plain(docstrings)))
        for statement, whole in self._setup_of(reach):
            reach.setup += self._closure([statement], seen)
            if habits.SEEDS in whole.habits:
                reach.seed = digest_plain((reach.seed, whole.parts))
        return reach

    def _of_part(self, part: Piece | tuple[str, Any]) -> Reach:
        return Reach([part]) if isinstance(part, Piece) else self.of(part[1], part[0])

    def _closure(self, start: list[Piece], seen: set[int]) -> list[Piece]:
        found = list(start)
        for piece in found:  # grows as it goes
            if targets := [*piece.leads_to, *piece.assigns]:
                found += self._unseen(targets, seen)
        return found

    def _unseen(self, targets: Iterable[Global], seen: set[int]) -> Iterator[Piece]:
        for target in targets:
            piece = self.of_global(*target)
            if id(piece) not in seen:
                seen.add(id(piece))
                yield piece

    def _queried(self, pieces: list[Piece], holders: list[Piece], seen: set[int]) -> list[Piece]:
        """The variables of queries and formulas, whose text may be a constant or another function's."""
        if not (scopes := [scope for piece in pieces for scope in piece.query_scopes]):
            return []
        texts = [text for piece in holders for text in piece.texts]
        names = sorted({name for text in texts for name in marked_names(text)})
        used = ((scope, name) for scope, local in scopes for name in names if name not in local)
        return list(self._unseen(filter(_holds_own, used), seen))

    def _namesakes(self, pieces: list[Piece]) -> list[Piece]:
        """Where two modules have a global of one name, which of them each piece uses."""
        if len(pieces) == 1 or len({piece.label for piece in pieces}) == len(pieces):
            return []
        counts = Counter(piece.label for piece in pieces)
        used = (self.of_global(*target) for piece in pieces for target in piece.leads_to)
        return [Piece(piece.label, piece.digest) for piece in used if counts[piece.label] > 1]

    def of_global(self, namespace: Namespace, name: str) -> Piece:
        key = (id(namespace), name)
        if key not in self._globals:
            self._globals[key] = self._tracked(
                partial(namespace.get, name), partial(_global, namespace, name)
            )
        return self._globals[key]

    def _tracked(self, fetch: Callable[[], Any], make: Callable[[], Piece]) -> Piece:
        piece = make()
        if piece.memos or piece.leads_to:
            self._note_memos(piece)
        self._origins[id(piece)] = _Origin(piece, fetch(), fetch, make)
        return piece

    def _note_memos(self, piece: Piece) -> None:
        """A global that other code reads as data is no private cache, and must not be emptied."""
        for place in piece.memos:
            self._memo_owners[place].append(piece)
        places = [(id(namespace), name) for namespace, name in piece.leads_to]
        self._shared.update(place for place in places if place not in piece.memos)
        for place in self._shared.intersection(places):
            for owner in self._memo_owners.pop(place, ()):
                del owner.memos[place]

    def _setup_of(self, reach: Reach) -> list[tuple[Piece, Reach]]:
        homes = {id(namespace): namespace for piece in reach.pieces for namespace in piece.namespaces}
        key = (*homes, frozenset(reach.habits))
        if key not in self._settings:
            self._settings[key] = self._in_force(self._setup_around(homes, reach.habits))
        return self._settings[key]

    def _setup_around(self, homes: dict[int, Namespace], found: set[str]) -> Iterator[Piece]:
        """The setup of every module that the code is in, and of the user's modules that those import."""
        is_random = habits.USES_RANDOM in found
        for key, namespace in self._with_imports(homes).items():
            if (key, is_random) not in self._setups:
                statements = setup_statements(namespace, self._notebook, is_random)
                self._setups[key, is_random] = [_statement(statement, namespace) for statement in statements]
            yield from self._setups[key, is_random]
        if self._notebook and id(self._notebook.namespace) in homes:
            for untagged in self._notebook.untagged:
                if concerns(untagged, found):
                    yield _statement(untagged, self._notebook.namespace)

    def _in_force(self, statements: Iterable[Piece]) -> list[tuple[Piece, Reach]]:
        """Each with all it reaches. Of a repeated statement, or a generator's seeds, the last one counts."""
        last: dict[object, tuple[Piece, Reach]] = {}
        for statement in statements:
            whole = Reach(self._closure([statement], set()))
            key = statement.label if habits.SEEDS in statement.habits else tuple(whole.parts.items())
            last.pop(key, None)
            last[key] = (statement, whole)
        return list(last.values())

    def _with_imports(self, homes: dict[int, Namespace]) -> dict[int, Namespace]:
        found, queue = dict(homes), list(homes.values())
        for importer in queue:  # grows as it goes
            if id(importer) not in self._imports:
                self._imports[id(importer)] = list(imported_by(importer, self._notebook))
            for imported in self._imports[id(importer)]:
                if id(imported) not in found:
                    found[id(imported)] = imported
                    queue.append(imported)
        return found

    def changed_by_running(self, reach: Reach) -> list[str]:
        """The labels of the pieces that a node changed. Call it when the node has run.

        A private cache that it filled is emptied instead: a hit would hide the reads behind it.
        """
        for piece in reach.pieces:
            for clear in piece.memos.values():
                clear()
        origins = (self._origins.get(id(piece)) for piece in reach.pieces)
        changed = [origin.piece.label for origin in origins if origin and origin.has_changed()]
        if changed:
            for memo in (self._globals, self._setups, self._settings, self._reaches):
                memo.clear()
        return changed


class _Origin(NamedTuple):
    """The object that a piece was made from, and how to look at it again."""

    piece: Piece
    value: Any
    fetch: Callable[[], Any]
    make: Callable[[], Piece]

    def has_changed(self) -> bool:
        may_have = self.piece.mutable or self.fetch() is not self.value
        return may_have and not self.piece.opaque and self.make().digest != self.piece.digest


def _holds_own(target: Global) -> bool:
    """A column may be named like a library, as `time` is, or like the kernel's `catalog`."""
    value = global_of(*target)
    return target[1] in target[0] and not (
        isinstance(value, ModuleType) or getattr(type(value), "hidden_from_nodes", False)
    )


def _global(namespace: Namespace, name: str) -> Piece:
    value = global_of(namespace, name)
    if isinstance(value, type):
        noun = "class" if is_user_class(value) else "import"
    else:
        noun = "helper" if callable(value) else "global"
    return PieceHasher().finish(f"{noun} `{name}`", value)


def _statement(statement: ast.stmt, namespace: Namespace) -> Piece:
    found = facts.of_syntax(statement, analyse([statement]))
    text, strings = found.wording()
    hasher = PieceHasher()
    hasher.facts(found, namespace)
    if habits.SEEDS in hasher.piece.habits:
        # As in `seed(int(os.environ["SEED"]))`. Each node's seed derives from this digest.
        hasher.write(*filter(None, map(os.environ.get, filter(str.isidentifier, strings))))
    # Arguments may be secrets, and labels are stored.
    start = re.split(r"[(=:[\n]", text)[0].strip()
    return hasher.finish(f"setup `{start}`", None)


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
