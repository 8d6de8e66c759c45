"""Which notebooks have changed since they were exported."""

import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.files import stamp, unsettled
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.notebook.document import Document, Unreadable, read_document
from pipeline_magic.project.config import CELL_KINDS
from pipeline_magic.project.exports import export_all
from pipeline_magic.project.generated import Mark, read_mark
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.writing import read_text
from pipeline_magic.store import Store
lazy from pipeline_magic.project.declared import Declared, declared


def exported_files(layout: Layout) -> dict[Path, Mark]:
    files = [*layout.module_file("*").parent.glob("*.py")]
    files += [
        file for kind in CELL_KINDS.values() for file in (layout.root / "conf/base").glob(f"{kind}_*.yml")
    ]
    return {file: mark for file in sorted(files) if (mark := read_mark(read_text(file) or ""))}


def ahead(layout: Layout, without: Sequence[str]) -> Iterator[str]:
    """A sentence for each notebook that would now export differently."""
    left_out, nodes = set(map(layout.module_file, without)), cache(lambda: declared(layout))
    with closing(Store(layout.root)) as store:
        for label, files in _by_notebook(layout).items():
            if (layout.root / label).is_file() and left_out.isdisjoint(files):
                key, state = _state(store, label, files)
                if (sentence := store.recall(key, state)) is None:
                    store.remember(key, state, sentence := _drift(layout, label, nodes))
                if sentence:
                    yield sentence


def note_exported(layout: Layout, labels: Collection[str], since: float) -> None:
    """Spares the next run from exporting these again to compare. They were read after `since`."""
    with closing(Store(layout.root)) as store:
        for label, files in _by_notebook(layout).items():
            if label in labels:
                key, state = _state(store, label, files)
                with suppress(OSError):
                    if not unsettled((layout.root / label).stat(), since):
                        store.remember(key, state, "")


def _by_notebook(layout: Layout) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for file, mark in exported_files(layout).items():
        found.setdefault(mark.notebook, []).append(file)
    return found


def _state(store: Store, label: str, files: list[Path]) -> tuple[str, str]:
    return f"drift {label}", digest_plain([store.files.of(store.root / label), *map(stamp, files)])


def _drift(layout: Layout, label: str, nodes: Callable[[], list[Declared]]) -> str:
    try:
        document = read_document(layout.root / label, label)
    except Unreadable as error:
        return f"{error} This uses its module as it was exported."
    if not _differs(layout, document, nodes()):
        return ""
    return (
        f"{label} is ahead of its module, and this uses the module as it was exported. "
        f"Run `pipeline-magic convert {shlex.quote(label)}` to bring it up to date."
    )


def _differs(layout: Layout, document: Document, nodes: list[Declared]) -> bool:
    module = layout.module_file(document.name)
    try:
        batch = export_all(layout, [document], others=[node for node in nodes if node.file != module])
    except DefinitionError:
        return True
    files = batch.files(batch.exports[0])
    lost_its_nodes = not batch.exports[0].module and module.exists()
    return lost_its_nodes or any(_origin(read_text(file)) != _origin(text) for file, text in files.items())


def _origin(text: str | None) -> tuple[str, str] | None:
    """What was exported, whatever was edited since."""
    mark = read_mark(text or "")
    return (mark.notebook, mark.source) if mark else None
