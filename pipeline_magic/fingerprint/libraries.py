"""The versions of the distributions that code reaches, and of all that they require."""

import os
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import ModuleType
lazy from importlib.metadata import Distribution, PathDistribution

from pipeline_magic.fingerprint.files import Memo, stamp, unsettled
from pipeline_magic.fingerprint.hashing import digest_plain, unique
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
        self._closures: dict[str, dict[str, str]] = {}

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
        for folder in filter(os.path.isdir, reversed(sys.path)):
            found |= _distributions(folder, unique() if unsettled(os.stat(folder)) else stamp(folder))
        return found

    @cached_property
    def _environment(self) -> str:
        """Installing anything, even the same version again, changes the folder that it goes to."""
        paths = list(self._installed.values())
        homes = dict.fromkeys(path.rpartition(os.sep)[0] for path in paths)
        return digest_plain((paths, list(map(stamp, homes))))

    def _closure(self, package: str) -> dict[str, str]:
        if package not in self._closures:
            key = f"libraries of {package} for {sys.executable}"
            found = self._memo.recall(key, self._environment)
            if found is None or any(self._stamp(name) != at for name, (_, at) in found.items()):
                self._memo.remember(key, self._environment, found := self._required(package))
            self._closures[package] = {name: version for name, (version, _) in found.items()}
        return self._closures[package]

    def _required(self, package: str) -> dict[str, tuple[str, str]]:
        """Each version, with the stamp of the file that gives it."""
        found: dict[str, tuple[str, str]] = {}
        queue = self._providers(package) + _UNDECLARED.get(package, [])
        for name in queue:  # grows as it goes
            if name in self._installed and name not in found:
                at = self._stamp(name)
                version, requirements = self._metadata(name)
                found[name] = (version, at)
                queue += requirements
        return found

    def _stamp(self, name: str) -> str:
        return stamp(f"{self._installed[name]}/METADATA")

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
        others = {str(vars(module).get("__version__", version)) for module in self._imported.get(name, ())}
        others.discard(version)
        if others and name in self._installed and os.stat(self._installed[name]).st_ctime >= process_start():
            return f"{version}, running as {min(others)}"
        return version

    @cached_property
    def _imported(self) -> dict[str, list[ModuleType]]:
        """By distribution."""
        found = defaultdict(list)
        for package in [name for name in list(sys.modules) if "." not in name]:
            if package not in sys.stdlib_module_names and (module := sys.modules.get(package)):
                found[_usual_distribution(package)].append(module)
        return found


@lru_cache(maxsize=32)
def _distributions(folder: str, _stamp: str) -> dict[str, str]:
    return {
        _normal(entry.rpartition(".")[0].partition("-")[0]): os.path.join(folder, entry)
        for entry in reversed(os.listdir(folder))
        if entry.endswith((".dist-info", ".egg-info"))
    }


def _usual_distribution(package: str) -> str:
    return "scikit-learn" if package == "sklearn" else _normal(package)
