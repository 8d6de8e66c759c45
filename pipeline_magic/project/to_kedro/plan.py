"""All that has to change for `kedro run` to run a project. Nothing is written here."""

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline_magic.errors import DefinitionError, quoted
from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.export import Export, is_module_in
from pipeline_magic.project.conf_files import LOCAL_IGNORE, conf_files
from pipeline_magic.project.config import Config
from pipeline_magic.project.exports import Batch
from pipeline_magic.project.generated import is_stamped, marked, read_mark, stamped, unmarked
from pipeline_magic.project.registry import REGISTRY, registry_file
from pipeline_magic.project.rewriting import Source
from pipeline_magic.project.to_kedro import files, seeds, settings
from pipeline_magic.project.to_kedro.catalog import Respelling
from pipeline_magic.project.to_kedro.code import translated, wiring_faults
from pipeline_magic.project.to_kedro.hooks import plugins
from pipeline_magic.project.to_kedro.tidied import untidy
from pipeline_magic.project.writing import files_in, obstacles, read_text
from pipeline_magic.project.yaml_text import parse_mapping
from pipeline_magic.source.trees import modules_imported


@dataclass(frozen=True)
class Change:
    """A file that is no notebook's. A text of None removes it."""

    text: str | None
    #: What changes in something that a person wrote. It takes `--overwrite`, and a copy is kept.
    by_hand: str = ""


