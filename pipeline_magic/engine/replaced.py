"""Nothing lost: a file that no recorded run made is kept before other content takes its place."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pipeline_magic.fingerprint.files import digest_content
from pipeline_magic.store import Output, Store


class Guard:
    """Guards the files that one node writes, through the catalog or by itself."""

    def __init__(self, store: Store, say: Callable[[str], None]) -> None:
        self._store = store
        self._say = say
        self._copies: dict[Path, tuple[Path, str]] = {}

    def before_replacing(self, old: Path, draft: Path) -> None:
        digest = self._store.files.of(old)
        if not self._store.made(old, digest) and digest_content(draft) != digest:
            self._announce(old, self._store.set_aside(old))

    def before_writing(self, path: str) -> None:
        """The new content is not known yet, so the copy is made now and judged afterwards."""
        file = Path(path)
        digest = self._store.files.of(file)
        if file not in self._copies and file.stat().st_size and not self._store.made(file, digest):
            self._copies[file] = (self._store.set_aside(file), digest)

    def settle(self, written: set[str]) -> None:
        """Call it when the node has ended, in failure too."""
        for file, (kept, digest) in self._copies.items():
            if self._store.files.of(file) != digest:
                self._announce(file, kept)
                continue
            kept.unlink()
            with suppress(OSError):
                for folder in kept.parents:
                    if folder.is_relative_to(self._store.replaced):
                        folder.rmdir()
        for file in filter(Path.is_file, map(Path, written)):
            digest = self._store.files.of(file)
            self._store.note_made(file, Output(digest, digest))

    def _announce(self, file: Path, kept: Path) -> None:
        root = self._store.root
        shown = file.relative_to(root) if file.is_relative_to(root) else file
        self._say(
            f"{shown} was not made by a recorded run, or was changed by hand. "
            f"It was replaced, and the earlier file is now {kept.relative_to(root)}."
        )
