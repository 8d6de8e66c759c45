"""What each top-level statement of a notebook does to its names, given the statements before it."""

import ast
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.knowledge import CONSUMED, WELL_KNOWN, Knowledge
from pipeline_magic.notebook.routines import DEFINITIONS, Routine
from pipeline_magic.source.changes import (
    Changes,
    bindings,
    changes,
    configures,
    passed,
    reports,
    roots,
    shared,
)
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import chain_of, imports_of, own_nodes

#: Stands for the state of the global random generators.
RANDOM = "<random>"

_DRAWS_UNLESS_SEEDED = {"sample", "rvs", "train_test_split", "resample", "shuffle"}
_PREPARES = re.compile(r"(init|setup|config|add|reset|clear)\w*")
_SHOWS = ("print", "display", "len", "type", "help")


@dataclass
class Effect:
    #: Earlier values of these no longer matter.
    replaces: set[str]
    changes: set[str]
    may_change: set[str]
    #: It draws from a seeded global generator, so it needs the seed and every draw since.
    draws: bool = False
    #: What it makes may hold functions, which look their globals up later.
    keeps_code: bool = True
    #: It sets a library's state, as `sns.set_theme()` does.
    is_setup: bool = False


class Effects:
    """Call `of` for each statement, in order. `node_code` names the functions that nodes reach."""

    def __init__(self, node_code: Set[str], lists_subclasses: bool) -> None:
        self._node_code, self._lists_subclasses = node_code, lists_subclasses
        self._known = Knowledge()
        self._seeded = False

    def of(self, statement: Statement) -> Effect:
        node, usage = statement.node, statement.usage
        nodes = list(own_nodes([node]))
        # A loop binds a name and then changes through it; `a = a.pop()` changes first.
        is_compound = hasattr(node, "body") and not isinstance(node, DEFINITIONS)
        now = {use.name for use in usage.uses if not use.deferred}
        keeps_code = statement.is_code or self._known.keeps_code(statement, now)
        if is_compound:
            self._known.learn(statement, nodes, keeps_code)
        running = {} if _only_prints(node) else self._known.running(now)
        found = self._changes(statement, nodes, now, running)
        libraries = self._changed_libraries(node, nodes)
        effect = Effect(
            usage.always_binds - _extended_packages(node),
            self._known.objects.surely_changed(found.surely) | usage.binds | libraries.surely,
            self._known.objects.possibly_changed(found.surely | found.possibly, found.within)
            | libraries.possibly,
            keeps_code=keeps_code,
        )
        if not statement.is_code:
            calls = [item for item in nodes if isinstance(item, ast.Call)]
            effect.is_setup = bool(libraries.surely) or any(map(self._sets_state, calls))
            calls += [call for routine in running.values() for call in routine.calls]
            self._note_randomness(effect, calls, isinstance(node, ast.Expr) and not now & self._node_code)
        if not is_compound:
            self._known.learn(statement, nodes, keeps_code)
        return effect

    def _changes(
        self, statement: Statement, nodes: list[ast.AST], now: set[str], running: dict[str, Routine]
    ) -> Changes:
        own = statement.changes
        within = {name for name in own.within if name in own.surely or not self._known.about(name).is_plain}
        found = Changes(set(own.surely), set(), within)
        # Trying out a node is exploration, even if it fills a cache.
        through_code = found.possibly if now & self._node_code else found.surely
        for routine in running.values():
            # Which of a class's methods run is not known.
            is_class = isinstance(routine.statement.node, ast.ClassDef)
            (found.possibly if is_class else through_code).update(routine.changed_globals)
            found.within |= routine.changed_globals - routine.statement.usage.assigns_globals
        used = now.union(*(routine.names for routine in running.values()))
        found.possibly |= {name for name in used if self._known.about(name).is_consumed}
        for name in own.within & running.keys():
            found.within |= running[name].returned & running[name].names
        for item in nodes:
            if isinstance(item, ast.comprehension):
                variables = {name for target, _ in bindings([item]) for name in roots(target)}
                found.within.update(shared(item.iter) if variables & own.surely else ())
                found.surely -= variables - now
                found.within -= variables - now
            elif isinstance(item, ast.Call):
                self._add_call(item, found, through_code)
            elif isinstance(item, ast.Expr) and isinstance(item.value, ast.Call):
                self._add_call_for_effect(item.value, found)
        found.possibly.update(self._registries(statement.node))
        for names in (found.surely, found.possibly, found.within):
            fixed = {
                name
                for name in names
                if self._known.about(name).package or self._known.about(name).is_immutable
            }
            names -= fixed.difference(*(each.statement.usage.assigns_globals for each in running.values()))
        return found

    def _add_call(self, call: ast.Call, found: Changes, through_code: set[str]) -> None:
        routine = self._known.owner(call.func).routine
        if routine and isinstance(call.func, ast.Name):
            passing = filter(self._may_change_arguments, routine.calls)
            handed_on = {name for inner in passing for name in passed(inner)}
            for argument, value in routine.given(call).items():
                if argument in routine.changed and isinstance(value, ast.Name):
                    through_code.add(value.id)
                if argument in routine.changed | handed_on:
                    found.within.update(shared(value))
        elif self._may_change_arguments(call):
            found.within.update(roots(call.func), passed(call))
        elif called_name(call) in self._known.changing_methods or self._fits_steps(call):
            found.within.update(roots(call.func))

    def _fits_steps(self, call: ast.Call) -> bool:
        """scikit-learn's pipelines change the steps they were given; its searches work on clones."""
        is_pipeline = self._known.owner(call.func).made_as in ("Pipeline", "make_pipeline")
        return is_pipeline and called_name(call).startswith(("fit", "set_params"))

    def _may_change_arguments(self, call: ast.Call) -> bool:
        if self._known.owner(call.func).is_plain:
            return False
        return any(
            routine.changes_arguments for routine in self._known.running(set(roots(call.func))).values()
        )

    def _add_call_for_effect(self, call: ast.Call, found: Changes) -> None:
        """Its value is dropped, so unless it shows something it must change something."""
        owner = self._known.owner(call.func)
        if owner.is_plain or owner.package in WELL_KNOWN:
            return
        if owner.routine and isinstance(call.func, ast.Name):
            if any(self._is_foreign(inner) for inner in owner.routine.calls):
                found.within.update(passed(call))
        elif not reports(call):
            found.possibly.update(roots(call.func))
            found.within.update(() if owner.maker in WELL_KNOWN - {"functools"} else passed(call))

    def _is_foreign(self, call: ast.Call) -> bool:
        return self._known.owner(call.func).package not in (None, *WELL_KNOWN) and not reports(call)

    def _registries(self, node: ast.stmt) -> Iterator[str]:
        """What a definition may enter itself into: `@show.register`, or a base that lists its subclasses."""
        for decorator in node.decorator_list if isinstance(node, DEFINITIONS) else ():
            function = decorator.func if isinstance(decorator, ast.Call) else decorator
            if not (isinstance(function, ast.Name) and self._known.owner(function).routine):
                yield from roots(function)
        if isinstance(node, ast.ClassDef) and self._lists_subclasses:
            yield from self._known.running({name for base in node.bases for name in roots(base)})

    def _changed_libraries(self, top: ast.stmt, nodes: list[ast.AST]) -> Changes:
        """`np.sort(x)` does not change `np`, but `plt.rcParams.update(...)` changes `plt`."""
        surely, possibly = set(), set()
        for node in nodes:
            call = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
            if call is None:
                surely |= set() if isinstance(node, ast.Call) else changes([node]).surely
            elif len(chain_of(call.func) or ()) > 1 + self._known.owner(call.func).is_module:
                surely |= set() if "random" in unparse(call.func) else changes([call]).surely & {*roots(call)}
            name = called_name(call) if call else ""
            if call and self._is_foreign(call) and "seed" not in name:
                possibly.update(roots(call) * bool(configures(call) or _PREPARES.fullmatch(name)))
        for decorator in top.decorator_list if isinstance(top, DEFINITIONS) else ():
            if "register" in unparse(decorator) or self._known.owner(decorator).package not in WELL_KNOWN:
                possibly.update(roots(decorator))
        return Changes(self._from_same_packages(surely), self._from_same_packages(possibly))

    def _from_same_packages(self, names: set[str]) -> set[str]:
        packages = {self._known.about(name).package for name in names} - {None}
        return (
            {name for name, known in self._known.names.items() if known.package in packages}
            if packages
            else set()
        )

    def _sets_state(self, call: ast.Call) -> bool:
        owner = self._known.owner(call.func)
        return configures(call) and bool(owner.package or (owner.routine and isinstance(call.func, ast.Name)))

    def _note_randomness(self, effect: Effect, calls: list[ast.Call], for_effect: bool) -> None:
        if any("seed" in called_name(call) and self._sets_state(call) for call in calls):
            self._seeded = True
            effect.changes.add(RANDOM)
            effect.is_setup |= for_effect
        if self._seeded and any(map(self._draws, calls)):
            effect.draws = True
            effect.may_change.add(RANDOM)

    def _draws(self, call: ast.Call) -> bool:
        name, package = called_name(call), self._known.owner(call.func).package
        if name in CONSUMED or "seed" in name:
            return False
        if package == "random" or (package and any(p.startswith("rand") for p in chain_of(call.func) or ())):
            return True
        return name in _DRAWS_UNLESS_SEEDED and not any("random" in str(k.arg) for k in call.keywords)


def _only_prints(node: ast.stmt) -> bool:
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return isinstance(node, ast.Expr) and all(called_name(call) in _SHOWS for call in calls)


def _extended_packages(node: ast.stmt) -> set[str]:
    """`import a.b` adds to `a`, and importing `a` again leaves it as it was."""
    return {item.name for item in imports_of(node)} if isinstance(node, ast.Import) else set()
