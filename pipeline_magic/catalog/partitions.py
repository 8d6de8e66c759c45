"""A folder of files of one type, as a dict by file name."""

import os
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from pipeline_magic.catalog import secrets
from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.remote import Remote, digest_in
from pipeline_magic.errors import DatasetError
lazy from pipeline_magic.catalog.entries import build, normalised


def inside(folder: Path, name: Any) -> Path:
    """Where a value's key is saved. Hidden names are refused too, since a load would skip them."""
    if not isinstance(name, str) or not name.strip("/") or is_hidden(name.replace("\\", "/")):
        raise DatasetError(f"the key {name!r} is not a file name in its folder. Use text such as `2024/01`")
    file = folder / name.strip("/")
    if not file.parent.is_dir():
        file.parent.mkdir(parents=True, exist_ok=True)
    return file


def is_hidden(name: str) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in name.split("/"))


@dataclass(frozen=True)
class Loader:
    """Call it to load one partition."""

    dataset: AbstractDataset
    #: For a remote partition, this changes whenever its content does.
    stamp: str = field(default="", repr=False)

    def __call__(self) -> Any:
        try:
            return self.dataset.load()
        except Exception as error:
            cause = self.dataset.redacted(str(error)).rstrip(".")
            raise DatasetError(f"Could not load the partition {self.dataset.location()}: {cause}.") from (
                None if self.dataset.remote else error
            )

    def __getstate__(self) -> dict[str, Any]:
        if self.dataset.remote or any(secrets.credentials_in(self.dataset.settings())):
            secrets.refuse_storing()
        return vars(self)


class PartitionedDataset(FileDataset):
    """Loads a function for each partition. Saves a dict of values, or of functions that give them."""

    writes_folders = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        dataset: str | type | Mapping[str, Any],
        filepath_arg: str = "filepath",
        filename_suffix: str = "",
        overwrite: bool = False,
        save_lazily: bool = True,
        **options: Any,
    ) -> None:

        super().__init__(os.fspath(path).rstrip("/"), **options)
        self.member = normalised(dataset if isinstance(dataset, Mapping) else {"type": dataset})
        self.filepath_arg, self.suffix = filepath_arg, filename_suffix
        self.overwrite, self.save_lazily = overwrite, save_lazily
        self.holds_objects = self._sample().holds_objects

    def _member(self, path: str | Path) -> AbstractDataset:

        files = {"open_args_load": self.open_load, "open_args_save": self.open_save, **self._fs_args}
        shared = {"credentials": self._credentials, "fs_args": {k: v for k, v in files.items() if v != {}}}
        entry = {key: value for key, value in shared.items() if value} | self.member
        return build({**entry, self.filepath_arg: str(path)})

    def _sample(self) -> AbstractDataset:
        return self._member(f"partition{self.suffix}")

    def packages(self) -> tuple[str, ...]:
        return self._sample().packages()

    def classes(self) -> tuple[type, ...]:
        return (type(sample := self._sample()), *sample.classes())

    def _is_partition(self, name: str) -> bool:
        return name.endswith(self.suffix) and not is_hidden(name)

    def _supersedes(self, name: str) -> bool:
        return self.overwrite and self._is_partition(name)

    def _members_append(self) -> bool:
        sample = self._sample()
        return isinstance(sample, FileDataset) and FileDataset._appends(sample)

    def _appends(self) -> bool:
        return not self.overwrite and self._members_append()

    def exists(self) -> bool:
        return super().exists() and bool(self._found(None))

    def load(self, version: str | None = None) -> Any:
        return self._loaders(self._found(version)) if self.remote else super().load(version)

    def read(self, path: Path) -> Any:
        return self._loaders(self._listed(Remote(str(path), {}), path.as_posix()))

    def comparable(self, value: Any) -> Any:
        return {key: loader.stamp for key, loader in value.items()}

    def absence(self) -> str:
        return super().absence().replace("`filepath`", "`path`")

    def _found(self, version: str | None) -> dict[str, tuple[str, str]]:
        if not self.remote:
            return self._listed(Remote(str(folder := self.locate(version)), {}), folder.as_posix())
        remote = self._remote()
        return self._listed(remote, self._locate_remote(remote, version))

    def _listed(self, remote: Remote, folder: str) -> dict[str, tuple[str, str]]:
        """Each partition's path and stamp, by its key."""
        start = self.filepath + folder.removeprefix(remote.path) if self.remote else folder
        found = {}
        for file, details in remote.files(folder, **self.load_args).items():
            if self._is_partition(file):
                name = str(PurePosixPath(file).parent.parent) if self.member.get("versioned") else file
                stamp = (digest_in(details) or uuid.uuid4().hex) if self.remote else ""
                found[name.removesuffix(self.suffix)] = (f"{start}/{name}", stamp)
        return found

    def _loaders(self, found: Mapping[str, tuple[str, str]]) -> dict[str, Loader]:
        if not found:
            ending = f" that ends in `{self.suffix}`" * bool(self.suffix)
            raise DatasetError(f"it holds no file{ending}. Put one there, or fix `path`")
        return {key: Loader(self._member(path), stamp) for key, (path, stamp) in sorted(found.items())}

    def write(self, data: Any, path: Path) -> None:
        self.write_chunks(iter([data]), path)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        path.mkdir(exist_ok=True)
        seen: set[Path] = set()
        appends = self._members_append()
        for chunk in chunks:
            if not isinstance(chunk, Mapping):
                raise DatasetError(f"it saves a dict by partition name, not a {type(chunk).__name__}")
            for key in sorted(chunk, key=str):
                file = Path(f"{inside(path, key)}{self.suffix}")
                if file in seen and not appends:
                    raise DatasetError(f"the partition `{key}` is given twice. Give each its own name")
                seen.add(file)
                value = chunk[key]() if self.save_lazily and callable(chunk[key]) else chunk[key]
                if value is None:
                    raise DatasetError(f"the partition `{key}` is None. Give it data, or leave it out")
                member = self._member(file)
                # The whole folder is a draft, so a partition needs none of its own.
                if isinstance(member, FileDataset) and not (member.versioned or member.writes_folders):
                    member.write(value, file)
                else:
                    member.save(value)
