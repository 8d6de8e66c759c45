"""The files in `conf/` as they are written, with no `${...}` filled in: what is filled in may be a secret."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipeline_magic.project.layout import Layout
from pipeline_magic.project.nested import merged
from pipeline_magic.project.writing import read_text
from pipeline_magic.project.yaml_text import parse_mapping

LOCAL_IGNORE = "# This folder is for secrets. Git keeps the folder, and nothing in it.\n*\n!.gitignore\n"

_KINDS = ("catalog", "parameters", "credentials", "globals")
_SUFFIXES = (".yml", ".yaml", ".json")


def conf_files(layout: Layout, kind: str, env: str | None = None) -> list[Path]:
    """Those of one environment, or else of all."""
    conf = layout.root / "conf"
    homes = [conf / env] if env else sorted(conf.glob("*"))
    return [file for home in homes for file in _files(home) if _kind_of(file.relative_to(home)) == kind]


def _files(home: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(home):
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        for name in sorted(files):
            if name[0] != "." and name.lower().endswith(_SUFFIXES):
                yield Path(folder, name)


def _kind_of(path: Path) -> str | None:
    return next((kind for part in path.parts for kind in _KINDS if part.lower().startswith(kind)), None)


def values_in(layout: Layout, files: Iterable[Path]) -> dict[Any, Any]:
    values: dict[Any, Any] = {}
    for file in files:
        values = merged(values, parse_mapping(read_text(file) or "", layout.label(file)).values)
    return values
