"""Kedro's nodes and pipelines as ours, and ours as Kedro's for the hooks that expect those."""

from typing import Any

from pipeline_magic.graph import Node, Pipeline


def adapted(value: Any) -> Any:
    """Ours, if it is a pipeline of Kedro's."""
    if not any(kind.__module__ == "kedro.pipeline.pipeline" for kind in type(value).__mro__):
        return value
    return Pipeline(map(_ours, value.nodes))


def _ours(node: Any) -> Node:
    # The public `inputs` and `outputs` are lists, which no longer say how the function is called.
    return Node(
        node.func,
        node._inputs or None,
        node._outputs or None,
        name=node._name,
        tags=sorted(node.tags),
        namespace=node.namespace,
        confirms=node.confirms,
    )


def kedros_node(node: Node) -> Any:
    """A notebook may have a node that Kedro refuses, such as one without datasets. That stays ours."""
    from kedro.pipeline import Node as KedroNode

    options = {"name": node.given_name, "namespace": node.namespace, "confirms": list(node.confirms)}
    try:
        return KedroNode(node.func, node.input_wiring, node.output_wiring, tags=node.tags, **options)
    except ValueError, TypeError:
        return node


def kedros_pipeline(nodes: list[Any]) -> Any:
    from kedro.pipeline import Pipeline as KedroPipeline

    return KedroPipeline([node for node in nodes if not isinstance(node, Node)])
