"""Hooks that were written for Kedro get Kedro's catalog, nodes and pipeline."""

import sys
from typing import Any, Self

from pipeline_magic.catalog import DataCatalog
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.project.from_kedro.datasets import Datasets
from pipeline_magic.project.from_kedro.pipelines import kedros_node, kedros_pipeline


class KedroHooks(Hooks):
    def __init__(self, manager: Any, datasets: Datasets, catalog: DataCatalog) -> None:
        super().__init__(manager)
        self._datasets, self._catalog = datasets, catalog

    def for_run(self, catalog: object, flags: dict[str, Any], run_id: str | None = None) -> Self:
        version = {"kedro_version": sys.modules["kedro"].__version__}
        return super().for_run(self._datasets.catalog, flags | version, run_id)

    def _deliver(self, event: str, arguments: dict[str, Any]) -> list[Any]:
        """What a hook does to a node's function or to the catalog is carried back."""
        __tracebackhide__ = True
        ours = arguments["pipeline"].nodes if "pipeline" in arguments else [arguments["node"]]
        theirs = list(map(kedros_node, ours))
        given = {"pipeline": kedros_pipeline(theirs)} if "pipeline" in arguments else {"node": theirs[0]}
        answers = super()._deliver(event, arguments | given)
        for node, twin in zip(ours, theirs, strict=True):
            node.func = twin.func
        for name in list(self._datasets.handed) if event == "before_pipeline_run" else ():
            self._catalog[name] = self._datasets.get(name)
        return answers
