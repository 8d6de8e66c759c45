"""Kedro's layout of versions: FILEPATH/2024-05-01T12.30.00.000Z/FILENAME."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pipeline_magic.catalog.base import AbstractDataset, VersionNotFoundError
from pipeline_magic.errors import DatasetError, suggest

_FORMAT = "%Y-%m-%dT%H.%M.%S.%fZ"
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z")


class Version(NamedTuple):
    """Which version to load and which to save. None means the newest, and a new one."""

    load: str | None
    save: str | None


def new_stamps(known: Sequence[str] = ()) -> Iterator[str]:
    """Names that sort after every known one, even if the clock has not moved on."""
    moment, tick = datetime.now(UTC), timedelta(milliseconds=1)
    if last := max(filter(_STAMP.fullmatch, known), default=None):
        moment = max(moment, datetime.strptime(last, _FORMAT).replace(tzinfo=UTC) + tick)
    while True:
        yield moment.strftime(_FORMAT)[:-4] + "Z"
        moment += tick


def require_version(dataset: AbstractDataset, version: str) -> None:
    if not dataset.versioned:
        raise DatasetError("it has no versions. Set `versioned: true`, or ask for no version")
    if version not in (known := dataset.versions()):
        hint = suggest(version, known) or f" It has: {', '.join(known[-5:]) or 'none'}."
        raise VersionNotFoundError(f"it has no version `{version}`.{hint}")


def none_saved() -> VersionNotFoundError:
    return VersionNotFoundError("no version has been saved yet. Run the node that makes it")


def taken(version: str) -> DatasetError:
    return DatasetError(f"its version `{version}` exists already. Save under another, or under none")
