"""Immutable nodes and pipelines: order, slices and namespaces. No I/O."""

from pipeline_magic.graph.names import is_parameter
from pipeline_magic.graph.nodes import Node, Origin, node
from pipeline_magic.graph.pipelines import Pipeline, pipeline

__all__ = ["Node", "Origin", "Pipeline", "is_parameter", "node", "pipeline"]
