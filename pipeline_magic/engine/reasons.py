"""Why a node runs: one small rule for each reason, each with its sentence."""

import time
from collections.abc import Callable, Mapping

from pipeline_magic.fingerprint import habits, natives
from pipeline_magic.fingerprint.code import Reach
from pipeline_magic.graph import Node

NEVER_RAN = "it has not run yet"
FORCED = "it was forced"

# The kinds of a signature's parts. A part's key is "kind:name".
NODE = "node"
CODE = "code"
LIBRARY = "library"
PARAMETER = "parameter"
INPUT = "input"
ENTRY = "entry"
OPTION = f"{CODE}:a global option of"


def live(node: Node, found: set[str]) -> set[str]:
    """What a task downloads is a snapshot, as in Ploomber."""
    return found - {habits.CONNECTS} if node.task else found


def snapshot_taken(moment: time.struct_time) -> str:
    return (
        f"its product is a snapshot from {time.strftime('%Y-%m-%d %H:%M', moment)}; --force fetches it again"
    )


def marked_always(node: Node, reach: Reach) -> list[str]:
    return ["it is marked to always run"] if node.always else []


def has_no_outputs(node: Node, reach: Reach) -> list[str]:
    return [] if node.outputs else ["it has no outputs, so it always runs"]


def has_a_live_habit(node: Node, reach: Reach) -> list[str]:
    found = live(node, reach.habits)
    return [habit for habit in habits.ALWAYS_RUN if habit in found]


def parses_the_present(node: Node, reach: Reach) -> list[str]:
    """As in `pd.Timestamp(END)`, where a constant or a parameter says "today"."""
    if habits.PARSES_DATES in reach.habits and habits.ASKS_THE_DATE not in reach.habits:
        if habits.names_the_present(text for piece in reach.pieces for text in piece.texts):
            return [habits.ASKS_THE_DATE]
    return []


def reads_unwatchably(node: Node, reach: Reach) -> list[str]:
    return [natives.UNWATCHABLE] if natives.UNWATCHABLE in reach.habits and not node.reads else []


def reaches_the_opaque(node: Node, reach: Reach) -> list[str]:
    opaque = [piece for piece in reach.pieces if piece.opaque]
    return [f"{piece.label} holds a {piece.opaque}, which cannot be fingerprinted" for piece in opaque]


#: Reasons that hold whatever is recorded, in the order in which they are given.
ALWAYS = (
    marked_always,
    has_no_outputs,
    has_a_live_habit,
    parses_the_present,
    reads_unwatchably,
    reaches_the_opaque,
)


def changed_a_global(label: str) -> str:
    return f"it changes {label} as it runs; make that value inside the node, or return it"


def changed_parts(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The keys that differ. What an edit newly reaches, or no longer does, follows from that edit."""
    edited = [key for key in new if key in old and old[key] != new[key]]
    return edited or [key for key in {**new, **old} if key not in old or key not in new]


def sentence(key: str, old: Mapping[str, str], new: Mapping[str, str], file_of: Callable[[str], str]) -> str:
    """`file_of` gives the path of an input that no node makes, and otherwise an empty string."""
    kind, _, name = key.partition(":")
    verb = "changed" if key in old and key in new else "is new" if key in new else "is no longer used"
    if kind == NODE:
        return "its inputs, outputs or options changed"
    if kind == LIBRARY and verb == "changed":
        return f"{name} went from {old[key]} to {new[key]}"
    subjects = {
        CODE: name,
        LIBRARY: f"library {name}",
        PARAMETER: f"parameter {name}" if name else "the parameters",
        ENTRY: f"catalog entry `{name}`",
    }
    return f"{subjects.get(kind) or file_of(name) or f'input `{name}`'} {verb}"
