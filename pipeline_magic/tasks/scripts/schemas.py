"""Making nbformat, and so Jupytext, nbclient and nbconvert, quick to import.

They import jsonschema, which imports a checker of web addresses if it is installed, as it is with
JupyterLab. That one takes seconds to build its grammar, and no notebook needs it.
"""

import sys
import threading
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_CHECKER = "rfc3987_syntax"
_lock = threading.Lock()


def import_jsonschema() -> None:
    """So that it loads the checker only when it is asked to check an address."""
    with _lock:
        if "jsonschema" in sys.modules or _CHECKER in sys.modules or not find_spec(_CHECKER):
            return
        stand_in = sys.modules[_CHECKER] = ModuleType(_CHECKER)
        vars(stand_in)["is_valid_syntax"] = lambda *given: import_module(_CHECKER).is_valid_syntax(*given)
        try:
            import_module("jsonschema")
        finally:
            del sys.modules[_CHECKER]
