"""`conf/`: catalog, parameters, credentials and globals, merged by Kedro's rules."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import DataCatalog
from pipeline_magic.catalog.yaml_checks import MOST_BYTES, too_large
from pipeline_magic.engine.workspace import has_parameter
from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.project.conf_files import conf_files
from pipeline_magic.project.generated import read_mark
from pipeline_magic.project.interpolation import interpolated
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.nested import merged, overridden
from pipeline_magic.project.yaml_text import parse_mapping

#: The kind of file that each cell magic stands for.
CELL_KINDS = {"catalog": "catalog", "params": "parameters"}


@dataclass(frozen=True)
class ConfigText:
    """A file's content, or a cell's."""

    kind: str
    place: str
    text: str
    #: Top-level keys that a later cell has replaced.
    dropped: frozenset[str] = frozenset()


@dataclass
class _Layer:
    """One kind of file, in one environment."""

    values: dict[Any, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    templated: bool = False


class Config:
    """`cells` count as files in `conf/base`, in place of the copies exported from `notebooks`."""

    def __init__(
        self,
        layout: Layout,
        env: str | None = None,
        cells: Sequence[ConfigText] = (),
        notebooks: Collection[str] = (),
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self._layout, self._cells = layout, cells
        conf = layout.root / "conf"
        env = env or os.environ.get("KEDRO_ENV")
        exists = (conf / str(env)).is_dir() or (layout.root / f"env.{env}.yaml").is_file()
        if env and env not in ("base", "local") and not exists:
            known = os.listdir(conf) if conf.is_dir() else []
            raise DefinitionError(
                f"There is no environment `{env}`.{suggest(env, known)} Create conf/{env}/."
            )
        self._envs = dict.fromkeys(["base", env or "local"])
        self._copies = {layout.config_file(kind, name) for kind in CELL_KINDS.values() for name in notebooks}
        self._overrides = overrides or {}
        #: Whether any file asks for `${runtime_params:...}`.
        self.reads_overrides = False

    def _texts(self, kind: str, env: str) -> Iterator[ConfigText]:
        for path in conf_files(self._layout, kind, env):
            text = self._read(path)
            if not (path in self._copies and read_mark(text)):
                yield ConfigText(kind, self._layout.label(path), text)
        if env == "base":
            yield from (cell for cell in self._cells if cell.kind == kind)

    def _read(self, path: Path) -> str:
        try:
            if path.stat().st_size > MOST_BYTES:
                raise too_large(self._layout.label(path))
            return path.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
            raise DefinitionError(
                f"{self._layout.label(path)} cannot be read: {cause}. Save it as UTF-8."
            ) from None

    def _layer(self, kind: str, env: str) -> _Layer:
        """Files of one environment add up."""
        layer = _Layer()
        values, places = layer.values, layer.places
        for item in self._texts(kind, env):
            layer.templated |= "${" in item.text
            self.reads_overrides |= "${runtime_params" in item.text
            parsed = parse_mapping(item.text, item.place)
            for key, value in parsed.values.items():
                if key in item.dropped:
                    continue
                place = f"{item.place}, line {parsed.lines.get(str(key), 1)}"
                if key in values and str(key).startswith("_"):
                    value = merged(values[key], value)
                elif key in values:
                    both = (places[str(key)], place)
                    value = _united(values[key], value, str(key), both, kind == "parameters")
                values[key], places[str(key)] = value, place
        return layer

    def _keys(self, kind: str) -> dict[Any, Any]:
        return {key: value for env in self._envs for key, value in self._layer(kind, env).values.items()}

    def _resolved(self, kind: str) -> tuple[dict[Any, Any], dict[str, str]]:
        """A later environment replaces top-level keys whole. `${key}` looks in its own environment first."""
        layers = [self._layer(kind, env) for env in self._envs]
        overrides = self._overrides if kind == "parameters" else {}
        written = {key: value for layer in layers for key, value in layer.values.items()}
        result = overridden(written, overrides)
        places = {key: place for layer in layers for key, place in layer.places.items()}
        owners = {key: layer for layer in layers for key in layer.values}
        for layer in (layer for layer in layers if layer.templated):
            result |= interpolated(
                overridden(written | layer.values, overrides),
                [key for key in layer.values if owners[key] is layer],
                places | layer.places,
                {} if kind == "globals" else self._globals,
                overridden({}, self._overrides),
                kind == "credentials",
            )
        return result, places

    def values(self, kind: str) -> dict[Any, Any]:
        """With each `${...}` filled in. They are shared with the parser's cache: copy before changing."""
        return self._resolved(kind)[0]

    @cached_property
    def _globals(self) -> dict[str, Any]:
        return self.values("globals")

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.values("parameters")

    @cached_property
    def dataset_names(self) -> set[str]:
        """Needs no credentials and no run-time parameters."""
        return set(self._unfilled)

    def has_dataset(self, name: str) -> bool:
        """As `name in dataset_names`, but a pattern counts too."""
        return name in self._unfilled

    @cached_property
    def _unfilled(self) -> DataCatalog:
        return DataCatalog.from_config(dict.fromkeys(map(str, self._keys("catalog"))))

    def sets(self, parameter: str) -> bool:
        """Whether the files themselves have this parameter, as `a.b`."""
        return has_parameter(self._keys("parameters"), parameter)

    @cached_property
    def catalog(self) -> DataCatalog:
        entries, places = self._resolved("catalog")
        named = {str(name): entry for name, entry in entries.items()}
        return DataCatalog.from_config(
            named, self.values("credentials"), root=self._layout.root, places=places
        )


def _united(one: Any, other: Any, key: str, places: tuple[str, str], nests: bool) -> Any:
    """Two parameter files may add to one mapping, as long as they set different keys in it."""
    if not (nests and isinstance(one, dict) and isinstance(other, dict)):
        raise DefinitionError(f"`{key}` is defined twice: at {places[0]}, and at {places[1]}. Keep one.")
    both = {
        inner: _united(one[inner], other[inner], f"{key}.{inner}", places, nests)
        for inner in one.keys() & other
    }
    return one | other | both
