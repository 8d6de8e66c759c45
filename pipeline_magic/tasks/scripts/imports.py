"""Which libraries may be imported for a script before it starts.

Only those that it imports first anyway, before any statement that could change how they load.
"""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

#: Dotted names. The last part of one may be no module, as in `from pandas import Series`.
type Imports = frozenset[str]

# These survive a fork, and importing one changes nothing about how another loads.
_FORK_SAFE = {
    *("numpy", "pandas", "pyarrow", "scipy", "sklearn", "statsmodels", "joblib", "networkx", "sympy"),
    *("matplotlib", "seaborn", "plotly", "altair", "PIL", "IPython", "tqdm"),
    *("yaml", "requests", "sqlalchemy", "openpyxl", "dateutil"),
}
# What each always imports, so that scripts which name different ones still share the work.
_IMPLIED = {"pandas": ["numpy"], "seaborn": ["numpy", "pandas", "matplotlib", "matplotlib.pyplot"]}
_HARMLESS_MAGIC = re.compile(r"^%(matplotlib inline|load_ext autoreload|autoreload \d)\s*$", re.MULTILINE)
_MAGIC = re.compile(r"^[ \t]*(\w+ ?= ?)?[%!].*", re.MULTILINE)


def leading_imports(cells: Iterable[str], folders: Sequence[Path]) -> Imports:
    """`folders` hold the user's modules, which may have a library's name."""
    found: set[str] = set()
    for statement in _statements(cells):
        names = list(_imported(statement))
        packages = {name.partition(".")[0] for name in names}
        if not (names or _is_inert(statement)) or packages - _FORK_SAFE - sys.stdlib_module_names:
            break
        if any(_is_in(folder, package) for package in packages & _FORK_SAFE for folder in folders):
            break
        found.update(name for name in names if name.partition(".")[0] in _FORK_SAFE)
    return frozenset(found.union(*(_IMPLIED.get(name, ()) for name in found)))


def _statements(cells: Iterable[str]) -> Iterator[ast.stmt]:
    for cell in cells:
        try:
            tree = ast.parse(_MAGIC.sub("magic()", _HARMLESS_MAGIC.sub("", cell)))
        except SyntaxError, ValueError, RecursionError:
            return
        yield from tree.body


def _imported(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
        for alias in statement.names:
            start = [statement.module] if isinstance(statement, ast.ImportFrom) else []
            parts = ".".join(filter(None, [*start, alias.name.strip("*")])).split(".")
            yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _is_inert(statement: ast.stmt) -> bool:
    """A docstring, or a name that is given a literal."""
    acts = (ast.Call, ast.Attribute, ast.Subscript, ast.Await)
    return isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr) and not any(
        isinstance(node, acts) for node in ast.walk(statement)
    )


def _is_in(folder: Path, package: str) -> bool:
    return (folder / f"{package}.py").exists() or (folder / package / "__init__.py").exists()
