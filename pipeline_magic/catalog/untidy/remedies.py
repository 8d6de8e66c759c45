"""Errors that end with a `load_args` line to paste into the entry."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pipeline_magic.errors import DatasetError


def setting(args: Mapping[str, Any], **changes: Any) -> str:
    """The whole line, with what the entry sets already, so that pasting it loses nothing."""
    pairs = ", ".join(f"{key}: {_yaml(value)}" for key, value in {**args, **changes}.items())
    return f"`load_args: {{{pairs}}}`"


def _yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    # JSON is YAML. A tab or a no-break space has to be escaped to survive copying.
    return json.dumps(value, default=str, ensure_ascii=not str(value).isprintable())


def codec(args: Mapping[str, Any]) -> str:
    """The entry's encoding. UTF-8, stated or not, may start with a byte-order mark."""
    name = str(args.get("encoding") or "utf-8")
    return "utf-8-sig" if name.lower() in ("utf-8", "utf8", "utf_8") else name


@contextmanager
def decoding(args: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise DatasetError(
            f"it is not {args.get('encoding') or 'UTF-8'} text: it holds the byte "
            f"0x{error.object[error.start]:02x}. Save it as UTF-8, or name its encoding, such as "
            f"{setting(args, encoding='cp1252')} (Western Windows) or {setting(args, encoding='utf-16')}"
        ) from error
