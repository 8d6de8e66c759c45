"""What one run of one node depended on, and what it gave."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline_magic.fingerprint.hashing import digest_bytes, digest_plain
from pipeline_magic.fingerprint.reads import Read

#: ("stdout", text), ("stderr", text), or ("display", {"data": MIME bundle, "metadata": ...}).
type Shown = tuple[str, Any]

_SMALL_BYTES = 4096
_MOST_RECENT = 4096
_encode = json.JSONEncoder(check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


class Output(NamedTuple):
    #: What consumers compare: equal content gives equal digests.
    content: str
    #: The digest of the stored bytes, or of the catalog dataset. Empty if the value could not be kept.
    checksum: str = ""
    size: int = 0
    #: A small value's bytes in base64, which spares it a file.
    inline: str = ""
    #: The user's classes and functions in the value, as "module:name". No module means the producer's own.
    references: tuple[str, ...] = ()
    #: The libraries of the types in the value.
    packages: tuple[str, ...] = ()
    #: The type and shape, for people to read.
    summary: str = ""
    #: The large buffers, which have files of their own: each one's place among the segments, and checksum.
    buffers: tuple[tuple[int, str], ...] = ()

    @property
    def files(self) -> list[str]:
        """The names of all that the store holds of it."""
        return [self.checksum] * (not self.inline) + [checksum for _, checksum in self.buffers]

    @classmethod
    def decoded(cls, fields: list[Any]) -> Output:
        content, checksum, size, inline, references, packages, summary, *rest = fields
        buffers = tuple(map(tuple, rest[0])) if rest else ()
        return cls(content, checksum, size, inline, tuple(references), tuple(packages), summary, buffers)


@dataclass(slots=True)
class Record:
    #: The digest of `parts`.
    key: str
    #: Digests by "kind:name", of everything that is known before the node runs.
    parts: dict[str, str]
    reads: list[Read]
    outputs: dict[str, Output]
    seconds: float
    finished: float
    #: Why this result must not be reused, if it must not.
    always: list[str] = field(default_factory=list)
    #: What to say when it is reused: the changes that `cache accept` waved through, or a snapshot's date.
    accepted: list[str] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)

    @property
    def id(self) -> str:
        """One key has several records if it ran on different files, so that undoing a file's edit is free."""
        return digest_plain((self.key, [tuple(read) for read in self.reads])) if self.reads else self.key

    @property
    def shapes(self) -> dict[str, str]:
        return {name: output.summary for name, output in self.outputs.items() if output.summary}

    def encoded(self) -> bytes:
        body = _encode([getattr(self, name) for name in self.__slots__]).encode()
        _note(stored := digest_bytes(body).encode() + body, self)
        return stored

    @classmethod
    def decoded(cls, stored: bytes) -> Record | None:
        """None if the bytes are damaged."""
        if known := _recent.get(stored):
            return known
        if not isinstance(stored, bytes) or digest_bytes(stored[32:]).encode() != stored[:32]:
            return None
        key, parts, reads, outputs, *rest = _decode(stored[32:].decode())[0]
        made = {name: Output.decoded(fields) for name, fields in outputs.items()}
        _note(stored, record := cls(key, parts, [Read(*read) for read in reads], made, *rest))
        return record


#: By their bytes. A kernel reads the same records for every run and status, and none is ever changed.
_recent: dict[bytes, Record] = {}


def _note(stored: bytes, record: Record) -> None:
    if len(stored) <= _SMALL_BYTES:
        if len(_recent) >= _MOST_RECENT:
            _recent.clear()
        _recent[stored] = record
