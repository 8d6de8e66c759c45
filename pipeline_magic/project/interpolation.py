"""`${...}` in configuration. OmegaConf loads only for projects that use it."""

import copy
import os
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

lazy from omegaconf import OmegaConf
lazy from omegaconf.errors import OmegaConfBaseException

from pipeline_magic.catalog.yaml_checks import LEAST_WEIGHT, MOST_REPEATED, too_repetitive
from pipeline_magic.errors import DefinitionError

_NO_DEFAULT: Any = object()
# OmegaConf's resolvers belong to the process. Kedro replaces and removes those of these names,
# and would be misled by ours, so ours have a prefix.
_PREFIX = "pipeline_magic."
_OURS = re.compile(r"(?<!\\)(\$\{\s*)(?=(?:globals|runtime_params|oc\.env)\s*:)")
_RESOLVING = threading.Lock()

# One that means the same wherever it stands.
_ABSOLUTE = re.compile(r"\$\{(?:(?:globals|runtime_params|oc\.env):[^${}'\"]*|\w[\w.\[\]-]*)\}")
_REFERENCE = re.compile(r"\$\{\s*(globals:|oc\.select:)?\s*(\.*)([\w.\[\]-]+)\s*[,}]")
_NESTED = re.compile(r"\$\{[^}]*\$\{")
_WORD = re.compile(r"[\w-]+")
# OmegaConf parses a reference anew each time that another leads to it.
_FOLLOWING_WEIGHT = 500


def interpolated(
    values: dict[Any, Any],
    keys: Collection[Any],
    places: Mapping[str, str],
    shared: dict[Any, Any],
    overrides: dict[Any, Any],
    secret: bool,
) -> dict[Any, Any]:
    """These top-level keys of `values`, filled in."""
    resolvers = {
        "globals": _looking_in(shared, "Add it to conf/base/globals.yml"),
        "runtime_params": _looking_in(overrides, "Pass it with --params"),
        "oc.env": _variable,
    }
    _Scales(values, shared).check(keys, places)
    with _RESOLVING:
        for name, resolver in resolvers.items():
            OmegaConf.register_resolver(_PREFIX + name, resolver, replace=True)
        try:
            filler = _Filler(values)
            return {key: filler.filled(key) for key in keys}
        except OmegaConfBaseException as error:
            raise _explained(error, places, secret) from None


class _Filler:
    """OmegaConf is slow, so it gets only the keys that are referred to, and each distinct `${...}` once."""

    def __init__(self, values: dict[Any, Any]) -> None:

        self._values = values
        self._known: dict[str, Any] = {}
        texts = {text for value in values.values() for text in _templates(value)}
        words = {word for text in texts for part in text.split("${")[1:] for word in _WORD.findall(part)}
        anything = any(map(_NESTED.search, texts))
        needed = {k: v for k, v in values.items() if anything or words.issuperset(_WORD.findall(str(k)))}
        self._config = OmegaConf.create(_mapped(needed, _prefixed), flags={"allow_objects": True})

    def filled(self, key: Any) -> Any:

        value = self._values[key]
        if all("\\" not in text and "${" not in _ABSOLUTE.sub("", text) for text in _templates(value)):
            try:
                return _mapped(value, self._text)
            except OmegaConfBaseException:
                pass  # in its own place, the error names the key
        return self._resolved(key, value)

    def _text(self, text: str) -> Any:
        if _ABSOLUTE.fullmatch(text):
            return copy.deepcopy(self._value(text))
        return _ABSOLUTE.sub(lambda found: str(self._value(found[0])), text)

    def _value(self, reference: str) -> Any:
        if reference not in self._known:
            self._known[reference] = self._resolved(f"{_PREFIX}{len(self._known)}", reference)
        return self._known[reference]

    def _resolved(self, key: Any, value: Any) -> Any:

        self._config[key] = _mapped(value, _prefixed)
        item = self._config[key]
        return OmegaConf.to_container(item, resolve=True) if OmegaConf.is_config(item) else item


