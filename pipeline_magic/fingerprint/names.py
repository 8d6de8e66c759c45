"""Where the names in a piece of code lead: to the user's globals and modules, or into a library."""

import builtins
import importlib
import importlib.util
import sys
import time
from collections.abc import Collection
from types import FunctionType, LazyImportType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import habits, natives
from pipeline_magic.fingerprint.deferred import global_of, import_pending
from pipeline_magic.fingerprint.facts import Facts
from pipeline_magic.fingerprint.ownership import (
    is_librarys,
    is_user_class,
    is_user_module,
    is_user_package,
    module_of,
)
from pipeline_magic.fingerprint.pieces import Namespace, Piece
from pipeline_magic.fingerprint.values import ATOMS, ValueHasher
from pipeline_magic.source.trees import Chain, Import

_LOCATION = {
    *("__name__", "__file__", "__doc__", "__package__", "__spec__", "__builtins__"),
    *("__loader__", "__cached__", "__path__", "__warningregistry__"),
}


class NameFollower(ValueHasher):
    """Fills in a piece. The globals that its code names are noted, not entered."""

    def __init__(self) -> None:
        super().__init__()
        self.piece = Piece(packages=self.packages, strings=self.texts)
        self._lenient = False

    def finish(self, label: str, value: Any) -> Piece:
        piece = self.piece
        try:
            piece.digest = self.digest(value)
        except Exception:  # too deep, or a proxy that raises at every look
            piece.opaque = type(value).__name__
        piece.label, piece.mutable = label, self.mutable
        return piece

    def _doubt(self, kind: str) -> None:
        """What lies beside an opaque thing is still hashed, for setup, which no node runs again."""
        self.write("opaque", kind)
        if not self._lenient:
            self.piece.opaque = self.piece.opaque or kind

    def facts(self, facts: Facts, namespace: Namespace, local: Collection[str] = ()) -> None:
        piece = self.piece
        self.write(facts.digest)
        piece.wordings.append(facts.wording)
        piece.namespaces.append(namespace)
        piece.habits |= facts.habits
        if facts.assigns:
            piece.assigns += tuple((namespace, name) for name in sorted(facts.assigns))
        for chain in facts.chains:
            self._follow(namespace, chain)
        for item in facts.imports:
            self._import(item, namespace)
        if habits.QUERIES in piece.habits:
            piece.query_scopes += ((namespace, local),)
        if habits.USES_LOCAL_TIME in facts.habits:
            self.write(time.tzname, time.timezone)

    def _follow(self, namespace: Namespace, chain: Chain) -> None:
        name, rest = chain[0], chain[1:]
        value = global_of(namespace, name)
        if name in _LOCATION:
            return
        if name not in namespace or _is_ipythons(value):
            if hasattr(builtins, name):
                self.piece.habits.update(habits.of_library(("builtins", name)))
        elif type(value) is LazyImportType:
            self.write("not importable")
        elif isinstance(value, ModuleType):
            self._module(value, rest)
        else:
            self.piece.leads_to.append((namespace, name))
            if callable(value) and is_librarys(value) and isinstance(real := _name_of(value), str):
                self._library((*module_of(value).split("."), real, *rest))
                natives.note(self.piece, namespace, name, module_of(value))

    def _module(self, module: ModuleType, chain: Chain) -> None:
        namespace = vars(module)
        if not is_user_module(module):
            self.named(module.__name__, "")
            self._library((*module.__name__.split("."), *chain))
            natives.note_chain(self.piece, module, chain)
            return
        self.piece.namespaces.append(namespace)
        import_pending(module)
        if chain and (chain[0] in namespace or chain[0] in _LOCATION):
            self._follow(namespace, chain)
        elif self.first_visit(module):
            # Passed around whole, or asked for what it does not hold yet: any of it may be used.
            for name in sorted(namespace):
                if name not in _LOCATION:
                    self._follow(namespace, (name,))
                    self.write(name)

    def _library(self, chain: Chain) -> None:
        self.packages.add(chain[0])
        self.piece.habits.update(habits.of_library(chain))

    def _import(self, item: Import, namespace: Namespace) -> None:
        """An import inside a function. The user's modules are imported to be read; libraries are not."""
        up = item.chain.count("..")
        chain = item.chain[up:]
        try:
            name = importlib.util.resolve_name("." * item.level + item.module, namespace.get("__package__"))
            owner = name.rsplit(".", up)[0]
            if not is_user_package(name.partition(".")[0]):
                self._library((*owner.split("."), *chain))
                natives.note_import(self.piece, name, owner, chain)
                return
            module = importlib.import_module(name)
            if chain and hasattr(module, "__path__") and not up and not hasattr(module, chain[0]):
                importlib.import_module(f"{name}.{chain[0]}")
        except ImportError:
            self.write("not importable")
        except Exception as error:
            # The node meets the same error when it runs, and reports it with the user's lines.
            self._doubt(type(error).__name__)
        else:
            self._module(sys.modules[owner], chain)


def _name_of(value: Any) -> Any:
    return None if type(value) in ATOMS or is_user_class(type(value)) else getattr(value, "__name__", None)


def _is_ipythons(value: Any) -> bool:
    """A kernel has its own `open` and a built-in `display`; a module has Python's, and an import."""
    return type(value) is FunctionType and str(value.__globals__.get("__name__")).startswith("IPython.")
