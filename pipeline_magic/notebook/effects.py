"""What each top-level statement of a notebook does to its names, given the statements before it."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property

from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.source.changes import (
    Changes,
    Objects,
    bindings,
    changes,
    configures,
    passed,
    reach,
    reports,
    roots,
    shared,
)
from pipeline_magic.source.scope import FUNCTIONS, arguments_of, chain_of, imports_of, own_nodes
from pipeline_magic.source.strings import called_name

#: Stands for the state of the global random generators.
RANDOM = "<random>"

_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp)
# Using one of these moves it on.
_CONSUMED = {"default_rng", "Generator", "RandomState", "Random", "open", "StringIO", "reader", "DictReader"}
_CONSUMED |= {"iter", "count", "cycle", "zip", "map", "filter", "enumerate"}
_DRAWS_UNLESS_SEEDED = {"sample", "rvs", "train_test_split", "resample", "shuffle"}
_PREPARES = re.compile(r"(init|setup|config|add|reset|clear)\w*")
_SHOWS = ("print", "display", "len", "type", "help")
_FRAMES = ("pandas", "polars")
# Their functions leave their arguments alone, and their objects change only in ways that `changes` knows.
_PLAIN_DATA = {"numpy", "pandas", "polars", "pathlib", "os", "re", "datetime", "json", "yaml"}
_WELL_KNOWN = {"sklearn", "scipy", "matplotlib", "seaborn", "plotly", "IPython", "tqdm", "pipeline_magic"}
_WELL_KNOWN |= _PLAIN_DATA | sys.stdlib_module_names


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


@dataclass(eq=False)
class _Routine:
    """A function, class or lambda of the notebook, and what using it may do."""

    statement: Statement

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.statement.node))

    @cached_property
    def names(self) -> set[str]:
        return self.statement.usage.names

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @property
    def is_simple(self) -> bool:
        node = self.statement.node
        return isinstance(node, ast.FunctionDef) and not node.decorator_list

    @cached_property
    def makes_code(self) -> bool:
        lazy = (*_DEFINITIONS, ast.Lambda, ast.Yield, ast.YieldFrom, ast.GeneratorExp)
        return any(isinstance(node, lazy) for node in self.nodes[self.is_simple :])

    @cached_property
    def handled(self) -> set[str]:
        """The names that it does anything with but call."""
        called = {call.func for call in self.calls}
        return {node.id for node in self.nodes if isinstance(node, ast.Name) and node not in called}

    @cached_property
    def changed(self) -> set[str]:
        """The arguments and globals that it changes in place, through its own variables too."""
        return self._behind(changes(self.nodes).surely) - self._copied_first()

    def _copied_first(self) -> set[str]:
        """After `df = df.copy()`, a change to `df` is not one to the caller's."""
        node = self.statement.node
        changed: set[str] = set()
        copied: set[str] = set()
        for inner in node.body if isinstance(node, FUNCTIONS) else ():
            changed |= changes(ast.walk(inner)).surely
            for target, value in bindings([inner]):
                if isinstance(target, ast.Name) and target.id not in changed and not shared(value):
                    copied.add(target.id)
        return copied - self.names

    @cached_property
    def changes_arguments(self) -> bool:
        names = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        return not self.changed.isdisjoint(names - {"self", "cls"})

    @cached_property
    def returned(self) -> set[str]:
        values = (node.value for node in self.nodes if isinstance(node, ast.Return) and node.value)
        return self._behind({name for value in values for name in shared(value)}) - self._copied_first()

    @cached_property
    def remembers(self) -> bool:
        """Whether a call leaves something behind in a default, such as `seen=[]`."""
        node = self.statement.node
        defaults = node.args.defaults if isinstance(node, FUNCTIONS) else []
        return any(isinstance(value, _CONTAINERS) for value in defaults) and self.changes_arguments

    @cached_property
    def gives_state(self) -> bool:
        """Whether using what it gives moves that on: a generator, or a closure with a counter."""
        inner = (node for node in self.nodes[1:] if isinstance(node, FUNCTIONS))
        is_factory = isinstance(self.statement.node, FUNCTIONS) and any(inner) and bool(self.changed)
        return is_factory or any(isinstance(n, ast.Yield | ast.YieldFrom | ast.Nonlocal) for n in self.nodes)

    def _behind(self, names: set[str]) -> set[str]:
        pairs = [(target.id, value) for target, value in bindings(self.nodes) if isinstance(target, ast.Name)]
        taken = [(name, value) for name, value in pairs if not isinstance(value, ast.List | ast.Dict)]
        return reach(names, lambda name: (n for each, value in taken if each == name for n in shared(value)))

    @cached_property
    def changed_globals(self) -> set[str]:
        own = self.statement.usage.binds if "cls" in self.changed else set()
        return self.changed & self.names | self.statement.usage.assigns_globals | own

    @cached_property
    def changing_methods(self) -> set[str]:
        methods = (node for node in self.nodes if isinstance(node, FUNCTIONS))
        return {each.name for each in methods if "self" in changes(ast.walk(each)).surely}

    def given(self, call: ast.Call) -> dict[str, ast.expr]:
        """What a call passes for each argument."""
        node = self.statement.node
        names = [arg.arg for arg in arguments_of(node.args)] if isinstance(node, FUNCTIONS) else []
        by_name = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        return dict(zip(names, call.args, strict=False)) | by_name


