"""`${...}` in configuration. OmegaConf loads only for projects that use it."""

from __future__ import annotations

import inspect
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pipeline_magic.errors import DefinitionError

_NO_DEFAULT: Any = object()
# OmegaConf's resolvers belong to the process. Kedro replaces and removes those of these names,
# and would be misled by ours, so ours have a prefix.
_PREFIX = "pipeline_magic."
_OURS = re.compile(r"(?<!\\)(\$\{\s*)(?=(?:globals|runtime_params|oc\.env)\s*:)")
_RESOLVING = threading.Lock()


def interpolated(
    values: dict[Any, Any],
    keys: Iterable[Any],
    places: Mapping[str, str],
    shared: dict[Any, Any],
    overrides: dict[Any, Any],
    secret: bool,
) -> dict[Any, Any]:
    """These top-level keys of `values`, filled in."""
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    # OmegaConf 2.4 renamed this function, and warns about the old name.
    is_new = "replace" in inspect.signature(OmegaConf.register_resolver).parameters
    register: Any = OmegaConf.register_resolver if is_new else OmegaConf.register_new_resolver
    resolvers = {
        "globals": _looking_in(shared, "Add it to conf/base/globals.yml"),
        "runtime_params": _looking_in(overrides, "Pass it with --params"),
        "oc.env": _variable,
    }
    result: dict[Any, Any] = {}
    with _RESOLVING:
        for name, resolver in resolvers.items():
            register(_PREFIX + name, resolver, replace=True)
        try:
            config = OmegaConf.create(_prefixed(values), flags={"allow_objects": True})
            for key in keys:
                item = "???" if OmegaConf.is_missing(config, key) else config[key]
                result[key] = (
                    OmegaConf.to_container(item, resolve=True) if OmegaConf.is_config(item) else item
                )
        except OmegaConfBaseException as error:
            raise _explained(error, places, secret) from None
    return result


def _prefixed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _prefixed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_prefixed(item) for item in value]
    return _OURS.sub(rf"\1{_PREFIX}", value) if isinstance(value, str) else value


def _looking_in(source: dict[Any, Any], remedy: str) -> Callable[..., Any]:
    from omegaconf import OmegaConf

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
