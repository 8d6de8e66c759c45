"""YAML as Ploomber reads it, where every nested key knows its line."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from pipeline_magic.catalog import yaml_checks
from pipeline_magic.errors import DefinitionError, quoted, suggest

_Keys = tuple[str, ...]


@dataclass(frozen=True)
class Section:
    """A part of a document. Faults are collected in one list, so that all are reported together."""

    values: Any
    file: str
    lines: Mapping[_Keys, int]
    faults: list[str]
    keys: _Keys = ()

    def child(self, key: Any) -> Section:
        value = self.values.get(key) if isinstance(self.values, dict) else self.values[key]
        return replace(self, values=value, keys=(*self.keys, str(key)))

    def place(self, key: Any = None) -> str:
        keys = self.keys if key is None else (*self.keys, str(key))
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.file}, line {self.lines.get(keys, 1)}"

    def error(self, key: Any, message: str) -> DefinitionError:
        return DefinitionError(f"{self.place(key)}: {message}")

    def fault(self, key: Any, message: str) -> None:
        self.faults.append(f"{self.place(key)}: {message}")

    @contextmanager
    def checking(self) -> Iterator[None]:
        """A fault ends the block, and reading goes on after it."""
        try:
            yield
        except DefinitionError as error:
            self.faults.extend(error.problems)

    def get(self, key: str, types: type | tuple[type, ...], wanted: str, default: Any = None) -> Any:
        value = self.values.get(key)
        if value is not None and not isinstance(value, types):
            raise self.error(key, f"`{key}` takes {wanted}.")
        return default if value is None else value

    def file_at(self, key: str, folder: Path) -> Path | None:
        name = self.get(key, str, "a file's path")
        if name and not os.path.isfile(folder / name):
            raise self.error(key, f"there is no file {name}. Check the path.")
        return folder / name if name else None

    def mapping(self, key: str) -> Section:
        return replace(self.child(key), values=self.get(key, dict, "`name: value` lines", {}))

    def allow(self, known: Collection[str], remedies: Mapping[str, str] | None = None) -> None:
        """Refuse every other key."""
        for key in (key for key in self.values if key not in known):
            remedy = (remedies or {}).get(key) or suggest(str(key), known).strip()
            remedy = remedy or f"Remove it; the keys here are {quoted(known)}."
            self.fault(key, f"`{key}` is not supported. {remedy}")


def read_document(path: Path, root: Path, faults: list[str]) -> Section:
    file = os.path.relpath(path, root)
    lines: dict[_Keys, int] = {}
    if os.path.isfile(path) and path.stat().st_size > yaml_checks.MOST_BYTES:
        raise yaml_checks.too_large(file)
    try:
        text = path.read_text("utf-8-sig")
        yaml_checks.check(text, yaml_checks.DEEPEST)
        loader = yaml_checks.LOADER(text)
        top = loader.get_single_node()
        faults += [f"{file}, {fault}" for fault in _note_lines(top, (), lines)]
        return Section(top and loader.construct_document(top), file, lines, faults)
    except yaml_checks.Refused as error:
        raise DefinitionError(f"{file}, line {error.line}: {error}.") from None
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise DefinitionError(f"{file} cannot be read: {cause}.") from None
    except (yaml.YAMLError, ValueError) as error:
        # The error's own text quotes the line, which may hold a password.
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", type(error).__name__)
        raise DefinitionError(
            f"{file}{f', line {mark.line + 1}' if mark else ''}: this is not valid YAML ({cause}). "
            "Check the indentation, and put quotes around a value that starts with a {{placeholder}}."
        ) from None


def _note_lines(node: yaml.Node | None, keys: _Keys, lines: dict[_Keys, int]) -> Iterator[str]:
    """Yields a fault for each key that is there twice."""
    if isinstance(node, yaml.ScalarNode) and "\0" in node.value:
        raise yaml.MarkedYAMLError(problem="a null character", problem_mark=node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            lines[*keys, str(index)] = item.start_mark.line + 1
            yield from _note_lines(item, (*keys, str(index)), lines)
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            inner, line = (*keys, str(key.value)), key.start_mark.line + 1
            if inner in lines:
                if key.value != "<<":
                    yield f"line {line}: `{key.value}` is already set at line {lines[inner]}. Keep one."
                continue
            lines[inner] = line
            yield from _note_lines(value, inner, lines)
