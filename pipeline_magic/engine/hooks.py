"""The user's hooks. On every runner they are called in the process that started the run."""

import copy
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

lazy import pluggy
lazy from pluggy import PluginManager

from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.graph import Node
lazy from pipeline_magic.engine.hook_specs import PROJECT, Events

# The events that are handed data, each with the argument that holds it.
_INPUTS = {
    "after_dataset_loaded": "data",
    "before_node_run": "inputs",
    "after_node_run": "inputs",
    "on_node_error": "inputs",
}
_OUTPUTS = {"after_node_run": "outputs", "before_dataset_saved": "data", "after_dataset_saved": "data"}


class Hooks:
    def __init__(self, manager: PluginManager | None = None) -> None:
        self.manager = manager
        #: The arguments that are the same for every event of a run, such as `catalog`.
        self.shared: dict[str, Any] = {}
        #: Gives each final output's dataset, which is what `run_result` holds in Kedro.
        self.dataset_of: Callable[[Node, str], object] | None = None

    @classmethod
    def of(cls, plugins: Iterable[object]) -> Hooks:
        if not (plugins := list(plugins)):
            return cls()

        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(Events)
        events = list(vars(manager.hook))
        for plugin in plugins:
            if isinstance(plugin, type):
                raise DefinitionError(f"The hook `{plugin.__name__}` is a class. Write {plugin.__name__}().")
            try:
                manager.register(plugin)
            except (pluggy.PluginValidationError, ValueError) as error:
                raise DefinitionError(f"The hook `{type(plugin).__name__}` is faulty: {error}") from None
            for name in vars(manager.hook).keys() - set(events):
                raise DefinitionError(
                    f"The hook `{type(plugin).__name__}.{name}` would never be called: there is no such "
                    f"event.{suggest(name, events) or ' Remove it.'}"
                )
        return cls(manager)

    def for_run(self, catalog: object, flags: dict[str, Any], run_id: str | None = None) -> Self:
        run_id = run_id or f"{datetime.now(UTC):%Y-%m-%dT%H.%M.%S.%f}"[:-3] + "Z"
        ids = {"run_id": run_id, "session_id": run_id}
        twin = copy.copy(self)
        twin.shared = {"catalog": catalog, "is_async": False, "run_params": flags | ids, **ids}
        return twin

    def call(self, event: str, **arguments: Any) -> list[Any]:
        """What the hooks returned, other than None."""
        __tracebackhide__ = True
        if not self.implementations(event):
            return []
        if event == "after_pipeline_run" and self.dataset_of:
            makers, outputs = arguments["pipeline"].producers, sorted(arguments["pipeline"].outputs())
            arguments["run_result"] = {name: self.dataset_of(makers[name][0], name) for name in outputs}
        return self._deliver(event, self.shared | arguments)

    def _deliver(self, event: str, arguments: dict[str, Any]) -> list[Any]:
        __tracebackhide__ = True
        assert self.manager
        return list(getattr(self.manager.hook, event)(**arguments))

    def implementations(self, event: str) -> list[Any]:
        caller = self.manager and getattr(self.manager.hook, event, None)
        return list(caller.get_hookimpls()) if caller else []

    def _taking(self, events: dict[str, str]) -> Iterator[Any]:
        for event, argument in events.items():
            yield from (each for each in self.implementations(event) if argument in each.argnames)

    @cached_property
    def take_inputs(self) -> bool:
        return any(self._taking(_INPUTS))

    @cached_property
    def take_outputs(self) -> bool:
        return any(self._taking(_OUTPUTS))
