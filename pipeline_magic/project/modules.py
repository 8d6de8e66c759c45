"""The user's modules, kept as they are on disk now.

A finder notes what each module was loaded from. `refresh` retires those whose file has changed, and those
that import them; the next import runs the new code in the same module object. Imports belong to the
process, so this state does too.
"""

import ast
import importlib
import importlib.util
import inspect
import linecache
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import garbage, reads, workers
from pipeline_magic.fingerprint.files import MISSING, digest_content, stamp, unsettled
from pipeline_magic.fingerprint.hashing import digest_bytes
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.ownership import is_user_file, process_start
from pipeline_magic.fingerprint.patches import patched
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.source.changes import changes, roots
from pipeline_magic.source.trees import Import, imports_of, modules_imported, own_nodes


@dataclass
class _Loaded:
    module: ModuleType
    path: str
    source: bytes
    #: Empty while the file is too young for its stamp to be trusted.
    stamp: str = ""
    #: What it read while it was imported, such as a settings file.
    observed: Observed = field(default_factory=Observed)

    def has_changed(self) -> bool:
        seen = self.observed
        if any(
            stamp(path) != at for path, at in (seen.touched | seen.opened).items() if path not in seen.written
        ):
            return True
        glances = (
            (kind, target, at)
            for (kind, target), at in seen.glances.items()
            if target not in seen.kept | seen.written
        )
        if any(reads.GLANCES[kind](target) != at for kind, target, at in glances):
            return True
        if self.module.__name__ in _substitutes or (now := stamp(self.path)) == self.stamp:
            return False
        if now == MISSING:
            return True
        self.stamp = "" if unsettled(os.stat(self.path)) else now
        return digest_content(self.path) != digest_bytes(self.source)

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.source)
        except SyntaxError, ValueError:
            return ast.Module([], [])

    def imported(self) -> set[str]:
        names = modules_imported(ast.walk(self.tree), self.module.__package__ or "")
        return names | {target.partition(":")[0] for target in self.observed.code}

    def altered(self) -> set[str]:
        """The modules that it may have changed while it was imported, such as by filling a registry."""
        touched = _acted_on(self.tree)
        return {
            ".".join(filter(None, [base, attribute]))
            for node in own_nodes(self.tree.body)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for item in imports_of(node)
            if item.name in touched or item.name == "*"
            for base in self._resolved(item)
            for attribute in ("", *item.chain[:1])
        }

    def _resolved(self, item: Import) -> Iterator[str]:
        with suppress(ImportError):
            yield importlib.util.resolve_name("." * item.level + item.module, self.module.__package__)


