"""What hooks may do to a node's result, so that a reused result is one that they would give again."""

import dis
import inspect
import re
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

from pipeline_magic.engine import reasons
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.code import CodeFingerprints, Reach
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.ownership import is_user_class, is_user_namespace
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.graph import Node
from pipeline_magic.signatures import signature_of
from pipeline_magic.store.values import describe

# The events that come before a result is saved, each with the argument that holds data.
_EVENTS = {
    "after_dataset_loaded": "data",
    "before_node_run": "inputs",
    "after_node_run": "outputs",
    "before_dataset_saved": "data",
}
_AT_THE_START = ("after_context_created", "after_catalog_created", "before_pipeline_run")
_HOLDING_PARAMETERS = {"catalog", "context", "parameters", "feed_dict"}
_UNRECORDED = ("catalog", "run_id", "session_id")
_ATTRIBUTE = "attribute"
_TAGS = f"{reasons.CODE}:a tag that hooks can read"
_WORD = re.compile(r"\w+")
# With one of these, code may reach any attribute.
_MACHINERY = {"getattr", "vars", "asdict", "__dict__"}
# As in `node.func = ...`, `settings.SCALE = ...` and `os.environ[...] = ...`.
_ASSIGNS = re.compile(r"^\s*(global\b|(?!self\.\w+ )\w+\.[\w.]+ \S?= )|setattr\(|environ\b", re.MULTILINE)


class HookCode:
    """The hooks that count as part of every node's code. Made once, since hooks take notes as a run goes."""

    def __init__(self, workspace: Workspace, code: CodeFingerprints) -> None:
        self.hooks, self._code = workspace.hooks, code
        self._parts: dict[str, str] = {}
        #: The events in which a hook can change data.
        self.events: set[str] = set()
        self._changers = Reach([])
        self._doubts: list[str] = []
        self._state: list[tuple[str, object, str, Any]] = []
        #: Whether a hook seeds a generator or sets a library's options, which holds only in this process.
        self.sets_state = False
        self._seeder = ""
        for event in (*_AT_THE_START, *_EVENTS):
            for each in self.hooks.implementations(event):
                self._add(event, each.function, workspace)

    def _add(self, event: str, hook: Any, workspace: Workspace) -> None:
        function = getattr(hook, "__func__", hook)
        label, used = f"hook `{getattr(function, '__qualname__', event)}`", _used(function)
        takes_data = _EVENTS.get(event) in used
        if not (takes_data or event in (*_AT_THE_START, "before_node_run")):
            return
        is_users = is_user_namespace(getattr(inspect.unwrap(function), "__globals__", {}))
        owner = hook.__self__ if is_users and inspect.ismethod(hook) else None
        reach, state = self._reach(function, owner, label)
        sets_state = bool(reach.habits & {habits.SEEDS, habits.SETS_OPTIONS})
        self.sets_state |= sets_state
        if event in _AT_THE_START:
            # What else it does to nodes, parameters or datasets is seen when those are judged.
            if not sets_state:
                return
            self._seeder = label if habits.SEEDS in reach.habits else self._seeder
        elif takes_data or sets_state or _steers(function, reach):
            self.events.add(event)
            self._changers += reach
            self._state += [(label, owner, name, value) for name, value in state.items()]
            doubts = [f"uses `{name}`" for name in _UNRECORDED if name in used]
            doubts += [f"holds a {piece.opaque}" for piece in reach.pieces if piece.opaque]
            self._doubts += [f"{label} {doubt}" for doubt in (doubts if is_users else ["is a library's"])]
        else:
            # One that only looks on, such as a timer, may take notes.
            reach = Reach([piece for piece in reach.pieces if not _may_be_notes(piece, reach)])
        key = f"{reasons.CODE}:{label}"
        self._parts[key] = digest_plain((self._parts.get(key), reach.parts))
        if is_users and used & _HOLDING_PARAMETERS:
            key = f"{reasons.CODE}:a parameter that {label} can read"
            self._parts[key] = self._code.of(workspace.parameter("parameters")).digest()

    def always(self, reach: Reach) -> list[str]:
        """The numbers that a node draws from one stream depend on which nodes drew before it."""
        if self._seeder and habits.USES_RANDOM in reach.habits:
            return [f"it draws from what {self._seeder} seeds once; seed in before_node_run instead"]
        return []

    def _reach(self, function: Any, owner: object, label: str) -> tuple[Reach, dict[str, Any]]:
        """With those attributes of its object that it names. The others are for the object's other hooks."""
        reach, state = self._code.of(function, label), getattr(owner, "__dict__", {})
        classes = [vars(kind) for kind in type(owner).__mro__ if is_user_class(kind)]
        named: set[str] = set()
        while new := set(_WORD.findall("\n".join(reach.sources.values()))) - named:
            named |= new
            for name in sorted(name for name in new if name not in _MACHINERY):
                if name in state:
                    reach += self._code.of(state[name], f"{_ATTRIBUTE} `{name}`")
                for members in (members for members in classes if name in members):
                    reach += self._code.of(members[name], f"member `{name}`")
        if owner is not None and (named & _MACHINERY or not hasattr(owner, "__dict__")):
            return reach + self._code.of(owner, f"{_ATTRIBUTE}s"), dict(state)
        return reach, {name: value for name, value in state.items() if name in named}

    def parts(self, node: Node) -> dict[str, str]:
        """A hook may choose nodes by their tags."""
        return self._parts and self._parts | {_TAGS: digest_plain(sorted(node.tags))}

    @property
    def packages(self) -> frozenset[str]:
        return self._changers.packages

    def doubts(self, seen: set[str]) -> Iterator[str]:
        """Why the hooks might change the same data in another way next time."""
        yield from self._doubts
        found = seen | self._changers.habits
        yield from (habit for habit in habits.ALWAYS_RUN if habit in found)
        rebound = (label for label, owner, name, old in self._state if vars(owner).get(name) is not old)
        yield from (f"{label} keeps state" for label in rebound)
        yield from (f"it changes {label}" for label in self._code.changed_by_running(self._changers))


