"""Writing notebooks out as modules: all of them, or on any refusal none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from pipeline_magic.catalog import FileDataset
from pipeline_magic.catalog.atomic import replacing
from pipeline_magic.errors import DefinitionError, refuse
from pipeline_magic.fingerprint.files import stamp
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.graph import is_parameter
from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.document import Document, read_document
from pipeline_magic.notebook.export import clashes
from pipeline_magic.project.config import CELL_KINDS, Config
from pipeline_magic.project.declared import declared
from pipeline_magic.project.exports import Batch, export_all, open_documents
from pipeline_magic.project.generated import Mark, read_mark
from pipeline_magic.project.layout import Layout, find_root
from pipeline_magic.project.registry import registry_file
from pipeline_magic.store import Store


@dataclass
class Conversion:
    #: By path from the root: "written", "unchanged" or "removed"; in a check, "out of date" or "unchanged".
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def out_of_date(self) -> bool:
        return "out of date" in self.files.values()


def convert(
    layout: Layout, paths: Sequence[Path] | None, *, check: bool = False, overwrite: bool = False
) -> Conversion:
    """`paths` of None means every notebook of the project."""
    result = Conversion()
    documents = list(_all_marked(layout, result)) if paths is None else open_documents(layout, paths)
    refuse(
        f"{d.label} has no node cell. Start a cell with %%node, and save the notebook."
        for d in documents
        if not d.is_marked
    )
    batch = export_all(layout, documents)
    config = Config(layout, None, batch.config, batch.names)
    config.sets("")  # raises if a parameter is set twice
    changes: dict[Path, str | None] = {}
    by_hand = []
    problems = [
        *clashes([spec for each in batch.exports for spec in each.specs]),
        *_clashes_with_modules(batch),
    ]
    problems += _misrooted(batch, config)
    for each in batch.exports:
        for path, text in batch.files(each).items():
            present, label = _read(path), layout.label(path)
            mark = read_mark(present or "")
            if text is None and not mark:
                continue
            result.files[label] = (
                "unchanged"
                if present == text
                else "out of date"
                if check
                else "written"
                if text
                else "removed"
            )
            if present == text or check:
                continue
            changes[path] = text
            if mark and mark.notebook != each.document.label and (layout.root / mark.notebook).is_file():
                problems.append(
                    f"{each.document.label} and {mark.notebook} would both be {label}. Rename one notebook."
                )
            elif present is not None and (not mark or mark.edited):
                by_hand.append(path)
                problems += [_edited(label, each.document.label, mark)] * (not overwrite)
    refuse(problems)
    _write(layout, changes, by_hand, result)
    result.notes += [note for each in batch.exports for note in each.notes]
    result.notes += [*_unprovided(batch, config), *_registry_lines(batch), *_orphans(batch, paths is None)]
    return result


def _edited(target: str, notebook: str, mark: Mark | None) -> str:
    return (
        f"{target} was {'edited' if mark else 'written'} by hand, and {notebook} would replace it. "
        "Move the edit into the notebook and pass --overwrite, which keeps a copy."
    )


def _write(layout: Layout, changes: dict[Path, str | None], by_hand: list[Path], result: Conversion) -> None:
    for path in by_hand:
        kept = Store(layout.root).set_aside(path)
        result.notes.append(f"The hand-edited {layout.label(path)} is now {layout.label(kept)}.")
    for path, text in changes.items():
        if text is None:
            path.unlink()
            continue
        with replacing(path) as draft:
            draft.write_text(text, "utf-8", newline="\n")
        if path.suffix == ".py":
            # Python trusts cached bytecode by size and whole seconds.
            for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                cached.unlink()
            for folder in (layout.code, path.parent):
                (folder / "__init__.py").open("a").close()


def _read(path: Path) -> str | None:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else None


def _all_marked(layout: Layout, result: Conversion) -> Iterator[Document]:
    for path in layout.notebooks():
        try:
            document = read_document(path, layout.label(path))
        except DefinitionError as error:
            if any(
                sign in (_read(path) or "")
                for sign in ("%%node", '"node"', "| node", "%%catalog", "%%params")
            ):
                raise
            result.notes.append(f"{error} It shows no node, so it was skipped.")
        else:
            if document.is_marked and not document.is_copy:
                yield document


def exported_files(layout: Layout) -> dict[Path, Mark]:
    files = [*layout.module_file("*").parent.glob("*.py")]
    files += [
        file for kind in CELL_KINDS.values() for file in (layout.root / "conf/base").glob(f"{kind}_*.yml")
    ]
    return {file: mark for file in sorted(files) if (mark := read_mark(_read(file) or ""))}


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
                        f"{spec.declaration.place}: the {key[0]} `{key[1]}` is also in {layout.label(other.file)}, line "
                        f"{other.line}, from {living[other.file].notebook}. Rename one, or if it moved, run `convert --all`."
                    )
                    break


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
                    f"{each.config['catalog'][0][0].place}: {path} lies beside the notebook, but after export paths "
                    f"would start at {root}. Run `convert` in the notebook's folder instead."
                )


def _unprovided(batch: Batch, config: Config) -> Iterator[str]:
    for each in batch.exports:
        for name, spec in each.inputs.items():
            known = name in batch.outputs or name in config.dataset_names or name == "parameters"
            if not (known or (is_parameter(name) and config.sets(name.removeprefix("params:")))):
                yield f"{spec.declaration.place}: nothing provides `{name}` yet. Add it to the configuration before a run."


def _registry_lines(batch: Batch) -> Iterator[str]:
    layout = batch.layout
    text = (_read(file) or "") if (file := registry_file(layout)) else "find_pipelines"
    for name in (each.document.name for each in batch.exports if each.module):
        is_imported = any("nodes" in line and name in line for line in text.splitlines())
        if file and "find_pipelines" not in text and not is_imported:
            yield (
                f"{layout.label(file)} does not register `{name}` yet. Add these, and add it to `__default__`:\n"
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
            yield f"{layout.label(file)} came from {mark.notebook}, which {fate}. It was kept, and runs still use it."


def ahead(layout: Layout, without: Sequence[str]) -> Iterator[str]:
    """A sentence for each notebook that would now export differently."""
    by_notebook: dict[str, list[Path]] = {}
    for file, mark in exported_files(layout).items():
        by_notebook.setdefault(mark.notebook, []).append(file)
    with closing(Store(layout.root)) as store:
        for label, files in by_notebook.items():
            path = layout.root / label
            if not path.is_file() or set(files) & set(map(layout.module_file, without)):
                continue
            state = digest_plain([store.files.of(path), *map(stamp, files)])
            if (is_ahead := store.recall(f"ahead {label}", state)) is None:
                store.remember(f"ahead {label}", state, is_ahead := _differs(layout, path))
            if is_ahead:
                yield (
                    f"{label} is ahead of its module, and this uses the module as it was exported. "
                    f"Run `pipeline-magic convert {label}` to bring it up to date."
                )


def _differs(layout: Layout, path: Path) -> bool:
    try:
        batch = export_all(layout, open_documents(layout, [path]))
    except DefinitionError:
        return True
    files = batch.files(batch.exports[0])
    # The first line holds the checksum of the text as it was exported, whatever was edited below it.
    firsts = {file: (_read(file) or "").partition("\n")[0] for file in files}
    lost_its_nodes = not batch.exports[0].module and layout.module_file(batch.names[0]).exists()
    return lost_its_nodes or any(
        not text.startswith(f"{firsts[file]}\n") if text else bool(read_mark(f"{firsts[file]}\n"))
        for file, text in files.items()
    )
