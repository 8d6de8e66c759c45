"""Numbers that pandas left as text because of their commas, points or spaces."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline_magic.catalog.untidy.layout import HEAD, NUMBER, Row
from pipeline_magic.catalog.untidy.remedies import setting
from pipeline_magic.errors import DatasetError

DECIMAL_COMMA = {"decimal": ","}
POINTS = {"decimal": ",", "thousands": "."}


def _grouped(mark: str, decimal: str) -> re.Pattern[str]:
    return re.compile(rf"\s*[-+]?([1-9]\d{{0,2}}({mark}\d{{3}})+|\d+)({decimal}\d+)?([eE][-+]?\d+)?\s*")


_STYLES = [
    (DECIMAL_COMMA, re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")),
    ({"thousands": ","}, _grouped(",", r"\.")),
    (POINTS, _grouped(r"\.", ",")),
    *(({"decimal": ",", "thousands": space}, _grouped(space, ",")) for space in " \u00a0\u202f"),
]
# Plain spaces and points alone also group telephone numbers and versions.
_TELLING = re.compile(r"\d[,\u00a0\u202f]\d")
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+")


@dataclass(frozen=True)
class Spelling:
    """A text column in which every value is a number under each of `styles`."""

    column: Any
    example: str
    styles: list[dict[str, str]]


def text_heads(frame: Any, args: Mapping[str, Any]) -> Iterator[tuple[Any, int, list[Any]]]:
    """Name, position and first values of each text column whose type the entry leaves open."""
    dtype = args.get("dtype") or {}
    if not isinstance(dtype, Mapping):
        return
    typed = {*dtype, *(args.get("converters") or ())}
    names = {
        position: name
        for position, (name, kind) in enumerate(frame.dtypes.items())
        if kind.kind in "OU" and name not in typed and position not in typed
    }
    heads = frame.iloc[:HEAD].iloc[:, list(names)].to_numpy(object).T.tolist()
    yield from zip(names.values(), names, heads, strict=True)


def is_number(value: Any) -> bool:
    return bool(NUMBER.fullmatch(value)) if isinstance(value, str) else isinstance(value, int | float)


def spellings(frame: Any, args: Mapping[str, Any]) -> list[Spelling]:
    if "decimal" in args or "thousands" in args:
        return []
    found = []
    for name, position, head in text_heads(frame, args):
        # Ordinary text is dismissed by its first values; only a column that starts as numbers is scanned.
        if not all(map(is_number, head)):
            continue
        present = frame.iloc[:, position].dropna()
        if not all(map(is_number, present.iloc[:HEAD].tolist())):
            continue
        texts = [value for value in present.drop_duplicates().tolist() if isinstance(value, str)]
        styles = [style for style, pattern in _STYLES if all(map(pattern.fullmatch, texts))]
        if styles and (example := next(filter(_TELLING.search, texts), None)):
            found.append(Spelling(name, example, styles))
    return found


def common_styles(found: list[Spelling], frame: Any) -> list[dict[str, str]]:
    """The readings that fit every column: at most one with a decimal comma, and one with a point."""
    fits = [style for style in found[0].styles if all(style in other.styles for other in found)]
    fits = fits or found[0].styles
    if DECIMAL_COMMA in fits and POINTS in fits and _has_fractions(frame):
        # Beside decimal commas, what pandas read as 1.2 was written as 1.200, or the file mixes both.
        fits.remove(DECIMAL_COMMA)
    commas = [style for style in fits if "decimal" in style]
    return commas[:1] + [style for style in fits if "decimal" not in style]


def _has_fractions(frame: Any) -> bool:
    return any(column.dtype.kind == "f" and (column % 1 > 0).any() for _, column in frame.items())


def refusal(
    found: list[Spelling], frame: Any, args: Mapping[str, Any], rows: Callable[[], list[Row]], *, csv: bool
) -> DatasetError:
    first = found[0]
    place = next((row.place for row in rows() if first.example in row.cells), "a row")
    types = args.get("dtype") or {}
    remedies = []
    for style in common_styles(found, frame):
        changes: dict[str, Any] = dict(style)
        if csv and not style.get("thousands", "").isascii():
            changes["engine"] = "python"  # the C parser takes marks of one byte only
        if style == POINTS and (dates := _dotted_dates(frame, args)):
            changes["dtype"] = {**types, **dict.fromkeys(dates, "str")}  # or 31.01.2024 becomes 31012024
        meaning = "marks decimals" if "decimal" in style else "groups thousands"
        remedies.append(f"If a comma {meaning}, set {setting(args, **changes)}.")
    as_text = {**types, **{spelling.column: "str" for spelling in found}}
    return DatasetError(
        f"the numbers in column `{first.column}` would be read as text: {place} has `{first.example}`. "
        f"{' '.join(remedies)} To keep the text, set {setting(args, dtype=as_text)}"
    )


def _dotted_dates(frame: Any, args: Mapping[str, Any]) -> list[Any]:
    heads = text_heads(frame, args)
    return [name for name, _, head in heads if any(_DOTTED_DATE.fullmatch(str(value)) for value in head)]
