"""Tables and queries in a database, through SQLAlchemy."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from sqlalchemy import NullPool, create_engine, exc, inspect, literal, make_url, select, table

from pipeline_magic.catalog import chunked, secrets
from pipeline_magic.catalog.base import AbstractDataset, a_frame, needs_package, some_chunks
from pipeline_magic.catalog.objects import TextDataset
from pipeline_magic.errors import DatasetError


class _Database(AbstractDataset):
    """It holds no connection between calls, so it can be pickled."""

    remote = True
    holds_objects = False

    def __init__(
        self, credentials: Mapping[str, Any] | None, load_args: Mapping[str, Any] | None, metadata: Any
    ) -> None:
        if not isinstance(credentials, Mapping) or not isinstance(credentials.get("con"), str):
            raise ValueError(
                "its `credentials` need `con`, the database's URL. In conf/local/credentials.yml, write "
                "`db: {con: 'sqlite:///data/shop.db'}`, and in the entry `credentials: db`"
            )
        self._credentials = dict(credentials)
        self.load_args = dict(load_args or {})
        self.metadata = metadata
        self._root = Path.cwd()

    def anchor(self, root: Path) -> None:
        self._root = root

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_root"}

    def packages(self) -> tuple[str, ...]:
        return ("pandas", "sqlalchemy")

    def redacted(self, text: str) -> str:
        return secrets.redacted(text, self._credentials)

    def obstacle(self) -> str | None:

        try:
            make_url(self._credentials["con"]).get_dialect().import_dbapi()
        except ImportError as error:
            return f"{needs_package(str(error.name))}, or name another driver in `con`"
        except exc.NoSuchModuleError:
            return (
                "SQLAlchemy knows no such database as its `con` starts with. Fix it, or install the dialect"
            )
        except exc.ArgumentError, ValueError:
            return (
                "its `con` is not a database URL. That is `DIALECT+DRIVER://`, then `USER:PASSWORD@HOST/NAME`"
            )
        return None

    def _sqlite_file(self) -> Path | None:

        url = make_url(self._credentials["con"])
        name = url.database if url.get_backend_name() == "sqlite" else None
        return self._root / name if name and not name.startswith((":memory:", "file:")) else None

    @contextmanager
    def _transaction(self, writes: bool = False) -> Iterator[Any]:

        options: dict[str, Any] = {key: value for key, value in self._credentials.items() if key != "con"}
        url = make_url(self._credentials["con"])
        if file := self._sqlite_file():
            url = url.set(database=str(file))
            if writes:
                file.parent.mkdir(parents=True, exist_ok=True)
            elif not file.exists():
                raise DatasetError(f"the database {file} does not exist. Put it there, or fix `con`")
        engine = create_engine(url, **options or {"poolclass": NullPool})
        try:
            with engine.begin() as connection:
                if writes and engine.name == "sqlite":
                    connection.exec_driver_sql("BEGIN")  # its driver would commit DROP TABLE at once
                yield connection
        finally:
            engine.dispose()

    def _fetched(self, result: Any) -> Any:
        """With `chunksize`, the chunks have to outlive the connection."""
        return iter(list(result)) if self.load_args.get("chunksize") else result


class SQLTableDataset(_Database):
    def __init__(
        self,
        table_name: str,
        credentials: Mapping[str, Any] | None = None,
        load_args: Mapping[str, Any] | None = None,
        save_args: Mapping[str, Any] | None = None,
        metadata: Any = None,
    ) -> None:
        super().__init__(credentials, load_args, metadata)
        self.table_name = table_name
        self.save_args = {"index": False, "if_exists": "fail", **(save_args or {})}
        # A schema that only one side names would have a node write one table and its consumer read another.
        schema = self.load_args.get("schema") or self.save_args.get("schema")
        self.load_args.setdefault("schema", schema)
        self.save_args.setdefault("schema", schema)

    def location(self) -> str:
        return "table " + ".".join(filter(None, [self.load_args["schema"], self.table_name]))

    def _is_there(self, connection: Any, args: Mapping[str, Any]) -> bool:

        return bool(inspect(connection).has_table(self.table_name, args["schema"]))

    def exists(self) -> bool:
        if (file := self._sqlite_file()) and not file.exists():
            return False
        with self._transaction() as connection:
            return self._is_there(connection, self.load_args)

    def load(self) -> Any:

        with self._transaction() as connection:
            if not self._is_there(connection, self.load_args):
                raise DatasetError("the database has no such table. Create it, or fix `table_name`")
            return self._fetched(pd.read_sql_table(self.table_name, connection, **self.load_args))

    @property
    def replaces(self) -> bool:
        """Whether a save drops the rows that are there."""
        return self.save_args["if_exists"] not in ("fail", "append")

    def export(self, file: Path) -> None:
        """The whole table as CSV, whatever `load_args` leave out."""
        with self._transaction() as connection:
            frame = pd.read_sql_table(self.table_name, connection, schema=self.save_args["schema"])
        frame.to_csv(file, index=False)

    def save(self, data: Any) -> None:
        self._write([a_frame(data)], may_append=True)

    def save_chunks(self, chunks: Iterable[Any]) -> None:
        self._write(chunked.aligned(some_chunks(chunks)), may_append=False)

    def _write(self, frames: Iterable[Any], may_append: bool) -> None:
        args = dict(self.save_args)
        with self._transaction(writes=True) as connection:
            if args["if_exists"] == "fail" and self._is_there(connection, args):
                raise DatasetError("the table exists. To replace it, set `save_args: {if_exists: replace}`")
            if args["if_exists"] == "append" and not may_append and self._has_rows(connection):
                raise DatasetError(
                    "it appends to a table that has rows, so a rerun would repeat its node's chunks. "
                    "Set `save_args: {if_exists: replace}`, which joins the chunks too"
                )
            for frame in frames:
                frame.to_sql(self.table_name, connection, **args)
                args["if_exists"] = "append"

    def _has_rows(self, connection: Any) -> bool:

        any_row = select(literal(1)).select_from(table(self.table_name, schema=self.save_args["schema"]))
        return self._is_there(connection, self.save_args) and bool(connection.scalar(any_row.limit(1)))


class SQLQueryDataset(_Database):
    """The result of `sql`, or of the query in `filepath`."""

    def __init__(
        self,
        sql: str | None = None,
        credentials: Mapping[str, Any] | None = None,
        load_args: Mapping[str, Any] | None = None,
        fs_args: Mapping[str, Any] | None = None,
        filepath: str | None = None,
        execution_options: Mapping[str, Any] | None = None,
        metadata: Any = None,
        encoding: str | None = None,
    ) -> None:
        super().__init__(credentials, load_args, metadata)
        if bool(sql) == bool(filepath):
            raise ValueError("it takes its query from either `sql` or `filepath`. Give exactly one")
        self.sql, self.filepath, self.encoding = sql, filepath, encoding
        self.fs_args, self.execution_options = dict(fs_args or {}), dict(execution_options or {})

    def _file(self) -> TextDataset:
        storage = dict(self.fs_args)
        credentials = storage.pop("credentials", None)
        file = TextDataset(str(self.filepath), {"encoding": self.encoding}, None, False, credentials, storage)
        file.anchor(self._root)
        return file

    def location(self) -> str:
        return self._file().location() if self.filepath else ""

    def load(self) -> Any:

        query = self.sql or self._file().load()
        # Without this, a driver takes the % of `LIKE 'a%'` for a placeholder.
        options = {"no_parameters": not self.load_args.get("params"), **self.execution_options}
        with self._transaction() as connection:
            connection.execution_options(**options)
            return self._fetched(pd.read_sql_query(query, connection, **self.load_args))

    def save(self, data: Any) -> None:
        raise DatasetError("a query can only be read. Save to a `pandas.SQLTableDataset`")
