"""Passwords typed into a `%%catalog` cell, which export would copy to `conf/base/`, where git sees them."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline_magic.project.exports import Batch
from pipeline_magic.project.yaml_text import parse_mapping

_KEY = re.compile(r"(^|_)(password|secret|secret_access_key|account_key|token)$", re.IGNORECASE)
_LOGIN = re.compile(r"://[^/:@\s]*:[^/@\s]+@|\b(password|pwd)=[^&;\s]", re.IGNORECASE)
# What gcsfs takes as `token`, besides a real one.
_METHODS = ("anon", "google_default", "cache", "cloud", "browser")


def typed_secrets(batch: Batch) -> Iterator[str]:
    for export in batch.exports:
        for cell, text in export.config.get("catalog", ()):
            for name, entry in parse_mapping(text, cell.place).values.items():
                if _holds_one("", entry):
                    yield (
                        f"{cell.place}: the entry `{name}` spells out a password or token. Move it to "
                        "conf/local/credentials.yml, and give the entry `credentials: NAME`."
                    )


def _holds_one(key: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_one(str(inner), item) for inner, item in value.items())
    if type(value) not in (str, int) or "${" in str(value) or value in ("", *_METHODS):
        return False
    return bool(_KEY.search(key) or _LOGIN.search(str(value)))
