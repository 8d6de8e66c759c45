"""SQL tasks, on SQLite and on a real PostgreSQL."""

import shutil

import pytest
import sqlalchemy

from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.tasks.task import TaskError
from tests.engine.stories import Story
from tests.postgres import postgres  # noqa: F401

PIPELINE = """
    clients: {SQLScript: clients.get, SQLDump: clients.get}
    tasks:
      - {source: big.sql, product: [big, table], params: {least: 10}}
      - {source: totals.sql, product: [totals, view]}
      - {source: dump.sql, product: out/totals.csv}
"""
ALL = ["big", "totals", "dump"]


class Shop(Story):
    def __init__(self, root, url):
        super().__init__(root)
        self.is_postgres = url.startswith("postgresql")
        self.cascade = " CASCADE" * self.is_postgres
        own = url if self.is_postgres else f"sqlite:///{root}/shop.db"
        self.engine = sqlalchemy.create_engine(own, poolclass=sqlalchemy.NullPool)
        if self.is_postgres:
            self.sql("DROP SCHEMA IF EXISTS public, raw CASCADE", "CREATE SCHEMA public")
        self.sql(
            "CREATE TABLE orders (region TEXT, cost INTEGER)",
            "INSERT INTO orders VALUES ('north', 5), ('north', 20), ('d''Or; 5%% :x', 30)".replace(
                "%%", "%%" if self.is_postgres else "%"
            ),
        )
        self.write("clients.py", f"def get():\n    return {url!r}")
        self.write("pipeline.yaml", PIPELINE)
        self.big("SELECT * FROM orders WHERE cost >= {{least}}")
        self.write(
            "totals.sql",
            """
            DROP VIEW IF EXISTS {{product}};
            CREATE VIEW {{product}} AS SELECT region, sum(cost) AS total FROM {{upstream['big']}} GROUP BY 1;
            """,
        )
        self.write("dump.sql", "SELECT * FROM {{upstream['totals']}} ORDER BY total; -- it's all")

    def big(self, query):
        drop = f"DROP TABLE IF EXISTS {{{{product}}}}{self.cascade};"
        self.write("big.sql", f"{drop}\n-- a ; in a comment\nCREATE TABLE {{{{product}}}} AS {query};")

    def sql(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def totals(self):
        return list(self.session.catalog.load("dump").total)

    def failure(self):
        with pytest.raises(TaskError) as caught:
            self.session.run()
        return str(caught.value)


@pytest.fixture
def lite(tmp_path):
    return Shop(tmp_path / "project", "sqlite:///shop.db")


@pytest.fixture
def server(tmp_path, postgres):  # noqa: F811
    return Shop(tmp_path / "project", postgres)


@pytest.fixture(params=["lite", "server"])
def shop(request):
    return request.getfixturevalue(request.param)


def test_tables_views_and_dumps_are_built_once(shop):
    shop.settle()
    assert shop.read("out/totals.csv") == '"region","total"\n"north","20"\n"d\'Or; 5% :x","30"\n'
    assert sorted(shop.session.catalog.load("big").cost) == [20, 30]
    assert shop.session.catalog.exists("totals")
    shop.edit("pipeline.yaml", "least: 10", "least: 1")
    assert list(shop.why()) == ALL
    assert shop.totals() == [25, 30]


def test_a_changed_source_table_reruns_and_another_table_does_not(shop):
    shop.settle()
    shop.sql("CREATE TABLE unrelated (a INTEGER)")
    assert shop.why() == {}
    shop.sql("UPDATE orders SET cost = 21 WHERE cost = 20")
    assert shop.session.status().nodes[0].state == "stale"
    assert shop.why()["big"] == "input `big.sources` changed"
    assert shop.totals() == [21, 30]
    shop.sql("INSERT INTO orders VALUES ('south', 1)")
    # On PostgreSQL the CASCADE takes the view with it.
    assert list(shop.why()) == ALL[: 1 + shop.is_postgres]
    shop.sql("ALTER TABLE orders ADD COLUMN note TEXT")
    shop.go()
    assert "note" in shop.session.catalog.load("big")


@pytest.mark.parametrize("spelling", ['"Rates"', "seen"])
def test_a_source_is_seen_through_quotes_and_views(shop, spelling):
    shop.sql('CREATE TABLE "Rates" AS SELECT 2 AS rate', 'CREATE VIEW seen AS SELECT * FROM "Rates"')
    shop.big(f"SELECT region, cost * rate AS cost FROM ORDERS, {spelling}")
    shop.settle()
    shop.sql('UPDATE "Rates" SET rate = 3')
    shop.go()
    assert shop.totals() == [75, 90]


def test_a_dropped_or_altered_product_is_made_again(shop):
    shop.settle()
    for change, task in [
        ("DELETE FROM big WHERE cost = 20", "big"),
        ("ALTER TABLE big ADD COLUMN note TEXT", "big"),
        ("DROP VIEW totals", "totals"),
        (f"DROP TABLE big{shop.cascade}", "big"),
    ]:
        shop.sql(change)
        ran = shop.why()
        assert task in ran and "dump" not in ran
        assert shop.sql("SELECT total FROM totals ORDER BY 1") == [(20,), (30,)]


def test_a_change_too_fine_for_a_float_reaches_the_next_query(shop):
    shop.big("SELECT 9007199254740992 AS cost UNION ALL SELECT NULL")
    shop.write("totals.sql", "DROP VIEW IF EXISTS {{product}}; CREATE VIEW {{product}} AS SELECT 1 AS a")
    shop.write("dump.sql", "SELECT max(cost) AS total FROM {{upstream['big']}}")
    shop.go()
    shop.edit("big.sql", "0992", "0993")
    shop.go()
    assert shop.totals() == [9007199254740993]


def test_a_failed_script_keeps_the_earlier_table(shop):
    shop.go()
    shop.big("SELECT nothing_here FROM orders")
    message = shop.failure()
    assert "pipeline.yaml, line 3: task `big` (big.sql) failed" in message
    assert "nothing_here" in message and "line 3" in message.lower().partition("failed")[2]
    assert shop.sql("SELECT total FROM totals ORDER BY 1") == [(20,), (30,)]


def test_a_failed_script_is_rolled_back_on_an_autocommit_engine(shop):
    shop.edit("clients.py", "return ", "import sqlalchemy\n    return sqlalchemy.create_engine(")
    shop.edit("clients.py", "'\n", "', isolation_level='AUTOCOMMIT')\n")
    shop.settle()
    shop.big("SELECT nothing_here FROM orders")
    assert "nothing_here" in shop.failure()
    assert len(shop.sql("SELECT * FROM big")) == 2


def test_a_failed_query_keeps_the_earlier_file(lite):
    lite.go()
    lite.write("dump.sql", "SELECT {{missing}}")
    assert "dump.sql cannot be filled in: 'missing' is undefined" in lite.failure()
    lite.write("dump.sql", "DELETE FROM orders")
    assert "End it with a SELECT" in lite.failure()
    assert (lite.totals(), len(lite.sql("SELECT * FROM orders"))) == ([20, 30], 3)


@pytest.mark.parametrize("script", ["CREATE TABLE other AS SELECT 1 AS a", "DROP TABLE {{product}}CASCADE"])
def test_a_script_that_does_not_make_its_product_fails(shop, script):
    shop.go()
    shop.write("big.sql", script.replace("CASCADE", shop.cascade))
    assert "did not make the table big" in shop.failure()
    assert sorted(sqlalchemy.inspect(shop.engine).get_table_names()) == ["big", "orders"]


def test_a_parameter_between_quotes_stays_text(shop):
    shop.big("SELECT * FROM orders WHERE region = '{{region}}' OR region IN ({{others}})")
    params = """{region: "d'Or; 5% :x", others: "'a' || 'b'"}"""
    shop.edit("pipeline.yaml", "{least: 10}", params)
    shop.go()
    assert shop.totals() == [30]
    shop.edit("pipeline.yaml", "d'Or; 5% :x", "x' OR region <> 'x")
    shop.go()
    assert shop.totals() == []
    shop.edit(
        "big.sql", "'{{region}}'", """'{{region | upper}}' OR region IN ('{{[region] | join("', '")}}')"""
    )
    shop.go()
    assert shop.totals() == []


def test_parquet_dumps_keep_types_across_chunks_and_without_rows(shop):
    shop.write("dump.sql", "SELECT 1; SELECT nullif(cost, 5) AS total FROM orders ORDER BY cost")
    shop.edit("pipeline.yaml", "totals.csv", "totals.parquet, chunksize: 1")
    shop.go()
    assert shop.totals()[1:] == [20, 30]
    shop.sql("DELETE FROM orders")
    shop.go()
    assert shop.totals() == []


def test_sql_that_reads_the_clock_through_a_parameter_always_runs(shop):
    shop.write("dump.sql", "SELECT {{when}} AS moment")
    shop.edit("pipeline.yaml", "totals.csv", "totals.csv, params: {when: current_time}")
    shop.go()
    assert list(shop.why()) == ["dump"]


def test_an_attached_database_cannot_be_checked_so_its_reader_always_runs(lite):
    shutil.copy(lite / "shop.db", lite / "other.db")
    lite.write("dump.sql", "ATTACH 'other.db' AS other;\nSELECT cost AS total FROM other.orders")
    lite.go()
    assert (list(lite.why()), lite.totals()) == (["dump"], [5, 20, 30])


def test_sqlite_scripts_may_hold_triggers_and_their_own_transaction(lite):
    lite.write(
        "big.sql",
        """
        BEGIN;
        CREATE TABLE {{product}} (region TEXT, cost INTEGER);
        CREATE TRIGGER twice AFTER INSERT ON {{product}} BEGIN UPDATE {{product}} SET cost = cost * 2; END;
        INSERT INTO {{product}} VALUES ('a;b', 4);
        COMMIT;
        """,
    )
    lite.settle()
    assert lite.totals() == [8]


def test_postgres_schemas_and_functions(server):
    server.sql(
        "CREATE SCHEMA raw",
        "CREATE TABLE raw.big AS SELECT * FROM orders",
        "CREATE FUNCTION top() RETURNS int AS 'SELECT max(cost) FROM orders' LANGUAGE sql",
    )
    server.edit("pipeline.yaml", "[big, table]", "[Public, Big, table]")
    server.big("SELECT * FROM raw.big")
    server.settle()
    server.sql("DELETE FROM raw.big WHERE cost = 5")
    assert list(server.why()) == ALL
    server.write("dump.sql", "SELECT top() AS total")
    server.go()
    server.sql("UPDATE orders SET cost = 99")
    assert (list(server.why()), server.totals()) == (["dump"], [99])


def test_a_grid_makes_a_table_for_each_value(shop):
    shop.write("big.sql", 'CREATE TABLE "{{product}}" AS SELECT * FROM orders WHERE cost > {{least}}')
    entry = (
        "{source: big.sql, name: big-, product: [big, table], grid: {least: [0, 25]}, client: clients.get}"
    )
    shop.write("pipeline.yaml", f"- {entry}")
    shop.settle()
    assert [len(shop.session.catalog.load(name)) for name in ("big-0", "big-1")] == [3, 1]


@pytest.mark.parametrize(
    "client",
    [
        "sqlalchemy.make_url(URL)",
        "SQLAlchemyClient(URL)",
        # The attributes of Ploomber's SQLAlchemyClient and DBAPIClient.
        "types.SimpleNamespace(engine=sqlalchemy.create_engine(URL), split_source='default')",
        "types.SimpleNamespace(connect_fn=sqlite3.connect, connect_kwargs={'database': 'shop.db'})",
    ],
)
def test_each_kind_of_client(lite, client):
    lite.write(
        "clients.py",
        f"""
        import sqlite3, types, sqlalchemy
        from pipeline_magic.tasks.clients import SQLAlchemyClient
        URL = "sqlite:///shop.db"
        def get(): return {client}
        """,
    )
    lite.settle()
    assert len(lite.session.catalog.load("totals")) == 2


def test_functions_and_hooks_reach_tables_through_a_client(shop):
    shop.write(
        "steps.py",
        """
        def extra(product, upstream):
            client = product.client
            client.execute(f"DROP TABLE IF EXISTS {product}")
            client.execute(f"CREATE TABLE {product} AS SELECT * FROM {upstream['big']}")
            client.close()

        def check(client, product):
            cursor = client.cursor()
            cursor.execute(f"SELECT count(*) FROM {product}")
            assert cursor.fetchone()[0], "no rows"
        """,
    )
    shop.edit("pipeline.yaml", "{least: 10}}", "{least: 10}, on_finish: steps.check}")
    shop.edit("pipeline.yaml", "tasks:", "tasks:\n  - {source: steps.extra, product: [copied, table]}")
    shop.settle()
    shop.sql("DELETE FROM orders WHERE cost = 20")
    shop.go()
    assert list(shop.session.catalog.load("extra").cost) == [30]
    shop.sql("DELETE FROM orders")
    for _ in range(2):
        assert shop.go(expect=1).names("failed") == ["big"]


def test_another_database_is_built_too_and_a_moved_project_is_not(lite, tmp_path):
    lite.go()
    moved = Story(shutil.move(lite.root, tmp_path / "elsewhere"))
    assert moved.why() == {}
    moved.edit("clients.py", "shop.db", "new/empty.db")
    assert not moved.session.catalog.exists("big")
    assert moved.session.status().nodes[0].state == "stale"
    assert not (moved / "new").exists()
    assert moved.go(expect=1).names("failed") == ["big"]


def test_a_slice_reads_a_table_as_it_is(lite):
    lite.go()
    lite.sql("UPDATE big SET cost = 1")
    assert list(lite.why(nodes=["dump"])) == ["dump"]
    assert lite.totals() == [1, 1]
    with pytest.raises(DatasetError, match="only its task writes it"):
        lite.session.catalog.save("big", [1])


def test_the_password_reaches_no_message_and_no_stored_file(server):
    password, source = server.engine.url.password, server.read("clients.py")
    server.go()
    for old, new, words in [
        ("tester:", "stranger:", "authentication failed"),
        (password, f"x@{password}", "the database URL cannot be read"),
        ("://", ":/", "the database URL cannot be read"),
        ("return ", "raise ValueError('cannot use ' + ", "clients.py, line 2"),
        ("return ", "return 1 + ", "TypeError"),
    ]:
        server.write("clients.py", source.replace(old, new).rstrip() + ")" * new.count("("))
        message = server.failure()
        assert words in message and password not in message
    assert password not in server.cli("build", expect=1).text
    stored = [file.read_bytes() for file in (server / ".pipeline-magic").rglob("*") if file.is_file()]
    assert stored and not any(password.encode() in content for content in stored)


def test_a_url_in_place_of_a_client_function_is_refused_without_showing_it(lite):
    lite.edit("pipeline.yaml", "SQLDump: clients.get", "SQLDump: 'postgresql://me:hunter2@localhost/shop'")
    with pytest.raises(DefinitionError, match="line 1: `SQLDump` names a function") as caught:
        lite.go()
    assert "hunter2" not in str(caught.value)


def test_a_missing_extra_is_named_with_its_install_command(lite):
    code = "import sys; sys.modules['sqlalchemy'] = None; from pipeline_magic.cli import main; main()"
    assert 'pip install "pipeline-magic[sql]"' in " ".join(
        lite.process("-c", code, "build", expect=2).text.split()
    )
