"""From whatever the user's client function returns to a connection, with no password in any message."""

import re
from collections.abc import Iterator, Mapping
from contextlib import chdir, closing, contextmanager, nullcontext
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import sqlalchemy
lazy from sqlalchemy import Connection, Engine

from pipeline_magic.errors import DatasetError, PipelineMagicError
from pipeline_magic.tasks import calls, sql_text
from pipeline_magic.tasks.task import Call

NO_SQLALCHEMY = 'SQL needs SQLAlchemy. Run `pip install "pipeline-magic[sql]"`.'
_DRIVERS = {"sqlite3": "sqlite", "psycopg": "postgresql+psycopg", "psycopg2": "postgresql+psycopg2"}
_OWN_TRANSACTION = re.compile(r"(BEGIN|COMMIT|END)\b", re.IGNORECASE)


def has_sqlalchemy() -> bool:
    return find_spec("sqlalchemy") is not None


class SQLAlchemyClient:
    """A database, by URL or engine. It takes the arguments of Ploomber's class of this name."""

    def __init__(
        self,
        uri: Any,
        split_source: str | None = "default",
        create_engine_kwargs: Mapping[str, Any] | None = None,
    ) -> None:

        self.split_source = None if split_source == "default" else split_source
        if isinstance(uri, sqlalchemy.Engine):
            self.engine: Engine = uri
            return
        try:
            url = sqlalchemy.make_url(uri)
        except sqlalchemy.exc.ArgumentError, ValueError:
            url = None
        # With a bare @ in the password, its rest would pass for the host and be shown.
        if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
            raise DatasetError(
                "the database URL cannot be read. Write `dialect://user:password@host/database`, with "
                "special characters percent-encoded, or `sqlite:///file.db`"
            )
        self.engine = sqlalchemy.create_engine(url, **(create_engine_kwargs or {}))

    @cached_property
    def connection(self) -> Any:
        """The driver's own connection."""
        return self.engine.raw_connection()

    def cursor(self) -> Any:
        return self.connection.cursor()

    def execute(self, code: str) -> None:
        """Run statements, and commit them."""
        with self.engine.begin() as connection, closing(connection.connection.cursor()) as cursor:
            for _, statement in self.statements(code):
                cursor.execute(statement)

    def statements(self, code: str) -> list[tuple[int | None, str]]:
        """What to send to the driver, piece by piece, each with its line where that is known."""
        if self.engine.dialect.name == "sqlite":
            # The whole script is one transaction already.
            return [each for each in sql_text.sqlite_statements(code) if not _OWN_TRANSACTION.match(each[1])]
        pieces = code.split(self.split_source) if self.split_source else [code]
        return [(None, piece) for piece in pieces if piece.strip()]

    def close(self) -> None:
        if connection := vars(self).pop("connection", None):
            connection.close()
        if self.engine.url.database not in (None, "", ":memory:") or self.engine.dialect.name != "sqlite":
            self.engine.dispose()

    def redacted(self, text: str) -> str:
        url = self.engine.url
        secrets = [
            value for key, value in url.query.items() if re.search("pass|pwd|secret|token|key", key, re.I)
        ]
        for secret in filter(None, [url.password, *secrets]):
            text = text.replace(str(secret), "***")
        return text

    def __repr__(self) -> str:
        return f"SQLAlchemyClient({self.engine.url.set(query={})!r})"


def client_of(call: Call) -> SQLAlchemyClient:
    if not has_sqlalchemy():
        raise DatasetError(NO_SQLALCHEMY)
    try:
        with _inside(call.folder):
            return _adapted(calls.load(call.path, call.folder)(**call.arguments))
    except PipelineMagicError as error:
        cause = str(error)
    except Exception as error:
        cause = calls.explained(error, call.folder)
        if isinstance(error, ModuleNotFoundError):
            cause += f" Run `pip install {error.name}`."
    # Raised out here, so that no traceback leads to a line or a variable that holds the password.
    raise DatasetError(f"the client `{call.path}` failed: {cause}")


def _inside(folder: Path) -> Any:
    """A run is there already, and its threads must not be moved."""
    return nullcontext() if Path.cwd() == folder else chdir(folder)


def _adapted(given: Any) -> SQLAlchemyClient:

    if isinstance(given, SQLAlchemyClient):
        return given
    if isinstance(given, str | sqlalchemy.URL | sqlalchemy.Engine):
        return SQLAlchemyClient(given)
    # Ploomber's SQLAlchemyClient, then its DBAPIClient.
    split = getattr(given, "split_source", None)
    if isinstance(getattr(given, "engine", None), sqlalchemy.Engine):
        return SQLAlchemyClient(given.engine, split)
    module = str(getattr(getattr(given, "connect_fn", None), "__module__", ""))
    if driver := _DRIVERS.get(module.lstrip("_").partition(".")[0]):
        creator = partial(given.connect_fn, **given.connect_kwargs)
        return SQLAlchemyClient(f"{driver}://", split, {"creator": creator, "poolclass": sqlalchemy.NullPool})
    raise DatasetError(f"it returned a {type(given).__name__}. Return a database URL or a SQLAlchemy engine")


@contextmanager
def connected(call: Call | None, writes: bool = False) -> Iterator[tuple[SQLAlchemyClient, Connection]]:
    """What is not committed is rolled back. Every failure is a DatasetError."""
    if call is None:
        raise DatasetError("it has no `client`")
    with closing(client_of(call)) as client:
        try:
            with _inside(call.folder):
                connection = _connect(client.engine, writes)
            with connection:
                yield client, connection
            return
        except Exception as error:
            cause = client.redacted(str(getattr(error, "orig", None) or error).strip())
    raise DatasetError(cause)


def _connect(engine: Engine, writes: bool) -> Connection:

    file = engine.url.database if engine.dialect.name == "sqlite" else None
    if file and not file.startswith((":", "file:")) and not Path(file).exists():
        if not writes:  # looking must not create it
            return sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.NullPool).connect()
        Path(file).parent.mkdir(parents=True, exist_ok=True)
    return engine.connect()
