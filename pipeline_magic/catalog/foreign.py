"""Any object with Kedro's dataset interface, as one of our datasets. Kedro is not imported for this."""

import copy
import glob
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from pipeline_magic.catalog import secrets
from pipeline_magic.catalog.atomic import files_in
from pipeline_magic.catalog.base import AbstractDataset, cannot_join, only_chunk
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.memory import MemoryDataset
from pipeline_magic.catalog.versions import Version, require_version

_PATHS = ("_filepath", "filepath", "_path", "path", "_filename", "filename")
# With one of these, a path is not where all the data is: it may hold a query, or a checkpoint.
_BEYOND_FILES = re.compile(r"(^|_)(con|conn|connection|client|sql|query|url|uri|table|checkpoint)(_|$)")


def is_dataset(value: Any) -> bool:
    """Also for a class. A model may have `load` and `save` too, but nothing has `_describe` by chance."""
    return all(callable(getattr(value, name, None)) for name in ("load", "save", "_describe"))


def adapt(dataset: Any) -> AbstractDataset:
    """Call `anchor(root)` on the result, as a catalog does."""
    if _is_native(dataset):
        return dataset  # type: ignore[no-any-return]
    lineage = {kind.__name__ for kind in type(dataset).__mro__}
    if "CachedDataset" in lineage:
        return adapt(dataset._dataset)
    if type(dataset).__name__ == "MemoryDataset" and _is_kedros(dataset):
        held = {"data": dataset.load()} if dataset.exists() else {}
        return MemoryDataset(copy_mode=dataset._copy_mode, **held)
    path = _path_of(dataset)
    if isinstance(dataset, FileDataset) or (path and not glob.has_magic(path) and not _reaches_out(dataset)):
        return ForeignFile(dataset)
    return Foreign(dataset)


def _is_native(dataset: Any) -> bool:
    """Ours, or a subclass that leaves finding and replacing the file to `FileDataset`."""
    theirs = [kind for kind in type(dataset).__mro__ if not kind.__module__.startswith("pipeline_magic.")]
    if isinstance(dataset, FileDataset):
        return not any("load" in vars(kind) or "save" in vars(kind) for kind in theirs)
    return isinstance(dataset, MemoryDataset) or type(dataset) not in theirs


def _is_kedros(dataset: Any) -> bool:
    return type(dataset).__module__.startswith(("kedro.", "kedro_datasets"))


def _saves_lazily(dataset: Any) -> bool:
    return bool(getattr(dataset, "_save_lazily", False) or getattr(dataset, "save_lazily", False))


def _path_of(dataset: Any) -> str:
    if isinstance(dataset, FileDataset):
        return dataset.filepath
    found = (vars(dataset).get(name) for name in _PATHS)
    return next((str(path) for path in found if path and isinstance(path, str | PurePath)), "")


def _protocol(dataset: Any) -> str:
    """Kedro's classes keep it apart from the path."""
    protocol = str(getattr(dataset, "_protocol", None) or getattr(dataset, "_fs_prefix", ""))
    return "" if protocol.startswith(("file", "local")) else protocol.removesuffix("://")


def _reaches_out(dataset: Any) -> bool:
    return bool(_protocol(dataset)) or any(
        (value is not None and _BEYOND_FILES.search(name)) or (isinstance(value, str) and "://" in value)
        for name, value in vars(dataset).items()
    )


def _aimed(dataset: Any, path: Path | None, version: Version | None) -> Any:
    """A twin that uses another path or version. The dataset itself may be in use in another thread."""
    twin, own = copy.copy(dataset), _path_of(dataset)
    state = vars(twin)
    for name, value in state.items():
        if path and isinstance(value, str | PurePath) and str(value) == own:
            state[name] = type(value)(path)
        elif type(value) is dict:
            state[name] = dict(value)
        elif name.startswith("_cached_"):
            state[name] = None
    if isinstance(twin, FileDataset):
        state.update(path=path, remote=False, versioned=False, version=Version(None, None))
    elif "_version" in state:
        state["_version"] = version
    return twin


class _Adapter(AbstractDataset):
    inner: Any

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.inner, name)

    def type_name(self) -> str:
        return type(self.inner).__name__

    def classes(self) -> tuple[type, ...]:
        held = [value for value in vars(self.inner).values() if isinstance(value, type)]
        return (type(self.inner), *held)

    def packages(self) -> tuple[str, ...]:
        return tuple(self._asked("packages") or ())

    def settings(self) -> dict[str, Any]:
        if isinstance(self.inner, AbstractDataset):
            return dict(self._asked("settings") or vars(self.inner))
        # Kedro notes the constructor's arguments. The rest of its state is caches and file systems.
        given = dict(getattr(self.inner, "_init_args", None) or vars(self.inner))
        given.pop("metadata", None)
        return {"given": given, "described": self.inner._describe()}

    def _asked(self, method: str) -> Any:
        """A subclass of ours may answer for itself, or use the name for something else."""
        found = getattr(self.inner, method, None) if isinstance(self.inner, AbstractDataset) else None
        return found() if callable(found) else None

    def __repr__(self) -> str:
        return f"{self.type_name()}({self.location()})"


