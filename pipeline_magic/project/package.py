"""`pipeline package`: one pipeline's code, parameters and tests as a wheel."""

import ast
import importlib
import importlib.util
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from pipeline_magic.errors import DefinitionError, quoted, refuse
from pipeline_magic.graph import is_parameter
from pipeline_magic.notebook.export import is_module_in
from pipeline_magic.project import modules, wheels
from pipeline_magic.project.conf_files import conf_files, values_in
from pipeline_magic.project.generated import read_mark, unmarked
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.modular import Parts, checked_name, existing
from pipeline_magic.project.nested import branch, merged, without
from pipeline_magic.project.registry import importing
from pipeline_magic.project.rewriting import Source
from pipeline_magic.project.writing import explained, files_in, read_text, write
from pipeline_magic.source.strings import called_name

_PRIVATE = re.compile(
    r"(^|/)(\.|credentials|secrets?[./]|conf/local/)|[_.-](credentials|secrets)\.(?!py$)"
    r"|\.(pem|key|p12|pfx|env|pyc)$",
    re.IGNORECASE,
)
# The first line of a key, then the key. In a service account's JSON, the break is written `\n`.
_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\n)+[\w+/-]{9}")
_LOGIN = re.compile(r"://(?!git@)[^/\s$]+@")


def package(
    layout: Layout, name: str, destination: Path | None = None, alias: str | None = None, version: str = "0.1"
) -> tuple[Path, list[str]]:
    """Returns the wheel, and notes."""
    title = checked_name(alias, "--alias") if alias else name
    packer = _Packer(existing(layout, name))
    if not title.isascii() or title.endswith("_") or title in sys.stdlib_module_names:
        raise DefinitionError(f"`{title}` cannot name a wheel. Give it another name with --alias.")
    try:
        version = str(Version(version))
    except InvalidVersion:
        raise DefinitionError(f"--version: `{version}` is not a version. Write one such as 1.2.0.") from None
    with explained():
        files = packer.files()
    content = wheels.build(title, version, files, packer.requirements)
    wheel = (destination or layout.root / "dist") / f"{wheels.distribution(title)}-{version}-py3-none-any.whl"
    write(wheel, content)
    return wheel, packer.notes


