"""What defines a dataset that was made in Python, wherever the project lies."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

# Notes, and what a dataset finds out for itself.
_INCIDENTAL = {"metadata", "written", "_cached_load_version", "_cached_save_version", "_cached_partitions"}


def portable(settings: Mapping[str, Any], root: Path) -> dict[str, Any]:
    """The same settings, with paths that start at the root and without the time of this session."""
    return {key: _portable(value, root) for key, value in settings.items() if key not in _INCIDENTAL}


def _portable(value: Any, root: Path) -> Any:
    if isinstance(value, str | PurePath):
        return str(value).replace(f"{root}{os.sep}", "").replace(f"{root.as_posix()}/", "")
    if type(value) is dict:
        return {key: _portable(item, root) for key, item in value.items()}
    if getattr(type(value), "_fields", None) == ("load", "save"):
        return "versioned"
    if type(value) in (list, tuple):
        return type(value)(_portable(item, root) for item in value)
    return value