class KedroPlan:
    """With `whole` false, the project is Kedro's already, and only gets what its notebooks need."""

    def __init__(self, batch: Batch, config: Config, whole: bool, overwrite: bool) -> None:
        self._batch, self._layout = batch, batch.layout
        self._is_leaving = not batch.layout.is_for_kedro
        self.problems: list[str] = []
        self.notes: list[str] = []
        #: The notebooks' files, translated.
        self.exported: dict[Path, str | None] = {}
        self.changes: dict[Path, Change] = {}
        for each in batch.exports:
            with self._collecting():
                self._notebook(each)
        today = self._catalogs(whole, overwrite)
        if whole:
            self._modules()
            with self._collecting():
                self._frame()
        self._settings(today)
        if self._is_leaving:
            self._farewell(config)
        self.problems += obstacles(self._layout, self.changes)

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except DefinitionError as error:
            self.problems += error.problems

    def _text(self, path: Path) -> str:
        """As it will be."""
        if path in self.changes:
            return self.changes[path].text or ""
        return self.exported.get(path, read_text(path)) or ""

    def _notebook(self, export: Export) -> None:
        layout, label = self._layout, export.document.label
        faults = [
            f"{spec.declaration.place}: {fault}"
            for spec in export.specs
            for each in spec.instances
            for fault in wiring_faults(
                each.name, bool(each.inputs or each.outputs), [each.name, *each.options.get("tags", ())]
            )
        ]
        for cell, text in export.config.get("catalog", ()):
            faults += Respelling(text, cell.place, layout.package).faults
        self.problems += faults
        if faults:
            return
        for path, ours in self._batch.files(export).items():
            if ours and (mark := read_mark(ours)):
                text = unmarked(ours)
                if path.suffix == ".py":
                    text = translated(text, f"{label}, as exported", layout.package)
                    text += seeds.seed_table(layout, export)
                elif path.name.startswith("catalog"):
                    text = Respelling(text, label, layout.package).text
                self.exported[path] = ours if text == unmarked(ours) else marked(text, label, mark.source)
            elif read_mark(read_text(path) or ""):
                self.exported[path] = None

    def _rewrite(self, path: Path, text: str, what: str) -> None:
        present = read_text(path) or ""
        if text != present:
            mark = read_mark(present)
            if mark and not mark.edited:
                self.changes[path] = Change(marked(unmarked(text), mark.notebook, mark.source))
            else:
                self.changes[path] = Change(text, "" if present == REGISTRY else what)

    def _catalogs(self, whole: bool, overwrite: bool) -> dict[str, str]:
        """Returns the older spellings that stay in hand-written files."""
        today: dict[str, str] = {}
        for file in conf_files(self._layout, "catalog"):
            text, label = read_text(file) or "", self._layout.label(file)
            if not (read_mark(text) and file in self.exported):
                with self._collecting():
                    parse_mapping(text, label)
                    found = Respelling(text, label, self._layout.package)
                    self.problems += found.faults if whole else ()
                    if whole and overwrite:
                        self._rewrite(file, found.text, "its older spellings")
                    elif found.today:
                        today |= found.today
                        note = (
                            f"{label} has older spellings ({quoted(found.today)}), which spellings.py "
                            "translates for Kedro. With --overwrite, the file itself is respelt."
                        )
                        self.notes += [note] * whole
        return today

    def _modules(self) -> None:
        layout = self._layout
        helpers = [
            place
            for each in self._batch.exports
            for name, folder in each.helpers.items()
            for place in (layout.root / folder / name, layout.root / folder / f"{name}.py")
        ]
        tests = [layout.root / "tests", layout.src / "tests"]
        for file in dict.fromkeys(f for place in (layout.src, *helpers, *tests) for f in files_in(place)):
            if file.suffix != ".py" or file in self.exported:
                continue
            text, label = read_text(file) or "", layout.label(file)
            is_test = any(folder in file.parents for folder in tests)
            try:
                self._rewrite(file, translated(text, label, layout.package), "its imports")
                if self._is_leaving and not is_test:
                    self.problems += self._surprises(Source(text, label), text, file)
            except DefinitionError as error:
                # A test that cannot move does not keep the pipelines from running.
                (self.notes if is_test else self.problems).extend(error.problems)

    def _surprises(self, source: Source, text: str, file: Path) -> Iterator[str]:
        """What Kedro would take, with another result."""
        for call in seeds.seeding_calls(source):
            yield (
                f"{call} gives each node a stream of its own here, and all nodes one in Kedro. "
                "Seed inside the nodes that draw."
            )
        layout = self._layout
        if layout.src in file.parents and "sys.path" not in text:
            for name in sorted(modules_imported(ast.walk(source.tree), "")):
                marks = (layout.root / f"{name}.py", layout.root / name / "__init__.py")
                if any(map(Path.is_file, marks)) and not is_module_in(layout.src, name):
                    yield (
                        f"{source.label} imports `{name}` from the project's root, where Kedro does not "
                        "look. Move it into src/."
                    )

    def _frame(self) -> None:
        layout = self._layout
        if (layout.root / "pipeline.yaml").is_file():
            self.problems.append(
                "pipeline.yaml: Kedro has no tasks that are scripts, notebooks or SQL. Write them as nodes, "
                "or move the file out of the project."
            )
        self._registry()
        wanted = {layout.code / "__init__.py": ""}
        if not (layout.root / "conf/local/.gitkeep").exists():
            wanted[layout.root / "conf/local/.gitignore"] = LOCAL_IGNORE
        for kind in ("catalog", "parameters"):
            planned = [path for path, text in self.exported.items() if text and path.name.startswith(kind)]
            if not planned and not set(conf_files(layout, kind, "base")) - set(self.exported):
                wanted[layout.root / f"conf/base/{kind}.yml"] = "# Kedro wants this file, even if empty.\n"
        self.changes |= {path: Change(text) for path, text in wanted.items() if not path.exists()}
        code = [*layout.code.rglob("*.py"), *self.changes]
        if any(f"{layout.package}.discovery" in self._text(path) for path in code):
            self._support("discovery.py", files.DISCOVERY, "find_pipelines")
        toml = layout.root / "pyproject.toml"
        present = read_text(toml) or ""
        text = files.pyproject(layout, present)
        self.changes[toml] = Change(text, "" if text.startswith(present) else "its [tool.kedro]")

    def _registry(self) -> None:
        layout = self._layout
        file = layout.code / "pipeline_registry.py"
        older = [("hooks", each, f"{each}.register_pipelines()") for each in self._registering_hooks]
        gives_way = registry_file(layout) == layout.code / "pipeline.py" and read_text(file) == REGISTRY
        is_theirs = file.exists() and not (gives_way or is_stamped(self._text(file)))
        if not is_theirs and "create_pipelines" in self._text(layout.code / "pipeline.py"):
            older.append(("pipeline", "create_pipelines", "create_pipelines()"))
        if self._is_leaving and len(older) + is_theirs > 1:
            self.problems.append(
                f"{layout.label(layout.code / 'hooks.py')}: Kedro 1 has no `register_pipelines` hook. "
                f"Register all pipelines in {layout.label(file)}, and remove the hook."
            )
        if not is_theirs:
            text = translated(REGISTRY, file.name, layout.package)
            for module, name, call in older:
                home = f"{layout.package}.{module}"
                text = files.DELEGATING_REGISTRY.format(module=home, name=name.removesuffix("()"), call=call)
            self.changes[file] = Change(stamped(text))
        elif not re.search("__default__|find_pipelines", self._text(file)):
            self.problems.append(
                f"{layout.label(file)}: Kedro wants a register_pipelines() here that gives a "
                "`__default__` pipeline. Add it."
            )

    @cached_property
    def _plugins(self) -> dict[str, set[str]]:
        file = self._layout.code / "hooks.py"
        with self._collecting():
            return plugins(Source(read_text(file) or "", self._layout.label(file)).tree)
        return {}

    @property
    def _registering_hooks(self) -> list[str]:
        return [each for each, events in self._plugins.items() if "register_pipelines" in events]

    def _support(self, name: str, text: str | None, offers: str) -> None:
        """A module of ours, unless the user has made it theirs."""
        path = self._layout.code / name
        present = read_text(path)
        if is_stamped(present or "") or (present is None and text):
            self.changes[path] = Change(text and stamped(text))
        elif text and offers not in (present or ""):
            self.problems.append(
                f"{self._layout.label(path)} is needed for Kedro's `{offers}`. Rename yours."
            )

    def _settings(self, today: dict[str, str]) -> None:
        layout = self._layout
        conf = [*(layout.root / "conf").rglob("*.y*ml"), *self.exported]
        modules = [*layout.code.glob("nodes/*.py"), *self.exported]
        seeded = any(f"\n{seeds.TABLE} = " in self._text(path) for path in modules)
        secrets = conf_files(layout, "credentials")
        needed = [
            *settings.hooks(layout.package, self._plugins, seeded),
            *settings.loader(
                layout.package,
                respells=bool(today),
                reads_variables=any("${oc.env:" in self._text(path) for path in conf if path not in secrets),
                has_more_globals=any(file.name != "globals.yml" for file in conf_files(layout, "globals")),
            ),
        ]
        file = layout.code / "settings.py"
        present = read_text(file)
        if present is None or is_stamped(present):
            self.changes[file] = Change(stamped(settings.module_text(needed)))
        else:
            for each in needed:
                if each.sign not in present and (self._is_leaving or each.sign == "SeedHooks"):
                    instead = ", or pass --overwrite to respell the catalog" * (
                        each.sign == "RespellingLoader"
                    )
                    self.problems.append(
                        f"{layout.label(file)} was written by hand, and Kedro needs more in it. "
                        f"Merge these lines into it{instead}:\n"
                        + textwrap.indent(f"{each.imports}\n{each.assignment}".strip(), "    ")
                    )
        for name, text, offers in (
            ("seeding.py", files.SEEDING if seeded else None, "SeedHooks"),
            ("spellings.py", files.spellings(today) if today else None, "RespellingLoader"),
        ):
            if text or offers not in self._text(file):
                self._support(name, text, offers)

    def _farewell(self, config: Config) -> None:
        instances = [i for each in self._batch.exports for spec in each.specs for i in spec.instances]
        made = {name for each in instances for name in listed(each.outputs)}
        read = {name for each in instances for name in listed(each.inputs)}
        # A catalog that needs this machine's credentials or `--params` cannot be looked into.
        with suppress(DefinitionError):
            self.problems += untidy(config.catalog, config.dataset_names - self._batch.outputs)
        if lost := sorted(name for name in made - read if not config.has_dataset(name)):
            self.notes.append(
                f"Kedro keeps only what the catalog lists. Add entries to keep {quoted(lost)} after a run."
            )
        self.notes.append(
            "This is a Kedro 1 project now: install kedro and kedro-datasets, and use `kedro run`. "
            "From here on, `convert` writes for Kedro."
        )