class _Packer:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._layout = parts, parts.layout
        self._code, *others = parts.code
        self._module = self._module_of(self._code)
        self._problems = [
            f"`{parts.name}` is both {parts.layout.label(self._code)} and {parts.layout.label(other)}. "
            "Rename one."
            for other in others
        ]
        mark = read_mark(read_text(self._code) or "")
        root = parts.layout.root
        #: Where the project's own top-level modules may be.
        self._homes = [parts.layout.src, root, *([(root / mark.notebook).parent] if mark else [])]
        self.requirements: list[str] = []
        self.notes: list[str] = []

    def files(self) -> dict[str, bytes]:
        """By path inside the wheel's package."""
        files = {}
        for name, file in self._shareable(self._code):
            files[name] = self._portable(file) if file.suffix == ".py" else file.read_bytes()
            if name.startswith(f"{wheels.EXTRAS}/"):
                self._problems.append(f"{self._code.name}/{wheels.EXTRAS} has a reserved name. Rename it.")
        for folder in self._parts.tests:
            for name, file in self._shareable(folder):
                if file.suffix == ".py":
                    self._check_imports(self._source(file), file, is_test=True)
                files[wheels.TESTS + name] = file.read_bytes()
        self._read_requirements(files.get("requirements.txt", b"").decode("utf-8-sig", "replace"))
        refuse(self._problems)
        factories, inputs = self._load()
        if not files.get("__init__.py", b"").strip() and "pipeline.py" in files:
            files["__init__.py"] = f"from .pipeline import {', '.join(factories)}  # noqa: F401\n".encode()
        if parameters := self._parameters(inputs):
            files[wheels.PARAMETERS] = parameters.encode()
        manifest = {"module": self._module, "inputs": [name for name in inputs if not is_parameter(name)]}
        return files | {wheels.MANIFEST: json.dumps(manifest, indent=1).encode()}

    def _module_of(self, path: Path) -> str:
        return ".".join(path.relative_to(self._layout.src).with_suffix("").parts)

    def _source(self, file: Path) -> Source:
        return Source(read_text(file) or "", self._layout.label(file))

    def _shareable(self, place: Path) -> Iterator[tuple[str, Path]]:
        files = files_in(place)
        if len(files) > wheels.MAX_FILES or sum(file.lstat().st_size for file in files) > wheels.MAX_BYTES:
            raise DefinitionError(
                f"{self._layout.label(place)} is too large: {wheels.LIMITS}. Move data out."
            )
        for file in files:
            name = "pipeline.py" if file == place else file.relative_to(place).as_posix()
            label = self._layout.label(file)
            if file.is_symlink() or not file.is_file():
                self._problems.append(
                    f"{label} is a link, which a wheel cannot hold. Replace it with a copy."
                )
            elif not (_PRIVATE.search(name) or _KEY.search(file.read_bytes())):
                yield name, file
            elif file.suffix == ".py" and not name.startswith("."):
                self._problems.append(f"{label} may hold secrets. Move them to conf/local, and rename it.")
            else:
                self.notes.append(f"{label} was left out, since it is hidden or may hold secrets.")

    def _portable(self, file: Path) -> bytes:
        source = self._source(file)
        self._check_imports(source, file, is_test=False)
        text = unmarked(source.text)
        return file.read_bytes() if text == read_text(file) else text.encode()

    def _is_inside(self, module: str) -> bool:
        return f"{module}.".startswith(f"{self._module}.")

    def _is_the_projects(self, module: str) -> bool:
        top = module.partition(".")[0]
        return top not in sys.stdlib_module_names and any(is_module_in(home, top) for home in self._homes)

    def _check_imports(self, source: Source, file: Path, is_test: bool) -> None:
        """Imports of the pipeline by its full name become relative. Tests get their new name when pulled."""
        home = f"{self._module}.tests" if is_test else self._module_of(file.parent)
        for node in ast.walk(source.tree):
            if not isinstance(node, ast.Import | ast.ImportFrom | ast.Call):
                continue
            is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
            names = _imported(node, home)
            own = [name for name in names if is_relative or name.startswith(f"{self._layout.package}.")]
            own += filter(self._is_the_projects, names)
            if outside := [name for name in dict.fromkeys(own) if not self._is_inside(name)]:
                self._problems.append(
                    f"{source.place(node)}: `{ast.unparse(node)}` reaches {quoted(outside)}, outside the "
                    f"pipeline. Move that code into {self._layout.label(self._code)}."
                )
            elif own and not is_test and not is_relative:
                if isinstance(node, ast.ImportFrom) and self._is_inside(node.module or ""):
                    source.replace(node, ast.unparse(_relative(node, home)))
                else:
                    self._problems.append(
                        f"{source.place(node)}: `{ast.unparse(node)}` names this project. "
                        "Write it as a relative import, such as `from . import nodes`."
                    )

    def _read_requirements(self, text: str) -> None:
        for number, line in enumerate(text.splitlines(), 1):
            place = f"{self._layout.label(self._code)}/requirements.txt, line {number}"
            if _LOGIN.search(line):
                self._problems.append(f"{place}: this address holds a login. Remove that from it.")
            elif line := re.sub(r"(^|\s)#.*", "", line).strip():
                try:
                    self.requirements.append(str(Requirement(line)))
                except InvalidRequirement:
                    self._problems.append(
                        f"{place}: a wheel cannot hold this line. "
                        "Write a name and versions, such as `pandas>=2`."
                    )

    def _load(self) -> tuple[list[str], list[str]]:
        """The names of the functions that make the pipeline, and what it reads."""
        modules.activate(self._layout.root, [self._layout.src])
        modules.refresh()
        with importing(self._layout):
            module = importlib.import_module(self._module)
            if not hasattr(module, "create_pipeline") and (self._code / "pipeline.py").is_file():
                module = importlib.import_module(f"{self._module}.pipeline")
            inputs = module.create_pipeline().inputs() if hasattr(module, "create_pipeline") else None
        if inputs is None:
            raise DefinitionError(f"{self._layout.label(self._code)} has no create_pipeline(). Add one.")
        return [n for n in ("create_pipeline", "create_pipelines") if hasattr(module, n)], sorted(inputs)

    def _parameters(self, inputs: list[str]) -> str:
        """Its own file, and what it reads of the other files in conf/base."""
        layout = self._layout
        files = [file for file in conf_files(layout, "parameters", "base") if not file.is_symlink()]
        mine = [file for file in files if file in self._parts.parameters]
        own, everything = values_in(layout, mine), values_in(layout, files)
        wanted = own
        for name in (name.removeprefix("params:") for name in inputs if name.startswith("params:")):
            wanted = merged(wanted, found := branch(everything, name))
            if not found:
                self.notes.append(f"The parameter `{name}` is not in conf/base, so the wheel lacks it.")
        if "parameters" in inputs:
            self.notes.append("A node reads all of `parameters`. Only the pipeline's own file was packaged.")
        more = without(wanted, own)
        if len(mine) == 1 and not more:
            text = unmarked(read_text(mine[0]) or "")
        else:
            text = yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True) if wanted else ""
        if "${" in text:
            self.notes.append("`${...}` in its parameters is packaged as written, and is not filled in.")
        return text


def _imported(node: ast.Import | ast.ImportFrom | ast.Call, home: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.Call):
        first = node.args[0] if node.args and called_name(node) in ("import_module", "__import__") else None
        return [str(first.value)] if isinstance(first, ast.Constant) else []
    written = "." * node.level + (node.module or "")
    try:
        base = importlib.util.resolve_name(written, home)
    except ImportError:
        return [written]
    return [f"{base}.{alias.name}" for alias in node.names]


def _relative(node: ast.ImportFrom, home: str) -> ast.ImportFrom:
    target, here = (node.module or "").split("."), home.split(".")
    shared = next(n for n in range(len(here), -1, -1) if target[:n] == here[:n])
    module = ".".join(target[shared:]) or None
    return ast.ImportFrom(module, node.names, len(here) - shared + 1, node.is_lazy)
