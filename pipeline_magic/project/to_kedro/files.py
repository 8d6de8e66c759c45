"""The files that a Kedro project needs beside its pipelines, as text."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.project.layout import Layout

_KEYS = ("package_name", "project_name", "kedro_init_version", "source_dir", "tools", "example_pipeline")
_TABLE = re.compile(r"^\[tool\.kedro\].*?(?=^\s*\[|\Z)", re.MULTILINE | re.DOTALL)

DELEGATING_REGISTRY = '''\
"""The pipelines that a run can name. Kedro looks for them only here."""

from {module} import {name}


def register_pipelines():
    pipelines = dict({call})
    if "__default__" not in pipelines:
        pipelines["__default__"] = sum(pipelines.values())
    return pipelines
'''

DISCOVERY = '''\
"""Finds the pipelines in pipelines/ and nodes/. Kedro's function of this name does not look in nodes/."""

import importlib
import pkgutil
from pathlib import Path

from kedro.pipeline import Pipeline


def find_pipelines(raise_errors=True):
    """A module that fails to import always raises."""
    found = {"__default__": Pipeline([])}
    for name, path in _modules():
        module = importlib.import_module(f"{__package__}.{path}")
        if hasattr(module, "create_pipelines"):
            made = module.create_pipelines()
        elif hasattr(module, "create_pipeline"):
            made = {name: module.create_pipeline()}
        else:
            continue
        for key, pipeline in made.items():
            found[key] = found[key] + pipeline if key in found else pipeline
    return found


def _modules():
    code = Path(__file__).parent
    if (code / "pipeline.py").is_file():
        yield "__default__", "pipeline"
    for group in ("pipelines", "nodes"):
        names = {entry.name for entry in pkgutil.iter_modules([str(code / group)])}
        inner = {file.parent.name for file in code.glob(f"{group}/*/pipeline.py")}
        for name in sorted(filter(str.isidentifier, names | inner)):
            module = importlib.import_module(f"{__package__}.{group}.{name}")
            is_deeper = name in inner and not hasattr(module, "create_pipeline")
            yield name, f"{group}.{name}" + ".pipeline" * is_deeper
'''

SEEDING = '''\
"""Gives each node its own random numbers, so that they do not depend on the order of the nodes.

A module in nodes/ lists in NODE_SEEDS each node's generators and their seeds. None is the global generators.
"""

import random
import sys

from kedro.framework.hooks import hook_impl


class SeedHooks:
    @hook_impl
    def before_node_run(self, node):
        for name, module in list(sys.modules.items()):
            if name.startswith(f"{__package__}.nodes."):
                for generator, seed in getattr(module, "NODE_SEEDS", {}).get(node.name, ()):
                    _seed(generator, seed)


def _seed(generator, seed):
    if generator is None:
        random.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
    elif hasattr(generator, "bit_generator"):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed)
'''

_SPELLINGS = '''\
"""Lets Kedro read the catalog's older spellings. Respell the catalog, and this file can go."""

from kedro.config import OmegaConfigLoader

TODAY = TABLE


class RespellingLoader(OmegaConfigLoader):
    def __getitem__(self, key):
        config = super().__getitem__(key)
        return {name: _respelt(entry) for name, entry in config.items()} if key == "catalog" else config


def _respelt(entry):
    if not isinstance(entry, dict):
        return entry
    entry = {TODAY.get(key, key): value for key, value in entry.items()}
    if "layer" in TODAY:
        entry.pop("layer", None)
    for key, value in entry.items():
        if key in ("type", "dataset"):
            entry[key] = TODAY.get(value, value) if isinstance(value, str) else _respelt(value)
        elif key in ("load_args", "save_args") and value:
            entry[key] = {TODAY.get(name, name): argument for name, argument in value.items()}
    return entry
'''


def spellings(today: Mapping[str, str]) -> str:
    rows = (f"    {json.dumps(old)}: {json.dumps(new)},\n" for old, new in sorted(today.items()))
    return _SPELLINGS.replace("TABLE", f"{{\n{''.join(rows)}}}")


def _table(text: str) -> dict[str, Any]:
    return dict(tomllib.loads(text).get("tool", {}).get("kedro", {}))


def pyproject(layout: Layout, text: str) -> str:
    """With a `[tool.kedro]` that Kedro 1 takes, and all else as it is."""
    old = _table(text)
    new = {"package_name": layout.package, "project_name": old.get("project_name", layout.root.name)}
    new["kedro_init_version"] = old["kedro_init_version"] if layout.is_for_kedro else "1.0.0"
    new |= {key: old[key] for key in _KEYS[3:] if key in old}
    if new == old:
        return text
    table = "[tool.kedro]\n" + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in new.items())
    result, count = _TABLE.subn(lambda _: table, text)
    if not count:
        result = text + "\n" * bool(text) + "\n" * (text[-1:] not in "\n") + table
    with suppress(ValueError):
        if _table(result) == new:
            return result
    raise DefinitionError(f"pyproject.toml: its Kedro settings cannot be rewritten. Make them:\n{table}")
