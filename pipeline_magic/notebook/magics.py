"""IPython's syntax as Python, line for line, without importing IPython."""

import ast
import re
import warnings

from pipeline_magic.source.depth import depth

#: Stands for a line that only IPython can run.
MAGIC = "__ipython_magic__"
MOST_LEVELS = 900
MOST_MAGICS = 500

_ESCAPED = re.compile(
    r"(?P<indent>\s*+)(?P<target>[\w\s,.()\[\]'\"]++=\s*)?(?P<magic>[%!?].*|[\w.*]+\?\??\s*)$"
)
# These change how a notebook looks or what is installed, never what a node computes.
_HARMLESS = re.compile(
    r"%(matplotlib|(re)?load_ext|autoreload|aimport|config|xmode|pdb|precision)\b|[%!](pip|conda)\s"
)
_LOOKS = re.compile(r"%(timeit|prun|lprun|memit|whos?|pinfo2?|psource|pwd|ls|history)\b|\?|[\w.*]+\?")
# IPython takes these without their `%`, in a cell of one line.
_AUTOMAGIC = re.compile(r"(cd|pip|conda|env|run|time|load_ext|matplotlib) +[\w./~'\"]")
_TIMED = re.compile(r"%time\s+")
#: Cell magics that run their body as it stands.
WRAPPERS = re.compile(r"%%(time|capture)\b")


class TooComplex(Exception):
    """The cause and the remedy. Unlike a syntax error, it is no sign that a kernel would refuse the cell."""


def parse(lines: list[str]) -> tuple[list[str], ast.Module]:
    """Only a line that Python rejects can be a magic, so strings are never touched.

    Raises SyntaxError or TooComplex.
    """
    lines = list(lines)
    if sum(bool(line.strip()) for line in lines) == 1 and _is_broken(lines):
        lines = [f"%{line}" if _AUTOMAGIC.match(line) else line for line in lines]
    for _ in range(MOST_MAGICS + 1):
        try:
            return lines, _tree(lines)
        except SyntaxError as error:
            # A magic's brackets or quotes can make Python object further down.
            at = min(error.lineno or 1, len(lines)) - 1
            index = next((i for i in range(at, -1, -1) if _is_magic(lines, i, sure=i == at)), None)
            if index is None:
                raise
            _replace(lines, index)
    raise TooComplex(f"it has more magics than the limit of {MOST_MAGICS}. Split the cell.")


def _tree(lines: list[str]) -> ast.Module:
    text = "\n".join(lines)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        if len(text) < MOST_LEVELS // 2 or depth(tree) <= MOST_LEVELS:
            return tree
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    except RecursionError, MemoryError:  # the parser's own stack is full
        pass
    raise TooComplex(
        f"its code is nested deeper than the limit of {MOST_LEVELS} levels. "
        "Split the longest expression, or chain of `elif`, into several."
    )


def _is_magic(lines: list[str], index: int, sure: bool) -> bool:
    if not _ESCAPED.match(lines[index]):
        return False
    return sure or not _is_broken(lines[:index])


def _is_broken(lines: list[str]) -> bool:
    try:
        _tree(lines)
    except SyntaxError as error:
        return not isinstance(error, IndentationError)
    return False


def _replace(lines: list[str], index: int) -> None:
    match = _ESCAPED.match(lines[index])
    assert match
    start, magic = match["indent"] + (match["target"] or ""), match["magic"]
    if timed := _TIMED.match(magic):
        lines[index] = start + magic[timed.end() :]
        return
    following = index + 1
    while magic.endswith("\\") and following < len(lines):
        magic, lines[following] = magic[:-1] + lines[following].strip(), ""
        following += 1
    if _HARMLESS.match(magic) and not start:
        lines[index] = ""
    else:
        lines[index] = f"{start}{MAGIC}({magic.strip()!r})"


def only_looks(magic: str) -> bool:
    return bool(_LOOKS.match(magic))


def magics_in(node: ast.AST) -> list[tuple[int, str]]:
    """The line and text of each."""
    return [
        (call.lineno, str(text.value))
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) == MAGIC
        for text in call.args
        if isinstance(text, ast.Constant)
    ]
