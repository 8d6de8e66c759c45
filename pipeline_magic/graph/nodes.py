"""A node: one function, with the datasets it reads and writes."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline_magic.errors import DefinitionError, OutputError, quoted
from pipeline_magic.graph.names import Names, Wiring, listed, renamed

MOST_NAMESPACE_LEVELS = 100


@dataclass(frozen=True)
class Origin:
    """The cell of a live notebook that defines a node."""

    notebook: str
    cell: str
    place: str
    #: What is wrong with the cell, given the cells run since. It stops only the runs that need this node.
    faults: tuple[str, ...] = ()


class Node:
    """A function and its wiring. Faults in the wiring are reported with the pipeline's, before a run.

    `inputs` and `outputs` are a name, a list of names, a dict (argument or key to name), or None.
    `always` never reuses the node, and `reads` holds globs of files that it reads unseen.
    `retries` is how many more times it is tried when it fails. `confirms` names incremental datasets
    whose checkpoint moves on when it has run. `preview_fn` is Kedro-Viz's, and is not used.
    """

    def __init__(
        self,
        func: Callable[..., Any],
        inputs: Wiring,
        outputs: Wiring,
        *,
        name: str | None = None,
        tags: Names = None,
        namespace: str | None = None,
        confirms: Names = None,
        preview_fn: Callable[..., Any] | None = None,
        always: bool = False,
        reads: Names = None,
        retries: int = 0,
        origin: Origin | None = None,
        task: bool = False,
    ) -> None:
        if not callable(func):
            raise DefinitionError(f"A node's first argument is its function, not {func!r}.")
        if type(retries) is not int or retries < 0:
            raise DefinitionError(f"A node's `retries` is a whole number from 0 up, not {retries!r}.")
        self.func = self._undecorated = func
        self.retries = retries
        self.given_name = name
        self.local_name = name or _function_name(func)
        self.namespace = namespace
        self.tags = frozenset(listed(tags))
        self.confirms = tuple(listed(confirms))
        self.always = always or bool(self.confirms)
        self.reads = tuple(listed(reads))
        self.origin = origin
        #: A task opens and saves its datasets by itself, and what it downloads is a snapshot.
        self.task = task
        self._wire(self._checked(inputs, "inputs"), self._checked(outputs, "outputs"))

    def _checked(self, wiring: Any, side: str) -> Wiring:
        wiring = list(wiring) if isinstance(wiring, tuple) else copy.copy(wiring)
        if not isinstance(wiring, str | list | dict | None) or not all(
            isinstance(name, str) and name for name in listed(wiring)
        ):
            raise DefinitionError(
                f"Node `{self.local_name}`: {side} are dataset names, given as a string, a list, "
                f"a dict or None, not {wiring!r}."
            )
        return wiring

    def _wire(self, inputs: Wiring, outputs: Wiring) -> None:
        self.input_wiring, self.output_wiring = inputs, outputs
        self.inputs, self.outputs = listed(inputs), listed(outputs)
        if self.namespace and self.namespace.count(".") >= MOST_NAMESPACE_LEVELS:
            raise DefinitionError(
                f"{self.place}: node `{self.local_name}` lies deeper than the limit of "
                f"{MOST_NAMESPACE_LEVELS} namespaces. Nest fewer pipelines."
            )
        self.name = f"{self.namespace}.{self.local_name}" if self.namespace else self.local_name
        self._key = (self.namespace, self.given_name, repr(inputs), repr(outputs))

    def _with(self, rename: Callable[[str], str] = str, **changes: Any) -> Node:
        twin = copy.copy(self)
        vars(twin).update(changes)
        twin._wire(renamed(self.input_wiring, rename), renamed(self.output_wiring, rename))
        return twin

    def tag(self, tags: Names) -> Node:
        return self._with(tags=self.tags.union(listed(tags)))

    def decorate(self, *decorators: Callable[[Any], Any]) -> Node:
        """`decorate(f, g)` runs `f(g(function))`."""
        return self._with(func=functools.reduce(lambda func, wrap: wrap(func), decorators[::-1], self.func))

    def called(self, local_name: str) -> Node:
        """The same node under a name that tells it from others with the same function."""
        return self._with(local_name=local_name)

    def remapped(self, rename: Callable[[str], str], namespace: str | None) -> Node:
        scope = ".".join(filter(None, [namespace, self.namespace])) or None
        return self._with(rename, namespace=scope, confirms=tuple(map(rename, self.confirms)))

    @property
    def short_name(self) -> str:
        """Kedro's name for the name without its namespace."""
        return self.local_name

    @property
    def written_function(self) -> Any:
        """The function as the user wrote it, below decorators and partials."""
        func = self._undecorated
        if hasattr(func, "__wrapped__"):
            func = inspect.unwrap(func)
        while isinstance(func, functools.partial):
            func = inspect.unwrap(func.func)
        return func

    @property
    def place(self) -> str:
        if self.origin:
            return self.origin.place
        code = getattr(self.written_function, "__code__", None)
        return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(self.func)

    def arguments(self, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The function's arguments, from values by dataset name."""
        if isinstance(self.input_wiring, dict):
            return [], {argument: values[name] for argument, name in self.input_wiring.items()}
        return [values[name] for name in self.inputs], {}

    def results(self, returned: Any) -> dict[str, Any]:
        """What the function returned, by dataset name."""
        wiring = self.output_wiring
        if not wiring:
            return {}
        if isinstance(wiring, str):
            return {wiring: returned}
        kind = type(returned).__name__
        if isinstance(wiring, dict):
            if isinstance(returned, Mapping) and returned.keys() == wiring.keys():
                return {name: returned[key] for key, name in wiring.items()}
            got = f"the keys {quoted(returned)}" if isinstance(returned, Mapping) else f"one {kind}"
            wanted = f"a dict with the keys {quoted(wiring)}"
        else:
            several = isinstance(returned, Sequence) and not isinstance(returned, str | bytes)
            if several and len(returned) == len(wiring):
                return dict(zip(wiring, returned, strict=True))
            got = f"{len(returned)} values" if several else f"one {kind}"
            wanted = f"a tuple or list with a value for each of {quoted(wiring)}"
        raise OutputError(
            f"{self.place}: node `{self.name}` returned {got}. Return {wanted}, or change its outputs."
        )

    def run(self, inputs: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call the function directly, with no catalog and no reuse."""
        args, kwargs = self.arguments(inputs or {})
        return self.results(self.func(*args, **kwargs))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._key == other._key and _same(self.func, other.func)

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.inputs)}) -> {', '.join(self.outputs) or 'None'}"

    def __repr__(self) -> str:
        return f"<Node {self}>"


node = Node


def _function_name(func: Any) -> str:
    while isinstance(func, functools.partial) and not hasattr(func, "__name__"):
        func = func.func
    return str(getattr(func, "__name__", type(func).__name__)).strip("<>")


def _same(one: Any, other: Any) -> bool:
    """Calling `create_pipeline()` twice makes new lambdas and partials, which are still the same nodes."""
    if one is other:
        return True
    if isinstance(one, functools.partial) and isinstance(other, functools.partial):
        return _same(one.func, other.func) and repr((one.args, one.keywords)) == repr(
            (other.args, other.keywords)
        )
    if inspect.isfunction(one) and inspect.isfunction(other) and one.__code__ is other.__code__:
        mine, theirs = _captured(one), _captured(other)
        return len(mine) == len(theirs) and all(map(_same, mine, theirs, strict=True))
    comparable = inspect.ismethod(one) or type(one) in (int, float, str, bytes)
    return comparable and type(one) is type(other) and bool(one == other)


def _captured(func: Any) -> list[Any]:
    cells = [cell.cell_contents for cell in func.__closure__ or ()]
    defaults = [*(func.__defaults__ or ()), *(func.__kwdefaults__ or {}).values()]
    return defaults + [value for value in cells if value is not func]
