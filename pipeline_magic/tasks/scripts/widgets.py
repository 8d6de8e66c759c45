"""The state of a task's ipywidgets, kept as a front end would keep it."""

import base64
from typing import Any

from comm.base_comm import BaseComm

_STATE = "application/vnd.jupyter.widget-state+json"


class Widgets:
    def __init__(self) -> None:
        self._states: dict[str, dict[str, Any]] = {}
        self._buffers: dict[str, dict[tuple[Any, ...], bytes]] = {}
        self._capturing: list[dict[str, Any]] = []

    def create_comm(self, **options: Any) -> BaseComm:
        return _Comm(self, **options)

    def note(self, identity: str, data: dict[str, Any], buffers: list[Any]) -> None:
        change = data.get("state", {})
        state = self._states.setdefault(identity, {})
        state.update(change)
        paths = map(tuple, data.get("buffer_paths", ()))
        self._buffers.setdefault(identity, {}).update(zip(paths, map(bytes, buffers), strict=False))
        if "msg_id" in change:
            others = [other for other in self._capturing if other is not state]
            self._capturing = [*others, state] if change["msg_id"] else others

    def take(self, kind: str, content: dict[str, Any]) -> bool:
        """Whether an `Output` widget that is in use took this message."""
        if not self._capturing or kind not in ("stream", "display_data", "error", "clear_output"):
            return False
        state = self._capturing[-1]
        output = {"output_type": kind, **{key: value for key, value in content.items() if key != "transient"}}
        state["outputs"] = [] if kind == "clear_output" else [*state["outputs"], output]
        return True

    def metadata(self) -> dict[str, Any]:
        models = {name: self._model(name) for name, state in self._states.items() if "_model_name" in state}
        return (
            {"widgets": {_STATE: {"state": models, "version_major": 2, "version_minor": 0}}} if models else {}
        )

    def _model(self, identity: str) -> dict[str, Any]:
        state = self._states[identity]
        model = {key: state.get(f"_{key}") for key in ("model_name", "model_module", "model_module_version")}
        buffers = [
            {"path": path, "encoding": "base64", "data": base64.b64encode(data).decode()}
            for path, data in self._buffers[identity].items()
        ]
        return model | {"state": state} | ({"buffers": buffers} if buffers else {})


class _Comm(BaseComm):
    def __init__(self, widgets: Widgets, **options: Any) -> None:
        self._widgets = widgets
        super().__init__(**options)

    def publish_msg(
        self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **keys: Any
    ) -> None:
        self._widgets.note(self.comm_id, data or {}, buffers or [])
