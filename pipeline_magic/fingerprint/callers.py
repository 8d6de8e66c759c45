"""On whose behalf is a file opened or a program started? The stack tells."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from types import FrameType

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


@dataclass
class Caller:
    """The frames between an event and the nearest frame of the user's code."""

    #: Top-level packages of the libraries in between, innermost first.
    libraries: list[str] = field(default_factory=list)
    #: Top-level modules and function names of the standard library's frames.
    standard: set[str] = field(default_factory=set)
    has_user_frame: bool = False

    @property
    def is_user(self) -> bool:
        return self.has_user_frame and not self.libraries

    def cares_about(self, path: str) -> bool:
        """Libraries read system files, caches and their own files for themselves."""
        if any(mark in path for mark in _SCRATCH) or path.startswith(
            ("/dev/null", "/dev/shm/sem", "/dev/std")
        ):
            return False
        return self.is_user or (is_user_file(path) and not path.startswith(_SYSTEM))


def caller(frame: FrameType | None) -> Caller | None:
    """None for what imports, logging and tracebacks do for themselves."""
    found = Caller()
    while frame is not None:
        file = frame.f_code.co_filename
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if file.startswith(_IMPORTERS) or module.startswith(_SEARCHERS):
            return None
        if file.startswith(OURS):
            if frame.f_code.co_name in ("execute", "exec_module"):
                break
        elif is_user_file(file) and (not file.startswith("<") or package not in sys.stdlib_module_names):
            found.has_user_frame = True
            break
        elif package in _HOUSEKEEPERS:
            return None
        elif is_stdlib(file):
            found.standard |= {package, frame.f_code.co_name}
        elif package not in _RELAYS:
            found.libraries.append(package)
        frame = frame.f_back
    return found
