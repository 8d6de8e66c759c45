"""Several notebooks exported together, in memory. `convert` writes the result, and `run NOTEBOOK` runs it."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline_magic.errors import DefinitionError, refuse, suggest
from pipeline_magic.notebook.document import Document, read_document
from pipeline_magic.project.config import CELL_KINDS, Config, ConfigText
from pipeline_magic.project.generated import marked
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.yaml_text import parse_mapping
lazy from pipeline_magic.notebook.export import Export, export
lazy from pipeline_magic.notebook.wiring import Wiring
lazy from pipeline_magic.project.declared import Declared, declared

# An alias, since a dataclass would import the exporter to evaluate the hint.
type Exports = list[Export]


@dataclass(frozen=True)
class Batch:
    layout: Layout
    exports: Exports
    #: The outputs of these notebooks and of the project's other modules.
    outputs: set[str]

    @property
    def names(self) -> list[str]:
        return [each.document.name for each in self.exports]

    @property
    def config(self) -> list[ConfigText]:
        cells = (
            (kind, cell, text)
            for each in self.exports
            for kind in each.config
            for cell, text in each.config[kind]
        )
        return [ConfigText(CELL_KINDS[kind], cell.place, text) for kind, cell, text in cells]

    def files(self, each: Export) -> dict[Path, str | None]:
        """The text of each file of one notebook. None for configuration that it does not have."""
        name, label = each.document.name, each.document.label
        files: dict[Path, str | None] = {}
        if each.module:
            files[self.layout.module_file(name)] = marked(each.module, label)
        for magic, kind in CELL_KINDS.items():
            texts = [
                textwrap.dedent(text).strip("\n") for _, text in each.config.get(magic, ()) if text.strip()
            ]
            joined = "\n\n".join(texts) + "\n"
            parse_mapping(joined, f"{label}, its %%{magic} cells together")
            files[self.layout.config_file(kind, name)] = marked(joined, label) if texts else None
        return files


def open_documents(layout: Layout, paths: Sequence[Path]) -> list[Document]:
    documents = []
    problems: list[str] = []
    for path in dict.fromkeys(path.absolute().parent.resolve() / path.name for path in paths):
        try:
            if not path.is_file():
                near = suggest(layout.label(path), map(layout.label, layout.notebooks()))
                raise DefinitionError(
                    f"There is no notebook {layout.label(path)}.{near or ' Check the path.'}"
                )
            documents.append(document := read_document(path, layout.label(path)))
            if document.foreign:
                raise DefinitionError(
                    f"{document.label} is a notebook in {document.foreign}, and node cells are Python. "
                    "To run it whole, list it as a task in pipeline.yaml."
                )
        except DefinitionError as error:
            problems += error.problems
    refuse(problems)
    return documents


def export_all(
    layout: Layout,
    documents: Sequence[Document],
    env: str | None = None,
    others: list[Declared] | None = None,
) -> Batch:
    """Raises DefinitionError with the problems of all of them.

    `others` are the nodes of the project's other modules, for a caller that has read them already.
    """
    refuse(_shared_names(documents))
    names = [document.name for document in documents]
    cells = [
        ConfigText(CELL_KINDS[cell.config[0]], cell.place, cell.config[1])
        for document in documents
        for cell in document.cells
        if cell.config
    ]
    entries = Config(layout, env, cells, names).dataset_names
    others = declared(layout, names) if others is None else others
    outputs = {name for node in others for name in node.outputs}
    outputs = outputs.union(*(Wiring(document.cells, entries.__contains__).outputs for document in documents))
    exports = []
    problems: list[str] = []
    for document in documents:
        try:
            exports.append(export(document, layout.root, (entries | outputs).__contains__))
        except DefinitionError as error:
            problems += error.problems
    refuse(problems)
    return Batch(layout, exports, outputs)


def _shared_names(documents: Sequence[Document]) -> Iterator[str]:
    # Some file systems do not tell letter case apart.
    first: dict[str, Document] = {}
    for document in documents:
        if (other := first.setdefault(document.name.casefold(), document)) is not document:
            yield (
                f"{other.label} and {document.label} would both be the module `{document.name}`. "
                "Rename one notebook."
            )
