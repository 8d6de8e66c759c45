"""Where a command runs. `%pipeline` supplies a host of its own."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
lazy import traceback

from pipeline_magic.errors import PipelineMagicError
from pipeline_magic.fingerprint import garbage
lazy from pipeline_magic.engine.events import Listener, RunResult
lazy from pipeline_magic.project.context import Context, load_context
lazy from pipeline_magic.project.overview import Overview
lazy from pipeline_magic.views.progress import TerminalProgress, has_colour
lazy from pipeline_magic.views.table import Table


class CheckFailed(PipelineMagicError):
    """A check ran properly, and its answer is no."""


class Host:
    """A terminal."""

    shows_pictures = False

    def context(self, notebooks: Sequence[Path] = ()) -> Context:
        # Nobody is there to close a figure's window.
        os.environ.setdefault("MPLBACKEND", "Agg")
        folders = [path.absolute().parent for path in notebooks if path.exists()]
        with garbage.importing():
            return load_context(os.path.commonpath(folders) if folders else ".")

    def listener(self, tabulate: Callable[[RunResult], Table]) -> Listener:

        return TerminalProgress(tabulate)

    def show(self, table: Table) -> None:

        print(table.text(has_colour(sys.stdout)))

    def show_picture(self, overview: Overview) -> None:
        """Only for a host that `shows_pictures`."""
        raise NotImplementedError

    def fail(self, error: BaseException) -> None:
        """A node failed."""
        if isinstance(error, PipelineMagicError):
            print(f"Error: {error}", file=sys.stderr)
        else:
            traceback.print_exception(error)
        raise SystemExit(1)

    @contextmanager
    def reserved_stdout(self) -> Iterator[Callable[[str], object]]:
        """Send all output to standard error, native code's too. Yields the way to write a document."""
        real = sys.stdout
        real.flush()
        saved = os.dup(1)
        os.dup2(2, 1)
        documents: list[str] = []
        try:
            with redirect_stdout(sys.stderr):
                yield documents.append
        finally:
            real.flush()
            os.dup2(saved, 1)
            os.close(saved)
            real.writelines(documents)
