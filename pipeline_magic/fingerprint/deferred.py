"""What Python works out only when it is asked: lazy imports, and type hints."""

import sys
from annotationlib import Format, get_annotations
from contextlib import suppress
from types import FunctionType, LazyImportType, ModuleType
from typing import Any


def global_of(namespace: dict[str, Any], name: str) -> Any:
    """What code that names it gets. A lazy import that fails stays in place, for that code to meet."""
    value = namespace.get(name)
    if type(value) is LazyImportType:
        with suppress(Exception):
            value = namespace[name] = value.resolve()
    return value


def import_pending(package: ModuleType) -> None:
    """After `lazy import a.b`, nothing in `a` shows that it has a `b`."""
    if "__path__" in vars(package):
        for parent, _, child in [name.rpartition(".") for name in sys.lazy_modules]:
            if parent == package.__name__ and child not in vars(package):
                with suppress(Exception):
                    getattr(package, child)


def hints_of(owner: type | FunctionType) -> dict[str, Any]:
    """Its own. They come as text if one of them names something that is undefined."""
    try:
        return get_annotations(owner)
    except Exception:
        return get_annotations(owner, format=Format.STRING)
