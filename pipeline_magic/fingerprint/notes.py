"""What was found in a file's text is kept in the store, so that the next process need not parse it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from pipeline_magic.fingerprint.files import Memo, stamp, visible
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.ownership import OURS

#: The store that is open, and the notes that it has yet to be given.
_open: ContextVar[tuple[Memo, set[Notes]]] = ContextVar("open")


@contextmanager
def kept_in(memo: Memo) -> Iterator[None]:
    with _open.set((memo, unsaved := set[Notes]())):
        yield
    for notes in unsaved:
        memo.remember(notes.key, notes.stamp, notes.found)


class Notes:
    """JSON values that follow from one text alone. None may quote it: code can hold a secret."""

    def __init__(self, filename: str, text: str) -> None:
        self.key, self._text = f"code in {filename}", text
        self.found: dict[str, Any] = {}
        self._is_recalled = False

    @cached_property
    def stamp(self) -> str:
        return digest_plain((self._text, _READER))

    def get(self, name: str) -> Any:
        if not self._is_recalled and (now := _open.get(None)):
            self._is_recalled = True
            self.found |= now[0].recall(self.key, self.stamp) or {}
        return self.found.get(name)

    def put(self, name: str, value: Any) -> None:
        self.found[name] = value
        if now := _open.get(None):
            now[1].add(self)


#: What read the text: this Python, and this very copy of the analysis. Two commits may share a version.
_READER = [sys.version] + [
    stamp(f"{OURS}{folder}/{name}")
    for folder in ("fingerprint", "source")
    for name in visible(os.listdir(OURS + folder))
]
