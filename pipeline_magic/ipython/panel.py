"""The kernel's end of the side panel's comm."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

lazy import comm

from pipeline_magic.engine.events import (
    Event,
    NodeFinished,
    NodeProgress,
    NodeStarted,
    RunFinished,
    RunStarted,
)
from pipeline_magic.errors import DefinitionError
lazy from pipeline_magic.ipython import panel_state
lazy from pipeline_magic.ipython.panel_state import Json, Statuses
lazy from pipeline_magic.ipython.session import Session
lazy from pipeline_magic.project.overview import Overview

COMM_TARGET = "pipeline_magic"
GREETING_TARGET = "pipeline_magic.greeting"
PROTOCOL = 1
_REGISTER_ONLY = "pipelineMagicRegisterOnly"
# A reloaded page leaves its comm open, so only the newest few are served.
_MOST_COMMS = 3


class Panel:
    """Until a panel opens a comm, this only remembers what the latest run did."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._statuses = Statuses()
        self._comms: list[Any] = []
        self._drawn: list[tuple[Any, ...]] = []
        self._running: dict[str, Json] = {}
        self._thread = threading.current_thread()
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def is_watched(self) -> bool:
        return bool(self._comms)

    @property
    def registers_only(self) -> bool:
        """Whether the panel sent the running cell ahead of a run, which decides what is computed."""
        return self.is_watched and _REGISTER_ONLY in self._metadata()

    def _metadata(self) -> Json:
        return self._session.shell.kernel.get_parent().get("metadata") or {}

    def listen(self) -> None:
        """Accept panels, and greet any that asked before the extension was loaded."""
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        comm.get_comm_manager().register_target(COMM_TARGET, self._opened)
        # Headless runners send no cell ids, and log a warning for a comm that they do not know.
        if "cellId" in self._metadata():
            comm.create_comm(target_name=GREETING_TARGET).close()

    def close(self) -> None:

        comm.get_comm_manager().unregister_target(COMM_TARGET, self._opened)
        for each in self._comms:
            each.close()
        self._comms = []

    def _opened(self, opened: Any, message: Json) -> None:
        self._comms = [*self._comms, opened][-_MOST_COMMS:]
        opened.on_msg(lambda request: self.between_cells(partial(self._answer, opened, request)))
        opened.on_close(lambda _: self._comms.remove(opened) if opened in self._comms else None)
        self.between_cells(self._refresh)

    def between_cells(self, action: Callable[[], None]) -> None:
        """A survey moves the working folder and reloads modules, which a running cell must never see."""
        if threading.current_thread() is self._thread or self._loop is None:
            action()
        else:
            self._loop.call_soon_threadsafe(action)

    def _answer(self, asker: Any, message: Json) -> None:
        request = message["content"]["data"]
        if asker not in self._comms:
            self._comms.append(asker)
        if request.get("type") == "refresh":
            self._session.register.forget(request.get("deleted") or ())
            self._refresh()
        elif request.get("type") == "details":
            name = str(request.get("name"))
            if request.get("kind") == "node":
                details = self._statuses.details(name)
            else:
                details = panel_state.dataset_details(self._session.context, name)
            asker.send({"type": "details", "id": request.get("id"), "details": details})

    def _refresh(self) -> None:
        try:
            overview = self._session.context.overview()
        except DefinitionError as error:
            overview = Overview(problems=list(error.problems))
        self._statuses.surveyed(overview.reports)
        self._draw(overview)

    def expect(self, outline: Overview) -> None:
        """A run is about to start. The panel cannot ask meanwhile, so it is told of nodes that are new."""
        if _structure(outline) != self._drawn:
            self._draw(outline)

    def _draw(self, overview: Overview) -> None:
        session = self._session
        sources = {cell.id: cell.source for cell in session.register.cells if cell.id}
        self._drawn = _structure(overview)
        graph = panel_state.graph(overview, self._statuses, sources, session.folder)
        self._send({"type": "graph", "protocol": PROTOCOL, "graph": graph})

    def __call__(self, event: Event) -> None:
        match event:
            case NodeFinished(report):
                self._running.pop(report.name, None)
                self._statuses.finished(report)
                self._update([report.name])
            case NodeStarted(name, reasons) if self._comms:
                self._running[name] = self._statuses.status(name) | {"state": "running", "reasons": reasons}
                self._send({"type": "status", "statuses": {name: self._running[name]}})
            case NodeProgress(name, done, total) if name in self._running:
                status = self._running[name] | {"cells": {"done": done, "total": total}}
                self._send({"type": "status", "statuses": {name: status}})
            case RunStarted(nodes):
                self._update(self._statuses.run_started(nodes))
                self._send({"type": "run-started", "nodes": nodes})
            case RunFinished(result):
                self._running = {}
                self._statuses.run_finished(result)
                self._update(result.blocked)
                summary, failed = self._statuses.summary(result), bool(result.failed or result.blocked)
                self._send({"type": "run-finished", "summary": summary, "failed": failed})

    def _update(self, names: list[str]) -> None:
        if self._comms and names:
            self._send({"type": "status", "statuses": {name: self._statuses.status(name) for name in names}})

    def _send(self, message: Json) -> None:
        for each in list(self._comms):
            each.send(message)


def _structure(overview: Overview) -> list[tuple[Any, ...]]:
    return [(node.name, node.inputs, node.outputs) for node in overview.nodes]
