"""A failure, worded for a narrow panel."""

import os
import traceback
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

from IPython.core.getipython import get_ipython

from pipeline_magic.errors import PipelineMagicError
from pipeline_magic.fingerprint.ownership import OURS, is_user_file

_MOST_CAUSES = 5


def short_traceback(error: BaseException) -> str:
    """The user's own lines, and then what caused the error. Libraries' frames are only counted."""
    if isinstance(error, PipelineMagicError):
        return str(error)
    parts: list[str] = []
    current: BaseException | None = error
    for _ in range(1 + _MOST_CAUSES):
        if current is None:
            break
        text = "".join([*_frames(current), *traceback.format_exception_only(current)])
        # pandas, for one, raises an error again with the same message.
        if not any(part.endswith(text) for part in parts):
            parts.append(text)
        current = current.__cause__ or (None if current.__suppress_context__ else current.__context__)
    return "\nIt followed from:\n".join(parts)


def _frames(error: BaseException) -> Iterator[str]:
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(OURS)
    ]
    first = next((index for index, frame in enumerate(frames) if _is_own(frame)), len(frames))
    for is_own, group in groupby(frames[first:], _is_own):
        members = list(group)
        if is_own:
            # A recursion repeats one line a thousand times.
            yield from (text for text, _ in groupby(map(_own_frame, members)))
        else:
            yield f"… {len(members)} frame{'s' * (len(members) > 1)} in {_library(members[0].filename)}\n"


def _is_own(frame: traceback.FrameSummary) -> bool:
    """Cython names its sources by relative paths, as if they were in the working folder."""
    return is_user_file(frame.filename) and not frame.filename.endswith((".pyx", ".pxi", ".pxd"))


def _own_frame(frame: traceback.FrameSummary) -> str:
    shell = get_ipython()
    cell = shell and shell.compile.format_code_name(frame.filename)
    place = " ".join(cell) if cell else frame.filename.removeprefix(os.getcwd() + os.sep)
    return f"{place}, line {frame.lineno}, in {frame.name}\n" + f"  {frame.line}\n" * bool(frame.line)


def _library(filename: str) -> str:
    parts = PurePath(filename).parts
    inside = [index + 1 for index, part in enumerate(parts) if part in ("site-packages", "dist-packages")]
    return parts[inside[-1]].removesuffix(".py") if inside else "a library"
