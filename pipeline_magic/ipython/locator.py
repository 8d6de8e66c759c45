"""Which notebook is this kernel running? Only some front ends say, so otherwise its cells tell."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.files import stamp
from pipeline_magic.notebook.document import Document, read_document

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
        self._tagged: set[str] = set()
        self._scanned = float("-inf")
        self._executed: dict[str, int] = {}
        self._declaring: set[str] = set()
        #: The front end's own word for the notebook's path, if it gave one that can be trusted.
        self.stated: str | None = None

    def note(self, source: str, declares: bool = False) -> None:
        """`declares` is for a cell with nodes or configuration, which another notebook is unlikely to share."""
        if declares:
            self._declaring.add(source.strip())
        else:
            self._executed[source.strip()] = self._executed.get(source.strip(), 0) + 1

    def _scan(self) -> None:
        if time.monotonic() - self._scanned < _RESCAN_SECONDS:
            return
        found = {}
        for path in sorted([*self._folder.glob("*.ipynb"), *self._folder.glob("notebooks/*.ipynb")]):
            known, now = self._candidates.get(path), stamp(path)
            with suppress(DefinitionError):
                found[path] = known if known and known.stamp == now else _candidate(path, now)
        if found != self._candidates:
            self._tagged = {source for c in found.values() for source, tags in c.tags.items() if any(tags)}
        self._candidates, self._scanned = found, time.monotonic()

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
        self._scan()
        source = source.strip()
        if source not in self._tagged:
            return False
        best = self._best()
        nth = self._executed[source] - 1
        answers = {tags[nth % len(tags)] if (tags := each.tags.get(source)) else False for each in best}
        if len(answers) > 1:
            names = " and ".join(os.path.relpath(each.document.path, self._folder) for each in best)
            raise DefinitionError(
                f"It is ambiguous whether this cell is a node: this front end sends no tags, and {names} both fit "
                "the cells run so far but tag this one differently. Start the cell with `#| node:`, or move one notebook."
            )
        return answers == {True}

    def path(self) -> Path | None:
        if self.stated and (stated := self._existing(self.stated)):
            return stated
        self._scan()
        best = [each for each in self._best() if not self._declaring.isdisjoint(each.tags)]
        if len(best) == 1:
            return best[0].document.path
        return None if best else self._existing(os.environ.get("JPY_SESSION_NAME", ""))

    def _existing(self, name: str) -> Path | None:
        """JupyterLab's name may be relative to its server's root, and is out of date after a rename."""
        paths = (self._folder / name, self._folder / Path(name).name)
        return next((path for path in paths if path.suffix == ".ipynb" and path.is_file()), None)


def _candidate(path: Path, at: str) -> _Candidate:
    document = read_document(path, path.name)
    tags: dict[str, list[bool]] = {}
    for cell in document.cells:
        if cell.source.strip():
            tags.setdefault(cell.source.strip(), []).append(cell.tagged)
    return _Candidate(at, document, tags)
