"""Partitions that a node gives as functions. They are its code, so they have to run while it is watched."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
lazy import tempfile

lazy import cloudpickle


class Spool:
    """Holds computed partitions in one temporary file, so that only one is in memory."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115

    def computed(self, partitions: Any) -> Any:
        """The same partitions, each function called and replaced by one that gives its value back."""
        if not is_pending(partitions):
            return partitions
        return {
            key: self._add(partitions[key]()) if callable(partitions[key]) else partitions[key]
            for key in sorted(partitions, key=str)
        }

    def _add(self, value: Any) -> _Computed:

        start = self.file.seek(0, 2)
        self.file.write(cloudpickle.dumps(value))
        return _Computed(self, slice(start, self.file.tell()))

    def __del__(self) -> None:
        self.file.close()


@dataclass(frozen=True)
class _Computed:
    source: Spool | bytes
    span: slice

    def _bytes(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        self.source.file.seek(self.span.start)
        return self.source.file.read(self.span.stop - self.span.start)

    def __call__(self) -> Any:
        return pickle.loads(self._bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _Computed, (self._bytes(), slice(None))


def is_pending(partitions: Any) -> bool:
    """Whether saving these would still run the node's code."""
    values = partitions.values() if isinstance(partitions, Mapping) else ()
    return any(callable(value) and not isinstance(value, _Computed) for value in values)
