"""What to say about a JSON or YAML file that does not parse."""

from __future__ import annotations

import json

from pipeline_magic.errors import DatasetError

_SLIPS = {
    "```": "Remove the code fence",
    "//": "Remove the comment",
    "/*": "Remove the comment",
}


def syntax_error(language: str, text: str, line: int, problem: str) -> DatasetError:
    """`line` counts from 1."""
    if not text.strip():
        return DatasetError("the file is empty")
    lines = text.split("\n")
    shown = lines[min(line, len(lines)) - 1].strip()
    remedy = next((fix for start, fix in _SLIPS.items() if shown.startswith(start)), "Correct the file")
    pasted = [number for number, content in enumerate(lines, 1) if ":\u00a0" in content]
    if language == "YAML" and pasted:
        remedy = f"Replace the no-break space in line {pasted[0]}"
    return DatasetError(f"line {line} ({shown[:50]}) is not valid {language}: {problem}. {remedy}")


def json_error(error: json.JSONDecodeError) -> DatasetError:
    problem = f"{error.msg} at column {error.colno}"
    if error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :].startswith(("}", "]")):
        problem = f"a comma follows the last item, before column {error.colno}"
    return syntax_error("JSON", error.doc, error.lineno, problem)


def is_json_lines(error: json.JSONDecodeError) -> bool:
    """Whether a whole value on the first line is followed by another on the next."""
    first = error.doc[: error.pos]
    return error.msg == "Extra data" and "\n" in first and "\n" not in first.strip()
