"""Finding a project's hooks."""

from __future__ import annotations

import importlib
from typing import Any

from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.project.config import Config
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.request import Request


def project_plugins(layout: Layout) -> list[object]:
    """`HOOKS` in `settings.py`, or else whatever `hooks.py` defines."""
    settings = _globals(layout, "settings", b"HOOKS")
    if "HOOKS" in settings:
        return list(settings["HOOKS"]) if isinstance(settings["HOOKS"], list | tuple) else [settings["HOOKS"]]
    found = _globals(layout, "hooks", b"hook_impl").values()
    kinds = [kind for kind in found if isinstance(kind, type) and _implements_hooks(kind)]
    made = {type(each): each for each in found if _implements_hooks(type(each))}
    # A class stands for itself unless it has an instance or a subclass there.
    alone = [kind for kind in kinds if not any(kind in other.__mro__[1:] for other in [*kinds, *made])]
    return [*made.values(), *(kind() for kind in alone if kind not in made)]


def _globals(layout: Layout, module: str, mark: bytes) -> dict[str, Any]:
    file = layout.code / f"{module}.py"
    if not (file.is_file() and mark in file.read_bytes()):
        return {}
    return vars(importlib.import_module(f"{layout.package}.{module}"))


def _implements_hooks(kind: type) -> bool:
    return any(hasattr(member, "kedro_impl") for base in kind.__mro__ for member in vars(base).values())


def announce_catalog(hooks: Hooks, context: object, config: Config, request: Request) -> None:
    hooks.call("after_context_created", context=context)
    params = config.params
    hooks.call(
        "after_catalog_created",
        conf_catalog=config._resolved("catalog")[0],
        conf_creds=config._resolved("credentials")[0],
        parameters=params,
        feed_dict={"parameters": params, **{f"params:{name}": value for name, value in params.items()}},
        save_version=None,
        load_versions=dict(request.load_versions),
    )
