"""What the statements so far say about each of a notebook's names."""

import ast
import sys
from dataclasses import dataclass, field

from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.notebook.routines import CONTAINERS, DEFINITIONS, Routine, routine_of
from pipeline_magic.source.changes import (
    bindings,
    passed,
    reach,
    reports,
    roots,
    shared,
)
from pipeline_magic.source.objects import Objects
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import chain_of, imports_of

# Using one of these moves it on.
CONSUMED = {"default_rng", "Generator", "RandomState", "Random", "open", "StringIO", "reader", "DictReader"}
CONSUMED |= {"iter", "count", "cycle", "zip", "map", "filter", "enumerate"}
_FRAMES = ("pandas", "polars")
# Their functions leave their arguments alone, and their objects change only in ways that `changes` knows.
_PLAIN_DATA = {"numpy", "pandas", "polars", "pathlib", "os", "re", "datetime", "json", "yaml"}
WELL_KNOWN = {"sklearn", "scipy", "matplotlib", "seaborn", "plotly", "IPython", "tqdm", "pipeline_magic"}
WELL_KNOWN |= _PLAIN_DATA | sys.stdlib_module_names


@dataclass
class Known:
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
    routine: Routine | None = None
    #: The notebook's code that it may hold, as an instance holds its class.
    code: set[str] = field(default_factory=set)


