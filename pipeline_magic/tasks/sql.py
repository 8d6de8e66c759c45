"""Running a SQL task: a script in one transaction, or a query into a file."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

lazy import pyarrow
lazy import pyarrow.parquet
lazy from sqlalchemy import Connection

from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.tasks import sql_text
from pipeline_magic.tasks.clients import connected
from pipeline_magic.tasks.relations import find
from pipeline_magic.tasks.task import Relation, Task, TaskError


def run_sql(task: Task, upstream: Mapping[str, Any]) -> None:
    try:
        sql = sql_text.render(task, upstream)
        with connected(task.client, writes=True) as (client, connection):
            _begin(connection)
            # The driver's own cursor, with no parameters, leaves % and : in the text alone.
            with closing(connection.connection.cursor()) as cursor:
                for line, statement in client.statements(sql):
                    _execute(cursor, statement, line)
                if isinstance(task.product, Path):
                    _dump(cursor, task.product, task.chunksize)
                    return
            for product in task.products.values():
                if isinstance(product, Relation):
                    _check_made(connection, product, sql)
            connection.commit()
    except (DatasetError, DefinitionError) as error:
        file = os.path.relpath(task.source, task.client.folder if task.client else None)
        raise TaskError(f"{task.place}: task `{task.name}` ({file}) failed: {error}") from None


def _begin(connection: Connection) -> None:
    """Even for an engine that is set to commit each statement."""
    if connection.dialect.name == "postgresql" and getattr(connection.connection, "autocommit", False):
        connection.execution_options(isolation_level="READ COMMITTED")
    connection.begin()
    # Python's driver starts no transaction for DROP and CREATE.
    if connection.dialect.name == "sqlite" and not connection.connection.in_transaction:
        connection.exec_driver_sql("BEGIN")


def _execute(cursor: Any, statement: str, line: int | None) -> None:
    try:
        cursor.execute(statement)
    except Exception as error:
        raise DatasetError(f"{error}{f', in the statement at line {line}' if line else ''}") from None


def _check_made(connection: Connection, product: Relation, sql: str) -> None:
    """One that an earlier build left does not count, unless this script at least names it."""
    is_named = sql_text.unquoted(product.name).lower() in sql_text.names_in(sql)
    if not is_named or find(connection, product) is None:
        raise DatasetError(
            f"it did not make the {product.kind} {product}. "
            f"Write `CREATE {product.kind.upper()} {{{{product}}}} AS ...`, or change `product`."
        )


def _dump(cursor: Any, path: Path, chunksize: int | None) -> None:
    while hasattr(cursor, "pgresult") and cursor.nextset():  # psycopg starts at the first statement's rows
        pass
    if cursor.description is None:
        raise DatasetError(f"it gives no rows for {path.name}. End it with a SELECT.")
    header = [column[0] for column in cursor.description]
    rows = _rows(cursor, chunksize)
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, csv.unix_dialect)
            writer.writerow(header)
            writer.writerows(rows)
        return

    # A column's type is taken from all its values, since the first ones may be NULL.
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    pyarrow.parquet.write_table(pyarrow.table([pyarrow.array(each) for each in columns], names=header), path)


def _rows(cursor: Any, chunksize: int | None) -> Iterator[Sequence[Any]]:
    while rows := cursor.fetchmany(chunksize) if chunksize else cursor.fetchall():
        yield from rows
