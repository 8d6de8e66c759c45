"""Small changes to Python text that leave its comments and layout alone."""

import ast
import itertools
import warnings

from pipeline_magic.errors import DefinitionError

Located = ast.stmt | ast.expr | ast.keyword


class Source:
    def __init__(self, text: str, label: str) -> None:
        self.label = label
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(text)
        except (SyntaxError, ValueError) as error:
            line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise DefinitionError(f"{label}, line {line}: this is not Python ({cause}). Fix it.") from None
        # The syntax tree counts columns in bytes.
        self.data = text.encode()
        self._starts = [0, *itertools.accumulate(map(len, self.data.splitlines(keepends=True)))]
        self._edits: list[tuple[int, int, str]] = []

    def place(self, node: Located) -> str:
        return f"{self.label}, line {node.lineno}"

    def span(self, node: Located) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset

    def replace(self, node: Located, text: str) -> None:
        self.splice(*self.span(node), text)

    def splice(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, end, text))

    @property
    def text(self) -> str:
        data = self.data
        for start, end, text in sorted(self._edits, reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return data.decode()
