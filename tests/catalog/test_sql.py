import traceback
import uuid

import pandas as pd
import pytest
import sqlalchemy

from pipeline_magic.errors import DatasetError, PipelineMagicError
from tests.catalog.stories import data_story  # noqa: F401
from tests.commands import call
from tests.postgres import postgres  # noqa: F401

NODES = """
def doubled(orders): return orders.assign(n=orders.n * 2)
def total(doubled_out): return int(doubled_out.n.sum())
def counted(big): return len(big)
"""


def table(name, **save_args):
    return {"type": "pandas.SQLTableDataSet", "table_name": name, "credentials": "db", "save_args": save_args}


def query(**keys):
    return {"type": "pandas.SQLQueryDataset", "credentials": "db", **keys}


@pytest.fixture(params=["postgresql", "sqlite"])
def sql(request, story):
    """Runs a statement in an empty database, which the credentials `db` lead to."""
    if request.param == "sqlite":
        url = f"sqlite:///{story / 'shop.db'}"
        story.credentials(db={"con": "sqlite:///shop.db"})
    else:
        schema = f"s{uuid.uuid4().hex}"
        url = f"{request.getfixturevalue('postgres')}?options=-csearch_path%3D{schema}"
        story.credentials(db={"con": url})
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

    def execute(statement):
        with engine.begin() as connection:
            result = connection.execute(sqlalchemy.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    if request.param != "sqlite":
        execute(f"CREATE SCHEMA {schema}")
    execute("CREATE TABLE orders (name text, n integer)")
    execute("INSERT INTO orders VALUES ('ab', 1), ('cd', 5)")
    story.write("big.sql", "SELECT n FROM orders WHERE n > 3 AND name LIKE '%d'")
    story.catalog(
        orders=table("orders"),
        big=query(filepath="big.sql"),
        doubled_out=table("doubled", if_exists="replace"),
    )
    story.nodes(NODES)
    return execute


def test_a_changed_row_or_query_reruns_exactly_its_readers(story, sql):
    story.settle()
    assert (story.value("total"), story.value("counted")) == (12, 1)

    sql("UPDATE orders SET n = 2 WHERE n = 1")
    assert (story.ran(), story.value("total")) == (["doubled", "total"], 14)
    story.edit("big.sql", "n > 3", "n > 9")
    assert (story.ran(), story.value("counted")) == (["counted"], 0)
    sql("DROP TABLE doubled")
    assert story.why() == {"doubled": "its output table doubled is missing"}
    assert story.replaced() == []


def test_a_table_that_was_changed_by_hand_is_kept_before_it_is_replaced(story, sql):
    story.go()
    sql("INSERT INTO doubled VALUES ('mine', 7)")

    assert story.ran() == ["doubled"]
    assert story.replaced() == ["name,n\nab,2\ncd,10\nmine,7"]
    assert sql("SELECT n FROM doubled") == [(2,), (10,)]


def test_a_slice_reads_a_table_as_it_is(story, sql):
    story.go()
    sql("DELETE FROM orders WHERE n = 5")
    assert story.ran(nodes="total") == []


def test_a_failed_save_keeps_the_old_table(story, sql):
    story.go()
    story.change("n=orders.n * 2", "n=[1, object()]")

    story.go(expect=1)

    assert sql("SELECT n FROM doubled") == [(2,), (10,)]
    assert story.replaced() == []


def test_a_table_is_not_replaced_unasked(story, sql):
    with pytest.raises(DatasetError, match="if_exists: replace"):
        story.session.catalog.save("orders", pd.DataFrame({"n": [0]}))
    assert sql("SELECT count(*) FROM orders") == [(2,)]


def test_chunks_make_one_table_and_a_rerun_does_not_repeat_them(story, sql):
    story.change("return orders.assign(n=orders.n * 2)", "yield orders[:1]; yield orders[1:]")
    story.settle()
    story.go(force=True)
    assert sql("SELECT n FROM doubled") == [(1,), (5,)]


def test_values_and_names_stay_text(story, sql):
    texts = ["'); DROP TABLE orders; --", "100%", ":name", "007", "=SUM(A1)"]
    found = query(sql="SELECT n FROM orders WHERE name = 'a%' OR name = ':b' OR n = 5")
    story.catalog(odd=table('a"; b'), found=found)
    catalog = story.session.catalog

    catalog.save("odd", pd.DataFrame({'x"y; z': texts}))

    assert catalog.load("odd").to_dict("list") == {'x"y; z': texts}
    assert catalog.load("found").n.tolist() == [5]


def test_the_password_reaches_no_output_or_store(story, postgres, caplog):  # noqa: F811
    caplog.set_level("INFO")
    password = sqlalchemy.make_url(postgres).password
    story.credentials(db={"con": postgres})
    story.catalog(one=query(sql="SELECT 1 AS n"), copied_out=table(f"t{uuid.uuid4().hex}"))
    story.nodes("def copied(one): return one")

    shown = [call(story, *words).text for words in (["run"], ["status"], ["catalog", "list"])]

    assert password not in "".join([*shown, repr(story.session.catalog["one"]), caplog.text])
    assert password.encode() not in story.stored()


@pytest.mark.parametrize(
    "con",
    [
        "postgresql+psycopg://tester:hunter2@{host}/postgres",
        "postgresql+psycopg://tester@{host}/postgres?password=hunter2",
        "postgresql+psycopg://tester:hunter2@{host}/postgres?unknown=1",
        "postgresql+psycopg://tester:hunter2/postgres",
        "nodialect://tester:hunter2@{host}/postgres",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_connection_that_fails_does_not_show_its_password(story, postgres, con):  # noqa: F811
    story.credentials(db={"con": con.format(host=f"127.0.0.1:{sqlalchemy.make_url(postgres).port}")})
    story.catalog(one=query(sql="SELECT 1"))
    story.nodes("def copied(one): return one")

    with pytest.raises(PipelineMagicError, match="`one`") as error:
        story.session.run()

    assert "hunter2" not in "".join(traceback.format_exception(error.value))
    assert b"hunter2" not in story.stored()
