"""The unfinished files of a run or a worker that was killed."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
lazy import shutil

from pipeline_magic.engine.assess import Assessor


def remove(assessor: Assessor) -> None:
    """Only call it under the run's lock, while no node is running."""
    assessor.store.values.remove_drafts()
    names: dict[Path, set[str]] = defaultdict(set)
    for dataset in filter(None, map(assessor.data.local, assessor.plan.pipeline.producers)):
        path = dataset.path.resolve()
        names[path.parent].add(path.name)
        with suppress(OSError, ValueError):
            if dataset.versioned:
                _remove_drafts(newest := max(path.iterdir()), {path.name})
                newest.rmdir()  # unless the version is there
    for folder, own in names.items():
        _remove_drafts(folder, own)


def _remove_drafts(folder: Path, names: set[str]) -> None:
    for draft in folder.glob(".saving-*/"):
        with suppress(OSError):
            # Anything else in it, or a suffix to its name, means earlier files that were set aside.
            inside = {path.name for path in [*draft.iterdir(), *draft.glob("new/*")]}
            if "." not in draft.name[1:] and inside <= {"new", *names}:
                shutil.rmtree(draft)
