"""Which notebook is this kernel running? Only some front ends say, so otherwise its cells tell."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.files import stamp
from pipeline_magic.notebook.document import Document, Unreadable, read_document

_RESCAN_SECONDS = 1.0


@dataclass(frozen=True)
class _Candidate:
    stamp: str
    document: Document
    #: For each cell's source, whether each cell with that source is tagged, in order.
    tags: dict[str, list[bool]]


class Locator:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._candidates: dict[Path, _Candidate] = {}
        #: The files that could not be read, each with its stamp and the cause.
        self._unreadable: dict[Path, tuple[str, str]] = {}
        self._said: set[str] = set()
        self._scanned = float("-inf")
        self._executed: dict[str, int] = {}
        self._declaring: set[str] = set()
        self.stated = ""
        self._ids: set[str] = set()

    def told(self, path: str | None, cell_id: str) -> None:
        """A front end's own word for the notebook's path, and for one of its cells."""
        self.stated = path or ""
        self._ids.add(cell_id)

    def note(self, source: str) -> None:
        self._executed[_text(source)] = self._executed.get(_text(source), 0) + 1

    def note_declaring(self, source: str) -> None:
        """A cell with nodes or configuration, which another notebook is unlikely to share."""
        self._declaring.add(_text(source))

    def _read(self, path: Path) -> _Candidate | None:
        known, now = self._candidates.get(path), stamp(path)
        if not (known and known.stamp == now) and self._unreadable.get(path, (None,))[0] != now:
            self._candidates.pop(path, None)
            self._unreadable.pop(path, None)
            try:
                self._candidates[path] = _candidate(path, now)
            except Unreadable as error:
                self._unreadable[path] = now, str(error)
        return self._candidates.get(path)

    def _scan(self) -> None:
        paths = sorted([*self._folder.glob("*.ipynb"), *self._folder.glob("notebooks/*.ipynb")])
        self._candidates = {
            path: found for path in paths if path.name[0] != "." and (found := self._read(path))
        }
        self._scanned = time.monotonic()

    def _best(self) -> list[_Candidate]:
        """Those that hold the most of the cells run so far, and skip the fewest of their own on the way."""

        def fit(candidate: _Candidate) -> tuple[int, int, bool]:
            run = [index for index, source in enumerate(candidate.tags) if source in self._executed]
            return len(run), -max(run, default=0), not candidate.document.is_copy

        fits = [(fit(candidate), candidate) for candidate in self._candidates.values()]
        top = max((score for score, _ in fits), default=(0, 0, False))
        best = [candidate for score, candidate in fits if score == top and top[0]]
        named = self.stated or os.environ.get("JPY_SESSION_NAME", "")
        return [candidate for candidate in best if candidate.document.path.name == Path(named).name] or best

    def is_tagged(self, source: str) -> bool:
        """For front ends that send no tags. Raises DefinitionError where notebooks disagree."""
        if time.monotonic() - self._scanned > _RESCAN_SECONDS:
            self._scan()
        source = _text(source)
        if not any(any(each.tags.get(source, ())) for each in self._candidates.values()):
            self._mention_unreadable()
            return False
        best = self._best()
        nth = self._executed[source] - 1
        answers = {tags[nth % len(tags)] if (tags := each.tags.get(source)) else False for each in best}
        if len(answers) > 1:
            names = " and ".join(os.path.relpath(each.document.path, self._folder) for each in best)
            raise DefinitionError(
                f"It is ambiguous whether this cell is a node: this front end sends no tags, and {names} "
                "fit the cells run so far but tag this one differently. Start the cell with `#| node:`, "
                "or move one notebook."
            )
        return answers == {True}

    def _mention_unreadable(self) -> None:
        """Once each, and only while no notebook that can be read holds the cells being run."""
        causes = [cause for _, cause in self._unreadable.values() if cause not in self._said]
        if causes and not self._best():
            self._said.update(causes)
            for cause in causes:
                print(f"{cause} If this is that notebook, its `node` tags are not seen.", file=sys.stderr)

    def path(self) -> Path | None:
        stated = self._existing(self.stated)
        if stated and self._has_our_cells(self._read(stated)):
            return stated
        self._scan()
        if stated:
            # Its cells are not saved yet, or it was renamed and a new notebook took its old name.
            homes = [path for path, each in self._candidates.items() if self._is_renamed_to(each)]
            return homes[0] if len(homes) == 1 else stated
        best = [each for each in self._best() if not self._declaring.isdisjoint(each.tags)]
        if len(best) == 1:
            return best[0].document.path
        return None if best else self._existing(os.environ.get("JPY_SESSION_NAME", ""))

    def holds(self, path: Path, source: str) -> bool:
        """Whether the saved notebook has a cell with this text."""
        candidate = self._read(path)
        return candidate is not None and _text(source) in candidate.tags

    def _has_our_cells(self, candidate: _Candidate | None) -> bool:
        return candidate is not None and any(cell.id in self._ids for cell in candidate.document.cells)

    def _is_renamed_to(self, candidate: _Candidate) -> bool:
        return self._has_our_cells(candidate) and not self._declaring.isdisjoint(candidate.tags)

    def _existing(self, name: str) -> Path | None:
        """JupyterLab's name may be relative to its server's root, and is out of date after a rename."""
        paths = (self._folder / name, self._folder / Path(name).name)
        return next((path for path in paths if path.suffix == ".ipynb" and path.is_file()), None)


def _candidate(path: Path, at: str) -> _Candidate:
    document = read_document(path, path.name)
    tags: dict[str, list[bool]] = {}
    for cell in document.cells:
        # With the cell that papermill adds, its copy would fit better than the notebook itself.
        if cell.source.strip() and not (document.is_copy and cell.source.startswith("# Parameters\n")):
            tags.setdefault(_text(cell.source), []).append(cell.tagged)
    return _Candidate(at, document, tags)


def _text(source: str) -> str:
    """Editors differ in the line ends that they save and send."""
    return source.replace("\r\n", "\n").strip()
