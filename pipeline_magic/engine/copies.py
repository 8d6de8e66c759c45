"""A copy of a value that one consumer may change. `last` says that no other will ask for it."""

import copy
import sys
from contextlib import suppress
from typing import Any


def private(value: Any, last: bool) -> Any:
    with suppress(Exception):
        return copy.deepcopy(value)
    # What cannot be copied, such as a connection, is shared. Containers around it are not.
    if type(value) is dict:
        return {key: private(item, last) for key, item in value.items()}
    return type(value)(private(item, last) for item in value) if type(value) in (list, tuple) else value


def of_frame(frame: Any, last: bool) -> Any:
    # Copy-on-write does not guard writes through `.array`, so only the last consumer shares memory.
    return frame.copy(deep=not last)


def copies_on_write(value: Any) -> bool:
    """Cells that hold lists or other objects are shared even by a deep copy of the frame."""
    pandas = sys.modules.get("pandas")
    if not pandas or type(value) not in (pandas.DataFrame, pandas.Series):
        return False
    return not any(
        str(dtype) == "object" for dtype in (set(value.dtypes) if value.ndim == 2 else [value.dtype])
    )
