"""`{{placeholders}}`: the values of `env.yaml`, and the built-in ones."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
lazy import getpass
lazy import subprocess

lazy import jinja2
lazy import jinja2.meta

from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.tasks.document import Section, read_document
from pipeline_magic.tasks.secrets import secrets_in

_PLAIN = re.compile(r"\{\{ *([^\W\d]\w*(?:\.[^\W\d]\w*)*) *\}\}")
_WORDS = {"true": True, "false": False, "none": None, "null": None}


class Placeholders:
    def __init__(self, root: Path, env: str | None, faults: list[str], secrets: set[str]) -> None:
        """Adds to `faults` and `secrets`."""
        self._root, self._faults, self._secrets = root, faults, secrets
        self._values: dict[str, Any] = {}
        self._built_in: dict[str, Callable[[], Any]] = {
            **dict.fromkeys(["here", "root", "cwd"], root.__str__),
            "user": getpass.getuser,
            "now": cache(lambda: datetime.now().isoformat()),
            "env": os.environ.copy,
            "git": cache(lambda: self._git("branch", "--show-current") or self._built_in["git_hash"]()),
            "git_hash": cache(lambda: self._git("describe", "--tags", "--always", "--dirty=-dirty")),
        }
        named, chosen = root / f"env.{env}.yaml", os.environ.get("PLOOMBER_ENV_FILENAME")
        self._file = named if env and named.is_file() else root / (chosen or "env.yaml")
        if chosen or self._file.exists():
            self._read(self._file, ())
        elif (root / "env.yml").exists():
            raise DefinitionError("env.yml is not read. Rename it to env.yaml.")

    def _read(self, path: Path, importers: tuple[Path, ...]) -> None:
        document = read_document(path, self._root, self._faults)
        if not isinstance(document.values or {}, dict):
            raise document.error(None, "expected `name: value` lines.")
        document = replace(document, values=document.values or {})
        meta = document.mapping("meta")
        meta.allow(["import_from"])
        if base := meta.file_at("import_from", path.parent):
            if (file := base.resolve()) in importers:
                raise meta.error("import_from", f"{base.name} imports this file in turn. Remove one import.")
            self._read(file, (*importers, file))
        for key in document.values:
            if key == "_module":
                document.fault(key, "`_module` is not supported. Remove it, and set `version` yourself.")
            elif key != "meta":
                value = self._filled(document.child(key), os.path.expanduser if key == "path" else _typed)
                self._values[str(key)] = _merged(self._values.get(str(key)), value)
                self._secrets.update(secrets_in({key: value}))

    def fill(self, section: Section) -> Section:
        values = self._filled(section, _typed)
        self._secrets.update(secrets_in(values))
        return replace(section, values=values)

    def _filled(self, section: Section, convert: Callable[[str], Any]) -> Any:
        value = section.values
        if isinstance(value, dict):
            return {key: self._filled(section.child(key), convert) for key in value}
        if isinstance(value, list):
            return [self._filled(section.child(index), convert) for index in range(len(value))]
        if not isinstance(value, str):
            return value
        try:
            return convert(self._rendered(value))
        except DefinitionError as error:
            section.fault(None, str(error))
            return value

    def _rendered(self, text: str) -> str:
        if "{{" not in text and "{%" not in text:
            return text
        if "{" not in _PLAIN.sub("", text):  # spares importing Jinja
            return _PLAIN.sub(lambda match: str(self._value(match[1])), text)

        environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
        try:
            names = jinja2.meta.find_undeclared_variables(environment.parse(text))
            return environment.from_string(text).render({name: self._value(name) for name in names})
        except DefinitionError:
            raise
        except Exception as error:
            raise DefinitionError(f"a placeholder cannot be filled in ({error}). Check it.") from None

    def _value(self, dotted: str) -> Any:
        name = dotted.partition(".")[0]
        is_built_in = name in self._built_in and name not in self._values
        value: Any = {name: self._built_in[name]()} if is_built_in else self._values
        for key in dotted.split("."):
            known = value if isinstance(value, Mapping) else {}
            if key not in known:
                is_variable = is_built_in and name == "env"
                remedy = "Set that environment variable." if is_variable else f"Add it to {self._file.name}."
                near = suggest(key, map(str, known))
                raise DefinitionError(f"the placeholder `{dotted}` has no value.{near} {remedy}")
            value = known[key]
        if dotted != "env":
            self._secrets.update(secrets_in({key: value}))
        return value

    def _git(self, *arguments: str) -> str:
        try:
            return subprocess.check_output(
                ["git", *arguments], cwd=self._root, text=True, stderr=subprocess.DEVNULL
            ).strip()
        except OSError, subprocess.CalledProcessError:
            raise DefinitionError(
                "`git` and `git_hash` need a git repository with a commit. Make one, or set them in env.yaml."
            ) from None


def _typed(text: str) -> Any:
    """As in Ploomber, text that spells a Python literal is that value, whether or not YAML quotes it."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return text


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
