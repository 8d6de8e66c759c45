"""What defines a dataset that was made in Python, wherever the project lies."""

from __future__ import annotations

import os
from pathlib import Path, PurePath
from typing import Any

# Notes, and what a dataset finds out for itself.
_INCIDENTAL = {"metadata", "_cached_load_version", "_cached_save_version", "_cached_partitions"}


def portable(value: Any, root: Path) -> Any:
    """The same settings, with paths that start at the root and without the time of this session."""
    if isinstance(value, str | PurePath):
        return str(value).replace(f"{root}{os.sep}", "").replace(f"{root.as_posix()}/", "")
    if isinstance(value, dict):
        return {key: portable(item, root) for key, item in value.items() if key not in _INCIDENTAL}
    if getattr(type(value), "_fields", None) == ("load", "save"):
        return "versioned"
    if type(value) in (list, tuple):
        return [portable(item, root) for item in value]
    return value
