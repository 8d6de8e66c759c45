"""`${...}` in configuration. OmegaConf loads only for projects that use it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from pipeline_magic.errors import DefinitionError

_NO_DEFAULT: Any = object()


def interpolated(
    values: dict[Any, Any],
    places: Mapping[str, str],
    shared: dict[Any, Any],
    overrides: dict[Any, Any],
    secret: bool,
) -> dict[Any, Any]:
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    def resolver(source: dict[Any, Any], remedy: str) -> Callable[..., Any]:
        def resolve(key: str, default: Any = _NO_DEFAULT) -> Any:
            found = OmegaConf.select(
                OmegaConf.create(source, flags={"allow_objects": True}), key, default=default
            )
            if found is _NO_DEFAULT:
                raise LookupError(f"`{key}` has no value. {remedy}, or give a default after a comma")
            return found

        return resolve

    # OmegaConf 2.4 renamed this function, and warns about the old name.
    register: Any = (
        OmegaConf.register_resolver if _has_new_api(OmegaConf) else OmegaConf.register_new_resolver
    )
    register("globals", resolver(shared, "Add it to conf/base/globals.yml"), replace=True)
    register("runtime_params", resolver(overrides, "Pass it with --params"), replace=True)
    try:
        config = OmegaConf.create(values, flags={"allow_objects": True})
        return dict(OmegaConf.to_container(config, resolve=True))  # type: ignore[arg-type]
    except OmegaConfBaseException as error:
        key = str(error.full_key)
        place = next(
            (place for name, place in places.items() if f"{key}.".startswith(f"{name}.")), "Configuration"
        )
        cause = (
            "check the names in it"
            if secret and "Environment" not in str(error)
            else str(error).split("\n")[0]
        )
        raise DefinitionError(f"{place}: the `${{...}}` in `{key}` cannot be filled in: {cause}.") from None


def _has_new_api(omegaconf: Any) -> bool:
    import inspect

    return "replace" in inspect.signature(omegaconf.register_resolver).parameters
