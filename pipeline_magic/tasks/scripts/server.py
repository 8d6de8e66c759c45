"""A process that only imports libraries and forks. Linux only.

For a task it forks a guardian, which forks the task. The guardian runs none of the user's code, so it is
always free to kill the task when the caller goes, and to say how the task ended.
"""

import ctypes
import gc
import importlib
import json
import os
import pickle
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import NoReturn

import psutil

from pipeline_magic.lifetime import kill_family
from pipeline_magic.tasks.scripts import worker
from pipeline_magic.tasks.scripts.job import ENDED, READY
lazy from pipeline_magic.tasks.scripts import shell

# Options of prctl(2).
_SET_PDEATHSIG = 1
_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 1
_prctl = ctypes.CDLL(None).prctl


def main() -> NoReturn:
    # A terminal's interrupt reaches every process. It is meant for the caller and its tasks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    channel = socket.socket(fileno=worker.take_stdin())

    shell.prepare()
    importlib.import_module(sys.argv[1])
    _serve(channel)


def _serve(channel: socket.socket) -> NoReturn:
    while True:
        gc.freeze()  # a collection in a fork would copy every page
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
        request, descriptors, *_ = socket.recv_fds(channel, 1 << 16, 1)
        if not descriptors:
            os._exit(0)
        os.set_inheritable(descriptors[0], False)
        asker = socket.socket(fileno=descriptors[0])
        if os.fork():
            asker.close()
            continue
        channel.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if (imports := json.loads(request)) is None:
            _guard(asker)
        _prctl(_SET_PDEATHSIG, signal.SIGKILL)
        _load(imports)
        channel = asker


def _load(imports: list[str]) -> None:
    """Ends the server if an import fails, warns or starts a thread. The task then imports for itself."""
    with worker.native_output() as files:
        try:
            for name in imports:
                package, _, last = name.rpartition(".")
                __import__(package or last, fromlist=[last] if package else [])
        except BaseException:
            os._exit(1)
        sys.stdout.flush()
        if threading.active_count() > 1 or any(os.fstat(file.fileno()).st_size for file in files.values()):
            os._exit(1)


def _guard(channel: socket.socket) -> NoReturn:
    try:
        send = worker.sender(channel.fileno())
        send(READY, {})
        with channel.makefile("rb") as file:
            job = pickle.load(file)
        _prctl(_SET_CHILD_SUBREAPER, 1)  # whatever the task starts stays in reach
        if not (task := os.fork()):
            _prctl(_SET_PDEATHSIG, signal.SIGKILL)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            gc.enable()
            worker.work(job, channel.fileno())
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=_kill_when_abandoned, args=(channel,), daemon=True).start()
        status = os.waitstatus_to_exitcode(os.waitpid(task, 0)[1])
        _end_leftovers()
        send(ENDED, {"status": status})
    finally:
        os._exit(0)


def _kill_when_abandoned(channel: socket.socket) -> None:
    with suppress(OSError):
        channel.recv(1)
    kill_family()


def _end_leftovers() -> None:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return
    # A resource tracker ignores this, and needs a moment to free shared memory.
    psutil.wait_procs(_terminate_family(), _GRACE_SECONDS)
    with suppress(ChildProcessError):
        while True:
            kill_family()
            os.wait()


def _terminate_family() -> list[psutil.Process]:
    family = psutil.Process().children(recursive=True)
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    return family
