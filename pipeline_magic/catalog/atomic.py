"""Replacing a file, or the files of a folder, all or nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import filecmp
lazy import shutil
lazy import tempfile

from pipeline_magic.errors import DatasetError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` when the block ends without error.

    The draft has the target's own name, since writers infer formats from it and archives record it.
    """
    target = target.resolve()  # write through a link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a path with the target's name, alone in a folder on the same disk, for `commit`."""
    real = target.resolve()
    beside = real if os.path.ismount(real) and real.is_dir() else real.parent
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=beside) as folder:
        Path(folder, "new").mkdir()
        yield Path(folder, "new", target.name)


def files_in(folder: Path) -> list[str]:
    """At any depth, as relative paths with forward slashes."""
    found = ((Path(parent).relative_to(folder).parts, names) for parent, _, names in os.walk(folder))
    relative = ("/".join([*parents, name]) for parents, names in found for name in names)
    return sorted(name for name in relative if ".saving-" not in name)


def commit(
    draft: Path,
    target: Path,
    supersedes: Callable[[str], bool],
    before_replacing: Callable[[Path, Path], None] | None,
) -> list[Path]:
    """Put the draft in the target's place, and return the files that this wrote.

    Files that a writer left beside the draft go beside the target. A folder is laid over the old one, which
    loses only the files that `supersedes` names. If any step fails, the earlier ones are undone.
    """
    if draft.exists() and target.exists() and draft.is_dir() != target.is_dir():
        old, new = ("folder", "file") if target.is_dir() else ("file", "folder")
        raise DatasetError(f"that path is a {old}, and this value needs a {new}. Move the {old} away")
    moves = {target.parent / name: draft.parent / name for name in files_in(draft.parent)}
    earlier = files_in(target) if draft.is_dir() else []
    doomed = [target / name for name in earlier if supersedes(name) and target / name not in moves]
    written = list(moves)
    # A folder's unchanged files stay as they are, which spares moving and hashing them again.
    for file in (target / name for name in earlier):
        if file in moves and file.is_file() and filecmp.cmp(file, moves[file], shallow=False):
            del moves[file]
    for file in [*moves, *doomed]:
        if before_replacing and file.is_file():
            before_replacing(file, moves.get(file, Path(os.devnull)))
    if draft.is_dir():
        target.mkdir(exist_ok=True)
    with ExitStack() as undo:
        for number, file in enumerate([*moves, *doomed]):
            kept = draft.parent.parent / str(number)
            if file in moves:
                real = file.resolve() if file.is_symlink() else file
                _put(moves[file], real, kept if len(moves) + len(doomed) > 1 else None, undo)
            else:
                os.replace(file, kept)
                undo.callback(os.replace, kept, file)
        undo.pop_all()
    for folder in (folder for file in doomed for folder in file.parents if target in folder.parents):
        with suppress(OSError):
            folder.rmdir()
    return written


def _put(new: Path, file: Path, kept: Path | None, undo: ExitStack) -> None:
    if not file.exists():
        if not file.parent.is_dir():
            file.parent.resolve().mkdir(parents=True, exist_ok=True)
        undo.callback(file.unlink, missing_ok=True)
    else:
        shutil.copymode(file, new)
        if kept:
            try:
                os.link(file, kept)
            except OSError:
                shutil.copy2(file, kept)
            undo.callback(os.replace, kept, file)
    os.replace(new, file)
