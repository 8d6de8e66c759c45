"""Kedro's building blocks for a dataset class of one's own."""

import glob
import os
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.catalog.versions import Version, new_stamps, none_saved, taken
from pipeline_magic.errors import DatasetError


class AbstractVersionedDataset(AbstractDataset):
    """Read `self._get_load_path()` in `load`, and write `self._get_save_path()` in `save`."""

    def __init__(
        self,
        filepath: PurePath,
        version: Version | None,
        exists_function: Callable[[str], bool] | None = None,
        glob_function: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        self._filepath = filepath
        self._version = version
        self._exists_function = exists_function or os.path.exists
        self._glob_function = glob_function or glob.glob

    def _get_versioned_path(self, version: str) -> PurePath:
        return self._filepath / version / self._filepath.name

    def _saved_versions(self) -> list[str]:
        return sorted(
            PurePath(path).parent.name for path in self._glob_function(str(self._get_versioned_path("*")))
        )

    def resolve_load_version(self) -> str | None:
        if not self._version:
            return None
        if found := self._version.load or max(self._saved_versions(), default=None):
            return found
        raise none_saved()

    def resolve_save_version(self) -> str | None:
        return (self._version.save or next(new_stamps(self._saved_versions()))) if self._version else None

    def _get_load_path(self) -> PurePath:
        version = self.resolve_load_version()
        return self._get_versioned_path(version) if version else self._filepath

    def _get_save_path(self) -> PurePath:
        version = self.resolve_save_version()
        if version and self._exists_function(str(self._get_versioned_path(version))):
            raise taken(version)
        return self._get_versioned_path(version) if version else self._filepath


class LambdaDataset(AbstractDataset):
    """A dataset made of functions."""

    def __init__(
        self,
        load: Callable[[], Any] | None,
        save: Callable[[Any], None] | None,
        exists: Callable[[], bool] | None = None,
        release: Callable[[], None] | None = None,
        metadata: Any = None,
    ) -> None:
        self._functions: dict[str, Any] = {"load": load, "save": save, "exists": exists, "release": release}

    def _call(self, verb: str, *arguments: Any) -> Any:
        if self._functions[verb] is None:
            raise DatasetError(f"it was given no `{verb}` function")
        return self._functions[verb](*arguments)

    def load(self) -> Any:
        return self._call("load")

    def save(self, data: Any) -> None:
        self._call("save", data)

    def _exists(self) -> bool:
        return self._functions["exists"] is None or bool(self._call("exists"))

    def _release(self) -> None:
        if self._functions["release"]:
            self._call("release")


def get_protocol_and_path(
    filepath: str | os.PathLike[str], version: Version | None = None
) -> tuple[str, str]:
    protocol, marker, path = os.fspath(filepath).partition("://")
    if version and marker and protocol in ("http", "https"):
        raise DatasetError("a web address has no versions. Remove `versioned: true`")
    return (protocol, path) if marker else ("file", protocol)


def get_filepath_str(raw_path: PurePath, protocol: str) -> str:
    return f"{protocol}://{raw_path.as_posix()}" if protocol in ("http", "https") else raw_path.as_posix()
