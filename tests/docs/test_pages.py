"""Every example in the manual works, and gives what its page says.

A page that needs more than a project with some orders, or that promises a result, has a story here.
"""

import sqlite3
from contextlib import closing

import pytest

from pipeline_magic.catalog import entries
from pipeline_magic.engine import reasons, runners
from tests.commands import call
from tests.docs.manual import PAGES, Reader, examples
from tests.harness import LOAD, Project

ADD_PRICE = """
%%node orders, params:vat -> priced
def add_price(orders, vat):
    return orders.assign(price=orders.cost * (1 + vat))
"""
STORIES = {}


def story(page):
    return lambda function: STORIES.setdefault(page, function)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_work(page, tmp_path, start_kernel):
    reader = Reader(page, Project(tmp_path / "shop", marked=False), start_kernel)
    STORIES.get(page, in_a_shop)(reader)


def test_every_story_has_its_page():
    assert [page for page in STORIES if not examples(page)] == []


def give_orders(project):
    project.write("data/orders.csv", "region,cost\nnorth,10\nsouth,20\nnorth,30")
    project.write("conf/base/catalog.yml", "orders: {type: pandas.CSVDataset, filepath: data/orders.csv}")
    project.write("conf/base/parameters.yml", "vat: 0.5")


def give_a_pipeline(project):
    give_orders(project)
    project.notebook("sales.ipynb", LOAD, ADD_PRICE)
    call(project, "convert", "--all")


def in_a_shop(reader):
    give_a_pipeline(reader.project)
    reader.follow()


@story("README")
def readme(reader):
    reader.follow()
    _, run, status = reader.finished
    assert (reader.project / "src/shop/nodes/sales.py").is_file()
    assert "3 reused" in run.out
    assert "parameter vat changed" in status.out

    assert reader.kernel.value("totals.to_dict()") == {"north": 48, "south": 24}
    reader.kernel.run("%%params\nvat: 0.5", "c2")
    assert reader.kernel.value("context.run().ran") == ["add_price", "totals"]


@story("from-analysis-to-pipeline")
def analysis(reader):
    reader.notebook = "notebooks/sales.ipynb"
    (reader.project / "conf/base").mkdir(parents=True)
    reader.project.write("data/sales.csv", "region,revenue\nnorth,1\nnorth,2")
    reader.follow()
    assert "2 reused" in reader.finished[-1].out
    assert reader.project.context().catalog.load("totals").to_dict() == {"north": 3}


@story("notebooks")
def notebooks(reader):
    give_orders(reader.project)
    reader.follow()
    assert reader.kernel.value("totals.to_dict()") == {"north": 60, "south": 30}


@story("commands")
def commands(reader):
    reader.follow()
    assert " ran in " in reader.finished[-1].out


@story("plot")
def plot(reader):
    in_a_shop(reader)
    assert all((reader.project / name).is_file() for name in ("pipeline.png", "sales.html", "price.svg"))


@story("catalog")
def catalog(reader):
    reader.project.write("conf/local/credentials.yml", "db: {con: 'sqlite:///shop.db'}")
    reader.follow()
    datasets = reader.project.context().config.catalog
    assert len(datasets) > 5
    assert [fault for name in [*datasets, "any_csv"] for fault in datasets.faults(name)] == []
    assert reader.project.read("names.txt") == "Ada\nGrace"


@story("configuration")
def configuration(reader):
    reader.project.write("data/returns-2024.csv", "a;b\n1;2")
    reader.project.write(
        "conf/base/catalog_db.yml", "totals: {type: pandas.SQLTableDataset, table_name: t, credentials: db}"
    )
    reader.follow()
    context = reader.project.context()
    assert context.catalog.load("returns").b.tolist() == [2]
    assert context.config.catalog.faults("totals") == ()


@story("projects")
def projects(reader):
    give_orders(reader.project)
    reader.follow()
    assert reader.names["result"].ran == ["add_price"]
    assert reader.names["context"].run().ran == ["split_orders"]


@story("hooks")
def hooks(reader):
    in_a_shop(reader)
    assert "priced 3" in call(reader.project, "run").text


@story("sharing")
def sharing(reader):
    for project in (reader.project, Project(reader.project.root.with_name("other"))):
        give_orders(project)
    reader.follow()
    assert "1 ran" in reader.finished[-1].out


@story("tasks")
def tasks(reader):
    project = reader.project
    project.write("models.py", "def fit(product, kind, depth):\n    product.write_text(f'{kind} {depth}')")
    with closing(sqlite3.connect(project / "shop.db")) as database:
        database.executescript("CREATE TABLE orders AS SELECT 5 AS cost UNION SELECT 15")
    reader.follow()
    first, second, *_ = reader.finished
    assert "2 ran" in first.out
    assert "2 reused" in second.out
    assert project.read("output/total.txt") == "3"
    assert project.read("output/tree/model-0.pkl") == "tree 3"
    assert project.read("output/forest/model-3.pkl") == "forest 9"
    assert project.context().catalog.load("dump").cost.tolist() == [15]


@story("scripts")
def scripts(reader):
    reader.project.write(
        "collect.py", "with open(product['data'], 'w') as file: file.write('minutes\\n90\\n200')"
    )
    reader.follow()
    assert reader.project.context().catalog.load("clean.data").minutes.tolist() == [90]
    assert (reader.project / "output/clean.ipynb").is_file()


@story("architecture")
def architecture(reader):
    project = reader.project
    give_a_pipeline(project)
    project.write(
        "conf/base/catalog_more.yml", "priced: {type: pandas.FeatherDataset, filepath: priced.arrow}"
    )
    project.edit("src/shop/nodes/sales.py", 'name="add_price"', 'name="add_price", tags="live"')
    reader.follow()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(entries.TYPES, "pandas.FeatherDataset", reader.names["FeatherDataset"])
        patch.setattr(reasons, "ALWAYS", (*reasons.ALWAYS, reader.names["is_tagged_live"]))
        patch.setitem(runners.RUNNERS, "PoolRunner", reader.names["PoolRunner"])

        assert "it is tagged `live`" in call(project, "run", "--runner", "pool").out
        assert project.context().catalog.load("priced").price.tolist() == [15, 30, 45]
