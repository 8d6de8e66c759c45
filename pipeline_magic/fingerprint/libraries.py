"""The versions of the distributions that code reaches, and of all that they require."""

import os
import platform
import re
import sys
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
lazy from importlib.metadata import Distribution, PathDistribution

from pipeline_magic.fingerprint.files import Memo, stamp
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.ownership import process_start

PYTHON = f"{platform.python_implementation()} {platform.python_version()}"
_REQUIREMENT = re.compile(r"[\w.-]+")
# `display` and our own decorators show things; what they need has no bearing on results.
_NEUTRAL = {"pipeline_magic", "IPython", "__main__", "None"}
# pandas uses Arrow when it is there, without requiring it.
_UNDECLARED = {"pandas": ["pyarrow"]}


@cache
def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Libraries:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._versions: dict[frozenset[str], dict[str, str]] = {}

    def versions(self, packages: Iterable[str]) -> dict[str, str]:
        """By distribution, for these top-level module names."""
        wanted = frozenset(packages)
        if wanted not in self._versions:
            found = {"Python": PYTHON}
            for package in wanted - sys.stdlib_module_names - _NEUTRAL:
                found |= self._closure(package)
            self._versions[wanted] = {
                name: self._running(name, version) for name, version in sorted(found.items())
            }
        return self._versions[wanted]

    @cached_property
    def _installed(self) -> dict[str, str]:
        """Each distribution's metadata folder. The first on the path wins, as for imports."""
        found: dict[str, str] = {}
        for folder in filter(os.path.isdir, sys.path):
            for entry in os.listdir(folder):
                if entry.endswith((".dist-info", ".egg-info")):
                    name = entry.rpartition(".")[0].partition("-")[0]
                    found.setdefault(_normal(name), os.path.join(folder, entry))
        return found

    @cached_property
    def _environment(self) -> str:
        return digest_plain([(path, stamp(f"{path}/METADATA")) for path in sorted(self._installed.values())])

    def _closure(self, package: str) -> dict[str, str]:
        key = f"libraries of {package} for {sys.executable}"
        found: dict[str, str] | None = self._memo.recall(key, self._environment)
        if found is None:
            found = {}
            queue = self._providers(package) + _UNDECLARED.get(package, [])
            while queue:
                name = queue.pop()
                if name in self._installed and name not in found:
                    found[name], requirements = self._metadata(name)
                    queue += requirements
            self._memo.remember(key, self._environment, found)
        return found

    def _metadata(self, name: str) -> tuple[str, list[str]]:
        distribution = self._distribution(name)
        needed = [_REQUIREMENT.match(line) for line in distribution.requires or () if "extra ==" not in line]
        return str(distribution.version), [_normal(match[0]) for match in needed if match]

    def _distribution(self, name: str) -> Distribution:

        return PathDistribution(Path(self._installed[name]))

    def _providers(self, package: str) -> list[str]:
        if (usual := _usual_distribution(package)) in self._installed:
            return [usual]
        pattern = re.compile(rf"\n{re.escape(package)}[/.\n]")
        return [name for name, listing in self._listings.items() if pattern.search(listing)]

    @cached_property
    def _listings(self) -> dict[str, str]:
        # `packages_distributions` answers the same question, but builds an object for every installed file.
        listings = {}
        for name in self._installed:
            read = self._distribution(name).read_text
            listings[name] = f"\n{read('top_level.txt') or read('RECORD') or ''}\n"
        return listings

    def _running(self, name: str, version: str) -> str:
        """A library upgraded after this process imported it still runs as its old self."""
        folder = self._installed.get(name)
        if folder is None or os.stat(folder).st_ctime < process_start():
            return version
        loaded = {
            str(vars(module).get("__version__", version))
            for package, module in list(sys.modules.items())
            if "." not in package and module and _usual_distribution(package) == name
        }
        return version if loaded <= {version} else f"{version}, running as {min(loaded - {version})}"


def _usual_distribution(package: str) -> str:
    return "scikit-learn" if package == "sklearn" else _normal(package)
