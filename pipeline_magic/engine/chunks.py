"""What a generator node yields. Each chunk waits in a temporary file, so only one is in memory."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any
lazy import tempfile

lazy import cloudpickle

from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.graph import Node


class Chunks:
    def __init__(self, chunks: Iterable[Any] = ()) -> None:
        with watching(Observed()):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: Any) -> None:

        cloudpickle.dump(chunk, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def __reduce__(self) -> tuple[Any, ...]:
        return Chunks, (list(self),)

    def __del__(self) -> None:
        self._file.close()


def drained(node: Node, generator: Iterator[Any]) -> dict[str, Any]:
    """Run the generator to its end."""
    __tracebackhide__ = True
    outputs = {name: Chunks() for name in node.outputs}
    for item in generator:
        for name, chunk in node.results(item).items():
            outputs[name].add(chunk)
    return outputs
