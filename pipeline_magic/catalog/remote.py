"""A file or folder behind a URL, through fsspec. Datasets read and write a local copy."""

import posixpath
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import fsspec

from pipeline_magic.catalog.atomic import files_in
from pipeline_magic.catalog.base import needs_package
from pipeline_magic.catalog.overwrites import overwriting

# What object stores call the digest of a file's content, and what other stores call its time.
_DIGESTS = ("ETag", "etag", "md5Hash", "crc32c")
_TIMES = ("mtime", "modify", "last_modified", "created")


def digest_in(details: Mapping[str, Any]) -> str:
    return next((str(details[key]) for key in _DIGESTS if details.get(key)), "")


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def missing_driver(url: str) -> str | None:

    protocol = url.partition("://")[0].rpartition("::")[2]
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        package = (getattr(error.__cause__, "name", None) or f"fsspec[{protocol}]").partition(".")[0]
        return needs_package(package)
    except ValueError:
        return f"fsspec knows no `{url.partition('://')[0]}://`. Fix the path, or install its package"
    return None


class Remote:
    """Made anew for each load and save, so that nothing is read from a listing that fsspec kept."""

    def __init__(self, url: str, storage: Mapping[str, Any]) -> None:

        self._is_web = is_web_address(url)
        self._scheme = f"{url.partition('://')[0]}://"
        self.system, self.path = fsspec.core.url_to_fs(url, **storage)
        self.system.invalidate_cache()

    def of_version(self, version: str) -> str:
        return posixpath.join(self.path, version, posixpath.basename(self.path))

    def files(self, folder: str, **options: Any) -> dict[str, dict[str, Any]]:
        """What is known of each file, by its relative path."""
        start = f"{folder.rstrip('/')}/"
        found = self.system.find(folder, detail=True, **options)
        return {
            path.removeprefix(start): details
            for path, details in sorted(found.items())
            if path.startswith(start) and not path.endswith("/") and "/../" not in path.removeprefix(folder)
        }

    def versions(self) -> list[str]:
        own = [posixpath.basename(self.path)]
        return sorted({parts[0] for name in self.files(self.path) if (parts := name.split("/"))[1:2] == own})

    def download(self, path: str, copy: Path) -> None:
        if self._is_web or not self.system.isdir(path):
            self.system.get_file(path, str(copy))
            return
        for name in self.files(path):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            self.system.get_file(f"{path}/{name}", str(copy / name))

    def upload(self, draft: Path, path: str, supersedes: Callable[[str], bool]) -> None:
        """Old files go only when every new one is there."""
        is_folder = draft.is_dir()
        sources = {f"{path}/{name}": draft / name for name in files_in(draft)} if is_folder else {path: draft}
        doomed = {f"{path}/{name}" for name in self.files(path) if supersedes(name)} if is_folder else set()
        touched = doomed | sources.keys()

        def stamps() -> dict[str, str]:
            self.system.invalidate_cache()
            found: dict[str, Any] = {}
            with suppress(FileNotFoundError, PermissionError):  # a key may allow only writing
                found = self.system.find(path, detail=True) if is_folder else {path: self.system.info(path)}
            return {
                self._scheme + file: digest_in(details) or str([*map(details.get, ("size", *_TIMES))])
                for file, details in found.items()
                if file in touched and details["type"] == "file"
            }

        with overwriting(stamps, lambda url, copy: self.download(url.removeprefix(self._scheme), copy)):
            for target, source in sources.items():
                # On object stores this would make a bucket, where a misspelt one should be an error.
                if not self.system.async_impl:
                    self.system.makedirs(posixpath.dirname(target), exist_ok=True)
                self.system.put_file(str(source), target)
            for file in doomed - sources.keys():
                self.system.rm_file(file)
