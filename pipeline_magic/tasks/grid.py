"""`grid`: one task for each combination of parameters, named as Ploomber names them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy from jinja2 import StrictUndefined, Template

from pipeline_magic.errors import quoted
from pipeline_magic.tasks.calls import computed
from pipeline_magic.tasks.document import Section


@dataclass(frozen=True)
class Variant:
    """One of the tasks that an entry stands for. Without a grid, it has no index and changes nothing."""

    entry: Section
    params: Mapping[str, Any] = field(default_factory=dict)
    index: int | None = None

    def task_name(self, name: str) -> str:
        if self.index is None:
            return name
        return self._rendered(name, "name") if "[[" in name else f"{name}{self.index}"

    def file(self, text: str) -> str:
        if self.index is None:
            return text
        path = Path(text)
        suffixes = "".join(path.suffixes)
        numbered = path.parent / f"{path.name.removesuffix(suffixes)}-{self.index}{suffixes}"
        return self._rendered(str(numbered), "product")

    def relation(self, name: str) -> str:
        return name if self.index is None else self._rendered(f"{name}-{self.index}", "product")

    def _rendered(self, text: str, key: str) -> str:
        if "[[" not in text:
            return text

        try:
            template = Template(
                text, variable_start_string="[[", variable_end_string="]]", undefined=StrictUndefined
            )
            return str(template.render(self.params))
        except Exception as error:
            raise self.entry.error(
                key, f"a [[placeholder]] in `{key}` cannot be filled in ({error}). Use {quoted(self.params)}."
            ) from None


def variants(entry: Section, params: Mapping[str, Any], root: Path) -> list[Variant]:
    grid = entry.get("grid", (dict, list), "lists of values by parameter name")
    if grid is None:
        return [Variant(entry, params)]
    if entry.values.get("name") is None:
        entry.fault("grid", "a task with a `grid` needs a `name`. Add one, such as `fit-`.")
    section = entry.child("grid")
    parts = [section] if isinstance(grid, dict) else [section.child(index) for index in range(len(grid))]
    combinations = [each for part in parts for each in _combinations(part, params, root)]
    if not combinations:
        raise entry.error("grid", "this `grid` gives no task. Give each parameter at least one value.")
    return [Variant(entry, {**each, **params}, index) for index, each in enumerate(combinations)]


def _combinations(part: Section, params: Mapping[str, Any], root: Path) -> Iterator[dict[str, Any]]:
    if not isinstance(part.values, dict):
        raise part.error(None, "`grid` takes lists of values by parameter name.")
    axes = computed(part, root)
    if both := [name for name in axes if name in params]:
        raise part.error(both[0], f"{quoted(both)} is in both `grid` and `params`. Keep one.")
    choices = (
        axis if isinstance(axis, Iterable) and not isinstance(axis, str) else [axis] for axis in axes.values()
    )
    for values in itertools.product(*choices):
        yield dict(zip(axes, values, strict=True))
