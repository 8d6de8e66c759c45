"""Writing notebooks out as modules: all of them, or on any refusal none."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from pipeline_magic.catalog import FileDataset
from pipeline_magic.errors import DefinitionError, refuse
from pipeline_magic.graph import is_parameter
from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.document import Document, Unreadable, read_document
from pipeline_magic.project.config import Config
from pipeline_magic.project.drift import exported_files, note_exported
from pipeline_magic.project.exports import Batch, export_all, open_documents
from pipeline_magic.project.from_kedro import needs_kedro
from pipeline_magic.project.generated import Mark, read_mark
from pipeline_magic.project.layout import Layout, find_root
from pipeline_magic.project.registry import registry_file
from pipeline_magic.project.writing import read_text, write
from pipeline_magic.store import Store
lazy from pipeline_magic.notebook.export import clashes, is_module_in
lazy from pipeline_magic.project.declared import declared
lazy from pipeline_magic.project.to_kedro.plan import Change, KedroPlan
lazy from pipeline_magic.project.typed_secrets import typed_secrets


@dataclass
class Conversion:
    #: By path from the root: "written", "unchanged" or "removed"; in a check, "out of date" or "unchanged".
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def out_of_date(self) -> bool:
        return "out of date" in self.files.values()


def convert(
    layout: Layout,
    paths: Sequence[Path] | None,
    *,
    check: bool = False,
    overwrite: bool = False,
    target: str | None = None,
) -> Conversion:
    """`paths` of None means every notebook of the project. A Kedro project's `target` is "kedro" unasked."""
    result, started = Conversion(), time.time()
    is_kedros = layout.is_for_kedro and needs_kedro(layout)
    if target == "kedro" and paths is not None and not is_kedros:
        raise DefinitionError("A project moves to Kedro as a whole. Run `convert --all --target kedro`.")
    documents = list(_all_marked(layout, result)) if paths is None else open_documents(layout, paths)
    refuse(
        f"{d.label} has no node cell. Start a cell with %%node, and save the notebook."
        for d in documents
        if not d.is_marked
    )
    batch = export_all(layout, documents)
    config = Config(layout, None, batch.config, batch.names)
    config.sets("")  # raises if a parameter is set twice
    specs = [spec for each in batch.exports for spec in each.specs]
    problems = [*clashes(specs), *_clashes_with_modules(batch), *_misrooted(batch, config)]
    problems += typed_secrets(batch)
    kedro = None
    if target == "kedro" or (target is None and is_kedros):
        kedro = KedroPlan(batch, config, whole=target == "kedro" and paths is None, overwrite=overwrite)
        problems += kedro.problems
    targets = list(_targets(batch, kedro))
    differing = [each for each in targets if each.present != each.text]
    problems += [] if check else [problem for each in differing for problem in _conflicts(each, overwrite)]
    refuse([*problems, *_shared_helpers(batch)])
    for each in targets:
        done = "out of date" if check else "removed" if each.text is None else "written"
        result.files[each.label] = "unchanged" if each.present == each.text else done
    for each in () if check else differing:
        if each.is_by_hand:
            with closing(Store(layout.root)) as store:
                kept = store.set_aside(each.path)
            result.notes.append(f"The hand-edited {each.label} is now {layout.label(kept)}.")
        _write(each)
    if not check:
        note_exported(layout, {document.label for document in documents}, started)
    result.notes += [note for each in batch.exports for note in each.notes]
    result.notes += [*_unprovided(batch, config), *_registry_lines(batch), *_orphans(batch, paths is None)]
    result.notes += kedro.notes if kedro and not check else ()
    return result


type _ForKedro = Change | None


@dataclass(frozen=True)
class _Target:
    """A file of a notebook's export, or one that Kedro needs. A text of None is a file that is not there."""

    layout: Layout
    path: Path
    notebook: str
    text: str | None
    present: str | None
    change: _ForKedro = None

    @property
    def label(self) -> str:
        return self.layout.label(self.path)

    @property
    def mark(self) -> Mark | None:
        return read_mark(self.present or "")

    @property
    def is_by_hand(self) -> bool:
        if self.change:
            return bool(self.change.by_hand)
        return self.present is not None and (self.mark is None or self.mark.edited)


def _targets(batch: Batch, kedro: KedroPlan | None) -> Iterator[_Target]:
    for each in batch.exports:
        for path, text in batch.files(each).items():
            text = kedro.exported.get(path, text) if kedro else text
            target = _Target(batch.layout, path, each.document.label, text, read_text(path))
            if text or target.mark:
                yield target
    for path, change in kedro.changes.items() if kedro else ():
        yield _Target(batch.layout, path, "", change.text, read_text(path), change)


def _conflicts(target: _Target, overwrite: bool) -> Iterator[str]:
    mark, root = target.mark, target.layout.root
    # A new package would hide a module of its name.
    hidden = [folder.with_suffix(".py") for folder in target.path.parents[:2] if not folder.exists()]
    obstacles = [path for path in (*target.path.parents, *hidden) if path.is_file()]
    obstacles += [target.path] * target.path.is_dir()
    if target.change:
        if target.is_by_hand and not overwrite:
            yield (
                f"{target.label} was written by hand, and Kedro needs {target.change.by_hand} changed. "
                "Pass --overwrite, which changes only that and keeps a copy."
            )
    elif obstacles:
        yield f"{target.layout.label(obstacles[0])} is in the way of {target.label}. Move or rename it."
    elif mark and mark.notebook != target.notebook and (root / mark.notebook).is_file():
        yield f"{target.notebook} and {mark.notebook} would both be {target.label}. Rename one notebook."
    elif target.is_by_hand and not overwrite:
        yield (
            f"{target.label} was {'edited' if mark else 'written'} by hand, and {target.notebook} would "
            "replace it. Move the edit into the notebook and pass --overwrite, which keeps a copy."
        )


