"""What a `Context` asks of whoever shows it. A kernel overrides nearly all of this."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline_magic.engine.events import Event, Listener, Notice
from pipeline_magic.engine.figures import Screen
from pipeline_magic.fingerprint.setup import LiveNotebook
from pipeline_magic.graph import Pipeline
from pipeline_magic.project.config import ConfigText
lazy from pipeline_magic.project.overview import Overview


@dataclass(frozen=True)
class Overlay:
    """A live notebook's nodes."""

    pipelines: Mapping[str, Pipeline] = field(default_factory=dict)
    live: LiveNotebook | None = None


class Front:
    screen = Screen()

    def notebook_names(self) -> Sequence[str]:
        """The live notebook, whose exported files it replaces."""
        return ()

    def folders(self) -> Sequence[Path]:
        """Where else the user's modules are."""
        return ()

    def config(self) -> Sequence[ConfigText]:
        return ()

    def overlay(self) -> Overlay:
        """Called after the project's modules were refreshed."""
        return Overlay()

    def bound(self) -> Mapping[str, str]:
        """The datasets that variables show, each with its content's digest. A run hands back what changed."""
        return {}

    def unsaved(self) -> Sequence[str]:
        """A sentence if cells that were run are not in the notebook's file, which is what export reads."""
        return ()

    def expect(self, outline: Callable[[], Overview]) -> None:
        """A run is about to start, in the graph that `outline` gives."""

    def listener(self) -> Listener:
        """For one run."""
        return self._notices

    def brief_listener(self) -> Listener:
        """For a run that is only the way to a value."""
        return self.listener()

    def _notices(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.say(event.text)

    def say(self, text: str) -> None:
        print(text, file=sys.stderr)