def _acted_on(tree: ast.Module) -> set[str]:
    """The names that top-level code changes, calls for effect, decorates with or inherits from."""
    nodes = list(own_nodes(tree.body))
    found = changes(nodes)
    actors = [node.value for node in nodes if isinstance(node, ast.Expr)]
    for node in nodes:
        actors += [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
    return found.surely | found.possibly | {name for actor in actors for name in roots(actor)}


_loaded: dict[str, _Loaded] = {}
_retired: dict[str, _Loaded] = {}
#: Text that stands in for a module's file, with the name under which tracebacks show it.
_substitutes: dict[str, tuple[str, str]] = {}
#: Packages that were imported with no `__init__.py`, and where one would be.
_bare: dict[str, list[str]] = {}
_examined: set[str] = set()
_listeners: list[Callable[[str, dict[str, Any]], None]] = []
_paths: list[str] = []
_root: list[Path] = []


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        """Whoever holds the module, or a function of it, sees the new code."""
        earlier = _retired.get(spec.name)
        if earlier is None or earlier.path != self.path:
            return None
        vars(earlier.module).clear()
        return earlier.module

    def exec_module(self, module: ModuleType) -> None:
        # Cached bytecode is trusted by size and whole seconds, which a quick edit gets past.
        substitute = _substitutes.get(self.name)
        source = substitute[1].encode() if substitute else self.get_data(self.path)
        linecache.cache.pop(self.path, None)
        if substitute:
            linecache.cache[self.path] = (
                len(source),
                None,
                [f"{line}\n" for line in substitute[1].split("\n")],
                self.path,
            )
        code: CodeType = compile(source, self.path, "exec", dont_inherit=True)
        loaded = _Loaded(module, self.path, source)
        with garbage.importing(), patched(), watching(loaded.observed):
            exec(code, vars(module))
        _retired.pop(self.name, None)
        _loaded[self.name] = loaded


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name in _substitutes:
            file = _substitutes[name][0]
            loader: Any = _Loader(name, file)  # typeshed still asks for `load_module`
            return importlib.util.spec_from_file_location(name, file, loader=loader)
        # An editable install may have a finder of its own, which comes after Python's.
        finders = sys.meta_path[sys.meta_path.index(PathFinder) :]
        asked = (each.find_spec(name, path, target) for each in finders if hasattr(each, "find_spec"))
        spec = next(filter(None, asked), None)
        if spec is None and any(other.startswith(f"{name}.") for other in _substitutes):
            return ModuleSpec(name, None, is_package=True)
        if spec and type(spec.loader) is SourceFileLoader and spec.origin and is_user_file(spec.origin):
            spec.loader = _Loader(name, spec.origin)
        elif spec:
            _note_bare(spec)
        return spec


def _note_bare(spec: ModuleSpec) -> None:
    if spec.origin is None:
        with suppress(KeyError):  # its parent is no longer imported
            files = (os.path.join(folder, "__init__.py") for folder in spec.submodule_search_locations or ())
            if own := list(filter(is_user_file, files)):
                _bare[spec.name] = own
                # `inspect.getmodule` fails for a module that once had a file and now has none.
                vars(inspect)["_filesbymodname"].pop(spec.name, None)


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


def activate(root: Path, folders: Iterable[Path] = ()) -> None:
    """Make this project's modules the importable ones. The last project's may have the same names."""
    install()
    if _root != [root]:
        for earlier in _root:
            _forget(f"{earlier}{os.sep}")
        _root[:], _paths[:] = [root], []
    for folder in map(str, [*folders, root, root / "src"]):
        if folder not in sys.path:
            _paths.append(folder)
            sys.path.insert(0 if folder == str(root / "src") else len(sys.path), folder)


def _forget(inside: str) -> None:
    added = [
        entry for entry in sys.path if f"{entry}{os.sep}".startswith(inside) and is_user_file(entry + os.sep)
    ]
    sys.path[:] = [entry for entry in sys.path if entry not in _paths and entry not in added]
    files = {name: [loaded.path] for name, loaded in (_loaded | _retired).items()} | _bare
    packages = {name.partition(".")[0] for name in files if files[name][0].startswith(inside)}
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
    for known in (_loaded, _retired, _bare):
        for name in [name for name in known if name.partition(".")[0] in packages]:
            del known[name]


def refresh() -> None:
    """Retire every module that is no longer what its file says."""
    for folder in _paths:
        # Python remembers a missing folder for good, and a folder's listing until its timestamp moves.
        sys.path_importer_cache.pop(folder, None)
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder and is_user_file(folder + os.sep) and hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
    outdated = set(_adopt())
    outdated |= {name for name, files in list(_bare.items()) if any(map(os.path.exists, files))}
    _retire(outdated | {name for name, loaded in list(_loaded.items()) if loaded.has_changed()})


def _adopt() -> Iterator[str]:
    """Take on modules that were imported before the finder was there. Yields those that may be outdated."""
    for name in sys.modules.keys() - _examined:
        _examined.add(name)
        module = sys.modules[name]
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        if spec is None or spec.name != name:
            continue
        _note_bare(spec)
        if type(spec.loader) is not SourceFileLoader or not is_user_file(spec.origin):
            continue
        with suppress(OSError):
            _loaded[name] = _Loaded(module, spec.origin, Path(spec.origin).read_bytes())
            if os.stat(spec.origin).st_ctime > process_start():
                yield name


def _entangled(names: set[str]) -> set[str]:
    """With the modules that import them, and those in which their old code may have left something."""
    imported = {name: loaded.imported() for name, loaded in _loaded.items()}
    found: set[str] = set()
    while names := names - found:
        found |= names
        altered = {other for name in names & _loaded.keys() for other in _loaded[name].altered()}
        names = {name for name in imported if name in altered or not names.isdisjoint(imported[name])}
        # Only a new import puts a module into its reloaded package.
        names |= {name for name in sys.modules if name.rpartition(".")[0] in found}
    return found


def _retire(names: set[str]) -> None:
    if not names:
        return
    for name in _entangled(names):
        module = sys.modules.pop(name, None)
        _bare.pop(name, None)
        if name in _loaded:
            _retired[name] = _loaded.pop(name)
            module = _retired[name].module
        for listener in _listeners if module else ():
            listener(name, dict(vars(module)))
        # `from package import module` imports nothing while the package still has the attribute.
        parent, _, child = name.rpartition(".")
        if module and getattr(sys.modules.get(parent), "__dict__", {}).get(child) is module:
            delattr(sys.modules[parent], child)
    workers.retire_warm_workers()


def imported() -> list[tuple[str, Observed]]:
    """The file of each of the user's modules that the finder loaded, and what that read meanwhile."""
    return [(each.path, each.observed) for each in _loaded.values()]


def on_retire(listener: Callable[[str, dict[str, Any]], None]) -> None:
    """Call `listener` with each retired module's name and its globals as they were."""
    _listeners.append(listener)


@contextmanager
def substituted(texts: dict[str, tuple[str, str]]) -> Iterator[None]:
    """Import these modules from the given text, under the given file name, instead of from disk."""
    if not texts:
        yield
        return
    parents = {name.rsplit(".", depth)[0] for name in texts for depth in (1, 2)}
    _retire(set(texts))
    _substitutes.update(texts)
    try:
        yield
    finally:
        _retire(set(texts))
        for name in texts:
            del _substitutes[name]
            _retired.pop(name, None)
        for name in parents:
            if name in sys.modules and not list(sys.modules[name].__path__):
                del sys.modules[name]
