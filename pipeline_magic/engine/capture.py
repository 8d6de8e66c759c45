"""What nodes print and log: shown as it happens, and kept with their results."""

import functools
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from pipeline_magic.engine.figures import Screen
from pipeline_magic.fingerprint.ownership import is_user_file
from pipeline_magic.store.records import Shown

_MOST_CHARACTERS = 100_000
_MOST_DISPLAYS = 100
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 6


class Transcript:
    """One node's output, within limits."""

    def __init__(self) -> None:
        self.items: list[Shown] = []
        self.mask: Callable[[str], str] = str
        self._characters = 0
        self._displays = 0

    def keep(self, item: Shown) -> None:
        kind, content = item
        if kind == "display":
            self._displays += 1
            if self._displays <= _MOST_DISPLAYS:
                self.items.append(item)
        elif self._characters < _MOST_CHARACTERS:
            self._characters += len(content)
            if self._characters >= _MOST_CHARACTERS:
                content = f"{content[:_MOST_CHARACTERS]}\n[later text was not kept]\n"
            if self.items and self.items[-1][0] == kind:
                content = self.items.pop()[1] + content
            self.items.append((kind, content))


def without_secrets(items: list[Shown]) -> list[Shown]:
    """Output as it may be kept: without the values of variables that are named like secrets."""
    for name in filter(_SECRET_NAME.search, os.environ) if items else ():
        if len(secret := os.environ[name]) >= _SHORTEST_SECRET:
            items = [(k, v if k == "display" else v.replace(secret, f"[{name}]")) for k, v in items]
    return items


class Capture:
    """Lasts for one run."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._thread = threading.get_ident()
        self._transcripts: dict[int, Transcript] = {}

    @contextmanager
    def into(self, transcript: Transcript) -> Iterator[None]:
        self._transcripts[threading.get_ident()] = transcript
        try:
            yield
        finally:
            del self._transcripts[threading.get_ident()]

    def _current(self) -> Transcript | None:
        """What another thread shows is the running node's, if there is only one and it is not the run's."""
        transcripts = dict(self._transcripts)
        if len(transcripts) == 1 and threading.get_ident() != self._thread:
            return transcripts.popitem()[1]
        return transcripts.get(threading.get_ident())

    def keep(self, item: Shown) -> None:
        if transcript := self._current():
            transcript.keep(item)

    def masked(self, text: str) -> str:
        return transcript.mask(text) if (transcript := self._current()) else text

    @contextmanager
    def installed(self) -> Iterator[None]:
        root = logging.getLogger()
        streams, level = (sys.stdout, sys.stderr), root.level
        handler = _Handler(self, streams)
        sys.stdout, sys.stderr = _Tee(streams[0], "stdout", self), _Tee(streams[1], "stderr", self)
        root.addHandler(handler)
        root.setLevel(min(level, logging.INFO))
        configure = logging.basicConfig
        logging.basicConfig = _despite(handler, configure)
        try:
            with self.screen.recording(self.keep):
                yield
        finally:
            logging.basicConfig = configure
            root.setLevel(level)
            root.removeHandler(handler)
            sys.stdout, sys.stderr = streams


def _despite(handler: logging.Handler, configure: Callable[..., None]) -> Callable[..., None]:
    """`basicConfig` does nothing while the root logger has a handler, and ours must not count."""

    @functools.wraps(configure)
    def wrapper(**options: Any) -> None:
        root = logging.getLogger()
        installed = handler in root.handlers
        root.removeHandler(handler)
        try:
            configure(**options)
        finally:
            if installed:
                root.addHandler(handler)

    return wrapper


class _Tee:
    def __init__(self, stream: TextIO, kind: str, capture: Capture) -> None:
        self._stream, self._kind, self._capture = stream, kind, capture

    def write(self, text: str) -> int:
        shown = self._capture.masked(text)
        self._stream.write(shown)
        self._capture.keep((self._kind, shown))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Handler(logging.Handler):
    """Shows the user's INFO records and everyone's warnings, unless a handler of the user's already does."""

    def __init__(self, capture: Capture, streams: tuple[TextIO, TextIO]) -> None:
        super().__init__(logging.INFO)
        self._capture = capture
        self._consoles = (*streams, sys.__stdout__, sys.__stderr__)

    def emit(self, record: logging.LogRecord) -> None:
        serious = record.levelno >= logging.WARNING
        ours = record.name.startswith("pipeline_magic")
        if not (serious or ours or is_user_file(record.pathname)):
            return
        try:
            text = self._capture.masked(f"{record.levelname} {self.format(record)}\n")
        except TypeError, ValueError:
            self.handleError(record)
            return
        streams = list(self._other_streams(record))
        if any(stream is console for stream in streams for console in self._consoles):
            self._capture.keep(("stderr" if serious else "stdout", text))
        elif not any(isinstance(stream, _Tee) for stream in streams):
            (sys.stderr if serious else sys.stdout).write(text)

    def _other_streams(self, record: logging.LogRecord) -> Iterator[Any]:
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger:
            for handler in logger.handlers:
                if isinstance(handler, logging.StreamHandler) and handler.level <= record.levelno:
                    yield handler.stream
            logger = logger.parent