class _Scales:
    """Weighs what references would add, without filling them in."""

    def __init__(self, values: dict[Any, Any], shared: dict[Any, Any]) -> None:
        self._roots = {"": values, "globals:": shared}
        self._weights: dict[tuple[Any, ...], int] = {}

    def check(self, keys: Collection[Any], places: Mapping[str, str]) -> None:
        total = 0
        for key in keys:
            where = places.get(str(key), "Configuration")
            try:
                total += sum(self._targets(self._roots[""][key], ("", key)))
            except RecursionError:
                raise DefinitionError(
                    f"{where}: the `${{...}}` in `{key}` leads through too many others. Refer to the last."
                ) from None
            if total > MOST_REPEATED:
                raise DefinitionError(f"{where}: the `${{...}}` references up to `{key}` {too_repetitive()}.")

    def _targets(self, value: Any, path: tuple[Any, ...]) -> Iterator[int]:
        for key, item in _children(value):
            yield from self._targets(item, (*path, key))
        for source, dots, name in _REFERENCE.findall(value) if isinstance(value, str) else ():
            start = ("globals:",) if source == "globals:" else path[: -len(dots) or 1] or ("",)
            yield self._weight(*self._found((*start, *_WORD.findall(name))))

    def _found(self, path: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
        """A path may lead on through a reference, which is then weighed whole."""
        value: Any = self._roots
        for depth, part in enumerate(path):
            if isinstance(value, str):
                return value, path[:depth]
            if isinstance(value, dict) and part in value:
                value = value[part]
            else:
                value = next((item for key, item in _children(value) if str(key) == str(part)), None)
        return value, path

    def _weight(self, value: Any, path: tuple[Any, ...]) -> int:
        if path not in self._weights:
            self._weights[path] = 0  # a cycle is for OmegaConf to report
            inner = sum(self._weight(item, (*path, key)) for key, item in _children(value))
            if isinstance(value, str):
                inner = len(value) + sum(_FOLLOWING_WEIGHT + each for each in self._targets(value, path))
            self._weights[path] = LEAST_WEIGHT + inner
        return self._weights[path]


def _children(value: Any) -> Iterator[tuple[Any, Any]]:
    return (
        iter(value.items())
        if isinstance(value, dict)
        else enumerate(value if isinstance(value, list) else ())
    )


def _templates(value: Any) -> Iterator[str]:
    if isinstance(value, str) and "${" in value:
        yield value
    for _, item in _children(value):
        yield from _templates(item)


def _mapped(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _prefixed(text: str) -> str:
    return _OURS.sub(rf"\1{_PREFIX}", text)


def _looking_in(source: dict[Any, Any], remedy: str) -> Callable[..., Any]:

    config = OmegaConf.create(source, flags={"allow_objects": True})

    def resolve(key: str, default: Any = _NO_DEFAULT) -> Any:
        found = OmegaConf.select(config, key, default=default)
        if found is _NO_DEFAULT:
            raise LookupError(f"`{key}` has no value. {remedy}, or give a default after a comma")
        return found

    return resolve


def _variable(name: str, default: Any = _NO_DEFAULT) -> str | None:
    if name not in os.environ and default is _NO_DEFAULT:
        raise LookupError(
            f"the environment variable `{name}` is not set. Set it, or give a default after a comma"
        )
    return os.environ.get(name, None if default is None else str(default))


def _explained(error: Any, places: Mapping[str, str], secret: bool) -> DefinitionError:
    key = str(error.full_key)
    owners = (place for name, place in places.items() if re.match(rf"{re.escape(name)}($|[.\[])", key))
    cause = str(error).split("\n")[0].replace(_PREFIX, "").rpartition("while resolving interpolation: ")[2]
    if secret and not cause.startswith(("the environment variable", "`")):
        cause = r"check the names in it, and write `\${` for those characters themselves"
    return DefinitionError(
        f"{next(owners, 'Configuration')}: the `${{...}}` in `{key}` cannot be filled in: {cause}."
    )
