"""On whose behalf is a file opened or a program started? The stack tells."""

import os
import sys
import threading
from dataclasses import dataclass, field
from pathlib import PurePath
from types import FrameType
from weakref import WeakSet

from pipeline_magic.fingerprint.files import STORE_FOLDER
from pipeline_magic.fingerprint.ownership import OURS, is_stdlib, is_user_file

# These read source files and write logs, whoever calls them.
_HOUSEKEEPERS = {
    "linecache",
    "tokenize",
    "traceback",
    "warnings",
    "inspect",
    "logging",
    "pdb",
    "bdb",
    "coverage",
}
# Looking for plugins and versions lists every folder on the import path.
_SEARCHERS = ("importlib.metadata", "importlib_metadata", "pkg_resources")
_IMPORTERS = ("<frozen importlib", "<frozen zipimport")
# A pool's loop: what it calls, the user's code handed to it.
_POOL_LOOPS = {"worker", "_worker", "_process_worker"}
# These only pass a call on.
_RELAYS = {"fsspec", "IPython", "dotenv"}

_HOME = os.path.expanduser("~")
_SYSTEM = tuple(
    os.path.join(folder, "")
    for folder in [
        *(
            "/proc",
            "/sys",
            "/dev",
            "/etc",
            "/usr/lib",
            "/usr/share",
            "/usr/local/share",
            "/System",
            "/Library",
        ),
        *(os.path.join(_HOME, name) for name in (".cache", ".config", ".matplotlib", ".ipython", ".fonts")),
        *(os.path.join(_HOME, name) for name in ("Library/Caches", "Library/Fonts", ".local/share/fonts")),
        *(os.path.join(prefix, "share") for prefix in (sys.prefix, sys.base_prefix)),
        *filter(None, map(os.environ.get, ("XDG_CACHE_HOME", "MPLCONFIGDIR"))),
    ]
)
_SCRATCH = (f"{os.sep}{STORE_FOLDER}{os.sep}", "__pycache__", "joblib_memmapping_folder", f"{os.sep}pymp-")

#: Those that the user's code started. Their target may be a library's function.
USERS_THREADS: WeakSet[threading.Thread] = WeakSet()


@dataclass(slots=True)
class Caller:
    """The frames between an event and the nearest frame of the user's code."""

    #: Top-level packages of the libraries in between, innermost first.
    libraries: list[str] = field(default_factory=list)
    #: Top-level modules and function names of the standard library's frames.
    standard: set[str] = field(default_factory=set)
    has_user_frame: bool = False
    #: The library function that the user's code called.
    entry: FrameType | None = None

    @property
    def is_user(self) -> bool:
        return self.has_user_frame and not self.libraries

    def cares_about(self, path: str) -> bool:
        """Libraries read system files, caches and their own files for themselves."""
        if any(mark in path for mark in _SCRATCH) or path.startswith(
            ("/dev/null", "/dev/shm/sem", "/dev/std")
        ):
            return False
        if self.is_user or (is_user_file(path) and not path.startswith(_SYSTEM)):
            return True
        return self.was_given(path) or self.was_given(os.path.dirname(path))

    def was_given(self, path: str) -> bool:
        """Whether the user's code handed this path to the library."""
        if self.entry is None or not self.has_user_frame:
            return False
        names = self.entry.f_code.co_varnames[: self.entry.f_code.co_argcount]
        values = self.entry.f_locals
        given = [values.get(name) for name in names]
        if type(values.get("args")) is tuple:  # a decorator's wrapper
            given += values["args"]
        texts = (str(value) for value in given if isinstance(value, str | PurePath))
        return any(os.path.abspath(os.path.expanduser(text)) == path for text in texts if "\0" not in text)


def caller(frame: FrameType | None) -> Caller | None:
    """None for what imports, logging and tracebacks do for themselves."""
    found = Caller()
    while frame is not None:
        code = frame.f_code  # each look is an audit event
        file, function = code.co_filename, code.co_name
        # `pkgutil.get_data` reads a package's data files through its importer.
        if file.startswith(_IMPORTERS) and function != "get_data":
            return None
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_SEARCHERS):
            return None
        package = module.partition(".")[0]
        if file.startswith(OURS):
            if function in ("execute", "exec_module"):
                break
        elif is_user_file(file) and (not file.startswith("<") or package not in sys.stdlib_module_names):
            found.has_user_frame = True
            break
        elif package in _HOUSEKEEPERS:
            return None
        elif package in ("concurrent", "multiprocessing") and function in _POOL_LOOPS:
            found.has_user_frame = True
            break
        elif is_stdlib(file):
            found.standard |= {package, function}
        elif package not in _RELAYS:
            found.libraries.append(package)
            found.entry = frame
        frame = frame.f_back
    else:
        found.has_user_frame = threading.current_thread() in USERS_THREADS
    return found
