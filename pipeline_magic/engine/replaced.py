"""Nothing lost: a file that no recorded run made is kept before other content takes its place."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import tempfile

from pipeline_magic.catalog.overwrites import Fetch, Stamps
from pipeline_magic.fingerprint.files import MISSING, digest_content, stamp
from pipeline_magic.store import Output, Store


class Guard:
    """Guards the files that one node writes, through the catalog or by itself."""

    def __init__(self, store: Store, say: Callable[[str], None]) -> None:
        self._store = store
        self._say = say
        self._copies: dict[Path, tuple[Path, str]] = {}
        self._stamps: dict[Path, str] = {}
        self._started = time.time()

    def before_replacing(self, old: Path, draft: Path) -> None:
        digest = self._store.files.of(old)
        if not self._store.made(old, digest) and digest_content(draft) != digest:
            self._announce(old, self._store.set_aside(old))

    def before_writing(self, path: str) -> None:
        """The new content is not known yet, so the copy is made now and judged afterwards."""
        self._keep(Path(path), doomed=False)

    def before_removing(self, path: str) -> None:
        """Nodes often remove an output before they write it again. What this one made itself may go."""
        file = Path(path)
        if not file.is_symlink() and file.stat().st_ctime < self._started:
            self._keep(file, doomed=True)

    def _keep(self, file: Path, doomed: bool) -> None:
        if file not in self._stamps:
            self._stamps[file] = stamp(file)
            digest = self._store.files.of(file)
            if file.stat().st_size and not self._store.made(file, digest):
                self._copies[file] = (self._store.set_aside(file, link=doomed), digest)

    def settle(self, written: set[str]) -> None:
        """Call it when the node has ended, in failure too."""
        for file, (kept, digest) in self._copies.items():
            if self._store.files.of(file) == digest:
                self._discard(kept)
            else:
                self._announce(file, kept)
        for file in filter(Path.is_file, map(Path, written)):
            # Opening a file for update, or failing to open it, does not make it the node's.
            if stamp(file) != self._stamps.get(file):
                digest = self._store.files.of(file)
                self._store.note_made(file, Output(digest, digest))

    @contextmanager
    def overwriting(self, stamps: Stamps, fetch: Fetch) -> Iterator[None]:
        """Around a save to a database or a remote store."""
        old = stamps()
        unknown = [place for place, mark in old.items() if not self._store.made(Path(place), mark)]
        copies = self._fetched(unknown, fetch) if unknown else {}
        try:
            yield
        except BaseException:
            with suppress(Exception):  # a store that is out of reach cannot say, so the copies stay
                self._judge(copies, old, stamps())
            raise
        self._judge(copies, old, new := stamps())
        for place, mark in new.items():
            self._store.note_made(Path(place), Output(mark, mark))

    def _fetched(self, places: list[str], fetch: Fetch) -> dict[str, Path]:
        self._store.prepare()
        self._store.replaced.mkdir(exist_ok=True)
        folder = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%dT%H.%M.%S-"), dir=self._store.replaced)
        copies = {
            place: Path(folder, *(part for part in re.split(r"[:/\\]", place) if part != ".."))
            for place in places
        }
        for place, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            fetch(place, copy)
        return copies

    def _judge(self, copies: Mapping[str, Path], old: Mapping[str, str], new: Mapping[str, str]) -> None:
        for place, kept in copies.items():
            if new.get(place) == old[place]:
                self._discard(kept)
            else:
                self._tell(place, place in new, kept)

    def _discard(self, kept: Path) -> None:
        with suppress(OSError):
            kept.unlink()
            for folder in kept.parents:
                if folder.is_relative_to(self._store.replaced):
                    folder.rmdir()

    def _announce(self, file: Path, kept: Path) -> None:
        root = self._store.root
        shown = file.relative_to(root) if file.is_relative_to(root) else file
        self._tell(str(shown), stamp(file) != MISSING, kept)

    def _tell(self, shown: str, exists: bool, kept: Path) -> None:
        fate, root = "replaced" if exists else "removed", self._store.root
        self._say(
            f"{shown} was not made by a recorded run, or was changed by hand. "
            f"It was {fate}, and the earlier file is now {kept.relative_to(root)}."
        )
