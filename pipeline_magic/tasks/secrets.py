"""The passwords in `env.yaml` and in a task's parameters. A task gets them; what it shows does not."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
lazy from urllib.parse import unquote

# Hiding anything shorter would garble the text and protect nothing.
_SHORTEST = 4
_NAME = re.compile(
    r"(password|passwd|secret|credentials|(api|access|private|secret)_?key|(^|[_-])(pwd|pass|token))$", re.I
)
_IN_URL = re.compile(r"://[^/:@\s]*:(?!\d+/)(\S+)@|\b(?:password|pwd|token)=([^&;\s]+)", re.IGNORECASE)


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """The values that are named like secrets, and the passwords in URLs, each as it may be spelt."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, bool(_NAME.search(str(key))))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif type(value) in (str, int, float):
        in_url = [text for found in _IN_URL.findall(str(value)) for text in (*found, *map(unquote, found))]
        for text in [str(value)] * is_secret + in_url:
            if len(text) >= _SHORTEST:
                yield from (text, repr(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])


def masked(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
