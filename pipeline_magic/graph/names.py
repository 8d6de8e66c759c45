"""How dataset names are written and renamed."""

from collections.abc import Callable, Iterable, Mapping

type Wiring = str | list[str] | dict[str, str] | None
type Names = str | Iterable[str] | None


def is_parameter(name: str) -> bool:
    return name == "parameters" or name.startswith("params:")


def stem(name: str) -> str:
    """`table@spark` and `table@pandas` are one dataset, `table`, saved and loaded in different ways."""
    return name if "@" not in name or is_parameter(name) else name.partition("@")[0]


def listed(names: Names | Mapping[str, str]) -> list[str]:
    """One name, several, or a mapping's values, as a list."""
    if names is None:
        return []
    if isinstance(names, str):
        return [names]
    return list(names.values() if isinstance(names, Mapping) else names)


def renamed(wiring: Wiring, rename: Callable[[str], str]) -> Wiring:
    if isinstance(wiring, dict):
        return {key: rename(name) for key, name in wiring.items()}
    if isinstance(wiring, list):
        return [rename(name) for name in wiring]
    return wiring and rename(wiring)


def prefixed(name: str, namespace: str) -> str:
    if name == "parameters":
        return name
    if name.startswith("params:"):
        return f"params:{namespace}.{name.removeprefix('params:')}"
    return f"{namespace}.{name}"