@dataclass
class _Known:
    """What a name's latest binding says about its value."""

    package: str | None = None
    is_module: bool = False
    is_immutable: bool = False
    #: Only the methods that `changes` knows can change it.
    is_plain: bool = False
    is_consumed: bool = False
    #: A list, dict or set, whose copies are shallow.
    is_container: bool = False
    #: The package whose call made it or what it came from, and the name of that call.
    maker: str | None = None
    made_as: str = ""
    routine: _Routine | None = None
    #: The notebook's code that it may hold, as an instance holds its class.
    code: set[str] = field(default_factory=set)


class Effects:
    """Call `of` for each statement, in order. `node_code` names the functions that nodes reach."""

    def __init__(self, node_code: Set[str], lists_subclasses: bool) -> None:
        self._node_code, self._lists_subclasses = node_code, lists_subclasses
        self._known: dict[str, _Known] = {}
        self._objects = Objects()
        self._changing_methods: set[str] = set()
        self._seeded = False

    def _about(self, name: str) -> _Known:
        return self._known.get(name) or _Known()

    def _owner(self, node: ast.AST) -> _Known:
        return self._about("".join(roots(node)))

    def of(self, statement: Statement) -> Effect:
        node, usage = statement.node, statement.usage
        nodes = list(own_nodes([node]))
        # A loop binds a name and then changes through it; `a = a.pop()` changes first.
        is_compound = hasattr(node, "body") and not isinstance(node, _DEFINITIONS)
        now = {use.name for use in usage.uses if not use.deferred}
        keeps_code = statement.is_code or self._keeps_code(statement, now)
        if is_compound:
            self._learn(statement, nodes, keeps_code)
        running = {} if _only_prints(node) else self._running(now)
        found = self._changes(statement, nodes, now, running)
        libraries = self._changed_libraries(node, nodes)
        effect = Effect(
            usage.always_binds - _extended_packages(node),
            self._objects.surely_changed(found.surely) | usage.binds | libraries.surely,
            self._objects.possibly_changed(found.surely | found.possibly, found.within) | libraries.possibly,
            keeps_code=keeps_code,
        )
        if not statement.is_code:
            calls = [item for item in nodes if isinstance(item, ast.Call)]
            effect.is_setup = bool(libraries.surely) or any(map(self._sets_state, calls))
            calls += [call for routine in running.values() for call in routine.calls]
            self._note_randomness(effect, calls, isinstance(node, ast.Expr) and not now & self._node_code)
        if not is_compound:
            self._learn(statement, nodes, keeps_code)
        return effect

    def _keeps_code(self, statement: Statement, now: set[str]) -> bool:
        """False if the notebook's functions are only called here, so that what comes back is data."""
        own = _Routine(statement)
        for routine in (own, *self._running(now).values()):
            named = {name for name in routine.names if self._about(name).code or self._about(name).routine}
            functions = {name for name in named if (each := self._about(name).routine) and each.is_simple}
            if routine.makes_code or named - functions or functions & routine.handled:
                return True
        return False

    def _running(self, names: set[str]) -> dict[str, _Routine]:
        """What is named may be called, and so may all that it names."""
        reached = reach(names, lambda name: self._about(name).code)
        return {name: routine for name in reached if (routine := self._about(name).routine)}

    def _changes(
        self, statement: Statement, nodes: list[ast.AST], now: set[str], running: dict[str, _Routine]
    ) -> Changes:
        own = statement.changes
        within = {name for name in own.within if name in own.surely or not self._about(name).is_plain}
        found = Changes(set(own.surely), set(), within)
        # Trying out a node is exploration, even if it fills a cache.
        through_code = found.possibly if now & self._node_code else found.surely
        for routine in running.values():
            # Which of a class's methods run is not known.
            is_class = isinstance(routine.statement.node, ast.ClassDef)
            (found.possibly if is_class else through_code).update(routine.changed_globals)
            found.within |= routine.changed_globals - routine.statement.usage.assigns_globals
        used = now.union(*(routine.names for routine in running.values()))
        found.possibly |= {name for name in used if self._about(name).is_consumed}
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
            fixed = {name for name in names if self._about(name).package or self._about(name).is_immutable}
            names -= fixed.difference(*(each.statement.usage.assigns_globals for each in running.values()))
        return found

    def _add_call(self, call: ast.Call, found: Changes, through_code: set[str]) -> None:
        routine = self._owner(call.func).routine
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
        elif called_name(call) in self._changing_methods or self._fits_steps(call):
            found.within.update(roots(call.func))

    def _fits_steps(self, call: ast.Call) -> bool:
        """scikit-learn's pipelines change the steps they were given; its searches work on clones."""
        is_pipeline = self._owner(call.func).made_as in ("Pipeline", "make_pipeline")
        return is_pipeline and called_name(call).startswith(("fit", "set_params"))

    def _may_change_arguments(self, call: ast.Call) -> bool:
        if self._owner(call.func).is_plain:
            return False
        return any(routine.changes_arguments for routine in self._running(set(roots(call.func))).values())

    def _add_call_for_effect(self, call: ast.Call, found: Changes) -> None:
        """Its value is dropped, so unless it shows something it must change something."""
        owner = self._owner(call.func)
        if owner.is_plain or owner.package in _WELL_KNOWN:
            return
        if owner.routine and isinstance(call.func, ast.Name):
            if any(self._is_foreign(inner) for inner in owner.routine.calls):
                found.within.update(passed(call))
        elif not reports(call):
            found.possibly.update(roots(call.func))
            found.within.update(() if owner.maker in _WELL_KNOWN - {"functools"} else passed(call))

    def _is_foreign(self, call: ast.Call) -> bool:
        return self._owner(call.func).package not in (None, *_WELL_KNOWN) and not reports(call)

    def _registries(self, node: ast.stmt) -> Iterator[str]:
        """What a definition may enter itself into: `@show.register`, or a base that lists its subclasses."""
        for decorator in node.decorator_list if isinstance(node, _DEFINITIONS) else ():
            function = decorator.func if isinstance(decorator, ast.Call) else decorator
            if not (isinstance(function, ast.Name) and self._owner(function).routine):
                yield from roots(function)
        if isinstance(node, ast.ClassDef) and self._lists_subclasses:
            yield from self._running({name for base in node.bases for name in roots(base)})

    def _changed_libraries(self, top: ast.stmt, nodes: list[ast.AST]) -> Changes:
        """`np.sort(x)` does not change `np`, but `plt.rcParams.update(...)` changes `plt`."""
        surely, possibly = set(), set()
        for node in nodes:
            call = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
            if call is None:
                surely |= set() if isinstance(node, ast.Call) else changes([node]).surely
            elif len(chain_of(call.func) or ()) > 1 + self._owner(call.func).is_module:
                surely |= (
                    set() if "random" in ast.unparse(call.func) else changes([call]).surely & {*roots(call)}
                )
            name = called_name(call) if call else ""
            if call and self._is_foreign(call) and "seed" not in name:
                possibly.update(roots(call) * bool(configures(call) or _PREPARES.fullmatch(name)))
        for decorator in top.decorator_list if isinstance(top, _DEFINITIONS) else ():
            if "register" in ast.unparse(decorator) or self._owner(decorator).package not in _WELL_KNOWN:
                possibly.update(roots(decorator))
        return Changes(self._from_same_packages(surely), self._from_same_packages(possibly))

    def _from_same_packages(self, names: set[str]) -> set[str]:
        packages = {self._about(name).package for name in names} - {None}
        return (
            {name for name, known in self._known.items() if known.package in packages} if packages else set()
        )

    def _sets_state(self, call: ast.Call) -> bool:
        owner = self._owner(call.func)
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
        name, package = called_name(call), self._owner(call.func).package
        if name in _CONSUMED or "seed" in name:
            return False
        if package == "random" or (package and any(p.startswith("rand") for p in chain_of(call.func) or ())):
            return True
        return name in _DRAWS_UNLESS_SEEDED and not any("random" in str(k.arg) for k in call.keywords)

    def _learn(self, statement: Statement, nodes: list[ast.AST], keeps_code: bool) -> None:
        top = statement.node
        code = {name for name in statement.usage.names if self._about(name).code or self._about(name).routine}
        for node in nodes:
            for item in imports_of(node) if isinstance(node, IMPORTS) else ():
                self._known[item.name] = _Known(item.module.partition(".")[0], isinstance(node, ast.Import))
            if isinstance(node, ast.Call):
                self._learn_filling(node)
        for target, value in () if isinstance(top, _DEFINITIONS) else bindings(nodes):
            if not isinstance(target, ast.Name):
                self._put(shared(value), roots(target), surely=isinstance(value, ast.Name))
            elif target.id in statement.usage.binds:
                self._learn_binding(target.id, value, target.id in statement.usage.always_binds)
        self._learn_code(statement, nodes, code if keeps_code else set())

    def _learn_code(self, statement: Statement, nodes: list[ast.AST], named_code: set[str]) -> None:
        binds, routine = statement.usage.binds, _Routine(statement)
        for name in binds.intersection(node.name for node in nodes if isinstance(node, _DEFINITIONS)):
            self._objects.bind(name)
            self._known[name] = _Known(is_consumed=routine.remembers)
        defines = any(isinstance(node, (*_DEFINITIONS, ast.Lambda)) for node in nodes)
        self._changing_methods |= routine.changing_methods if defines else set()
        for name in binds | statement.changes.surely:
            known = self._known.setdefault(name, _Known())
            if not known.package:
                known.code |= routine.names if defines else named_code
                known.routine = routine if defines and name in binds else known.routine

    def _learn_filling(self, call: ast.Call) -> None:
        if called_name(call) in ("append", "insert", "add", "update", "extend", "setdefault", "register"):
            self._put(passed(call), roots(call.func), surely=called_name(call) == "append")

    def _learn_binding(self, name: str, value: ast.expr, always: bool) -> None:
        if isinstance(value, ast.Name) and always:
            self._objects.bind(name, same_as=value.id)
            self._known[name] = self._about(value.id)
            return
        known, copied = self._described(value, always), self._copied(value)
        known.is_container |= bool(copied)
        source = self._owner(value)
        known.maker = source.package or source.maker
        known.is_plain |= isinstance(value, ast.Subscript) and known.maker in _FRAMES
        if always and name not in shared(value) + copied:
            self._objects.bind(name)
        for original in copied:
            self._objects.copy(name, original)
        if isinstance(value, ast.List | ast.Tuple | ast.Dict):
            self._put(shared(value), [name], surely=True)
        elif not self._selects(value):
            self._learn_sharing(name, value, known)
        known.code |= set() if always else self._about(name).code
        self._known[name] = known

    def _described(self, value: ast.expr, always: bool) -> _Known:
        source = self._owner(value)
        if not isinstance(value, ast.Call):
            is_consumed = isinstance(value, ast.GeneratorExp)
            return _Known(
                is_immutable=always and isinstance(value, ast.Constant | ast.JoinedStr),
                is_plain=not (is_consumed or roots(value) or isinstance(value, ast.Starred | ast.Lambda)),
                is_consumed=is_consumed,
                is_container=isinstance(value, _CONTAINERS),
            )
        # `map(f, rows)` gives an iterator, and `column.map(f)` does not.
        is_function = isinstance(value.func, ast.Name) or bool(source.package and chain_of(value.func))
        streams = called_name(value) == "open" or (is_function and called_name(value) in _CONSUMED)
        if source.routine.gives_state if source.routine else streams:
            return _Known(is_consumed=True)
        return _Known(is_plain=source.is_plain or source.package in _PLAIN_DATA, made_as=called_name(value))

    def _copied(self, value: ast.expr) -> list[str]:
        """The containers that a value is a shallow copy of."""
        names = []
        if isinstance(value, ast.Call) and called_name(value) in ("copy", "dict", "list"):
            names = roots(value) + passed(value)
        elif isinstance(value, ast.ListComp | ast.DictComp):
            names = shared(value.generators[0].iter)
        elif isinstance(value, ast.BinOp):
            names = shared(value.left) + shared(value.right)
        return [name for name in names if self._about(name).is_container]

    def _selects(self, value: ast.expr) -> bool:
        """Selecting several rows or columns of a frame gives a copy."""
        if not isinstance(value, ast.Subscript) or isinstance(value.slice, ast.Constant):
            return False
        is_mask = isinstance(value.slice, ast.Compare | ast.List)
        return is_mask or self._owner(value).maker in _FRAMES

    def _learn_sharing(self, name: str, value: ast.expr, known: _Known) -> None:
        wholes, routine = shared(value), self._owner(value).routine
        if isinstance(value, ast.Call) and routine:
            given = routine.given(value)
            wholes += routine.returned & routine.names
            wholes += [each for key in routine.returned & given.keys() for each in shared(given[key])]
        for whole in wholes:
            if self._about(whole).package not in _WELL_KNOWN:
                self._objects.take(name, whole)
        if isinstance(value, ast.Subscript) and isinstance(value.slice, ast.Slice):
            self._put(wholes, [name], surely=False)  # a slice of an array is a view of it
        elif isinstance(value, ast.Call) and not known.is_plain and not reports(value):
            is_class = routine and isinstance(routine.statement.node, ast.ClassDef)
            if is_class or not routine or routine.gives_state:
                self._put(passed(value) + (roots(value) if is_class else []), [name], surely=False)

    def _put(self, items: list[str], containers: list[str], surely: bool) -> None:
        for container in containers:
            for item in items:
                if not (self._about(item).package or self._about(item).is_immutable):
                    self._objects.put(item, container, surely)


def _only_prints(node: ast.stmt) -> bool:
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return isinstance(node, ast.Expr) and all(called_name(call) in _SHOWS for call in calls)


def _extended_packages(node: ast.stmt) -> set[str]:
    """`import a.b` adds to `a`, and importing `a` again leaves it as it was."""
    return {item.name for item in imports_of(node)} if isinstance(node, ast.Import) else set()
