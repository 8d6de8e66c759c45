"""Tasks and nodes in one graph."""

import pytest

from pipeline_magic.errors import DefinitionError
from tests.engine.stories import Story

CATALOG = """
    source_out: {type: text.TextDataset, filepath: data/source.txt}
    cleaned: {type: pandas.CSVDataset, filepath: data/clean.csv, load_args: {sep: ";"}}
"""


@pytest.fixture
def story(tmp_path):
    story = Story(tmp_path / "project")
    story.write("conf/base/catalog.yml", CATALOG)
    story.nodes("""
        def source():
            return "1;2"

        def total(cleaned):
            return int(cleaned.a.sum() + cleaned.b.sum())
    """)
    story.write(
        "steps.py",
        """
        def clean(product, upstream):
            product.write_text("a;b\\n" + upstream["source_out"].read_text())
        """,
    )
    story.write("pipeline.yaml", "- {source: steps.clean, product: data/clean.csv}")
    return story


def test_a_task_sits_between_two_nodes(story):
    assert list(story.why()) == ["source", "clean", "total"]
    assert (story.why(), story.value("total")) == ({}, 3)
    story.change('"1;2"', '"1;" + "2"')
    assert list(story.why()) == ["source"]
    story.change('"2"', '"5"')
    assert story.session.compute("total_out") == 6


def test_a_node_reads_a_product_by_its_task_name_with_no_catalog_entry(story):
    story.edit("conf/base/catalog.yml", "data/clean.csv", "data/unused.csv")
    story.edit("steps.py", "a;b", "a")
    story.nodes("""
        def source():
            return "7"

        def total(clean):
            return int(clean.a.sum())
    """)
    story.settle()
    assert story.value("total") == 7


def test_a_task_reads_the_latest_version_of_a_versioned_upstream(story):
    story.edit("conf/base/catalog.yml", "source.txt", "source.txt, versioned: true")
    story.settle()
    story.change('"1;2"', '"1;5"')
    story.settle()
    assert story.value("total") == 6


def test_a_task_reads_a_pinned_version(story):
    story.edit("conf/base/catalog.yml", "source.txt", "source.txt, versioned: true")
    story.go()
    (first,) = (folder.name for folder in (story / "data/source.txt").iterdir())
    story.change('"1;2"', '"1;5"')
    story.go()
    story.go(nodes=["clean", "total"], load_versions={"source_out": first})
    assert story.read("data/clean.csv") == "a;b\n1;2"


def test_a_raw_catalog_file_is_an_upstream(story):
    story.nodes("def total(cleaned): return int(cleaned.b.sum())")
    story.write("data/source.txt", "1;2")
    story.settle()
    story.write("data/source.txt", "1;9")
    assert story.why()["clean"] == "data/source.txt changed"
    assert story.value("total") == 9


def test_a_node_reads_a_table_that_sql_makes(story):
    story.write("clients.py", "def get(): return 'sqlite:///shop.db'")
    story.write("made.sql", "DROP TABLE IF EXISTS {{product}}; CREATE TABLE {{product}} AS SELECT 4 AS a")
    story.write("pipeline.yaml", "- {source: made.sql, product: [made, table], client: clients.get}")
    story.nodes("def total(made): return int(made.a.sum())")
    story.settle()
    story.edit("made.sql", "4", "5")
    assert list(story.why()) == ["made", "total"]
    assert story.value("total") == 5


def test_catalog_tables_feed_sql_and_stand_for_its_product(story):
    story.write("conf/local/credentials.yml", "db: {con: 'sqlite:///shop.db'}")
    story.write(
        "conf/base/catalog.yml",
        """
        source_out:
          {type: pandas.SQLTableDataset, table_name: raw, credentials: db, save_args: {if_exists: replace}}
        made: {type: pandas.SQLTableDataset, table_name: made, credentials: db}
        """,
    )
    story.write("clients.py", "def get(): return 'sqlite:///shop.db'")
    query = "SELECT a * 2 AS a FROM {{upstream['source_out']}}"
    story.write("made.sql", "DROP TABLE IF EXISTS {{product}}; CREATE TABLE {{product}} AS " + query)
    story.write("pipeline.yaml", "- {source: made.sql, product: [made, table], client: clients.get}")
    story.nodes("""
        import pandas as pd
        def source(): return pd.DataFrame({"a": [4]})
        def total(made): return int(made.a.sum())
    """)
    story.settle()
    story.change("[4]", "[5]")
    assert (list(story.why()), story.value("total")) == (["source", "made", "total"], 10)


def test_a_catch_all_pattern_gives_an_upstream_and_leaves_products_alone(story):
    story.write("conf/base/catalog.yml", "'{name}': {type: text.TextDataset, filepath: 'data/{name}.txt'}")
    story.nodes("def source(): return '1;2'")
    story.settle()
    assert story.read("data/clean.csv") == "a;b\n1;2"


def test_a_catalog_entry_with_the_name_of_a_task_but_another_file_is_refused(story):
    story.edit("conf/base/catalog.yml", "source_out:", "clean:")
    story.edit("pipeline.yaml", "data/clean.csv", "data/other.csv, upstream: [clean]")
    with pytest.raises(DefinitionError, match=r"`clean` stands for data/other\.csv here, but the catalog"):
        story.go()


def test_an_output_outside_the_catalog_cannot_be_an_upstream(story):
    story.edit("conf/base/catalog.yml", "source_out:", "unused:")
    with pytest.raises(DefinitionError, match="give it a catalog entry"):
        story.go()
