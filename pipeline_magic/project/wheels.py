"""The wheel of one pipeline: its form, writing it, and reading one that a stranger may have made."""

import base64
import csv
import hashlib
import io
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pipeline_magic.errors import DefinitionError, refuse
from pipeline_magic.project.writing import explained
from pipeline_magic.version import __version__

MAX_FILES = 1000
MAX_BYTES = 100_000_000
LIMITS = f"a pipeline's wheel holds at most {MAX_FILES:,} files and {MAX_BYTES // 10**6} MB"

#: Inside the wheel's one package: what belongs elsewhere in a project.
EXTRAS = "_project"
PARAMETERS = f"{EXTRAS}/parameters.yml"
TESTS = f"{EXTRAS}/tests/"
MANIFEST = f"{EXTRAS}/pipeline.json"

_PART = re.compile(r'[^\\:*?"<>|\x00-\x1f]*[^\\:*?"<>|\x00-\x1f. ]')


def build(name: str, version: str, files: Mapping[str, bytes], requirements: Sequence[str]) -> bytes:
    """`files` are by path inside the package `name`. The same files always give the same bytes."""
    info = f"{distribution(name)}-{version}.dist-info"
    metadata = [f"Name: {name}", f"Version: {version}", f"Summary: The modular pipeline {name}."]
    metadata = ["Metadata-Version: 2.1", *metadata, *(f"Requires-Dist: {each}" for each in requirements)]
    wheel = f"Generator: pipeline-magic {__version__}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    members = {f"{name}/{path}": data for path, data in sorted(files.items())}
    members[f"{info}/METADATA"] = "\n".join([*metadata, ""]).encode()
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\n{wheel}".encode()
    record = io.StringIO()
    rows = [(path, _hash(data), len(data)) for path, data in members.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    members[f"{info}/RECORD"] = record.getvalue().encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in members.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    # What `pull` would refuse is better refused at its author's desk.
    refuse(_faults(archive.infolist(), f"`{name}`", "Remove or rename files, and package it again."))
    return buffer.getvalue()


def distribution(name: str) -> str:
    return re.sub("_+", "_", name).lower()


def _hash(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def read(wheel: Path) -> tuple[str, dict[str, bytes]]:
    """The name of the wheel's one package, and its files. Nothing is unpacked until all is checked."""
    remedy = "Ask for one made by `pipeline package`."
    if not wheel.is_file():
        raise DefinitionError(f"There is no file {wheel}. Give the path of a .whl file on this machine.")
    try:
        with explained():
            if wheel.stat().st_size > MAX_BYTES or _declared_count(wheel) > MAX_FILES:
                raise DefinitionError(f"{wheel} is too large: {LIMITS}. {remedy}")
            with zipfile.ZipFile(wheel) as archive:
                refuse(_faults(archive.infolist(), str(wheel), remedy))
                entries = [entry for entry in archive.infolist() if not entry.is_dir()]
                tops = {entry.filename.partition("/")[0] for entry in entries}
                packages = sorted(top for top in tops if not top.endswith(".dist-info"))
                if len(packages) != 1 or len(tops) != 2:
                    raise DefinitionError(f"{wheel} is not the wheel of one package. {remedy}")
                prefix = f"{packages[0]}/"
                return packages[0], {
                    entry.filename.removeprefix(prefix): _content(archive, entry)
                    for entry in entries
                    if entry.filename.startswith(prefix)
                }
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError) as error:
        raise DefinitionError(f"{wheel} is damaged, or is not a wheel ({error}). {remedy}") from None


def _declared_count(wheel: Path) -> int:
    """From the archive's last record, since `zipfile` parses every entry before it can be asked."""
    with wheel.open("rb") as file:
        file.seek(max(0, wheel.stat().st_size - 66_000))
        _, found, record = file.read().rpartition(b"PK\x05\x06")
    return int.from_bytes(record[6:8], "little") if found else 0


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # With no count, `read` inflates all there is, whatever size the entry declares.
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _faults(entries: Sequence[zipfile.ZipInfo], label: str, remedy: str) -> Iterator[str]:
    size = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_FILES or size > MAX_BYTES:
        found = f"{size / 10**6:,.0f} MB" if size > MAX_BYTES else f"{len(entries):,} files"
        yield f"{label} has {found}, but {LIMITS}. {remedy}"
        return
    seen: set[PurePosixPath] = set()
    folders = {parent for entry in entries for parent in PurePosixPath(entry.filename[:200].lower()).parents}
    for entry in entries:
        name = entry.orig_filename
        # Some file systems do not tell letter case apart.
        path = PurePosixPath(name.lower())
        if len(name.encode()) > 200 or not all(map(_PART.fullmatch, name.removesuffix("/").split("/"))):
            yield f"{label} holds {name[:200]!r}, which is not a plain path inside it. {remedy}"
        elif stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            yield f"{label} holds {name!r}, which is a link or a device. {remedy}"
        elif entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            yield f"{label} holds {name!r}, which is encrypted or compressed in an unusual way. {remedy}"
        elif not entry.is_dir() and (path in seen or path in folders):
            yield f"{label} holds {name!r} twice, letter case aside. {remedy}"
        seen.add(path)
