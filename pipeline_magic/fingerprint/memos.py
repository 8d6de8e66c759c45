"""Hand-written caches. One that a node fills is emptied afterwards: a hit would hide the reads behind it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from types import CodeType, FunctionType
from typing import Any

from pipeline_magic.fingerprint.functions import facts_of, held_by
from pipeline_magic.fingerprint.ownership import is_user_class, is_user_namespace
from pipeline_magic.fingerprint.pieces import Place

#: A cache that is empty now, and what empties it again.
type Memo = tuple[Place, Callable[[], None]]

_PRIVATE = re.compile(r"^_|cache|memo", re.IGNORECASE)
_SHARED_ON_PURPOSE = re.compile(r"instance|singleton", re.IGNORECASE)


def of_function(func: FunctionType, names: Collection[str]) -> Iterator[Memo]:
    """Those of its defaults, its closure and its globals."""
    code, namespace = func.__code__, func.__globals__
    for name, value in held_by(func):
        if name in names and _is_empty_dict(value):
            yield (id(func), name), value.clear
    for name in set(names).difference(code.co_varnames, code.co_freevars, code.co_cellvars):
        value, is_private = namespace.get(name, ...), _PRIVATE.search(name)
        # A notebook's user may look at what a node left in a variable.
        if value is None and (is_private or namespace.get("__name__") != "__main__"):
            yield (id(namespace), name), partial(namespace.__setitem__, name, None)
        elif is_private and _is_empty_dict(value):
            yield (id(namespace), name), value.clear


def lazy_attributes(kind: type) -> set[str]:
    """Its cached properties, and the private attributes that one method fills and no other looks at."""
    members = [member for base in kind.__mro__ for member in vars(base).values()]
    found = {member.attrname or "" for member in members if type(member) is cached_property}
    if is_user_class(kind):
        methods = [code for code in map(_code_of, members) if code and code.co_name != "__init__"]
        mentions = Counter(name for code in methods for name in code.co_names)
        filled = (name for code in methods for name in facts_of(code).lazy)
        found.update(
            name
            for name in filled
            if mentions[name] == 1 and _PRIVATE.search(name) and not _SHARED_ON_PURPOSE.search(name)
        )
    return found


def of_attributes(holder: Any, names: Collection[str]) -> Iterator[Memo]:
    """`holder` is an instance or a class."""
    held = getattr(holder, "__dict__", None)
    if held is None:
        return
    for name in names:
        if name not in held:
            yield (id(holder), name), partial(_forget, holder, name)
        elif held[name] is None:
            yield (id(holder), name), partial(_blank, holder, name)
        elif _is_empty_dict(held[name]):
            yield (id(holder), name), held[name].clear


def _forget(holder: Any, name: str) -> None:
    if not isinstance(holder, type):
        vars(holder).pop(name, None)
    elif name in vars(holder):
        delattr(holder, name)


def _blank(holder: Any, name: str) -> None:
    if isinstance(holder, type):
        setattr(holder, name, None)
    else:
        vars(holder)[name] = None


def _code_of(member: Any) -> CodeType | None:
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, staticmethod | classmethod):
        member = member.__func__
    return member.__code__ if type(member) is FunctionType and is_user_namespace(member.__globals__) else None


def _is_empty_dict(value: Any) -> bool:
    return type(value) is dict and not value
