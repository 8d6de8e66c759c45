"""Getting a process for a task: forked from a server that has its libraries, or else spawned.

The servers form a tree. Each is a fork of another, with more imports, and a task comes from one that has
imported nothing which the task would not. They serve every thread of a process, so they are module state.
"""

import atexit
import json
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

lazy import psutil

from pipeline_magic.tasks.scripts.imports import Imports
from pipeline_magic.tasks.scripts.job import ENDED, Job, Message

_MOST_SERVERS = 8
_IDLE_SECONDS = 60
#: Set it to anything, and every task starts a new interpreter.
NO_FORK = "PIPELINE_MAGIC_NO_FORK"
# The package may be importable only from where this process found it, which is no place for a task to look.
_START = (
    "import sys; sys.path.append(sys.argv.pop(1)); import pipeline_magic; sys.path.pop(); "
    "from pipeline_magic.tasks.scripts.{} import main; main()"
)


def messages(job: Job, imports: Imports, later: Sequence[Imports], needs: str) -> Generator[Message]:
    """Run the job. Once this ends or is closed, the task's processes are gone.

    `later` is what other scripts import, the likeliest to run next first. `needs` is a module for `wrap`.
    """
    # On macOS, system libraries do not survive a fork.
    if sys.platform == "linux" and not os.environ.get(NO_FORK):
        with _servers.task(imports, later, needs) as channel, channel.makefile("rb") as lines:
            if _is_ready(lines):  # otherwise its server failed, and a new interpreter will show why
                try:
                    with suppress(OSError):
                        channel.sendall(pickle.dumps(job))
                    yield from _parsed(lines)
                finally:
                    with suppress(OSError):
                        channel.shutdown(socket.SHUT_WR)  # asks for the task to be killed
                        lines.read()
                return
    yield from _spawned(job)


def _is_ready(lines: IO[bytes]) -> bool:
    return next(_parsed(lines), None) is not None


def _parsed(lines: Iterable[bytes]) -> Iterator[Message]:
    with suppress(ConnectionError):
        for line in lines:
            try:
                kind, content = json.loads(line)
            except ValueError:  # cut short by a kill
                continue
            yield kind, content


def _command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-c", _START.format(module), str(Path(__file__).parents[3]), *arguments]


def _spawned(job: Job) -> Iterator[Message]:

    command = _command("worker", str(os.getpid()))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(OSError), process.stdin:
                pickle.dump(job, process.stdin)
            yield from _parsed(process.stdout)
            yield ENDED, {"status": process.wait()}
        finally:
            if process.poll() is None:
                with suppress(psutil.Error):
                    family = psutil.Process(process.pid).children(recursive=True)
                    process.kill()
                    for member in family:
                        with suppress(psutil.Error):
                            member.kill()


class _Servers:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._channels: dict[Imports, socket.socket] = {}
        self._first: subprocess.Popen[bytes] | None = None
        self._setting: object = None
        self._idle: threading.Timer | None = None

    @contextmanager
    def task(self, imports: Imports, later: Sequence[Imports], needs: str) -> Iterator[socket.socket]:
        ours, theirs = socket.socketpair()
        with ours:
            with self._lock, theirs:
                try:
                    self._start(needs)
                    _ask(self._server(imports, later), None, theirs)
                    # With a core to spare, the next scripts' libraries load while this one runs.
                    for coming in later[:2] if len(os.sched_getaffinity(0)) > 1 else ():
                        self._server(coming, [imports, *later])
                except OSError:
                    self.stop()
                self._stop_when_idle()
            yield ours

    def _start(self, needs: str) -> None:
        setting = (needs, os.getcwd(), dict(os.environ), _installations())
        if self._first and self._setting == setting and self._first.poll() is None:
            return
        self.stop()
        ours, theirs = _pair()
        with theirs:
            self._channels[frozenset()] = ours
            self._first = subprocess.Popen(
                _command("server", needs),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        self._setting = setting

    def _server(self, imports: Imports, others: Sequence[Imports]) -> socket.socket:
        """By way of what it has in common with the others, so that they import none of that again."""
        nearest = max((known for known in self._channels if known <= imports), key=len)
        for step in sorted({imports & other for other in [*others, imports]}, key=len):
            if step > nearest and len(self._channels) < _MOST_SERVERS:
                self._channels[step], theirs = _pair()
                with theirs:
                    _ask(self._channels[nearest], sorted(step - nearest), theirs)
                nearest = step
        return self._channels[nearest]

    def _stop_when_idle(self) -> None:
        """A kernel lives for days, and servers hold memory."""
        if self._idle:
            self._idle.cancel()
        self._idle = threading.Timer(_IDLE_SECONDS, self.stop)
        self._idle.daemon = True
        self._idle.start()

    def stop(self) -> None:
        """Tasks that have started go on."""
        with self._lock:
            self._close()
            if self._first:
                self._first.kill()
                self._first.wait()
                self._first = None

    def _close(self) -> None:
        while self._channels:
            self._channels.popitem()[1].close()

    def disown(self) -> None:
        """In a fork of this process, which must neither use these servers nor keep them alive."""
        self._close()
        if self._first:
            self._first.returncode = 0
        self._lock, self._first, self._idle = threading.RLock(), None, None


def _pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def _ask(server: socket.socket, imports: list[str] | None, channel: socket.socket) -> None:
    """For a fork that talks over `channel`: a server with these imports more, or for None a task."""
    socket.send_fds(server, [json.dumps(imports).encode()], [channel.fileno()])


def _installations() -> list[int]:
    """Changes when a library is installed, or a file is edited that one reads as it is imported."""
    places = [place for place in sys.path if place.endswith("-packages")]
    return [os.stat(place).st_mtime_ns for place in [*places, "matplotlibrc"] if os.path.exists(place)]


_servers = _Servers()
atexit.register(_servers.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_servers.disown)
