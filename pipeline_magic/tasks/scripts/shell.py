"""Python cells in ipykernel's own shell, without the sockets and threads of a kernel, which cannot fork.

Libraries find the shell that they find in a notebook, so they show the same things.
"""

import atexit
import builtins
import gc
import io
import os
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import IO, Any

import comm
from ipykernel import zmqshell
from jupyter_client.session import Session
from traitlets.config import Config

from pipeline_magic.tasks.scripts.job import CELL, FAILED, METADATA, Job, Send
from pipeline_magic.tasks.scripts.streams import Stream, Streams
from pipeline_magic.tasks.scripts.widgets import Widgets

_REQUEST = {"header": {"msg_id": "task"}}


class Outlet(Session):
    """Takes the messages that the shell would send to a front end."""

    def __init__(self, send: Send, files: Mapping[str, IO[bytes]]) -> None:
        super().__init__()
        self._send = send
        self.widgets = Widgets()
        self.streams = Streams(self._pass_on, files)

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *rest: Any, **options: Any) -> None:
        is_kind = isinstance(msg_or_type, str)
        self.post(*((msg_or_type, content) if is_kind else (msg_or_type["msg_type"], msg_or_type["content"])))

    def post(self, kind: str, content: dict[str, Any]) -> None:
        self.streams.flush()
        self._pass_on(kind, content)

    def _pass_on(self, kind: str, content: dict[str, Any]) -> None:
        if not self.widgets.take(kind, content):
            self._send(kind, content)


@cache
def prepare() -> Any:
    """The shell. It has to be there before a library is imported, since some look for it then."""
    # The caller's backend is for the caller's own figures.
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    kernel = SimpleNamespace(get_parent=lambda *_: _REQUEST, eventloop=None)
    config = Config(HistoryManager={"enabled": False})
    shell = zmqshell.ZMQInteractiveShell.instance(config=config, kernel=kernel)
    vars(shell)["enable_gui"] = lambda gui=None: None
    shell.set_parent(_REQUEST)
    vars(builtins)["get_ipython"] = shell.get_ipython  # pandas asks as it is imported
    if os.name == "posix":
        # `!command` gets a terminal, at which it could wait for input forever.
        system = vars(zmqshell)["system"]
        vars(zmqshell)["system"] = lambda command: system(f"exec </dev/null; {command}")
    return shell


def attach(job: Job, send: Send, files: Mapping[str, IO[bytes]]) -> Outlet:
    """Make this process the task's own."""
    shell, outlet = prepare(), Outlet(send, files)
    shell.displayhook.session = shell.display_pub.session = outlet
    sys.stdout, sys.stderr = Stream("stdout", outlet.streams), Stream("stderr", outlet.streams)
    comm.create_comm = outlet.widgets.create_comm
    os.chdir(job.root)
    sys.argv = [""]
    # As in a kernel: after the standard library, and before what is installed.
    at = next((index for index, place in enumerate(sys.path) if place.endswith("-packages")), len(sys.path))
    sys.path[at:at] = [job.root, os.path.join(job.root, "src")]
    sys.path.append(job.folder)
    if generator := sys.modules.get("numpy.random"):
        generator.seed()  # Python's own is seeded anew by the fork
    return outlet


def execute(job: Job, outlet: Outlet) -> None:
    """Whoever watches the cells takes a frame of this name for the end of the user's code."""
    shell = prepare()
    try:
        for index, cell in enumerate(job.cells):
            outlet.post(CELL, {"index": index})
            result = shell.run_cell(cell, store_history=True)
            error = result.error_before_exec or result.error_in_exec
            if shell.exit_now or (isinstance(error, SystemExit) and not error.code):
                break
            if error is not None and index not in job.may_fail:
                outlet.post(FAILED, _failure(error, result.execution_count))
                return
    finally:
        outlet.post(METADATA, _description() | outlet.widgets.metadata())
    _wind_up()
    outlet.streams.flush()


def _failure(error: BaseException, count: int) -> dict[str, Any]:
    report = traceback.TracebackException.from_exception(error)
    own = f"<ipython-input-{count}-"
    start = next((at for at, frame in enumerate(report.stack) if frame.filename.startswith(own)), None)
    line = getattr(error, "lineno", None) if start is None else report.stack[start].lineno
    report.stack[:] = [] if start is None else report.stack[start:]
    value = error.msg if isinstance(error, SyntaxError) else str(error)
    return {"name": type(error).__name__, "value": value, "line": line, "traceback": "".join(report.format())}


def _description() -> dict[str, Any]:
    language = {"name": "python", "version": sys.version.split()[0], "pygments_lexer": "ipython3"}
    return {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": language | {"file_extension": ".py", "mimetype": "text/x-python"},
    }


def _wind_up() -> None:
    """What a script may count on at exit, without the time that it takes to unload every library."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()  # the shell's empties the script's namespace
    gc.collect()
    for value in reversed(gc.get_objects()):  # a wrapper before the file in it
        if issubclass(type(value), io.IOBase):
            with suppress(Exception):
                value.flush()
