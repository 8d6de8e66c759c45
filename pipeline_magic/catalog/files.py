"""Datasets that are one file: local or remote, plain or versioned."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar

from pipeline_magic.catalog.atomic import replacing
from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.errors import DatasetError, suggest

# Kedro's layout: FILEPATH/2024-05-01T12.30.00.000Z/FILENAME.
_VERSION_FORMAT = "%Y-%m-%dT%H.%M.%S.%fZ"
_VERSION = re.compile(r"\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z")


class FileDataset(AbstractDataset):
    """Subclasses read and write a local path; this class finds it, and saves atomically."""

    load_defaults: ClassVar[Mapping[str, Any]] = {}
    save_defaults: ClassVar[Mapping[str, Any]] = {}
    holds_objects = False

    #: Whether equal data always gives equal bytes.
    stable_bytes = True

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        load_args: Mapping[str, Any] | None = None,
        save_args: Mapping[str, Any] | None = None,
        versioned: bool = False,
        credentials: Mapping[str, Any] | None = None,
        fs_args: Mapping[str, Any] | None = None,
    ) -> None:
        self.filepath = os.fspath(filepath).removeprefix("file://")
        self.remote = "://" in self.filepath
        self.path = Path(self.filepath).expanduser().absolute()
        self.versioned = versioned
        self.load_args = {**self.load_defaults, **(load_args or {})}
        self.save_args = {**self.save_defaults, **(save_args or {})}
        self._storage = {**(fs_args or {}), **(credentials or {})}
        self.open_load: dict[str, Any] = dict(self._storage.pop("open_args_load", {}))
        self.open_save: dict[str, Any] = dict(self._storage.pop("open_args_save", {}))
        if not isinstance(versioned, bool):
            raise ValueError(f"`versioned` is true or false, not {versioned!r}")
        if self.remote and versioned:
            raise ValueError("`versioned` needs a local filepath")

    @abstractmethod
    def read(self, path: Path) -> Any: ...

    @abstractmethod
    def write(self, data: Any, path: Path) -> None: ...

    def _read_args(self) -> dict[str, Any]:
        """`load_args`, with the encoding wherever the entry gives it."""
        places = (self.load_args, self.open_load, self.save_args, self.open_save)
        encoding = next((args["encoding"] for args in places if args.get("encoding")), None)
        return {**self.load_args, "encoding": encoding} if encoding else dict(self.load_args)

    def anchor(self, root: Path) -> None:
        """Start a relative path at the project's root."""
        self.path = root / Path(self.filepath).expanduser()

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "path"}

    def location(self) -> str:
        if not self.remote:
            return self.filepath
        scheme, _, rest = self.filepath.partition("://")
        # Not urlsplit: people paste passwords with a bare /, ? or #, which it takes for the host's end.
        rest = re.sub(r"^[^/:@]*:(?!\d+/).*@|^[^/]*@", "", rest)
        return f"{scheme}://{re.split('[?#]', rest)[0]}"

    def redacted(self, text: str) -> str:
        """The text without the URL's password and query, however a library spelt the URL."""
        text = text.replace(self.filepath, self.location())
        if not self.remote:
            return text
        text = re.sub(r"(?<=://)[^/\s]*@", "", text)
        return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)

    def versions(self) -> list[str]:
        """The saved versions, oldest first."""
        return [name for name in self._version_folders() if self._file_of(name).exists()]

    def _version_folders(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.versioned and self.path.is_dir() else []

    def _file_of(self, version: str) -> Path:
        return self.path / version / self.path.name

    def locate(self, version: str | None = None) -> Path:
        """The local file that `load` reads now. It may be missing."""
        if version is not None:
            if not self.versioned:
                raise DatasetError("it has no versions. Set `versioned: true`, or ask for no version")
            if version not in (known := self.versions()):
                hint = suggest(version, known) or f" It has: {', '.join(known[-5:]) or 'none'}."
                raise DatasetError(f"it has no version `{version}`.{hint}")
            return self._file_of(version)
        if not self.versioned:
            return self.path
        files = map(self._file_of, reversed(self._version_folders()))
        return next((file for file in files if file.exists()), self._file_of("VERSION"))

    def obstacle(self) -> str | None:
        """Why the file system keeps this dataset from being used, if it does."""
        if self.versioned and self.path.is_file():
            return (
                f"it is versioned, so {self.filepath} must be a folder, but it is a file. "
                f"Move the file away or to {self.filepath}/{_stamp(datetime.now(UTC))}/{self.path.name}, "
                "or remove `versioned: true`"
            )
        return None

    def exists(self) -> bool:
        if self.remote:
            system, path = self._remote()
            return bool(system.exists(path))
        return self.locate().exists()

    def load(self, version: str | None = None) -> Any:
        if self.remote:
            if version is not None:
                raise DatasetError("it has no versions")
            system, path = self._remote()
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, Path(self.location()).name)
                system.get_file(path, str(copy))
                return self.read(copy)
        if obstacle := self.obstacle():
            raise DatasetError(obstacle)
        file = self.locate(version)
        if not file.exists():
            raise DatasetError(self.absence())
        return self.read(file)

    def absence(self) -> str:
        if self.versioned:
            return "no version has been saved yet. Run the node that makes it"
        beside = os.listdir(self.path.parent) if self.path.parent.is_dir() else []
        return f"{self.path} does not exist.{suggest(self.path.name, beside)} Put it there, or fix `filepath`"

    def save(self, data: Any) -> None:
        self.publish(data)

    def publish(self, data: Any, before_replacing: Callable[[Path, Path], None] | None = None) -> Path:
        """Save, and return the file. `before_replacing(old, draft)` is called when a file is in the way."""
        if self.filepath.lower().startswith(("http://", "https://")):
            raise DatasetError("a web address can only be read. Give the output a path of its own")
        if self.remote:
            system, path = self._remote()
            with tempfile.TemporaryDirectory() as folder:
                draft = Path(folder, Path(self.location()).name)
                self.write(data, draft)
                system.put_file(str(draft), path)
            return self.path
        if obstacle := self.obstacle():
            raise DatasetError(obstacle)
        if not self.versioned and self.path.is_dir():
            raise DatasetError(
                "that path is a folder. Set `versioned: true` if it holds versions, or name a file"
            )
        target = self._new_version() if self.versioned else self.path
        try:
            with replacing(target) as draft:
                if self._appends() and target.exists():
                    shutil.copyfile(target, draft)
                self.write(data, draft)
                if before_replacing and target.exists():
                    before_replacing(target, draft)
        except BaseException:
            if self.versioned:
                with suppress(OSError):
                    target.parent.rmdir()
            raise
        return target

    def _appends(self) -> bool:
        return str(self.save_args.get("mode") or self.open_save.get("mode")).startswith("a")

    def _new_version(self) -> Path:
        """Claim a folder that sorts after every other, even if the clock has not moved on."""
        moment = datetime.now(UTC)
        if stamps := [name for name in self._version_folders() if _VERSION.fullmatch(name)]:
            moment = max(moment, datetime.strptime(stamps[-1], _VERSION_FORMAT).replace(tzinfo=UTC))
        while True:
            try:
                (self.path / _stamp(moment)).mkdir(parents=True)
            except FileExistsError:
                moment += timedelta(milliseconds=1)
            else:
                return self._file_of(_stamp(moment))

    def _remote(self) -> tuple[Any, str]:
        import fsspec

        system, path = fsspec.core.url_to_fs(self.filepath, **self._storage)
        system.invalidate_cache()
        return system, path


def _stamp(moment: datetime) -> str:
    return moment.strftime(_VERSION_FORMAT)[:-4] + "Z"
