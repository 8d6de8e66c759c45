"""The tables that a SQL task names, as one more input, so that a change in them reruns it."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import xxhash
lazy from sqlalchemy import Connection, text

from pipeline_magic.catalog import AbstractDataset
from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.tasks import sql_text
from pipeline_magic.tasks.clients import connected
from pipeline_magic.tasks.relations import find
from pipeline_magic.tasks.task import Relation, Task

# What reads the clock, a file, a sequence or the server's own state, or builds its SQL as it runs.
_UNSEEN = re.compile(
    r"""(^|;)\s*(attach|copy|call|do|execute)\b
    | \bsearch_path\b | \bset\s+(local\s+|session\s+)?(schema|role)\b
    | \b(pg_(?!temp|catalog|typeof)|sqlite_|pragma_|dblink)\w+ | \b(dblink|information_schema|regclass)\b
    | \b(current_(date|time|timestamp|user|role|setting|schema|database)
    |localtime|localtimestamp|session_user)\b
    | \b(now|timeofday|\w+_timestamp(?<!to_timestamp)|nextval|currval|\w+_to_xml|version)\s*\(
    | \b(date|time|datetime|julianday|unixepoch)\s*\(\s*\) | \bstrftime\s*\(\s*'[^']*'\s*\)
    | \bage\s*\([^,()]*\) | '(now|today|tomorrow|yesterday)'""",
    re.IGNORECASE | re.VERBOSE,
)
_POSTGRES_RELATIONS = """
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(c.relname) = ANY(:names)
        AND (pg_table_is_visible(c.oid) OR lower(n.nspname) = ANY(:names))"""
# An extension's functions, such as PostGIS's, depend on their arguments only if they say so.
_POSTGRES_FUNCTIONS = """
    SELECT p.provolatile = 'i', p.prosrc
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE lower(p.proname) = ANY(:names) AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 2"""


class SourcesDataset(AbstractDataset):
    """It loads as a digest for each table. Where the SQL may read anything else, no two loads are equal."""

    remote = True
    holds_objects = False

    def __init__(self, task: Task, upstream: Mapping[str, Any], others: Sequence[Relation]) -> None:
        """`others` come of this task, so they are no sources. Upstream tables are: a frame rounds numbers."""
        self._task, self._upstream, self._others = task, upstream, others

    def load(self) -> dict[str, str]:
        try:
            sql = sql_text.render(self._task, self._upstream)
            with connected(self._task.client) as (_, connection):
                found = self._digests(connection, sql)
        except DatasetError, DefinitionError:
            found = None  # running the task says what is wrong, if anything is
        return {"unknown": uuid.uuid4().hex} if found is None else found

    def _digests(self, connection: Connection, sql: str) -> dict[str, str] | None:
        check = {"sqlite": self._in_sqlite, "postgresql": self._in_postgres}.get(connection.dialect.name)
        if check is None or _UNSEEN.search(sql_text.without_comments(sql)):
            return None
        names = sql_text.names_in(sql)
        named = (each for each in self._others if sql_text.unquoted(each.name).lower() in names)
        tables = (find(connection, each) for each in named if each.database == self._task.client)
        skipped = {(table.schema, table.name) for table in tables if table is not None}
        return check(connection, names, skipped)

    def _in_sqlite(self, connection: Connection, names: set[str], skipped: set[Any]) -> dict[str, str] | None:
        if connection.exec_driver_sql("PRAGMA database_list").all()[-1][0] > 1:
            return None  # the client attaches other files
        found = {}
        listed = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
        for name, definition in connection.exec_driver_sql(listed).all():
            if name.lower() in names and skipped.isdisjoint([(None, name), ("main", name)]):
                digest = xxhash.xxh3_128(definition.encode())
                quoted = connection.dialect.identifier_preparer.quote_identifier(name)
                rows = connection.connection.cursor().execute(f"SELECT * FROM {quoted}")
                for row in rows:
                    digest.update(repr(tuple(row)).encode())
                found[name] = digest.hexdigest()
        return found

    def _in_postgres(
        self, connection: Connection, names: set[str], skipped: set[Any]
    ) -> dict[str, str] | None:

        wanted = {"names": sorted(names)}
        functions = connection.execute(text(_POSTGRES_FUNCTIONS), wanted).all()
        if not all(is_immutable for is_immutable, _ in functions):
            return None
        found = {"functions": xxhash.xxh3_128_hexdigest(repr(functions).encode())} if functions else {}
        quote = connection.dialect.identifier_preparer.quote_identifier
        for schema, name, is_visible in sorted(connection.execute(text(_POSTGRES_RELATIONS), wanted)):
            if (schema, name) not in skipped and not (is_visible and (None, name) in skipped):
                found[f"{schema}.{name}"] = _postgres_digest(connection, f"{quote(schema)}.{quote(name)}")
        return found

    def save(self, data: Any) -> None:
        raise DatasetError("it only stands for the tables that a task reads. Change those in the database")

    def settings(self) -> dict[str, Any]:
        return {}

    def location(self) -> str:
        return f"tables named in {self._task.source.name}"


def _postgres_digest(connection: Connection, table: str) -> str:
    """The server sums the hashes of the rows, so none is sent and their order does not count."""
    columns = connection.exec_driver_sql(f"SELECT * FROM {table} LIMIT 0").cursor.description
    described = [tuple(column) for column in columns or ()]
    totals = f"SELECT count(*), sum(hashtextextended(ROW(t.*)::text, 0)) FROM {table} t"
    return xxhash.xxh3_128_hexdigest(
        repr((described, tuple(connection.exec_driver_sql(totals).one()))).encode()
    )
