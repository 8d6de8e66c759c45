"""A dataset that lives in this process."""

import copy
import enum
from typing import Any

from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.errors import DatasetError


class _Nothing(enum.Enum):
    """Unlike `object()`, this is still itself after pickling."""

    YET = 0


_EMPTY: Any = _Nothing.YET
_COPY_MODES = (None, "deepcopy", "copy", "assign")


class MemoryDataset(AbstractDataset):
    """Holds a private copy, and gives out copies; with `copy_mode: assign`, the object itself."""

    def __init__(self, data: Any = _EMPTY, copy_mode: str | None = None, metadata: Any = None) -> None:
        if copy_mode not in _COPY_MODES:
            raise ValueError(f"copy_mode is deepcopy, copy or assign, not {copy_mode!r}")
        self.shares = copy_mode == "assign"
        self._data = _EMPTY if data is _EMPTY else self._copied(data)

    def _copied(self, data: Any) -> Any:
        return data if self.shares else copy.deepcopy(data)

    def load(self) -> Any:
        if not self.exists():
            raise DatasetError("nothing has been saved to this memory dataset yet")
        return self._copied(self._data)

    def save(self, data: Any) -> None:
        self._data = self._copied(data)

    def exists(self) -> bool:
        return self._data is not _EMPTY

    def settings(self) -> dict[str, Any]:
        return {"shares": self.shares}

    def release(self) -> None:
        self._data = _EMPTY
