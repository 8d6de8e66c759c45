"""One table, as plain text or as HTML. Everything in it stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
lazy import html

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Look:
    icon: str
    ansi: int
    #: One of JupyterLab's theme colours, with a value for other front ends.
    css: str


_GREEN = "var(--jp-success-color1, #2e7d32)"
_GREY = "var(--jp-content-font-color2, #757575)"
_AMBER = "var(--jp-warn-color1, #e07b00)"
LOOKS = {
    "ran": Look("✓", 32, _GREEN),
    "reused": Look("=", 2, _GREY),
    "failed": Look("✗", 31, "var(--jp-error-color1, #d32f2f)"),
    "blocked": Look("-", 33, _AMBER),
    "fresh": Look("✓", 32, _GREEN),
    "stale": Look("!", 33, _AMBER),
    "waiting": Look("…", 2, _GREY),
}


@dataclass
class Table:
    """A column named "state" is drawn with each state's icon and colour."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[str] = ()
    #: Sentences below the table.
    footer: list[str] = field(default_factory=list)
    #: Preformatted text below those.
    blocks: list[str] = field(default_factory=list)

    def text(self, colour: bool = False) -> str:
        rows = [
            [self._shown(column, cell) for column, cell in zip(self.columns, row, strict=True)]
            for row in self.rows
        ]
        widths = [max(map(len, cells)) for cells in zip(self.columns, *rows, strict=True)]
        lines = []
        for row in [list(self.columns), *rows] if rows else []:
            cells = []
            for column, cell, width in zip(self.columns, row, widths, strict=True):
                padded = cell.rjust(width) if column in self.numeric else cell.ljust(width)
                look = LOOKS.get(cell[2:]) if colour and column == "state" else None
                cells.append(f"\x1b[{look.ansi}m{padded}\x1b[0m" if look else padded)
            lines.append("  ".join(cells).rstrip())
        return "\n".join([*lines, *(_CONTROL.sub("?", text) for text in self.footer + self.blocks)])

    def _shown(self, column: str, cell: str) -> str:
        return (
            f"{LOOKS[cell].icon} {cell}" if column == "state" else _CONTROL.sub("?", " ".join(cell.split()))
        )

    def html(self) -> str:
        def row_of(tag: str, row: Sequence[str]) -> str:
            cells = []
            for column, cell in zip(self.columns, row, strict=True):
                style = "text-align:right;white-space:nowrap" if column in self.numeric else "text-align:left"
                if column == "state" and tag == "td":
                    style, cell = (
                        f"{style};white-space:nowrap;color:{LOOKS[cell].css}",
                        self._shown(column, cell),
                    )
                cells.append(f'<{tag} style="{style};padding:2px 10px">{marked_up(cell)}</{tag}>')
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(row_of("td", row) for row in self.rows)
        head = row_of("th", self.columns)
        table = f'<table style="margin:0 0 4px"><thead>{head}</thead><tbody>{body}</tbody></table>'
        below = [f"<div>{marked_up(line)}</div>" for line in self.footer]
        below += [f'<pre style="margin:8px 0 0">{html.escape(block)}</pre>' for block in self.blocks]
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{table if self.rows else ""}{"".join(below)}</div>'
        )


def marked_up(text: str) -> str:
    """Escaped, with `names` as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
