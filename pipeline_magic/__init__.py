"""Turn notebook cells into a data pipeline that reruns only what an edit affects."""

from pipeline_magic.version import __version__ as __version__
lazy from pipeline_magic.catalog import AbstractDataset, DataCatalog, MemoryDataset
lazy from pipeline_magic.engine.hook_specs import hook_impl
lazy from pipeline_magic.engine.runners import (
    DaskRunner,
    ParallelRunner,
    Runner,
    SequentialRunner,
    ThreadRunner,
)
lazy from pipeline_magic.graph import Node, Pipeline, node, pipeline
lazy from pipeline_magic.ipython.extension import load_ipython_extension, unload_ipython_extension
lazy from pipeline_magic.project.context import load_context
lazy from pipeline_magic.project.registry import find_pipelines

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
    "load_ipython_extension",
    "node",
    "pipeline",
    "unload_ipython_extension",
]
