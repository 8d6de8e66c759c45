"""What a run tells its front ends, as data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline_magic.errors import suggest
from pipeline_magic.store.records import Shown

type State = Literal["ran", "reused", "failed", "blocked", "fresh", "stale", "waiting"]


@dataclass(slots=True)
class NodeReport:
    name: str
    state: State
    reasons: list[str] = field(default_factory=list)
    seconds: float = 0.0
    #: How long it took when it last ran.
    recorded_seconds: float = 0.0
    #: The text and figures of that run.
    shown: list[Shown] = field(default_factory=list)
    error: BaseException | None = None
    #: How its code changed, as a unified diff.
    diff: str = ""
    #: The type and shape of each output that it last gave.
    shapes: dict[str, str] = field(default_factory=dict)
    #: The digest of its code and inputs, where they could be worked out.
    signature: str = ""

    def as_json(self) -> dict[str, Any]:
        fields = {"name": self.name, "state": self.state, "reasons": self.reasons}
        return fields | {"seconds": round(self.seconds, 6)} | ({"diff": self.diff} if self.diff else {})


@dataclass(repr=False)
class Report:
    """Nodes in running order. Index it by a node's name."""

    nodes: list[NodeReport]

    def names(self, state: State) -> list[str]:
        return [node.name for node in self.nodes if node.state == state]

    def as_json(self) -> dict[str, Any]:
        return {"nodes": [node.as_json() for node in self.nodes]}

    def __iter__(self) -> Iterator[NodeReport]:
        return iter(self.nodes)

    def __getitem__(self, name: str) -> NodeReport:
        for node in self.nodes:
            if node.name == name:
                return node
        raise KeyError(f"There is no node `{name}` here.{suggest(name, (n.name for n in self.nodes))}")

    def __repr__(self) -> str:
        states = dict.fromkeys(node.state for node in self.nodes)
        return f"{type(self).__name__}({', '.join(f'{state}={self.names(state)}' for state in states)})"


class Status(Report):
    @property
    def fresh(self) -> list[str]:
        return self.names("fresh")

    @property
    def stale(self) -> list[str]:
        return self.names("stale")

    @property
    def waiting(self) -> list[str]:
        return self.names("waiting")


@dataclass(repr=False)
class RunResult(Report):
    seconds: float = 0.0
    forced: bool = False
    #: The datasets that the plan asked to keep, each with the digest of its content.
    values: dict[str, tuple[Any, str]] = field(default_factory=dict)

    @property
    def ran(self) -> list[str]:
        return self.names("ran")

    @property
    def reused(self) -> list[str]:
        return self.names("reused")

    @property
    def failed(self) -> list[str]:
        return self.names("failed")

    @property
    def blocked(self) -> list[str]:
        return self.names("blocked")

    @property
    def error(self) -> BaseException | None:
        return next((node.error for node in self.nodes if node.error), None)

    @property
    def saved_seconds(self) -> float:
        return sum(node.recorded_seconds for node in self.nodes if node.state == "reused")


@dataclass(frozen=True)
class RunStarted:
    nodes: list[str]
    #: Upstream nodes that the slice did not ask for.
    added: list[str]


@dataclass(slots=True)
class NodeStarted:
    name: str
    reasons: list[str]


@dataclass(frozen=True)
class NodeProgress:
    """A task has finished another of its cells."""

    name: str
    done: int
    total: int


@dataclass(slots=True)
class NodeFinished:
    report: NodeReport


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class RunFinished:
    """Always the last event, even of an interrupted run."""

    result: RunResult


type Event = RunStarted | NodeStarted | NodeProgress | NodeFinished | Notice | RunFinished
type Listener = Callable[[Event], None]
