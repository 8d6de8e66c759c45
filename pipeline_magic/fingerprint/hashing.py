"""The one hash function."""

import marshal
import os
from typing import Any

from xxhash import xxh3_128 as Hasher
from xxhash import xxh3_128_hexdigest as digest_bytes

__all__ = ["Hasher", "digest_bytes", "digest_plain", "unique"]

# Later versions of the format record which objects are shared or interned, which is not content.
MARSHAL_VERSION = 2


def digest_plain(value: Any) -> str:
    """For strings, numbers, and tuples, lists and dicts of them."""
    return digest_bytes(marshal.dumps(value, MARSHAL_VERSION))


def unique() -> str:
    """A digest that equals no other, for what has no identity that lasts."""
    return os.urandom(16).hex()
