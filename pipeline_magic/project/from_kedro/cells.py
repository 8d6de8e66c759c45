"""`%%catalog` and `%%params` cells, as files that Kedro's own loader reads beside those of `conf/base/`."""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml

from pipeline_magic.errors import DefinitionError
from pipeline_magic.project.config import CELL_KINDS, ConfigText
from pipeline_magic.project.generated import read_mark
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.writing import read_text
from pipeline_magic.project.yaml_text import parse_mapping
lazy from pipeline_magic.project.to_kedro.catalog import Respelling


def lay_over(loader: Any, layout: Layout, cells: Sequence[ConfigText], notebooks: Collection[str]) -> None:
    """The cells take the place of the copies that were exported from `notebooks`."""
    for kind in CELL_KINDS.values():
        exported = (layout.config_file(kind, name) for name in notebooks)
        copies = {path for path in exported if read_mark(read_text(path) or "")}
        texts = [(cell.place, _for_kedro(cell, layout)) for cell in cells if cell.kind == kind]
        if texts or copies:
            loader[kind] = _loaded(loader, kind, texts, copies)


def _for_kedro(cell: ConfigText, layout: Layout) -> str:
    """As `convert` would write it."""
    values = parse_mapping(cell.text, cell.place).values
    text = yaml.safe_dump({k: v for k, v in values.items() if k not in cell.dropped}, sort_keys=False)
    return Respelling(text, cell.place, layout.package).text if cell.kind == "catalog" else text


def _loaded(loader: Any, kind: str, texts: list[tuple[str, str]], without: set[Path]) -> Any:
    """The loader reads only folders, so it is shown a private one with the files of this kind."""
    source = Path(loader.conf_source)
    patterns = getattr(loader, "config_patterns", {}).get(kind, ["**"])
    with tempfile.TemporaryDirectory() as folder:
        for env in filter(Path.is_dir, source.iterdir()):
            Path(folder, env.name).mkdir()
            names = {name for each in patterns for name in glob.glob(each, root_dir=env, recursive=True)}
            for file in {env / name for name in names if (env / name).is_file()} - without:
                copy = Path(folder, file.relative_to(source))
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        base = Path(folder, getattr(loader, "base_env", "base"))
        for number, (place, text) in enumerate(texts, 1):
            name = re.sub(r"[^\w, ]", "_", place)
            (base / f"{kind} {number} ({name}).yml").write_text(text, "utf-8")
        loader.conf_source = folder
        try:
            return loader[kind]
        except ValueError as error:
            raise DefinitionError(str(error).replace(folder + os.sep, f"{source.name}/")) from None
        finally:
            loader.conf_source = str(source)
