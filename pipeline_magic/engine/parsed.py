"""Workbooks are slow to parse, so what one gave is stored. Editing its first node does not parse it again."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine import reasons
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.store import Output, Store
from pipeline_magic.store.values import Unreadable
from pipeline_magic.version import __version__
lazy from pipeline_magic.catalog.tables import ExcelDataset

_FORMAT = "parsed"


def key_of(name: str, dataset: FileDataset, parts: Mapping[str, str]) -> str | None:
    """Of all that decides what loading gives. None if the result is not worth keeping."""
    if type(dataset) is not ExcelDataset:
        return None
    own = (parts[f"{reasons.INPUT}:{name}"], parts[f"{reasons.ENTRY}:{name}"])
    around = [item for item in parts.items() if item[0].startswith((reasons.LIBRARY, reasons.OPTION))]
    return digest_plain((__version__, own, around))


def recall(store: Store, key: str) -> Any:
    """None if it is not there."""
    if fields := store.recall(key, _FORMAT):
        with suppress(Unreadable):
            return store.values.get(Output.decoded(fields), {})
    return None


def keep(store: Store, key: str, value: Any) -> None:
    if (output := store.values.put(value, {})).checksum:
        store.remember(key, _FORMAT, output)
