"""Datasets that are one file or one folder: local or remote, plain or versioned."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
lazy import shutil
lazy import tempfile

from pipeline_magic.catalog import secrets
from pipeline_magic.catalog.atomic import commit, drafting
from pipeline_magic.catalog.base import AbstractDataset, only_chunk, some_chunks
from pipeline_magic.catalog.remote import Remote, is_web_address, missing_driver
from pipeline_magic.catalog.versions import Version, new_stamps, none_saved, require_version, taken
from pipeline_magic.errors import DatasetError, suggest

#: Called with each file that is in the way, and the draft that takes its place. To remove it, that is empty.
type BeforeReplacing = Callable[[Path, Path], None] | None


class FileDataset(AbstractDataset):
    """Subclasses read and write a local path; this class finds it, and saves atomically."""

    load_defaults: ClassVar[Mapping[str, Any]] = {}
    save_defaults: ClassVar[Mapping[str, Any]] = {}
    holds_objects = False

    #: Whether equal data always gives equal bytes.
    stable_bytes = True

    #: Whether `write` may make a folder.
    writes_folders = False

    #: The local files that the last save wrote. A folder is guarded file by file, and may hold hand-made
    #: files beside these, so a run notes each of these as made.
    written: tuple[Path, ...] = ()

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        load_args: Mapping[str, Any] | None = None,
        save_args: Mapping[str, Any] | None = None,
        versioned: bool = False,
        credentials: Mapping[str, Any] | None = None,
        fs_args: Mapping[str, Any] | None = None,
        *,
        version: Version | None = None,
        metadata: Any = None,
    ) -> None:
        if not isinstance(versioned, bool):
            raise ValueError(f"`versioned` is true or false, not {versioned!r}")
        self.filepath = os.fspath(filepath).removeprefix("file://")
        self.remote = "://" in self.filepath
        self.path = Path(self.filepath).expanduser().absolute()
        self.versioned = versioned or version is not None
        self.version = version or Version(None, None)
        self.metadata = metadata
        self.load_args = {**self.load_defaults, **(load_args or {})}
        self.save_args = {**self.save_defaults, **(save_args or {})}
        self._credentials = dict(credentials or {})
        self._fs_args = dict(fs_args or {})
        self.open_load: dict[str, Any] = dict(self._fs_args.pop("open_args_load", {}))
        self.open_save: dict[str, Any] = dict(self._fs_args.pop("open_args_save", {}))
        if self.versioned and is_web_address(self.filepath):
            raise ValueError("a web address has no versions. Remove `versioned: true`")

    @abstractmethod
    def read(self, path: Path) -> Any: ...

    @abstractmethod
    def write(self, data: Any, path: Path) -> None: ...

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        """Join one or more chunks at a path where nothing is yet."""
        self.write(only_chunk(chunks, self.type_name()), path)

    def _read_copy(self, path: Path) -> Any:
        """Read a download, which is gone afterwards."""
        return self.read(path)

    def _appends(self) -> bool:
        """Whether `write` needs the old data at its path."""
        return str(self.save_args.get("mode") or self.open_save.get("mode")).startswith("a")

    def _supersedes(self, name: str) -> bool:
        """Whether saving a folder removes this file of the old one."""
        return False

    def _read_args(self) -> dict[str, Any]:
        """`load_args`, with the encoding wherever the entry gives it."""
        places = (self.load_args, self.open_load, self.save_args, self.open_save)
        encoding = next((args["encoding"] for args in places if args.get("encoding")), None)
        return {**self.load_args, "encoding": encoding} if encoding else dict(self.load_args)

    def anchor(self, root: Path) -> None:
        self.path = root / Path(self.filepath).expanduser()

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "path"}

    def location(self) -> str:
        return secrets.public_url(self.filepath) if self.remote else self.filepath

    def redacted(self, text: str) -> str:
        return super().redacted(secrets.redacted(text, self.filepath) if self.remote else text)

    def versions(self) -> list[str]:
        if self.remote:
            return self._remote().versions() if self.versioned else []
        return [name for name in self._version_folders() if self._file_of(name).exists()]

    def _version_folders(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.versioned and self.path.is_dir() else []

    def _file_of(self, version: str) -> Path:
        return self.path / version / self.path.name

    def locate(self, version: str | None = None) -> Path:
        """The local file that `load` reads now. It may be missing."""
        if version := version or self.version.load:
            if not (version in self._version_folders() and self._file_of(version).exists()):
                require_version(self, version)
            return self._file_of(version)
        if not self.versioned:
            return self.path
        files = map(self._file_of, reversed(self._version_folders()))
        return next((file for file in files if file.exists()), self._file_of("VERSION"))

    def obstacle(self) -> str | None:
        if self.remote:
            return missing_driver(self.filepath)
        return self._file_in_the_way() if self.versioned and self.path.is_file() else None

    def _file_in_the_way(self) -> str:
        return (
            f"it is versioned, so {self.location()} must be a folder, but it is a file. Move the file away "
            f"or to {self.location()}/{next(new_stamps())}/{self._name()}, or remove `versioned: true`"
        )

    def _name(self) -> str:
        return Path(self.location()).name

    def exists(self) -> bool:
        if not self.remote:
            return self.locate().exists()
        remote = self._remote()
        return bool(remote.versions() if self.versioned else remote.system.exists(remote.path))

    def load(self, version: str | None = None) -> Any:
        if self.remote:
            remote = self._remote()
            with tempfile.TemporaryDirectory() as folder:
                remote.download(self._locate_remote(remote, version), copy := Path(folder, self._name()))
                return self._read_copy(copy)
        if obstacle := self.obstacle():
            raise DatasetError(obstacle)
        file = self.locate(version)
        if not file.exists():
            raise DatasetError(self.absence())
        return self.read(file)

    def load_version(self, version: str) -> Any:
        return self.load(version)

    def absence(self) -> str:
        if self.versioned:
            return str(none_saved())
        beside = os.listdir(self.path.parent) if self.path.parent.is_dir() else []
        return f"{self.path} does not exist.{suggest(self.path.name, beside)} Put it there, or fix `filepath`"

    def save(self, data: Any) -> None:
        self.publish(data)

    def save_chunks(self, chunks: Iterable[Any]) -> None:
        self.publish_chunks(chunks)

    def publish(self, data: Any, before_replacing: BeforeReplacing = None) -> Path:
        """Save, and return the file or folder. See also `written`."""
        return self._publish(lambda draft: self.write(data, draft), before_replacing, self._appends())

    def publish_chunks(self, chunks: Iterable[Any], before_replacing: BeforeReplacing = None) -> Path:
        """As `publish`, for all that a generator yields.

        The chunks are the whole of the data even where the entry appends, or a rerun would repeat them.
        """
        if self.remote and self._appends() and not self.versioned and self.exists():
            raise DatasetError(
                "it appends to a remote file, so a rerun would repeat its node's chunks. "
                "Remove `mode: a`: the chunks are joined without it, and replace the file"
            )
        return self._publish(lambda draft: self.write_chunks(some_chunks(chunks), draft), before_replacing)

    def _publish(self, write: Callable[[Path], None], before: BeforeReplacing, adds: bool = False) -> Path:
        if self.remote:
            self._upload(write, adds)
            return self.path
        if obstacle := self.obstacle():
            raise DatasetError(obstacle)
        if not self.versioned and not self.writes_folders and self.path.is_dir():
            raise DatasetError(
                "that path is a folder. Set `versioned: true` if it holds versions, or name a file"
            )
        target = self._new_version() if self.versioned else self.path
        try:
            with drafting(target) as draft:
                if adds and target.is_dir():
                    shutil.copytree(target, draft, ignore=shutil.ignore_patterns(".saving-*"))
                elif adds and target.exists():
                    shutil.copyfile(target, draft)
                write(draft)
                self.written = tuple(commit(draft, target, self._supersedes, before))
        except BaseException:
            if self.versioned:
                with suppress(OSError):
                    target.parent.rmdir()
            raise
        # A writer such as `numpy.save` adds a suffix of its own.
        return target if target.exists() or not self.written else self.written[0]

    def _new_version(self) -> Path:
        """Claim a folder, which another process may be trying too."""
        for version in [self.version.save] if self.version.save else new_stamps(self._version_folders()):
            with suppress(FileExistsError):
                (self.path / version).mkdir(parents=True)
                return self._file_of(version)
        raise taken(version)

    def _remote(self) -> Remote:
        return Remote(self.filepath, self._fs_args | self._credentials)

    def _locate_remote(self, remote: Remote, version: str | None) -> str:
        if version := version or self.version.load:
            require_version(self, version)
        elif self.versioned and not (version := max(remote.versions(), default=None)):
            raise none_saved()
        return remote.of_version(version) if version else str(remote.path)

    def _upload(self, write: Callable[[Path], None], adds: bool) -> None:
        if is_web_address(self.filepath):
            raise DatasetError("a web address can only be read. Give the output a path of its own")
        remote = self._remote()
        path = remote.path
        if self.versioned:
            if remote.system.isfile(path):
                raise DatasetError(self._file_in_the_way())
            if self.version.save in (known := remote.versions()):
                raise taken(str(self.version.save))
            path = remote.of_version(self.version.save or next(new_stamps(known)))
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, self._name())
            if adds and remote.system.exists(path):
                remote.download(path, draft)
            write(draft)
            remote.upload(draft, path, self._supersedes)

    # What a subclass that was written for Kedro calls. The catalog points it at a local file or a draft.

    _protocol = "file"

    def _get_load_path(self) -> Path:
        return self.locate()

    def _get_save_path(self) -> Path:
        return self.path

    _filepath = property(lambda self: self.path)
    _load_args = property(lambda self: self.load_args)
    _save_args = property(lambda self: self.save_args)
