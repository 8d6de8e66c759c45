"""A task's process."""

import json
import os
import pickle
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NoReturn

from jupyter_client.jsonutil import json_default

from pipeline_magic.lifetime import end_with, kill_family
from pipeline_magic.tasks.scripts.job import DONE, REFUSED, Cells, Job, Send


def main() -> NoReturn:
    """As a new interpreter, with the job on standard input."""
    with open(take_stdin(), "rb") as file:
        job = pickle.load(file)
    end_with(int(sys.argv[1]))
    try:
        work(job, os.dup(1), kill_family)
    finally:
        os._exit(1)


def work(job: Job, descriptor: int, tidy: Any = lambda: None) -> NoReturn:
    send, own = sender(descriptor), os.getpid()
    if hasattr(os, "register_at_fork"):
        # The caller reads until the last holder has gone.
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor))
    try:
        with native_output() as files:
            if job.kernel:
                from pipeline_magic.tasks.scripts import kernel

                kernel.execute(job, send)
            else:
                from pipeline_magic.tasks.scripts import shell

                watched = pickle.loads(job.wrap)
                watched(
                    Cells("\n".join(job.cells), partial(shell.execute, job, shell.attach(job, send, files)))
                )()
        send(DONE, {})
    except BaseException:
        send(REFUSED, {"message": f"its process failed.\n{traceback.format_exc()}"})
    finally:
        if os.getpid() == own:
            tidy()
        os._exit(0)


def sender(descriptor: int) -> Send:
    lock, own = threading.RLock(), os.getpid()

    def send(kind: str, content: dict[str, Any]) -> None:
        if os.getpid() == own:
            # The first newline ends a message that a kill or an interrupt cut short.
            data = memoryview(f"\n{json.dumps([kind, content], default=json_default)}\n".encode())
            with lock:
                while data:
                    data = data[os.write(descriptor, data) :]

    return send


def take_stdin() -> int:
    """A private copy of it. The user's code finds standard input empty."""
    taken = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return taken


@contextmanager
def native_output() -> Iterator[dict[str, IO[bytes]]]:
    """Lead descriptors 1 and 2 to files. A full pipe would block native code that holds the GIL."""
    with tempfile.TemporaryFile("a+b", 0) as out, tempfile.TemporaryFile("a+b", 0) as err:
        os.dup2(out.fileno(), 1)
        os.dup2(err.fileno(), 2)
        yield {"stdout": out, "stderr": err}
