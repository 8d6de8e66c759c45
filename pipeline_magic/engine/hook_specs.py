"""The events that a hook may implement, with Kedro's names and arguments.

`session_id` and `feed_dict` are earlier Kedro's names for `run_id` and `parameters`.
"""

from typing import Any

import pluggy

# Under Kedro's name, so that a hook marked by either library works in both.
PROJECT = "kedro"
hook_impl = pluggy.HookimplMarker(PROJECT)
_event = pluggy.HookspecMarker(PROJECT)


class Events:
    @_event
    def register_pipelines(self) -> Any:
        """Return pipelines by name."""

    @_event
    def after_context_created(self, context: Any) -> None: ...

    @_event
    def after_catalog_created(
        self,
        catalog: Any,
        conf_catalog: Any,
        conf_creds: Any,
        parameters: Any,
        feed_dict: Any,
        save_version: Any,
        load_versions: Any,
        run_id: Any,
    ) -> None: ...

    @_event
    def before_pipeline_run(self, run_params: Any, pipeline: Any, catalog: Any) -> None: ...

    @_event
    def after_pipeline_run(self, run_params: Any, run_result: Any, pipeline: Any, catalog: Any) -> None: ...

    @_event
    def on_pipeline_error(self, error: Any, run_params: Any, pipeline: Any, catalog: Any) -> None: ...

    @_event
    def before_node_run(
        self, node: Any, catalog: Any, inputs: Any, is_async: Any, run_id: Any, session_id: Any
    ) -> Any:
        """May return values, by dataset name, that replace inputs."""

    @_event
    def after_node_run(
        self, node: Any, catalog: Any, inputs: Any, outputs: Any, is_async: Any, run_id: Any, session_id: Any
    ) -> None: ...

    @_event
    def on_node_error(
        self, error: Any, node: Any, catalog: Any, inputs: Any, is_async: Any, run_id: Any, session_id: Any
    ) -> None: ...

    @_event
    def on_node_reused(self, node: Any, catalog: Any, run_id: Any) -> None:
        """Instead of all the node's other events."""

    @_event
    def before_dataset_loaded(self, dataset_name: Any, node: Any) -> None: ...

    @_event
    def after_dataset_loaded(self, dataset_name: Any, data: Any, node: Any) -> None: ...

    @_event
    def before_dataset_saved(self, dataset_name: Any, data: Any, node: Any) -> None: ...

    @_event
    def after_dataset_saved(self, dataset_name: Any, data: Any, node: Any) -> None: ...