def _write(target: _Target) -> None:
    if target.text is None:
        target.path.unlink(missing_ok=True)
        return
    write(target.path, target.text)
    if target.path.suffix == ".py" and not target.change:
        for folder in (target.layout.code, target.path.parent):
            (folder / "__init__.py").open("a").close()


def _all_marked(layout: Layout, result: Conversion) -> Iterator[Document]:
    """An unreadable notebook is needed if it seems to have nodes, or had some when it was exported."""
    exported = {mark.notebook for mark in exported_files(layout).values()}
    problems = []
    for path in layout.notebooks():
        label = layout.label(path)
        try:
            document = read_document(path, label)
        except Unreadable as error:
            if error.may_be_marked or label in exported:
                problems.append(str(error))
            result.notes.append(f"{error} It was skipped.")
        else:
            if document.foreign:
                result.notes.append(f"{label} is a notebook in {document.foreign}, so it was skipped.")
            elif document.is_marked and not document.is_copy:
                yield document
    refuse(problems)


def _clashes_with_modules(batch: Batch) -> Iterator[str]:
    layout = batch.layout
    living = {
        file: mark for file, mark in exported_files(layout).items() if (layout.root / mark.notebook).is_file()
    }
    others = [node for node in declared(layout, batch.names) if node.file in living]
    taken = {("node", node.name): node for node in others} | {
        ("output", n): node for node in others for n in node.outputs
    }
    for spec in (spec for each in batch.exports for spec in each.specs):
        for instance in spec.instances:
            for key in [("node", instance.name), *(("output", name) for name in listed(instance.outputs))]:
                if other := taken.get(key):
                    yield (
                        f"{spec.declaration.place}: the {key[0]} `{key[1]}` is also in "
                        f"{layout.label(other.file)}, line {other.line}, from {living[other.file].notebook}. "
                        "Rename one, or if it moved, run `convert --all`."
                    )
                    break


def _shared_helpers(batch: Batch) -> Iterator[str]:
    """Each kernel imports the modules beside its notebook, but a run holds one module of a name."""
    layout = batch.layout
    texts = {
        mark.notebook: read_text(file)
        for file, mark in exported_files(layout).items()
        if file.suffix == ".py"
    }
    texts |= {each.document.label: each.module for each in batch.exports}
    for each in batch.exports:
        for name, folder in each.helpers.items():
            for notebook, text in texts.items():
                beside = (layout.root / notebook).parent
                is_other = layout.label(beside) != folder and notebook != each.document.label
                imports = re.search(rf"^\s*(import|from) {name}\b", text or "", re.MULTILINE)
                if is_other and imports and is_module_in(beside, name):
                    yield (
                        f"{' and '.join(sorted([notebook, each.document.label]))} each import a different "
                        f"`{name}` from beside them, and a run could load only one. Rename one of the two."
                    )


def _misrooted(batch: Batch, config: Config) -> Iterator[str]:
    """With no mark of a root, a kernel's data paths start beside its notebook, and these would not."""
    root = batch.layout.root
    for each in batch.exports:
        folder = each.document.path.parent
        if each.config.get("catalog") and find_root(folder) != root:
            datasets = (
                config.catalog[name] for name in config.catalog.list() if not config.catalog.faults(name)
            )
            paths = (dataset.filepath for dataset in datasets if isinstance(dataset, FileDataset))
            if path := next((p for p in paths if (folder / p).exists() and not (root / p).exists()), None):
                yield (
                    f"{each.config['catalog'][0][0].place}: {path} lies beside the notebook, but after "
                    f"export paths would start at {root}. Run `convert` in the notebook's folder instead."
                )


def _unprovided(batch: Batch, config: Config) -> Iterator[str]:
    # Loading the tasks would import the user's code. A product's name starts with its task's.
    tasks = set(re.findall(r"[\w-]+", read_text(batch.layout.root / "pipeline.yaml") or ""))
    for each in batch.exports:
        for name, spec in each.inputs.items():
            known = name in batch.outputs or config.has_dataset(name) or name == "parameters"
            known = known or name.partition(".")[0] in tasks
            if not (known or (is_parameter(name) and config.sets(name.removeprefix("params:")))):
                yield (
                    f"{spec.declaration.place}: nothing provides `{name}` yet. "
                    "Add it to the configuration before a run."
                )


def _registry_lines(batch: Batch) -> Iterator[str]:
    layout = batch.layout
    text = (read_text(file) or "") if (file := registry_file(layout)) else "find_pipelines"
    # Kedro's own function of that name does not look in nodes/.
    finds_them = "find_pipelines" in text and "kedro.framework.project" not in text
    for name in (each.document.name for each in batch.exports if each.module):
        is_imported = re.search(rf"\bnodes(\.| import (\([^)]*|.*)\b){name}\b", text)
        if file and not finds_them and not is_imported:
            yield (
                f"{layout.label(file)} does not register `{name}` yet. Add these, also to `__default__`:\n"
                f"    from {layout.package}.nodes import {name}\n"
                f'    "{name}": {name}.create_pipeline(),'
            )


def _orphans(batch: Batch, whole_project: bool) -> Iterator[str]:
    layout = batch.layout
    current = {path for each in batch.exports for path, text in batch.files(each).items() if text}
    considered = {each.document.label for each in batch.exports}
    for file, mark in exported_files(layout).items():
        gone = not (layout.root / mark.notebook).is_file()
        if file not in current and (gone or whole_project or mark.notebook in considered):
            fate = "is gone" if gone else "no longer has those cells"
            yield (
                f"{layout.label(file)} came from {mark.notebook}, which {fate}. "
                "It was kept, and runs use it until you delete it."
            )
