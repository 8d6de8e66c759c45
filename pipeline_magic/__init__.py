"""Turn notebook cells into a data pipeline that reruns only what an edit affects."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline_magic.version import __version__ as __version__

if TYPE_CHECKING:
    from pipeline_magic.catalog import AbstractDataset, DataCatalog, MemoryDataset
    from pipeline_magic.engine.hook_specs import hook_impl
    from pipeline_magic.engine.runners import (
        DaskRunner,
        ParallelRunner,
        Runner,
        SequentialRunner,
        ThreadRunner,
    )
    from pipeline_magic.graph import Node, Pipeline, node, pipeline
    from pipeline_magic.project.context import load_context
    from pipeline_magic.project.registry import find_pipelines

__all__ = [
    "AbstractDataset",
    "DaskRunner",
    "DataCatalog",
    "MemoryDataset",
    "Node",
    "ParallelRunner",
    "Pipeline",
    "Runner",
    "SequentialRunner",
    "ThreadRunner",
    "find_pipelines",
    "hook_impl",
    "load_context",
    "node",
    "pipeline",
]

# Names load on first use, so that `--help` and worker processes start at once.
_HOMES = {
    "AbstractDataset": "catalog",
    "DataCatalog": "catalog",
    "MemoryDataset": "catalog",
    "Node": "graph",
    "Pipeline": "graph",
    **dict.fromkeys(
        ["Runner", "SequentialRunner", "ThreadRunner", "ParallelRunner", "DaskRunner"], "engine.runners"
    ),
    "hook_impl": "engine.hook_specs",
    "find_pipelines": "project.registry",
    "load_context": "project.context",
    "node": "graph",
    "pipeline": "graph",
    "load_ipython_extension": "ipython.extension",
    "unload_ipython_extension": "ipython.extension",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
