"""A plain layout in linear time, for graphs on which Graphviz's own would take minutes."""

from collections import Counter, defaultdict
from itertools import accumulate
from statistics import fmean

from pipeline_magic.views.pictures.diagram import Box, Diagram, Group

# In points.
_ROW, _GAP, _PADDING, _TITLE, _LETTER, _ARROWHEAD = 56, 70, 10, 24, 8, 7


def ranks(diagram: Diagram) -> dict[str, int]:
    """Each box's step along the flow. An input that nothing makes stands just before its first reader."""
    rank = {box.id: 0 for box in diagram.boxes}
    for tail, head in diagram.arrows:
        rank[head.id] = max(rank[head.id], rank[tail.id] + 1)
    made = {head.id for _, head in diagram.arrows}
    readers = defaultdict(list)
    for tail, head in diagram.arrows:
        if tail.id not in made:
            readers[tail.id].append(rank[head.id])
    return rank | {source: min(found) - 1 for source, found in readers.items()}


def breadth(rank: dict[str, int]) -> int:
    return max(Counter(rank.values()).values(), default=0)


class Grid:
    """A column for each rank, and a band of rows for each namespace.

    `places` holds the Graphviz attributes of each box and group, whose y axis points up.
    """

    def __init__(self, diagram: Diagram) -> None:
        self._rank = ranks(diagram)
        self._widths = [0] * (max(self._rank.values()) + 1)
        for box in diagram.boxes:
            column, letters = self._rank[box.id], max(len(box.label), len(box.note))
            self._widths[column] = max(self._widths[column], letters * _LETTER + 36)
        self._lefts = list(accumulate((width + _GAP for width in self._widths), initial=0))
        self._tails = defaultdict(list)
        for tail, head in diagram.arrows:
            self._tails[head.id].append(tail.id)
        self._y: dict[str, float] = {}
        self.places: dict[str, str] = {}
        self._place(diagram.root, 0)

    def curve(self, tail: Box, head: Box) -> str:
        x0, x1 = self._sides(tail)[1], self._sides(head)[0]
        y0, y1 = self._y[tail.id], self._y[head.id]
        # An arrow that skips columns bows, or it would hide behind a row of boxes.
        bow = min(abs(self._rank[head.id] - self._rank[tail.id] - 1) * _ROW / 2, 2 * _ROW)
        pull, end = min(abs(x1 - x0) / 2, 2 * _GAP), x1 - _ARROWHEAD
        return f'pos="e,{x1},{y1} {x0},{y0} {x0 + pull},{y0 + bow} {end - pull},{y1 + bow} {end},{y1}"'

    def _sides(self, box: Box) -> tuple[int, int]:
        column = self._rank[box.id]
        return self._lefts[column], self._lefts[column] + self._widths[column]

    def _height_of_inputs(self, box: Box) -> float:
        return fmean([self._y[tail] for tail in self._tails[box.id] if tail in self._y] or [0])

    def _place(self, group: Group, top: float) -> tuple[float, float, float]:
        """Returns the group's left, right and bottom."""
        columns = defaultdict(list)
        for box in group.boxes:
            columns[self._rank[box.id]].append(box)
        height = _ROW * max(map(len, columns.values()), default=0)
        sides: list[float] = []
        for _, boxes in sorted(columns.items()):
            left, right = self._sides(boxes[0])
            sides += [left, right]
            for row, box in enumerate(sorted(boxes, key=self._height_of_inputs, reverse=True)):
                y = self._y[box.id] = top - _TITLE - (row + 0.5) * height / len(boxes)
                self.places[box.id] = f'pos="{(left + right) / 2},{y}" width={(right - left) / 72:.3f}'
        bottom = top - _TITLE - height
        for inner in group.groups.values():
            *inner_sides, bottom = self._place(inner, bottom)
            sides += inner_sides
            bottom -= _PADDING
        start, end = min(sides) - _PADDING, max(sides) + _PADDING
        title = start + _PADDING + len(group.label) * _LETTER / 2
        self.places[group.id] = f'bb="{start},{bottom},{end},{top}" lp="{title},{top - _TITLE / 2}"'
        return start, end, bottom
