"""Keeping credentials out of what people read."""

import re
from collections.abc import Iterator, Mapping
from contextvars import ContextVar, Token
from typing import Any
lazy from urllib.parse import unquote

# Hiding anything shorter would garble the message and protect nothing.
_SHORTEST = 4
_SECRET_KEY = re.compile(r"(^|_)(credentials|password|secret|token|connection_str)$", re.IGNORECASE)
# As in `?password=...` and ODBC's `PWD=...;`.
_ASSIGNED = re.compile(r"(?:password|pwd|secret|token|key|sig)=([^&;\s]+)", re.IGNORECASE)

_storing = ContextVar("storing", default=False)


def withheld() -> Token[bool]:
    """Inside, what holds credentials cannot be pickled. It still can be on its way to a worker process."""
    return _storing.set(True)


def refuse_storing() -> None:
    if _storing.get():
        raise TypeError("it holds credentials")


def public_url(url: str) -> str:
    """The URL without its user, password and query."""
    scheme, _, rest = url.partition("://")
    # Not urlsplit: people paste passwords with a bare /, ? or #, which it takes for the host's end.
    rest = re.sub(r"^[^/:@]*:(?!\d+/).*@|^[^/]*@", "", rest)
    return f"{scheme}://{re.split('[?#]', rest)[0]}"


def redacted(text: str, *credentials: Any) -> str:
    """The text without these credentials, nor any URL's password and query, however a library spelt it."""
    for secret in sorted(set(_texts(credentials)), key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, public_url(secret) if "://" in secret else "***")
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


def credentials_in(settings: Any) -> Iterator[Any]:
    """At any depth, since a dataset may hold the entry of another."""
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        if _SECRET_KEY.search(str(key)):
            yield value
        else:
            yield from credentials_in(value)


def without_credentials(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: without_credentials(value) if type(value) is dict else value
        for key, value in settings.items()
        if not _SECRET_KEY.search(str(key))
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif type(value) in (str, int):
        yield str(value)
        yield from (*_ASSIGNED.findall(str(value)), *_ASSIGNED.findall(unquote(str(value))))
        if found := re.search(r"://[^/:@]*:(.*)@", str(value)):
            # A driver takes what follows a bare @ in a password for the host, and names it.
            yield from (found[1], unquote(found[1]), *found[1].split("@"))