class Knowledge:
    """Call `learn` for each statement, in order."""

    def __init__(self) -> None:
        self.names: dict[str, Known] = {}
        self.objects = Objects()
        self.changing_methods: set[str] = set()

    def about(self, name: str) -> Known:
        return self.names.get(name) or Known()

    def owner(self, node: ast.AST) -> Known:
        return self.about("".join(roots(node)))

    def keeps_code(self, statement: Statement, now: set[str]) -> bool:
        """False if the notebook's functions are only called here, so that what comes back is data."""
        own = routine_of(statement)
        for routine in (own, *self.running(now).values()):
            named = {name for name in routine.names if self.about(name).code or self.about(name).routine}
            functions = {name for name in named if (each := self.about(name).routine) and each.is_simple}
            if routine.makes_code or named - functions or functions & routine.handled:
                return True
        return False

    def running(self, names: set[str]) -> dict[str, Routine]:
        """What is named may be called, and so may all that it names."""
        reached = reach(names, lambda name: self.about(name).code)
        return {name: routine for name in reached if (routine := self.about(name).routine)}

    def learn(self, statement: Statement, nodes: list[ast.AST], keeps_code: bool) -> None:
        top = statement.node
        code = {name for name in statement.usage.names if self.about(name).code or self.about(name).routine}
        for node in nodes:
            for item in imports_of(node) if isinstance(node, IMPORTS) else ():
                self.names[item.name] = Known(item.module.partition(".")[0], isinstance(node, ast.Import))
            if isinstance(node, ast.Call):
                self._learn_filling(node)
        for target, value in () if isinstance(top, DEFINITIONS) else bindings(nodes):
            if not isinstance(target, ast.Name):
                self._put(shared(value), roots(target), surely=isinstance(value, ast.Name))
            elif target.id in statement.usage.binds:
                self._learn_binding(target.id, value, target.id in statement.usage.always_binds)
        self._learn_code(statement, nodes, code if keeps_code else set())

    def _learn_code(self, statement: Statement, nodes: list[ast.AST], named_code: set[str]) -> None:
        binds, routine = statement.usage.binds, routine_of(statement)
        for name in binds.intersection(node.name for node in nodes if isinstance(node, DEFINITIONS)):
            self.objects.bind(name)
            self.names[name] = Known(is_consumed=routine.remembers)
        defines = any(isinstance(node, (*DEFINITIONS, ast.Lambda)) for node in nodes)
        self.changing_methods |= routine.changing_methods if defines else set()
        for name in binds | statement.changes.surely:
            known = self.names.setdefault(name, Known())
            if not known.package:
                known.code |= routine.names if defines else named_code
                known.routine = routine if defines and name in binds else known.routine

    def _learn_filling(self, call: ast.Call) -> None:
        if called_name(call) in ("append", "insert", "add", "update", "extend", "setdefault", "register"):
            self._put(passed(call), roots(call.func), surely=called_name(call) == "append")

    def _learn_binding(self, name: str, value: ast.expr, always: bool) -> None:
        if isinstance(value, ast.Name) and always:
            self.objects.bind(name, same_as=value.id)
            self.names[name] = self.about(value.id)
            return
        known, copied = self._described(value, always), self._copied(value)
        known.is_container |= bool(copied)
        source = self.owner(value)
        known.maker = source.package or source.maker
        known.is_plain |= isinstance(value, ast.Subscript) and known.maker in _FRAMES
        if always and name not in shared(value) + copied:
            self.objects.bind(name)
        for original in copied:
            self.objects.copy(name, original)
        if isinstance(value, ast.List | ast.Tuple | ast.Dict):
            self._put(shared(value), [name], surely=True)
        elif not self._selects(value):
            self._learn_sharing(name, value, known)
        known.code |= set() if always else self.about(name).code
        self.names[name] = known

    def _described(self, value: ast.expr, always: bool) -> Known:
        source = self.owner(value)
        if not isinstance(value, ast.Call):
            is_consumed = isinstance(value, ast.GeneratorExp)
            return Known(
                is_immutable=always and isinstance(value, ast.Constant | ast.JoinedStr),
                is_plain=not (is_consumed or roots(value) or isinstance(value, ast.Starred | ast.Lambda)),
                is_consumed=is_consumed,
                is_container=isinstance(value, CONTAINERS),
            )
        # `map(f, rows)` gives an iterator, and `column.map(f)` does not.
        is_function = isinstance(value.func, ast.Name) or bool(source.package and chain_of(value.func))
        streams = called_name(value) == "open" or (is_function and called_name(value) in CONSUMED)
        if source.routine.gives_state if source.routine else streams:
            return Known(is_consumed=True)
        return Known(is_plain=source.is_plain or source.package in _PLAIN_DATA, made_as=called_name(value))

    def _copied(self, value: ast.expr) -> list[str]:
        """The containers that a value is a shallow copy of."""
        names = []
        if isinstance(value, ast.Call) and called_name(value) in ("copy", "dict", "list"):
            names = roots(value) + passed(value)
        elif isinstance(value, ast.ListComp | ast.DictComp):
            names = shared(value.generators[0].iter)
        elif isinstance(value, ast.BinOp):
            names = shared(value.left) + shared(value.right)
        return [name for name in names if self.about(name).is_container]

    def _selects(self, value: ast.expr) -> bool:
        """Selecting several rows or columns of a frame gives a copy."""
        if not isinstance(value, ast.Subscript) or isinstance(value.slice, ast.Constant):
            return False
        is_mask = isinstance(value.slice, ast.Compare | ast.List)
        return is_mask or self.owner(value).maker in _FRAMES

    def _learn_sharing(self, name: str, value: ast.expr, known: Known) -> None:
        wholes, routine = shared(value), self.owner(value).routine
        if isinstance(value, ast.Call) and routine:
            given = routine.given(value)
            wholes += routine.returned & routine.names
            wholes += [each for key in routine.returned & given.keys() for each in shared(given[key])]
        for whole in wholes:
            if self.about(whole).package not in WELL_KNOWN:
                self.objects.take(name, whole)
        if isinstance(value, ast.Subscript) and isinstance(value.slice, ast.Slice):
            self._put(wholes, [name], surely=False)  # a slice of an array is a view of it
        elif isinstance(value, ast.Call) and not known.is_plain and not reports(value):
            is_class = routine and isinstance(routine.statement.node, ast.ClassDef)
            if is_class or not routine or routine.gives_state:
                self._put(passed(value) + (roots(value) if is_class else []), [name], surely=False)

    def _put(self, items: list[str], containers: list[str], surely: bool) -> None:
        for container in containers:
            for item in items:
                if not (self.about(item).package or self.about(item).is_immutable):
                    self.objects.put(item, container, surely)
