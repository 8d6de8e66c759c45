"""What each top-level statement of a notebook does to its names, given the statements before it."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.source.changes import changes, configures, passed, roots, shared
from pipeline_magic.source.scope import FUNCTIONS, arguments_of, chain_of, imports_of, own_nodes
from pipeline_magic.source.strings import called_name

#: Stands for the state of the global random generators.
RANDOM = "<random>"

_CONTAINER_METHODS = {"update", "append", "insert", "extend", "setdefault", "add"}
_GENERATORS = {"default_rng", "RandomState", "Random", "iter", "count", "cycle"}
# Their functions leave their arguments alone, and their objects change only in ways that `changes` knows.
_WELL_KNOWN = {"numpy", "pandas", "polars", "sklearn", "scipy", "matplotlib", "seaborn", "plotly", "IPython"}
_PLAIN_DATA = {"numpy", "pandas", "polars", "pathlib", "os", "re", "datetime", "json", "yaml"}


@dataclass
class Effect:
    #: Earlier values of these no longer matter.
    replaces: set[str]
    changes: set[str]
    may_change: set[str]
    #: Names that it needs as they are at this point.
    needs: set[str] = field(default_factory=set)
    #: It sets a library's state, as `sns.set_theme()` does.
    is_setup: bool = False


class Effects:
    """Call `of` for each statement, in order."""

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}
        self._modules: set[str] = set()
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._plain: set[str] = set()
        self._stateful: set[str] = set()
        self._globals_changed: dict[str, set[str]] = {}
        self._changes_arguments: set[str] = set()
        self._seeded = False

    def of(self, statement: Statement) -> Effect:
        node, usage = statement.node, statement.usage
        nodes = list(own_nodes([node]))
        calls = [item for item in nodes if isinstance(item, ast.Call)]
        now = {use.name for use in usage.uses if not use.deferred}
        self._learn(statement, nodes)
        surely = statement.changes.surely - self._packages.keys()
        surely |= self._changed_imports(nodes)
        for name in now & self._globals_changed.keys():
            surely |= self._globals_changed[name]
        for call in calls:
            if getattr(call.func, "id", None) in self._changes_arguments:
                surely.update(passed(call))
        possibly = {name for item in nodes for name in self._possibly_changed(item, statement)}
        possibly = (possibly | (now & self._stateful)) - self._packages.keys() - self._plain
        effect = Effect(
            usage.always_binds.copy(), self._with_aliases(surely) | usage.binds, self._with_aliases(possibly)
        )
        if isinstance(node, ast.Import):
            effect.replaces -= {
                item.name for item in imports_of(node) if item.chain
            }  # `import a.b` adds to `a`
        if not statement.is_code:
            effect.is_setup = bool(surely & self._packages.keys()) or any(map(self._sets_state, calls))
            self._note_randomness(effect, calls)
        return effect

    def _learn(self, statement: Statement, nodes: list[ast.AST]) -> None:
        top = statement.node
        for name in statement.usage.always_binds:
            for known in (self._packages, self._aliases, self._globals_changed):
                known.pop(name, None)
            for marked in (self._modules, self._stateful, self._changes_arguments):
                marked.discard(name)
        for node in nodes:
            if isinstance(node, IMPORTS):
                for item in imports_of(node):
                    self._packages[item.name] = item.module.partition(".")[0]
                    self._modules.update([item.name] * isinstance(node, ast.Import))
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
                self._learn_binding(node)
        if isinstance(top, (*FUNCTIONS, ast.ClassDef)):
            inner = changes(ast.walk(top)).surely
            changed = (
                inner & statement.usage.names
            ) - self._packages.keys() | statement.usage.assigns_globals
            indirect = (self._globals_changed.get(name, set()) for name in statement.usage.names)
            self._globals_changed[top.name] = changed.union(*indirect)
            if isinstance(top, FUNCTIONS) and inner & {arg.arg for arg in arguments_of(top.args)}:
                self._changes_arguments.add(top.name)

    def _learn_binding(self, node: ast.Assign | ast.AnnAssign | ast.For) -> None:
        value = node.iter if isinstance(node, ast.For) else node.value
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = {
            n.id
            for t in targets
            for n in ast.walk(t)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        }
        if value is None:
            return
        source = (roots(value) or [""])[0]
        stateful = isinstance(value, ast.Call) and called_name(value) in _GENERATORS
        literal = not isinstance(value, ast.Call | ast.Name | ast.Attribute | ast.Subscript)
        plain = not stateful and (
            literal or source in self._plain or self._packages.get(source) in _PLAIN_DATA
        )
        # Selecting from a frame gives a copy.
        copies = isinstance(value, ast.Subscript) and not isinstance(value.slice, ast.Constant | ast.Name)
        for name in names:
            self._aliases[name] |= set() if copies else set(shared(value)) - self._modules
            self._plain.add(name) if plain else self._plain.discard(name)
            self._stateful.update([name] * stateful)

    def _with_aliases(self, names: set[str]) -> set[str]:
        found = list(names)
        for name in found:  # grows as it goes
            found += self._aliases.get(name, set()).difference(found)
        return set(found)

    def _changed_imports(self, nodes: list[ast.AST]) -> set[str]:
        """`np.sort(x)` does not change `np`, but `plt.rcParams.update(...)` changes `plt`."""
        found: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                found.update(name for name in roots(node) if not _through_call(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                chain = chain_of(node.value.func) or ("",)
                if chain[-1] in _CONTAINER_METHODS and len(chain) > 1 + (chain[0] in self._modules):
                    found.add(chain[0])
        return found & self._packages.keys()

    def _possibly_changed(self, node: ast.AST, statement: Statement) -> set[str]:
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
            return set()
        owner = (roots(node.value.func) or [""])[0]
        package = self._packages.get(owner)
        if package is None:
            return {owner} & statement.changes.possibly
        known = package in _WELL_KNOWN or package in sys.stdlib_module_names
        return set() if known else set(passed(node.value)) & statement.changes.possibly

    def _sets_state(self, call: ast.Call) -> bool:
        owner = (roots(call.func) or [""])[0]
        own_function = isinstance(call.func, ast.Name) and owner in self._globals_changed
        return configures(call) and (owner in self._packages or own_function)

    def _note_randomness(self, effect: Effect, calls: list[ast.Call]) -> None:
        """A constant drawn from a seeded generator needs the seed, and every draw since."""
        for call in calls:
            chain = chain_of(call.func) or ("",)
            of_random = chain[0] in self._packages and (
                "random" in chain or self._packages[chain[0]] == "random"
            )
            unseeded = called_name(call) == "sample" and not any(
                "random" in str(k.arg) for k in call.keywords
            )
            if "seed" in chain[-1] and self._sets_state(call):
                self._seeded = True
                effect.changes.add(RANDOM)
            elif self._seeded and (of_random or unseeded) and chain[-1] not in _GENERATORS:
                effect.needs.add(RANDOM)
                effect.may_change.add(RANDOM)


def _through_call(target: ast.AST) -> bool:
    return any(isinstance(node, ast.Call) for node in ast.walk(getattr(target, "value", target)))