class ForeignFile(_Adapter, FileDataset):
    """A local file or folder. The foreign class reads and writes; versions and replacing are ours."""

    writes_folders = True
    holds_objects = True

    def __init__(self, inner: Any) -> None:
        self.inner, self.save_lazily = inner, _saves_lazily(inner)
        if isinstance(inner, FileDataset):
            options: Any = {"credentials": inner._credentials, "fs_args": inner._fs_args}
            super().__init__(inner.filepath, version=inner.version if inner.versioned else None, **options)
        else:
            version = getattr(inner, "_version", None)
            super().__init__(_path_of(inner), version=Version(version.load, None) if version else None)
        self.stable_bytes = not (_is_kedros(inner) and self.type_name() in ("PickleDataset", "ExcelDataset"))

    def anchor(self, root: Path) -> None:
        super().anchor(root)
        if not self.remote and self.path.is_relative_to(root):
            self.filepath = self.path.relative_to(root).as_posix()

    def locate(self, version: str | None = None) -> Path:
        """A class may add a suffix to a path that has none, as `numpy.save` does."""
        file = super().locate(version)
        near = [] if file.suffix or file.exists() else list(file.parent.glob(f"{glob.escape(file.name)}.*"))
        return near[0] if len(near) == 1 else file

    def read(self, path: Path) -> Any:
        return _aimed(self.inner, path.with_name(self._name()), None).load()

    def write(self, data: Any, path: Path) -> None:
        before = _state(self.path)
        _aimed(self.inner, path, None).save(data)
        if path.is_file() and not self.versioned and _state(self.path) != before:
            path.unlink()  # The class found its way to the real file, so the draft is only the old copy.

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        """Kedro's way, a save for each chunk, as long as each is seen to add to what is there."""
        twin = _aimed(self.inner, path, None)
        if self._is_partitioned():
            twin._overwrite = False
        earlier: dict[Path, tuple[int, bytes]] = {}
        for chunk in chunks:
            twin.save(chunk)
            files = [path / name for name in files_in(path)] if path.is_dir() else [path]
            sizes = {file: file.stat().st_size for file in files if file.exists()}
            kept = all(file in sizes and _ends(file, size) == ends for file, (size, ends) in earlier.items())
            grew = sum(sizes.values()) > sum(size for size, _ in earlier.values())
            if not (kept and (grew or (hasattr(chunk, "__len__") and not len(chunk)))):
                raise cannot_join(self.type_name())
            earlier = {file: (size, _ends(file, size)) for file, size in sizes.items()}

    def _is_partitioned(self) -> bool:
        return hasattr(self.inner, "_partition_to_path")

    def _appends(self) -> bool:
        if self._is_partitioned():
            return False
        return not _is_kedros(self.inner) or self.path.is_dir() or "'mode': 'a" in str(vars(self.inner))

    def _supersedes(self, name: str) -> bool:
        """Any other folder's draft starts as a copy, so what it lacks was removed by the class."""
        return not self._is_partitioned() or bool(self.inner._overwrite)


def _state(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None


def _ends(file: Path, size: int) -> bytes:
    """The start and the end of the file's first `size` bytes."""
    with open(file, "rb") as opened:
        start = opened.read(min(size, 4096))
        opened.seek(max(0, size - 4096))
        return start + opened.read(min(size, 4096))


@dataclass(frozen=True)
class _Unread:
    """A loader says nothing about what it will load, so it never equals an earlier one."""

    load: Callable[..., Any] = field(repr=False)
    token: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.load(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        secrets.refuse_storing()
        return vars(self)


class Foreign(_Adapter):
    """Anything else. Nothing says whether it changed, so a run loads and hashes it."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.save_lazily = inner, _saves_lazily(inner)
        self.remote = (
            getattr(inner, "remote", False) is True
            or _reaches_out(inner)
            or (_is_kedros(inner) and not _path_of(inner))
        )
        self.versioned = bool(getattr(inner, "_version", None)) and hasattr(inner, "_get_versioned_path")
        self._root = Path.cwd()

    def anchor(self, root: Path) -> None:
        self._root = root
        path = _path_of(self.inner)
        if path and not os.path.isabs(path) and not self.remote:
            self.inner = _aimed(self.inner, root / path, getattr(self.inner, "_version", None))

    def location(self) -> str:
        path, protocol = _path_of(self.inner), _protocol(self.inner)
        path = f"{protocol}://{path}" if path and protocol and "://" not in path else path
        shown = secrets.public_url(path) if "://" in path else path.removeprefix(f"{self._root}{os.sep}")
        return str(self._asked("location") or shown)

    def _current(self, version: str | None = None) -> Any:
        """Kedro's classes remember the newest version, and save one version in a session."""
        if system := getattr(self.inner, "_fs", None):
            system.invalidate_cache()
        if not self.versioned:
            return self.inner
        return _aimed(self.inner, None, Version(version or self.inner._version.load, None))

    def versions(self) -> list[str]:
        if not self.versioned:
            return []
        inner = self._current()
        found = inner._glob_function(str(inner._get_versioned_path("*")))
        return sorted(PurePath(path).parent.name for path in found)

    def load(self, version: str | None = None) -> Any:
        value = self._current(version).load()
        if type(value) is dict:
            return {key: _Unread(item) if _is_loader(item) else item for key, item in value.items()}
        return _Unread(value) if _is_loader(value) else value

    def load_version(self, version: str) -> Any:
        require_version(self, version)
        return self.load(version)

    def save(self, data: Any) -> None:
        self._current().save(data)

    def save_chunks(self, chunks: Iterable[Any]) -> None:
        if hasattr(self.inner, "save_chunks"):
            self._current().save_chunks(chunks)
        else:
            self.save(only_chunk(chunks, self.type_name()))

    def exists(self) -> bool:
        return bool(self._current().exists()) if hasattr(self.inner, "exists") else True

    def release(self) -> None:
        if hasattr(self.inner, "release"):
            self.inner.release()


def _is_loader(value: Any) -> bool:
    return type(value).__name__ in ("function", "method", "partial")
