"""What a task prints, from Python or from native code, as `stream` messages in the order of printing."""

import codecs
import ctypes
import io
import os
import threading
from collections.abc import Mapping
from typing import IO, Any

from pipeline_magic.tasks.scripts.job import Send

_DESCRIPTORS = {"stdout": 1, "stderr": 2}


class Streams:
    def __init__(self, send: Send, files: Mapping[str, IO[bytes]]) -> None:
        self._send, self._own = send, os.getpid()
        self._lock = threading.RLock()
        self._tails = [_Tail(name, file) for name, file in files.items()]
        self._name = ""
        self._pending: list[str] = []
        self._libc = ctypes.CDLL(None) if os.name == "posix" else None

    def write(self, name: str, text: str) -> None:
        if os.getpid() != self._own:  # a fork that the user's code made
            os.write(_DESCRIPTORS[name], text.encode(errors="replace"))
            return
        with self._lock:
            if name != self._name:
                self._send_pending()
            self._name = name
            self._pending.append(text)
            if "\n" in text:
                self._send_pending()

    def flush(self) -> None:
        """Call it before any other output, and at the end of a cell."""
        if os.getpid() == self._own:
            if self._libc:
                self._libc.fflush(None)
            with self._lock:
                self._send_pending()

    def _send_pending(self) -> None:
        printed, self._pending = "".join(self._pending), []
        for name, text in [*((tail.name, tail.read()) for tail in self._tails), (self._name, printed)]:
            if text:
                self._send("stream", {"name": name, "text": text})


class _Tail:
    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self._file, self._passed = name, file, 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self) -> str:
        size = os.fstat(self._file.fileno()).st_size
        if size == self._passed:
            return ""
        # A shell's `> /dev/stderr` starts the file anew.
        start = self._file.seek(self._passed if size > self._passed else 0)
        data = self._file.read()
        self._passed = start + len(data)
        return self._decoder.decode(data)


class Stream(io.TextIOBase):
    """Stands for `sys.stdout` or `sys.stderr`."""

    encoding = "UTF-8"

    def __init__(self, name: str, streams: Streams) -> None:
        self.name, self._streams = name, streams

    def write(self, text: Any) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._streams.write(self.name, text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _DESCRIPTORS[self.name]