class Effects:
    """What the hooks read and changed around one node."""

    def __init__(self, code: HookCode, node: Node, folder: str) -> None:
        self._code, self._node = code, node
        self._folder = folder
        self._written = node.func
        self._changed = False

    @cached_property
    def _observed(self) -> Observed:
        return Observed(self._folder)

    def call(self, event: str, held: Mapping[str, Any], **arguments: Any) -> list[Any]:
        """`held` is the data that the event hands over."""
        __tracebackhide__ = True
        if event not in self._code.events:
            return self._code.hooks.call(event, node=self._node, **arguments)
        before = None if self._changed else _contents(held)
        with watching(self._observed):
            answers = self._code.hooks.call(event, node=self._node, **arguments)
        steered = event == "before_node_run" and (any(answers) or self._node.func is not self._written)
        self._changed = self._changed or steered or _contents(held) != before
        return answers

    def unwrap(self) -> None:
        """A hook's wrapper is for this call. The node may be a notebook's, and be there for the next run."""
        self._node.func = self._written

    def reads(self, outside: reads.Outside) -> list[reads.Read]:
        """What a hook writes, such as a log, is no output of the node."""
        if not self._code.events:
            return []
        own = self._observed.written = self._observed.all_written() | self._observed.kept
        self._observed.opened = {path: at for path, at in self._observed.opened.items() if path not in own}
        return [read for read in self._observed.conclude(outside) if read.kind != reads.WRITTEN]

    def always(self, lock: threading.Lock) -> list[str]:
        if not self._changed:
            return []
        with lock:
            doubt = next(self._code.doubts(self._observed.habits), None)
        return [f"a hook changes its data or function, and {doubt}"] if doubt else []


def _may_be_notes(piece: Piece, reach: Reach) -> bool:
    """A list or dict, or an attribute that the hook itself sets."""
    kind, _, name = piece.label.replace("`", "").partition(" ")
    is_set = any(re.search(rf"\.{name} \S?= ", text) for text in reach.sources.values())
    return (piece.mutable and kind in ("global", _ATTRIBUTE)) or (is_set and kind == _ATTRIBUTE)


def _contents(held: Mapping[str, Any]) -> dict[str, object]:
    return {name: describe(value, {})[0].content for name, value in held.items()}


def _used(function: Any) -> set[str]:
    """The arguments that its body mentions. Hooks often list more than they need."""
    names = set(signature_of(function).parameters)
    code = getattr(function, "__code__", None)
    if code is None or hasattr(function, "__wrapped__") or {"locals", "vars"} & set(code.co_names):
        return names
    steps = (step for step in dis.get_instructions(code) if "FAST" in step.opname)
    mentioned = (step.argval if isinstance(step.argval, tuple) else [step.argval] for step in steps)
    return names & set(code.co_cellvars).union(*mentioned)


def _steers(function: Any, reach: Reach) -> bool:
    """Whether a `before_node_run` may return inputs, wrap the function or set what the node reads."""
    if not hasattr(function, "__code__") or inspect.isgeneratorfunction(function):
        return True
    if any(map(_ASSIGNS.search, reach.sources.values())):
        return True
    steps = list(dis.get_instructions(function))
    for before, step in pairwise(steps):
        is_none = "CONST" in before.opname and before.argval is None and not step.is_jump_target
        if step.opname == "RETURN_VALUE" and not is_none:
            return True
    return False
