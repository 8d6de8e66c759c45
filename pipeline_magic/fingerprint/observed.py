"""What one node was seen to do while it ran."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pipeline_magic.fingerprint import reads
from pipeline_magic.fingerprint.files import MISSING, stamp
from pipeline_magic.fingerprint.hashing import unique
from pipeline_magic.fingerprint.reads import Outside, Read

_QUOTED = re.compile(r"""['"]([^'"\n]+\.\w+)['"]""")
_FILE_NAME = re.compile(r"[\w ./\\:-]+\.\w+")
_MOST_FOLDERS = 20


def _joined(texts: list[str]) -> Iterator[str]:
    """The files that the texts name together, as in `DATA / "raw" / "a.bin"`."""
    folders = [text for text in texts if text.strip(f".{os.sep}") and os.path.isdir(text)]
    parts = [text.lstrip(os.sep) for text in texts if text.strip(f".{os.sep}")] if folders else []
    for folder in islice(folders, _MOST_FOLDERS):  # grows as it goes
        for path in (os.path.join(folder, part) for part in parts):
            if os.path.isfile(path):
                yield path
            elif os.path.isdir(path):
                folders.append(path)


@dataclass(slots=True)
class Observed:
    """Paths are absolute. A file is only stamped when opened, and hashed afterwards."""

    folder: str = field(default_factory=os.getcwd)
    #: Called with a file that exists, before the node first writes to it or removes it.
    before_writing: Callable[[str], None] | None = None
    before_removing: Callable[[str], None] | None = None
    opened: dict[str, str] = field(default_factory=dict)
    #: Handed to native code, which may have read or written them.
    touched: dict[str, str] = field(default_factory=dict)
    #: Texts in the code that name no file yet. They are outputs if they do when it ends.
    guessed: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    #: Folders it made and files it appended to, as to a log. They only have to be there.
    kept: set[str] = field(default_factory=set)
    temporary: set[str] = field(default_factory=set)
    #: Temporary folders that the user's code made. What it leaves in one is an output.
    scratch: set[str] = field(default_factory=set)
    glances: dict[tuple[str, str], str] = field(default_factory=dict)
    code: set[str] = field(default_factory=set)
    habits: set[str] = field(default_factory=set)
    used_relative_path: bool = False
    #: Where worker processes report, once there are any.
    spool: str | None = None
    #: The module and name of each watched library function, for worker processes to watch too.
    readers: list[tuple[str, str]] = field(default_factory=list)

    def is_own(self, path: str) -> bool:
        """Whether the node has written this file by now."""
        before = MISSING if path in self.guessed and path not in self.kept else self.touched.get(path)
        if before and stamp(path) != before:
            self.written.add(path)
        return path in self.written

    def opens(self, path: str) -> None:
        if path not in self.opened and not self.is_own(path):
            self.opened[path] = stamp(path)

    def writes(self, path: str) -> None:
        self.protect(path)
        self.written.add(path)

    def protect(self, path: str) -> None:
        if self.before_writing and self._is_at_risk(path):
            self.before_writing(path)

    def removes(self, path: str) -> None:
        if self.before_removing and self._is_at_risk(path):
            self.before_removing(path)

    def _is_at_risk(self, path: str) -> bool:
        return not self.is_own(path) and os.path.isfile(path) and not self.is_temporary(path)

    def touches(self, path: str) -> None:
        if path not in self.written and path not in self.touched:
            self.touched[path] = stamp(path)

    def glance(self, kind: str, target: str) -> None:
        if (kind, target) not in self.glances:
            self.glances[kind, target] = reads.GLANCES[kind](target)

    def suspect(self, texts: Iterable[str]) -> None:
        """Take each text that names a file as read, for code whose reads cannot all be seen."""
        named = list(dict.fromkeys(each for text in texts for each in (text, *_QUOTED.findall(text))))
        for candidate in [*named, *_joined(named)]:
            if os.path.isfile(candidate):
                self.used_relative_path |= not os.path.isabs(candidate)
                self.touches(os.path.abspath(candidate))
            elif _FILE_NAME.fullmatch(candidate) and not os.path.exists(candidate):
                self.guessed.add(os.path.abspath(candidate))

    def merge(self, other: Observed) -> None:
        self.opened = {
            path: at for path, at in other.opened.items() if path not in self.written
        } | self.opened
        self.touched = other.touched | self.touched
        self.glances = other.glances | self.glances
        for name in ("written", "kept", "temporary", "scratch", "code", "habits"):
            getattr(self, name).update(getattr(other, name))
        self.used_relative_path |= other.used_relative_path

    def is_temporary(self, path: str) -> bool:
        while path not in self.temporary and (parent := os.path.dirname(path)) != path:
            path = parent
        return path in self.temporary

    def all_written(self) -> set[str]:
        changed = {path for path, before in self.touched.items() if stamp(path) != before}
        return self.written | changed | set(filter(os.path.isfile, self.guessed - self.kept))

    def conclude(self, outside: Outside) -> list[Read]:
        self.temporary |= {folder for folder in self.scratch if not os.path.exists(folder)}
        found = [outside.read(kind, target, self.folder, digest) for kind, target, digest in self._findings()]
        if self.used_relative_path:
            found.append(outside.read(reads.FOLDER, "", self.folder))
        return found

    def _findings(self) -> Iterator[tuple[str, str, str | None]]:
        written = self.all_written()
        opened = {path: before for path, before in self.touched.items() if path not in written} | self.opened
        for path, before in opened.items():
            # What it read is gone if the file has changed since, so the result can never be reused.
            if not self.is_temporary(path) and not (before == MISSING and path in written):
                yield reads.FILE, path, None if stamp(path) == before else unique()
        for path in sorted(written):
            if stamp(path) != MISSING and not self.is_temporary(path):
                yield reads.WRITTEN, path, None
        for path in sorted(self.kept - written):
            if stamp(path) != MISSING and not self.is_temporary(path):
                yield reads.PRESENCE, path, None
        for (kind, target), digest in self.glances.items():
            made_it = target in written or (target in self.kept and kind == reads.PRESENCE)
            if not made_it and not self.is_temporary(target):
                yield kind, target, digest
        yield from ((reads.CODE, target, None) for target in sorted(self.code))
