"""Can a recorded result stand in for running this node? If not, why not?"""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, suppress
from dataclasses import dataclass, field

from pipeline_magic.engine import reasons
from pipeline_magic.engine.data import Data
from pipeline_magic.engine.hook_effects import HookCode
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError, refuse
from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.code import CodeFingerprints, Reach, resolve
from pipeline_magic.fingerprint.files import MISSING
from pipeline_magic.fingerprint.functions import reading_code
from pipeline_magic.fingerprint.garbage import collecting_rarely
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.libraries import Libraries
from pipeline_magic.fingerprint.ownership import is_user_class, is_user_package
from pipeline_magic.fingerprint.reads import Outside
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.store import Record, Store, pickling


@dataclass(slots=True)
class Verdict:
    node: Node
    slot: str
    folder: str
    reach: Reach
    parts: dict[str, str]
    key: str
    #: What the node last made or reused, whether or not that still holds.
    latest: Record | None
    #: The record to reuse. If there is none, `reasons` says why.
    record: Record | None = None
    reasons: list[str] = field(default_factory=list)


class Assessor:
    """Judges the nodes of one plan, each once its inputs are there."""

    def __init__(self, workspace: Workspace, plan: Plan, store: Store) -> None:
        self.workspace, self.plan, self.store = workspace, plan, store
        self.code = CodeFingerprints(workspace.notebook)
        self.data = Data(workspace, plan, store, self.code)
        self.outside = Outside(workspace.root, store.files, self._named_code)
        #: Held while code is fingerprinted, when nodes run in threads.
        self.lock = threading.Lock()
        self._libraries = Libraries(store)
        self._options = self.code.options()
        self.hooks = HookCode(workspace, self.code)
        self._entries: dict[str, tuple[str, tuple[str, ...]]] = {}
        self._library_parts: dict[frozenset[str], dict[str, str]] = {}
        self._slots = {node.name: workspace.slot(node) for node in plan.pipeline.nodes}
        self.folders = {node.name: workspace.folder_of(node) for node in plan.pipeline.nodes}
        with collecting_rarely():
            store.preload(self._slots.values())

    def check(self) -> None:
        """Refuse what only the code and the store can show, before any node starts."""
        with reading_code(self.store):
            refuse([*self._forbidden(), *self._unstored()])

    def _forbidden(self) -> Iterator[str]:
        for folder in set(self.folders.values()):
            with chdir(folder):  # reading code may import the project's modules
                for node in self.plan.pipeline.nodes:
                    pieces = self.code.of(node.func).pieces if self.folders[node.name] == folder else ()
                    for piece in [piece for piece in pieces if piece.forbidden]:
                        yield (
                            f"{node.place}: node `{node.name}` reaches the context or catalog, through "
                            f"{piece.label}. List the datasets it needs as its inputs and outputs instead."
                        )

    def _unstored(self) -> Iterator[str]:
        for name in self.plan.as_stored:
            try:
                if not self.workspace.is_catalogued(name):
                    self.data.identify(name)
            except DatasetError as error:
                yield str(error)

    def assess(self, node: Node, unsettled: frozenset[str] = frozenset()) -> Verdict:
        """`unsettled` are inputs that their nodes have yet to bring up to date. They give no reason."""
        reach, parts = self._signature(node)
        slot = self._slots[node.name]
        verdict = Verdict(
            node, slot, self.folders[node.name], reach, parts, digest_plain(parts), self.store.latest(slot)
        )
        always = [reason for rule in reasons.ALWAYS for reason in rule(node, reach)]
        always += self.hooks.always(reach)
        if self.plan.force and node.name in self.plan.asked:
            verdict.reasons = [reasons.FORCED]
        elif always:
            verdict.reasons = always
        else:
            self._find_record(verdict, unsettled)
        return verdict

    def _find_record(self, verdict: Verdict, unsettled: frozenset[str]) -> None:
        latest = verdict.latest
        current = latest is not None and latest.key == verdict.key
        objections = list(self.objections(verdict, latest)) if latest and current else []
        if current and not objections:
            verdict.record = latest
            return
        for record in self.store.records(verdict.key):
            if not (latest and record.id == latest.id) and not any(self.objections(verdict, record)):
                verdict.record = record
                return
        if latest is None:
            verdict.reasons = [reasons.NEVER_RAN]
        elif current:
            verdict.reasons = objections
        else:
            ignored = {f"{reasons.INPUT}:{name}" for name in unsettled}
            changed = self.changes(latest.parts, verdict.parts, ignored)
            verdict.reasons = changed or list(self.objections(verdict, latest))
            if not verdict.reasons and not unsettled:
                verdict.reasons = ["the order of its code or setup changed"]

    def changes(self, old: Mapping[str, str], new: Mapping[str, str], ignored: set[str]) -> list[str]:
        keys = reasons.changed_parts(
            *({k: v for k, v in parts.items() if k not in ignored} for parts in (old, new))
        )
        # A parameter's own keys say more than it does.
        keys = [key for key in keys if not any(_is_inside(other, key) for other in keys)]
        return [reasons.sentence(key, old, new, self._raw_file) for key in keys]

    def objections(self, verdict: Verdict, record: Record) -> Iterator[str]:
        yield from record.always
        for read in record.reads:
            if not self.outside.holds(read, verdict.folder):
                yield read.sentence
        for name, output in record.outputs.items():
            if objection := self.data.objection(verdict.node, name, output):
                yield objection

    def _raw_file(self, name: str) -> str:
        dataset = None if name in self.plan.pipeline.producers else self.data.local(name)
        return dataset.location() if dataset else ""

    def _signature(self, node: Node) -> tuple[Reach, dict[str, str]]:
        reach = self.code.of(node.func)
        packages: set[str] = set()
        parts = {
            f"{reasons.NODE}:": digest_plain((node.name, node.input_wiring, node.output_wiring, node.reads))
        }
        for name in node.inputs:
            held = self.data.identify(name)
            if is_parameter(name):
                parts |= self._parameter_parts(name, held.output.content)
                if habits.QUERIES in reach.habits:
                    reach += self.code.named_in(self.workspace.parameter(name), reach)
                if habits.PARSES_DATES in reach.habits:
                    reach += self._present_in(name)
                continue
            parts[f"{reasons.INPUT}:{name}"] = held.output.content
            packages.update(held.output.packages)
            # A value's methods are the consumer's code, though the consumer never names their class.
            for reference in held.output.references:
                with suppress(LookupError):
                    found = pickling.lookup(reference, held.home)
                    noun = "class" if isinstance(found, type) else "helper"
                    reach += self.code.of(found, f"{noun} `{reference.partition(':')[2] or found.__name__}`")
        for name in node.inputs + node.outputs:
            if name in self.workspace.catalog:
                parts[f"{reasons.ENTRY}:{name}"], needed = self._entry(name)
                packages.update(needed)
        for label, digest in reach.parts.items():
            parts[f"{reasons.CODE}:{label}"] = digest
        if habits.DRAWS in reach.habits:
            packages.add("matplotlib")  # `frame.plot()` never names it
        parts |= self.hooks.parts(node)
        parts |= self._versions(reach.packages.union(packages, self.hooks.packages))
        return reach, parts

    def _present_in(self, parameter: str) -> Reach:
        held = self.code.of(self.workspace.parameter(parameter), f"`{parameter}`")
        return Reach([piece for piece in held.pieces if habits.names_the_present(piece.texts)])

    def _versions(self, packages: frozenset[str]) -> dict[str, str]:
        if packages not in self._library_parts:
            versions = self._libraries.versions(packages)
            parts = {f"{reasons.LIBRARY}:{name}": version for name, version in versions.items()}
            for name in sorted(self._options.keys() & {*versions, *packages}):
                parts[f"{reasons.OPTION} {name}"] = self._options[name]
            self._library_parts[packages] = parts
        return self._library_parts[packages]

    def _parameter_parts(self, name: str, content: str) -> dict[str, str]:
        key = f"{reasons.PARAMETER}:{'' if name == 'parameters' else name.removeprefix('params:')}"
        value = self.workspace.parameter(name)
        parts = {key: content}
        if isinstance(value, dict) and len(value) <= 100:
            dot = "." * (name != "parameters")
            parts |= {f"{key}{dot}{inner}": self.code.of(item).digest() for inner, item in value.items()}
        return parts

    def _entry(self, name: str) -> tuple[str, tuple[str, ...]]:
        if name not in self._entries:
            dataset = self.workspace.catalog[name]
            reach = self.code.of(self.workspace.catalog.entry(name))
            if is_user_class(type(dataset)):
                reach += self.code.of(type(dataset))
            modules = (*dataset.packages(), *reach.packages, type(dataset).__module__)
            self._entries[name] = (reach.digest(), tuple(module.partition(".")[0] for module in modules))
        return self._entries[name]

    def _named_code(self, target: str) -> str:
        found = self._named(target)
        return found.digest() if isinstance(found, Reach) else found

    def found_by_name(self, targets: Iterable[str]) -> Reach:
        """The user's code that a node imported or unpickled as it ran."""
        return sum((found for found in map(self._named, targets) if isinstance(found, Reach)), Reach([]))

    def _named(self, target: str) -> Reach | str:
        module, _, name = target.partition(":")
        package = module.partition(".")[0]
        try:
            if not is_user_package(package):
                return digest_plain(self._libraries.versions([package]))
            return self.code.of(resolve(module, name))
        except LookupError, ImportError, ValueError:
            return MISSING


def _is_inside(key: str, outer: str) -> bool:
    if not outer.startswith(reasons.PARAMETER) or key == outer:
        return False
    return key.startswith(outer if outer.endswith(":") else f"{outer}.")
