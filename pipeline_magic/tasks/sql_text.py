"""The text of a SQL task: its template, its statements and the names in it."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import jinja2
lazy from jinja2 import nodes

from pipeline_magic.errors import DefinitionError
from pipeline_magic.tasks.task import Task, Upstream

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
    |(?P<text>\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
    |(?P<name>"(?:[^"]|"")*"|`[^`]*`|[^\W\d][\w$]*)
    |\S""",
    re.DOTALL | re.VERBOSE,
)
# Stands for an apostrophe in a parameter until it is known whether that lands between quotes.
_APOSTROPHE = "\ue000"


@contextmanager
def _templating(source: Path) -> Iterator[Any]:

    try:
        yield jinja2.Environment(undefined=jinja2.StrictUndefined)
    except UnicodeError:
        raise DefinitionError(f"{source.name} cannot be read. Save it as UTF-8.") from None
    except Exception as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise DefinitionError(
            f"{source.name}{line} cannot be filled in: {str(error).rstrip('.')}. "
            "It may use `product`, `upstream` and the task's `params`."
        ) from None


def upstream_names(source: Path) -> list[str]:
    """Each `upstream["name"]` and `upstream.name` in the template."""
    with _templating(source) as environment:
        tree = environment.parse(source.read_text("utf-8-sig"))
    names = []
    for node in tree.find_all((nodes.Getitem, nodes.Getattr)):
        if getattr(node.node, "name", None) == "upstream":
            if isinstance(node, nodes.Getattr):
                names += [] if hasattr(Upstream, node.attr) else [node.attr]
            elif isinstance(node.arg, nodes.Const):
                names.append(str(node.arg.value))
    return names


def render(task: Task, upstream: Mapping[str, Any]) -> str:
    """A parameter that is placed between single quotes stays one text, whatever it holds."""
    texts = sorted((text for text in _texts(task.params) if "'" in text), key=len, reverse=True)
    pattern = "|".join(map(re.escape, texts))

    def marked(value: Any) -> Any:
        """A filter may have joined it to others, or changed its case."""
        if not (texts and isinstance(value, str)):
            return value
        return re.sub(pattern, lambda found: found[0].replace("'", _APOSTROPHE), value, flags=re.IGNORECASE)

    with _templating(task.source) as environment:
        environment.finalize = marked
        text = task.source.read_text("utf-8-sig")
        if re.search(r"\[\[\s*(get_key|upstream)\b", text):
            raise ValueError("[[placeholders]] are not supported in SQL")
        sql = environment.from_string(text).render(
            {**task.params, "product": task.product, "upstream": upstream}
        )
    return _TOKEN.sub(_unmarked, sql) if _APOSTROPHE in sql else str(sql)


def _unmarked(token: re.Match[str]) -> str:
    return token[0].replace(_APOSTROPHE, "''" if token["text"] and token[0].endswith("'") else "'")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def without_comments(sql: str) -> str:
    return _TOKEN.sub(lambda token: " " if token["comment"] else token[0], sql)


def names_in(sql: str) -> set[str]:
    """Whatever may name a table or function, in lower case. SQLite also takes 'name' and [name]."""
    sql = without_comments(sql)
    found, before = set(re.findall(r"\[([^\]]+)\]", sql.lower())), ""
    for token in _TOKEN.finditer(sql):
        word = token[0].lower()
        if before != "as" and (token["name"] or token["text"]):
            found.add(unquoted(word))
        before = word
    return found


def unquoted(name: str) -> str:
    is_quoted = len(name) > 1 and name[0] == name[-1] and name[0] in "\"'`"
    return name[1:-1].replace(name[0] * 2, name[0]) if is_quoted else name


def sqlite_statements(sql: str) -> Iterator[tuple[int, str]]:
    """Each with its first line. SQLite itself says which semicolons end one."""
    start = 0
    for end in [*(found.end() for found in re.finditer(";", sql)), None]:
        if end is None or sqlite3.complete_statement(sql[start:end]):
            tokens = _TOKEN.finditer(sql, start, end or len(sql))
            first = next((token for token in tokens if not token["comment"]), None)
            if first and first[0] != ";":
                yield sql.count("\n", 0, first.start()) + 1, sql[first.start() : end]
            start = end or start
