"""The errors that users meet. Each names the place, the cause and the remedy."""

from collections.abc import Iterable
lazy import difflib


class PipelineMagicError(Exception):
    """An error whose message says everything, so fronts show it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class DefinitionError(PipelineMagicError, ValueError):
    """A wrong call or definition, found before any node starts."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*dict.fromkeys(problems))

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n".join([f"{len(self.problems)} problems:", *(f"- {problem}" for problem in self.problems)])


class DatasetError(PipelineMagicError):
    """A dataset could not be loaded or saved."""


class OutputError(PipelineMagicError, ValueError):
    """A node's function returned something that does not fit its outputs."""


def refuse(problems: Iterable[str]) -> None:
    """Raise every problem at once, if there is any."""
    if found := list(problems):
        raise DefinitionError(*found)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest valid name, to append to a message; empty if nothing is near."""
    folded = {candidate.casefold(): candidate for candidate in known if candidate != name}
    # A shared `params:` says nothing about nearness.
    prefix = "params:" if name.startswith("params:") else ""
    bare = {key.removeprefix("params:"): value for key, value in folded.items() if key.startswith(prefix)}
    wanted = name.casefold().removeprefix(prefix)
    near = difflib.get_close_matches(wanted, bare, 1) or [key for key in bare if key.endswith(f".{wanted}")]
    return f" Did you mean `{bare[near[0]]}`?" if near else ""


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
