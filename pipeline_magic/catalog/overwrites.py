"""Letting a run keep what a save is about to overwrite in a remote store."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

#: For each place that the save touches and that exists, a text that changes with its content.
type Stamps = Callable[[], Mapping[str, str]]
#: Copies what is at one of those places to a local file.
type Fetch = Callable[[str, Path], None]
type Keeper = Callable[[Stamps, Fetch], AbstractContextManager[None]]

_keeper: ContextVar[Keeper | None] = ContextVar("keeper", default=None)


@contextmanager
def kept_by(keeper: Keeper) -> Iterator[None]:
    """For a run to put around a save, whose signature is Kedro's and has no room for it."""
    token = _keeper.set(keeper)
    try:
        yield
    finally:
        _keeper.reset(token)


def overwriting(stamps: Stamps, fetch: Fetch) -> AbstractContextManager[None]:
    """For a dataset to put around its writes."""
    keeper = _keeper.get()
    return keeper(stamps, fetch) if keeper else nullcontext()
