"""A table or view that a task makes, as a dataset."""

from collections.abc import Sequence
from typing import Any

lazy import pandas
lazy import sqlalchemy
lazy from sqlalchemy import Connection, TableClause

from pipeline_magic.catalog import AbstractDataset
from pipeline_magic.errors import DatasetError
from pipeline_magic.tasks.clients import connected
from pipeline_magic.tasks.sql_text import unquoted
from pipeline_magic.tasks.task import Relation


class RelationDataset(AbstractDataset):
    """It loads as a frame."""

    remote = True
    holds_objects = False

    def __init__(self, relation: Relation) -> None:
        self.relation = relation

    def load(self) -> Any:

        with connected(self.relation.database) as (_, connection):
            table = find(connection, self.relation)
            if table is None:
                raise DatasetError(f"there is no such {self.relation.kind}. Build the task that makes it")
            return pandas.read_sql_query(
                sqlalchemy.select(sqlalchemy.text("*")).select_from(table), connection
            )

    def save(self, data: Any) -> None:
        raise DatasetError("only its task writes it. Save the data under another name")

    def exists(self) -> bool:
        with connected(self.relation.database) as (_, connection):
            return find(connection, self.relation) is not None

    def settings(self) -> dict[str, Any]:
        return {"relation": self.location()}

    def location(self) -> str:
        return f"{self.relation.kind} {self.relation}"


def find(connection: Connection, relation: Relation) -> TableClause | None:
    """The relation as the database spells it, if it is there and of its kind."""
    inspector = sqlalchemy.inspect(connection)
    schema = relation.schema and _spelt(relation.schema, inspector.get_schema_names())
    if relation.schema and not schema:
        return None
    names = (
        inspector.get_table_names(schema) if relation.kind == "table" else inspector.get_view_names(schema)
    )
    if relation.kind == "view" and connection.dialect.name == "postgresql":
        names = [*names, *inspector.get_materialized_view_names(schema)]
    name = _spelt(relation.name, names)
    return sqlalchemy.table(name, schema=schema) if name else None


def _spelt(written: str, known: Sequence[str]) -> str | None:
    """Databases fold the case of a name that is not in quotes."""
    bare = unquoted(written)
    exact = bare if bare != written else bare.lower()
    return exact if exact in known else next((name for name in known if name.lower() == bare.lower()), None)
