"""Developing a task interactively: its kernel gets the `upstream` and `product` that a build injects."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.ipython import display
from pipeline_magic.ipython.panel_state import task_of
from pipeline_magic.ipython.session import Session
from pipeline_magic.project.request import Request


class TaskVariables:
    def __init__(self, session: Session) -> None:
        self._session = session

    def supply(self) -> bool:
        """Returns whether this kernel belongs to a task's source."""
        # Only an editor states a path. A build, which runs this line too, injects the values itself.
        if not self._session.locator.stated or not (self._session.context.root / "pipeline.yaml").is_file():
            return False
        try:
            return self._inject()
        except DefinitionError as error:
            print(f"No task's `upstream` and `product` could be set. {error}", file=sys.stderr)
            return False

    def after_cell(self, result: Any) -> None:
        """The `parameters` cell assigns placeholders, and a build injects the real values right after it."""
        session = self._session
        tags = (session.shell.kernel.get_parent().get("metadata") or {}).get("tags") or ()
        # VS Code sends no tags.
        if "parameters" in tags or session.namespace.get("product", "") is None:
            self.supply()

    def _inject(self) -> bool:
        session = self._session
        own = (session.folder / Path(session.locator.stated).name).resolve()
        with session.context.snapshot(Request()) as now:
            found: list[Any] = [
                node.func
                for node in (now.tasks.pipeline.nodes if now.tasks else [])
                if (task := task_of(node)) and task.kind == "script" and task.source.resolve() == own
            ]
            if not found:
                return False
            task, values = found[0].task, found[0].parameters()
        for product in task.products.values():
            if isinstance(product, Path):
                with suppress(OSError):  # the cell that writes there will say why it cannot
                    product.parent.mkdir(parents=True, exist_ok=True)
        session.namespace.update(values)
        among = f", the first of {len(found)} with this source" * (len(found) > 1)
        display.show_lines([f"task {task.name}{among}: set {', '.join(values)} as a build does."])
        return True
