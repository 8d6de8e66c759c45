"""The notebook's variables that show a node's output, and follow it when the node runs again."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any


class Variables:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._bound: dict[str, tuple[Callable[[], Any], str]] = {}

    def bind(self, name: str, value: Any, content: str) -> None:
        """`content` is the digest of the value."""
        self._namespace[name] = value
        self._bound[name] = (_reference(value), content)

    def contents(self) -> dict[str, str]:
        """A variable that the user has since deleted or pointed elsewhere is theirs."""
        self._bound = {
            name: (value, content)
            for name, (value, content) in self._bound.items()
            if name in self._namespace and self._namespace[name] is value()
        }
        return {name: content for name, (_, content) in self._bound.items()}

    def follow(self, values: Mapping[str, tuple[Any, str]]) -> None:
        for name in self.contents().keys() & values.keys():
            self.bind(name, *values[name])


def _reference(value: Any) -> Callable[[], Any]:
    """Weak where it can be, so that `del frame` frees the frame."""
    try:
        reference = weakref.ref(value)
    except TypeError:
        return lambda: value
    # A variable that was set to None must not pass for the freed value.
    return lambda: reference if reference() is None else reference()
