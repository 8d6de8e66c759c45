"""What a run or a status is asked for: the same flags from Python, a magic and the command line."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline_magic.engine.runners import Runner
from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.graph import Pipeline
from pipeline_magic.project.from_kedro.pipelines import adapted
from pipeline_magic.project.yaml_text import parse_value

_ALIASES = {
    "node": "nodes",
    "node_names": "nodes",
    "tag": "tags",
    "namespace": "namespaces",
    "notebook": "notebooks",
}
SLICES = ("nodes", "tags", "from_nodes", "to_nodes", "from_inputs", "to_outputs", "namespaces")
# A comma starts the next parameter only outside brackets and quotes, and before `name=`.
_NEXT_PARAMETER = re.compile(r"""\[[^]]*]|{[^}]*}|"[^"]*"|'[^']*'|(,)(?=\s*[\w.-]+\s*(=|:(?!//)))""")


@dataclass(frozen=True)
class Request:
    pipeline: Pipeline | list[str] = field(default_factory=list)
    notebooks: list[Path] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    from_nodes: list[str] = field(default_factory=list)
    to_nodes: list[str] = field(default_factory=list)
    from_inputs: list[str] = field(default_factory=list)
    to_outputs: list[str] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    params: Mapping[str, Any] = field(default_factory=dict)
    load_versions: Mapping[str, str] = field(default_factory=dict)
    env: str | None = None
    runner: str | Runner | type[Runner] | None = None
    parallel: bool = False
    workers: int | None = None
    address: str | None = None
    only: bool = False
    force: bool = False
    keep_going: bool = False

    @classmethod
    def of(cls, **flags: Any) -> Request:
        known = [each.name for each in dataclasses.fields(cls)]
        values: dict[str, Any] = {}
        for flag, value in flags.items():
            name = _ALIASES.get(flag, flag)
            if name not in known:
                raise DefinitionError(f"There is no flag `{flag}`.{suggest(flag, known) or f' Use {known}.'}")
            if value is None:
                continue
            value = adapted(value)
            if name in SLICES or (name == "pipeline" and not isinstance(value, Pipeline)):
                value = _names(value, name)
            elif name == "notebooks":
                value = [Path(path).absolute() for path in _several(value)]
            elif name == "params" and not isinstance(value, Mapping):
                value = dict(pair for text in _several(value) for pair in _parameters(text))
            elif name == "load_versions" and not isinstance(value, Mapping):
                value = dict(map(_version, _names(value, name)))
            values[name] = value
        return cls(**values)

    @property
    def selects(self) -> bool:
        """Whether it asks for less than everything."""
        return bool(self.pipeline or self.notebooks or any(getattr(self, flag) for flag in SLICES))

    def as_kedro_params(self) -> dict[str, Any]:
        """What hooks get as `run_params`."""
        names = self.pipeline if isinstance(self.pipeline, list) else []
        return {
            **{flag: getattr(self, flag) for flag in SLICES if flag != "nodes"},
            "node_names": self.nodes,
            "pipeline_names": names or ["__default__"],
            "pipeline_name": ",".join(names) or None,
            "env": self.env or "local",
            "load_versions": dict(self.load_versions),
            "runtime_params": dict(self.params),
            "extra_params": dict(self.params),
            "runner": str(self.runner or "SequentialRunner"),
            "only_missing_outputs": False,
        }

    def sliced(self, pipeline: Pipeline) -> Pipeline:
        return pipeline.filter(
            self.tags,
            self.from_nodes,
            self.to_nodes,
            self.nodes,
            self.from_inputs,
            self.to_outputs,
            self.namespaces,
        )


def _several(value: Any) -> Iterable[Any]:
    return [value] if isinstance(value, str | os.PathLike) or not isinstance(value, Iterable) else value


def _names(value: Any, flag: str) -> list[str]:
    texts = list(_several(value))
    if not all(isinstance(text, str) for text in texts):
        raise DefinitionError(f"`{flag}` takes names, not {value!r}.")
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def _parameters(text: str) -> Iterable[tuple[str, Any]]:
    cuts = [match.start() for match in _NEXT_PARAMETER.finditer(text) if match[1]]
    for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True):
        match = re.fullmatch(
            r"\s*(?:params:(?=[\w.-]+=))?([\w.-]+)\s*[=:](.*)", text[start + 1 : end], re.DOTALL
        )
        if not match:
            raise DefinitionError(
                f"--params takes name=value, such as model.depth=3, not `{text[start + 1 : end]}`."
            )
        yield match[1], parse_value(match[2].strip())


def _version(text: str) -> tuple[str, str]:
    name, colon, version = text.partition(":")
    if not (name and colon and version):
        raise DefinitionError(f"--load-versions takes dataset:version, not `{text}`.")
    return name, version
