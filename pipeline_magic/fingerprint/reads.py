"""What a node learnt from outside its inputs, and how to tell whether that still holds."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pipeline_magic.fingerprint.files import MISSING, FileDigests, visible
from pipeline_magic.fingerprint.hashing import digest_plain

FILE = "file"
WRITTEN = "written"
PRESENCE = "presence"
STATUS = "status"
LINK = "link"
LISTING = "listing"
MATCHES = "matches"
DECLARED = "declared"
VARIABLE = "variable"
FOLDER = "folder"
CODE = "code"

ALL_VARIABLES = "*"

_SENTENCES = {
    FILE: "{} changed",
    WRITTEN: "{}, which it wrote, was changed or removed",
    PRESENCE: "{} appeared or disappeared",
    STATUS: "the size or time of {} changed",
    LINK: "the link {} leads elsewhere",
    LISTING: "the listing of {} changed",
    MATCHES: "the files that match {} changed",
    DECLARED: "{} changed",
    VARIABLE: "environment variable {} changed",
    FOLDER: "it uses relative paths, and the working folder changed",
    CODE: "the code of {} changed",
}


class Read(NamedTuple):
    """A path in `target` is relative to the project's root, if it lies inside."""

    kind: str
    target: str
    digest: str

    @property
    def sentence(self) -> str:
        if (self.kind, self.target) == (VARIABLE, ALL_VARIABLES):
            return "it goes through all environment variables, and one changed"
        return _SENTENCES[self.kind].format(self.target.strip(":").replace(":", ".", self.kind == CODE))


def presence(path: str) -> str:
    return "folder" if os.path.isdir(path) else "file" if os.path.exists(path) else MISSING


def status(path: str) -> str:
    try:
        found = os.stat(path)
    except OSError, ValueError:
        return MISSING
    return f"{found.st_size} {found.st_mtime_ns}"


def link(path: str) -> str:
    try:
        return digest_plain(os.readlink(path))
    except OSError, ValueError:
        return MISSING


def listing(path: str) -> str:
    try:
        with os.scandir(path) as entries:
            return digest_plain(visible(entry.name + os.sep * entry.is_dir() for entry in entries))
    except OSError, ValueError:
        return MISSING


def matching(pattern: str) -> list[str]:
    """Relative to the pattern's fixed start, so that moving the project changes nothing."""
    fixed = next((str(folder) for folder in Path(pattern).parents if not glob.has_magic(str(folder))), "")
    found = glob.glob(pattern, recursive=True, include_hidden=True)
    return visible(os.path.relpath(path, fixed) for path in found)


def variable(name: str) -> str:
    return digest_plain(sorted(os.environ.items()) if name == ALL_VARIABLES else os.environ.get(name))


#: These are cheap, so they are taken at the moment the node looks.
GLANCES: dict[str, Callable[[str], str]] = {
    PRESENCE: presence,
    STATUS: status,
    LINK: link,
    LISTING: listing,
    MATCHES: lambda pattern: digest_plain(matching(pattern)),
    VARIABLE: variable,
}


class Outside:
    """The world around a project, as it is now."""

    def __init__(self, root: Path, files: FileDigests, code: Callable[[str], str]) -> None:
        self._root = str(root)
        self._files = files
        self._code = code

    def relative(self, path: str | Path) -> str:
        path = str(path)
        return "." if path == self._root else path.removeprefix(self._root + os.sep)

    def read(self, kind: str, target: str, folder: str, digest: str | None = None) -> Read:
        """`target` is an absolute path, or a name for the kinds that have none."""
        stored = target if kind in (VARIABLE, CODE, FOLDER) else self.relative(target)
        return Read(kind, stored, digest or self._digest(kind, stored, folder))

    def holds(self, read: Read, folder: str) -> bool:
        return self._digest(read.kind, read.target, folder) == read.digest

    def _digest(self, kind: str, target: str, folder: str) -> str:
        if kind == FOLDER:
            return self.relative(folder)
        if kind == CODE:
            return self._code(target)
        if kind == VARIABLE:
            return variable(target)
        if kind == DECLARED:
            found = glob.glob(target, root_dir=self._root, recursive=True)
            return digest_plain([(name, self._files.of(Path(self._root, name))) for name in visible(found)])
        path = os.path.join(glob.escape(self._root) if kind == MATCHES else self._root, target)
        return GLANCES[kind](path) if kind in GLANCES else self._files.of(path)
