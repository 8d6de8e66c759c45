"""Developing a task interactively: its kernel gets the `upstream` and `product` that a build injects."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.ipython import display
from pipeline_magic.ipython.session import Session
from pipeline_magic.project.request import Request


class TaskVariables:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._values: dict[str, Any] = {}

    def supply(self) -> bool:
        """Returns whether this kernel belongs to a task's source."""
        session = self._session
        stated = session.locator.stated or os.environ.get("JPY_SESSION_NAME", "")
        if not stated or not (session.context.root / "pipeline.yaml").is_file():
            return False
        try:
            with session.context.snapshot(Request()) as now:
                functions: list[Any] = [node.func for node in now.tasks.pipeline.nodes] if now.tasks else []
        except DefinitionError as error:
            print(error, file=sys.stderr)
            return False
        own = session.folder.resolve() / Path(stated).name
        function = next((f for f in functions if f.task.kind == "script" and f.task.source.resolve() == own), None)
        if function is None:
            return False
        self._values = function.parameters()
        for product in function.task.products.values():
            with suppress(AttributeError, OSError):  # a table has no folder
                product.parent.mkdir(parents=True, exist_ok=True)
        self._session.namespace.update(self._values)
        display.show_lines([f"task {function.task.name}: {', '.join(self._values)} are as a build sets them."])
        return True

    def after_cell(self, result: Any) -> None:
        """The `parameters` cell assigns placeholders, and a build injects the real values right after it."""
        namespace = self._session.namespace
        if not isinstance(namespace.get("product"), type(self._values["product"])) or isinstance(
            namespace.get("upstream"), list | tuple
        ):
            self._session.namespace.update(self._values)
