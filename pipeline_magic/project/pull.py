"""`pipeline pull`: a pipeline's wheel into this project. Neither is imported."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from pipeline_magic.errors import DefinitionError, quoted, refuse
from pipeline_magic.project import wheels
from pipeline_magic.project.conf_files import conf_files, values_in
from pipeline_magic.project.from_kedro import needs_kedro
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.modular import Parts, checked_name
from pipeline_magic.project.nested import without
from pipeline_magic.project.writing import files_in, move_aside, obstacles, write
from pipeline_magic.project.yaml_text import parse_mapping


@dataclass
class Pulled:
    name: str
    #: By path from the root: "written" or "unchanged".
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def pull(layout: Layout, wheel: Path, alias: str | None = None, overwrite: bool = False) -> Pulled:
    name, members = wheels.read(wheel)
    if not any(b"create_pipeline" in members.get(file, b"") for file in ("__init__.py", "pipeline.py")):
        raise DefinitionError(f"{wheel} has no create_pipeline(), so it is no pipeline. Install it with pip.")
    parts = Parts(layout, checked_name(alias or name, "--alias"))
    result = Pulled(parts.name)
    origin, inputs = _manifest(wheel, members)
    files = dict(_placed(parts, members, origin))
    if wheels.PARAMETERS in members:
        text = members[wheels.PARAMETERS].decode("utf-8-sig", "replace")
        files |= _parameters(parts, text, f"{wheel}, its parameters", result.notes)
    refuse(obstacles(layout, [*files, *parts.missing_packages]))
    differing = [path for path in files if not path.is_file() or path.read_bytes() != files[path]]
    # Code of another version would mix with this one.
    leftovers = [file for place in parts.code for file in files_in(place) if file not in files]
    in_the_way = [*filter(Path.exists, differing), *leftovers]
    refuse(
        f"{layout.label(path)} {'differs from' if path in files else 'is not in'} the wheel. Pass "
        "--overwrite, which keeps it in .pipeline-magic/replaced/, or pull under another name with --alias."
        for path in in_the_way
        if not overwrite
    )
    if in_the_way:
        result.notes.append(f"What was replaced is now in {layout.label(move_aside(layout, in_the_way))}.")
    for path, empty in parts.missing_packages.items():
        write(path, empty)
    for path in differing:
        write(path, files[path])
    result.files = {layout.label(path): "written" if path in differing else "unchanged" for path in files}
    if inputs:
        result.notes.append(f"It reads {quoted(inputs)}, which the catalog or another pipeline must provide.")
    if (requirements := parts.folder / "requirements.txt") in files:
        result.notes.append(f"It needs the packages in {layout.label(requirements)}.")
    if needs_kedro(layout) and any(b"from pipeline_magic import" in data for data in members.values()):
        result.notes.append(
            "It imports pipeline_magic, and this project's registry takes Kedro's pipelines. "
            "`convert --all --target kedro --overwrite` changes its imports."
        )
    return result


def _manifest(wheel: Path, members: dict[str, bytes]) -> tuple[str, list[str]]:
    """The pipeline's module in the project that it came from, and the datasets that it reads."""
    try:
        manifest = json.loads(members.get(wheels.MANIFEST, b"{}"))
        inputs = [name for name in map(str, manifest.get("inputs", ())) if name.isprintable()]
        return str(manifest.get("module", "")), inputs
    except ValueError, AttributeError, TypeError, RecursionError:
        raise DefinitionError(f"{wheel} has a damaged {wheels.MANIFEST}. Package it again.") from None


def _placed(parts: Parts, members: dict[str, bytes], origin: str) -> Iterator[tuple[Path, bytes]]:
    tests = (parts.tests or [parts.test_folder])[0]
    for name, data in members.items():
        if name.startswith(wheels.TESTS):
            is_code = name.endswith(".py") and origin
            yield tests / name.removeprefix(wheels.TESTS), _renamed(data, origin, parts) if is_code else data
        elif not name.startswith(f"{wheels.EXTRAS}/") and not name.endswith(".pyc"):
            yield parts.folder / name, data


def _renamed(test: bytes, origin: str, parts: Parts) -> bytes:
    """A test names its pipeline in imports, and in the strings that it gives to `patch`."""
    parent, _, old = origin.rpartition(".")
    home = f"{parts.layout.package}.pipelines"
    text = re.sub(
        rf"(?<![\w.]){re.escape(origin)}\b", f"{home}.{parts.name}", test.decode("utf-8", "surrogateescape")
    )
    default = "" if old == parts.name else f" as {old}"
    text = re.sub(
        rf"\bfrom {re.escape(parent)} import {re.escape(old)}\b( as \w+)?",
        lambda match: f"from {home} import {parts.name}{match[1] or default}",
        text,
    )
    return text.encode("utf-8", "surrogateescape")


def _parameters(parts: Parts, text: str, place: str, notes: list[str]) -> dict[Path, bytes]:
    """A key that the project sets elsewhere keeps its value: set twice, it would stop every run."""
    layout = parts.layout
    target = (parts.parameters or [parts.parameter_file])[0]
    values = parse_mapping(text, place).values
    try:
        taken = values_in(
            layout, [file for file in conf_files(layout, "parameters", "base") if file != target]
        )
    except DefinitionError as error:
        notes.append(f"Its parameters were not compared with the project's. {error}")
        taken = {}
    new = without(values, taken) if values.keys() & taken.keys() else values
    if kept := [key for key in values if key in taken and new.get(key) != values[key]]:
        notes.append(f"The project sets {quoted(kept)} already, and its own values were kept.")
        if not new:
            return {}
        text = yaml.safe_dump(new, sort_keys=False, allow_unicode=True)
    return {target: text.encode()}
