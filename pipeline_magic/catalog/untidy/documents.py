"""What to say about a JSON or YAML file that does not parse."""

import json
import re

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
    return DatasetError(
        f"line {line} ({shown[:50]}) is not valid {language}: {problem}. {remedy(text, line)}"
    )


def remedy(text: str, line: int) -> str:
    """What to do about the line at which parsing stopped. It does not quote that line."""
    content = "".join(text.split("\n")[line - 1 : line])
    if slip := next((fix for start, fix in _SLIPS.items() if content.lstrip().startswith(start)), None):
        return slip
    if re.match(r" *\t", content) and not text.lstrip().startswith(("{", "[")):
        return "Indent with spaces, not tabs"
    return "Check indentation, quotes and brackets"


def json_problem(error: json.JSONDecodeError) -> str:
    return f"{error.msg} at column {error.colno}"


def json_error(error: json.JSONDecodeError) -> DatasetError:
    return syntax_error("JSON", error.doc, error.lineno, json_problem(error))


def is_json_lines(error: json.JSONDecodeError) -> bool:
    """Whether a whole value on the first line is followed by another on the next."""
    first = error.doc[: error.pos]
    return error.msg == "Extra data" and "\n" in first and "\n" not in first.strip()
