"""Ending a worker process, and all that it started."""

import os
import threading
from contextlib import suppress

import psutil

_WATCH_SECONDS = 0.1


def end_with(parent: int) -> None:
    """A worker that outlived a killed run would write under the next one."""
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            threading.Event().wait(_WATCH_SECONDS)
    kill_family()
    os._exit(1)


def kill_family() -> None:
    """Every process that this one started, directly or not."""
    for member in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            member.kill()
