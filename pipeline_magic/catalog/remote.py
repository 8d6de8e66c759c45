"""A file or folder behind a URL, through fsspec. Datasets read and write a local copy."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pipeline_magic.catalog.atomic import files_in


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def missing_driver(url: str) -> str | None:
    import fsspec

    try:
        fsspec.get_filesystem_class(url.partition("://")[0].rpartition("::")[2])
    except ImportError as error:
        return f"it needs a package that is not installed: {error}"
    except ValueError:
        return f"fsspec knows no `{url.partition('://')[0]}://`. Fix the path, or install its package"
    return None


class Remote:
    """Made anew for each load and save, so that nothing is read from a listing that fsspec kept."""

    def __init__(self, url: str, storage: Mapping[str, Any]) -> None:
        import fsspec

        self._is_web = is_web_address(url)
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
            if path.startswith(start) and not path.endswith("/")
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
        sources = {f"{path}/{name}": draft / name for name in files_in(draft)}
        for target, source in (sources if draft.is_dir() else {path: draft}).items():
            # On object stores this would make a bucket, where a misspelt one should be an error.
            if not self.system.async_impl:
                self.system.makedirs(posixpath.dirname(target), exist_ok=True)
            self.system.put_file(str(source), target)
        self.system.invalidate_cache()
        for name in self.files(path) if draft.is_dir() else ():
            if f"{path}/{name}" not in sources and supersedes(name):
                self.system.rm_file(f"{path}/{name}")
