"""Changing a project's own files so that nothing is lost and nothing outside it is touched."""

import itertools
import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import shutil

from pipeline_magic.catalog.atomic import replacing
from pipeline_magic.errors import DefinitionError
from pipeline_magic.project.layout import Layout
from pipeline_magic.store import Store


def read_text(path: Path) -> str | None:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else None


def files_in(place: Path) -> list[Path]:
    """A file itself, or those below a folder. Links count as files, and caches do not count."""
    if place.is_symlink() or not place.is_dir():
        return [place] if os.path.lexists(place) else []
    inner = (path for path in sorted(place.iterdir()) if path.name not in _CACHES)
    return [file for path in inner for file in files_in(path)]


_CACHES = ("__pycache__", ".ipynb_checkpoints", ".pytest_cache", ".pipeline-magic")


def obstacles(layout: Layout, paths: Iterable[Path]) -> Iterator[str]:
    """Why these files cannot be written inside the project."""
    for path in paths:
        inside = [part for part in (path, *path.parents) if layout.root in part.parents]
        if not Path(os.path.realpath(path)).is_relative_to(layout.root):
            link = next((part for part in inside if part.is_symlink()), path)
            yield f"{layout.label(link)} is a link that leads out of the project. Replace it with a copy."
        elif os.path.isdir(path):
            yield f"{layout.label(path)} is a folder, where a file has to go. Move or rename it."
        elif file := next((p for p in inside[1:] if os.path.lexists(p) and not p.is_dir()), None):
            yield f"{layout.label(file)} is a file, where a folder has to go. Move or rename it."


def write(path: Path, content: str | bytes) -> None:
    with explained(), replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
    # Python trusts cached bytecode by size and whole seconds.
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc") if path.suffix == ".py" else ():
        cached.unlink()


def move_aside(layout: Layout, paths: Collection[Path]) -> Path:
    """Move files and folders into one new folder of `replaced/`, under their paths from the root."""
    with explained(), closing(Store(layout.root)) as store:
        store.prepare()
        moment = time.strftime("%Y-%m-%dT%H.%M.%S")
        folders = (store.replaced / f"{moment}{f'-{n}' if n else ''}" for n in itertools.count())
        kept = next(folder for folder in folders if not folder.exists())
        for path in paths:
            target = kept / path.relative_to(layout.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    return kept


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DefinitionError(
            f"{error.filename or 'A file'} cannot be used: {error.strerror or error}. "
            "Check its path and permissions, and the free space."
        ) from None
