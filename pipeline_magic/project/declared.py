"""The nodes that a project's modules declare, read from their text: importing them would run them."""

import ast
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pipeline_magic.graph.names import listed
from pipeline_magic.project.layout import Layout
from pipeline_magic.source.strings import called_name


@dataclass(frozen=True)
class Declared:
    file: Path
    line: int
    name: str | None
    outputs: list[str]


def declared(layout: Layout, without: Collection[str] = ()) -> list[Declared]:
    """`without` names notebooks whose exported modules are left out."""
    left_out = set(map(layout.module_file, without))
    files = (file for file in layout.modules() if file not in left_out)
    return [found for file in files for found in _scan(file, file.read_bytes())]


@lru_cache(maxsize=1024)
def _scan(file: Path, source: bytes) -> list[Declared]:
    found = []
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for call in ast.walk(ast.parse(source)) if b"ode(" in source else ():
            if isinstance(call, ast.Call) and called_name(call) in ("node", "Node"):
                given = dict(zip(("func", "inputs", "outputs"), call.args, strict=False))
                given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
                with suppress(ValueError, TypeError):
                    values = {
                        key: ast.literal_eval(given[key])
                        for key in given.keys() & {"outputs", "name", "namespace"}
                    }
                    name = ".".join(filter(None, [values.get("namespace"), values.get("name")]))
                    found.append(Declared(file, call.lineno, name or None, listed(values.get("outputs"))))
    return found
