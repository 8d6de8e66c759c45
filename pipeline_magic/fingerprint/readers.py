"""Finding the files among the arguments of a library function that opens them from native code."""

import functools
import glob
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import MethodType
from typing import Any

from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import path_of, report

_WRITES = re.compile(r"write|save|sink|(^|[._])to_", re.IGNORECASE)
_READS = re.compile(r"(^|[._])(im|mm)?(read|scan|load)|^dataset$|^Parquet(File|Dataset)|normalize_filepath")
_PATH_KEYWORD = re.compile(r"path|file|name$|source|src|dir|folder|uri|url|where|sink|target|query|sql|data")
_URL = re.compile(r"(^|['\"])\w+://")
_QUOTED = re.compile(r"""['"]([^'"\n]*\w[^'"\n]*)['"]""")
_SQL_TABLE = re.compile(r"\b(?:from|join)\s+(\w+\.(?:csv|tsv|parquet|json))\b", re.IGNORECASE)
_TAKES_QUERIES = re.compile(r"(sql|query|execute)$")
_CALL = compile("__call()", __file__, "eval")
_LONGEST_PATH = 1000
_SHORTEST_SECRET = 6


class Reader:
    """Stands in for a library's function or method, and notes the files that each call names."""

    def __init__(self, func: Callable[..., Any]) -> None:
        functools.update_wrapper(self, func)
        self._func = func
        name = str(getattr(func, "__qualname__", ""))
        self._writes = bool(_WRITES.search(name))
        self._only_reads = not self._writes and bool(_READS.search(name))
        self._takes_queries = bool(_TAKES_QUERIES.search(name))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        report(self._note, args, kwargs)
        if not self._takes_queries:
            return self._func(*args, **kwargs)
        # DuckDB looks for a query's tables among the variables of the very frame that calls it.
        frame = sys._getframe(1)
        call = functools.partial(self._func, *args, **kwargs)
        return eval(_CALL, frame.f_globals, {**frame.f_locals, "__call": call, "__tracebackhide__": True})

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        """For `pool.map(pl.read_csv, paths)`."""
        return _named, (self._func.__module__, self._func.__qualname__)

    def _note(self, observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for text in _texts(args, kwargs):
            if _URL.search(text):
                observed.habits.add(habits.CONNECTS)
                continue
            for given in filter(_looks_like_path, _candidates(text)):
                if path := path_of(observed, by, given):
                    self._note_path(observed, given, path, self._writes or _is_sql_target(given, text))

    def _note_path(self, observed: Observed, given: str, path: str, writes: bool) -> None:
        note = observed.opens if self._only_reads else observed.touches
        if writes:
            observed.protect(path)
        if os.path.exists(path):
            note(path)
        elif not writes and _may_be_secret(given):
            # Paths are stored as they are, so this one is known only by the folder where it would appear.
            observed.glance(reads.LISTING, str(next(filter(os.path.isdir, Path(path).parents))))
        elif glob.has_magic(given):
            observed.glance(reads.MATCHES, path)
            for match in glob.glob(path, recursive=True):
                note(match)
        else:
            note(path)


def watched(func: Callable[..., Any]) -> Reader:
    return func if isinstance(func, Reader) else Reader(func)


def _named(module: str, qualname: str) -> Reader:
    found: Any = importlib.import_module(module)
    return watched(functools.reduce(getattr, qualname.split("."), found))


def _texts(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[str]:
    """An option such as `decimal="."` or `columns=["data"]` does not mean the folder of that name."""
    for keyword, argument in [*(("path", argument) for argument in args), *kwargs.items()]:
        several = list(argument.values()) if type(argument) is dict and keyword == "path" else argument
        for given in several if type(several) in (list, tuple) else [several]:
            if not isinstance(given, str | os.PathLike):
                break
            text = os.fsdecode(given).removeprefix("file://")
            if _PATH_KEYWORD.search(keyword) or not isinstance(given, str) or os.path.isfile(text):
                yield text


def _candidates(text: str) -> Iterator[str]:
    """The text itself and its companions, or what it names if it is a query."""
    inner = [] if os.path.exists(text) else _QUOTED.findall(text) + _SQL_TABLE.findall(text)
    for given in [name for name in inner if "." in name or os.sep in name] or [text]:
        yield os.path.expanduser(given) if given.startswith("~") else given
    if text.endswith(".shp"):  # it holds only the shapes
        yield from (os.path.expanduser(text[:-3] + suffix) for suffix in ("dbf", "shx", "prj", "cpg"))


def _looks_like_path(text: str) -> bool:
    name = text.strip(os.sep)
    if not name or len(text) > _LONGEST_PATH or "\n" in text:
        return False
    return "." in name.strip(".") or os.sep in name or os.path.exists(text)


def _is_sql_target(given: str, query: str) -> bool:
    return given != query and bool(re.search(rf"\bto\s+['\"]{re.escape(given)}", query, re.IGNORECASE))


def _may_be_secret(text: str) -> bool:
    return any(
        len(value) >= _SHORTEST_SECRET and value in text and not os.path.exists(value)
        for value in os.environ.values()
    )
