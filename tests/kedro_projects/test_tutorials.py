"""The workflows of Kedro's tutorials. Each gives what Kedro itself gives for the same nodes and data."""

import json
import re
import shutil

import pytest

from tests.commands import call
from tests.harness import SHARED, Project, Tagged, needs_shared_data
from tests.kedro_projects.shop import frame, needs_kedro
from tests.spaceflights import R2

pytestmark = [needs_kedro, needs_shared_data]

STEPS = """
import functools
import logging
import time

from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

def timed(func):
    @functools.wraps(func)
    def wrapper(*args):
        start = time.time()
        result = func(*args)
        logging.getLogger(__name__).info("%s: %.2f s", func.__name__, time.time() - start)
        return result
    return wrapper

def _number(column):
    return column.str.replace("[$,%]", "", regex=True).astype(float)

@timed
def tidy_firms(firms):
    return firms.assign(
        iata_approved=firms.iata_approved.eq("t"), company_rating=_number(firms.company_rating) / 100
    )

def tidy_ships(ships):
    for flag in ("d_check_complete", "moon_clearance_complete"):
        ships[flag] = ships[flag].eq("t")
    return ships.assign(price=_number(ships.price))

def join(ships, firms, reviews):
    rated = ships.merge(reviews, left_on="id", right_on="shuttle_id").drop(columns="id")
    return rated.merge(firms, left_on="company_id", right_on="id").dropna()

def split(table, options):
    X, y = table[options["features"]], table.price
    return train_test_split(X, y, test_size=options["test_size"], random_state=options["random_state"])

def fit(X, y):
    return LinearRegression().fit(X, y)

def score(model, X, y):
    print(f"score {model.score(X, y):.9f}")

def drop_unnamed(items):
    return items[items.Product.notna()]

def drop_sold_out(items):
    return items.query("Units > 0")

def capitalise(items):
    return items.assign(Product=items.Product.str.capitalize())

def price(items):
    return items.assign(Price=items.UnitCost * (1 + items.Margin)).drop(columns=["UnitCost", "Margin"])
"""
PREPARING = """[
    node(tidy_firms, "companies", "firms", name="firms"),
    node(tidy_ships, "shuttles", "ships", name="ships"),
    node(join, ["ships", "firms", "reviews"], "table", name="table"),
]"""
LEARNING = """[
    node(split, ["table", OPTIONS], ["X", "X_test", "y", "y_test"]),
    node(func=fit, inputs=["X", "y"], outputs="model", tags=["the-model"]),
    node(score, ["model", "X_test", "y_test"], None),
]"""
PRICING = """[
    node(drop_unnamed, "sheet", "drop_unnamed"),
    node(drop_sold_out, "drop_unnamed", "drop_sold_out"),
    node(capitalise, "drop_sold_out", "capitalise"),
    node(price, "capitalise", "items"),
]"""
FEW = ["engines", "passenger_capacity", "crew", "d_check_complete", "moon_clearance_complete"]
EARLY = {"test_size": 0.2, "random_state": 3, "features": FEW}
MODELS = {
    "active": {
        "options": EARLY | {"features": [*FEW, "iata_approved", "company_rating", "review_scores_rating"]}
    },
    "candidate": {"options": EARLY | {"random_state": 8, "features": [*FEW[:3], "review_scores_rating"]}},
}
CATALOG = """
companies: {type: pandas.CSVDataset, filepath: data/companies.csv}
reviews: {type: pandas.CSVDataset, filepath: data/reviews.csv}
shuttles: {type: pandas.ExcelDataset, filepath: data/shuttles.xlsx, load_args: {engine: calamine}}
table: {type: pandas.CSVDataset, filepath: data/primary/table.csv}
model: {type: pickle.PickleDataset, filepath: data/model.pickle, versioned: true}
active.model: {type: pickle.PickleDataset, filepath: data/active.pickle, versioned: true}
candidate.model: {type: pickle.PickleDataset, filepath: data/candidate.pickle, versioned: true}
sheet: {type: pandas.ExcelDataset, filepath: data/products.xlsx, load_args: {engine: openpyxl}}
items: {type: pandas.JSONDataset, filepath: data/items.json, save_args: {orient: records}}
"""


def start(project, catalog=CATALOG):
    for source in ("spaceflights", "products"):
        shutil.copytree(SHARED / source, project / "data", dirs_exist_ok=True, copy_function=shutil.copyfile)
        (project / "data").chmod(0o755)
    project.write("conf/base/catalog.yml", catalog)
    project.write("src/shop/nodes/steps.py", STEPS)


def module(library, body):
    return f"from {library} import Pipeline, node, pipeline\nfrom shop.nodes.steps import *\n{body}"


def modular(project, library, wrapped="nodes"):
    learning = LEARNING.replace("OPTIONS", "'params:options'")
    both = f"sum(pipeline({wrapped}=pipeline({learning}), inputs='table', namespace=n) for n in {[*MODELS]})"
    for name, made in {"preparing": f"pipeline({PREPARING})", "learning": both}.items():
        text = module(library, f"def create_pipeline(**kwargs):\n    return {made}")
        project.write(f"src/shop/pipelines/{name}/pipeline.py", text)
        project.write(f"src/shop/pipelines/{name}/__init__.py", "from .pipeline import create_pipeline")
    project.write("conf/base/parameters/learning.yml", json.dumps(MODELS))


def scores(finished):
    return sorted(map(float, re.findall(r"score (-?\d\.\d{9})", finished.text)))


@pytest.fixture(scope="module")
def in_kedro(tmp_path_factory):
    """One project with all three, which `kedro run` has run. Gives the project and its scores."""
    project = Project(tmp_path_factory.mktemp("kedro") / "project", marked=False)
    frame(project)
    start(project)
    modular(project, "kedro.pipeline")
    others = f"OPTIONS = 'parameters'\ndef create_pipeline():\n    return Pipeline({LEARNING} + {PRICING})"
    project.write("src/shop/pipelines/others/__init__.py", module("kedro.pipeline", others))
    project.write("conf/base/parameters.yml", json.dumps(EARLY))
    found = scores(project.process("-m", "kedro", "run"))
    assert len(set(found)) == 3 and pytest.approx(R2, abs=1e-6) in found
    return project, found, json.loads(project.read("data/items.json"))


def test_the_unmodified_project_gives_kedros_results_also_in_parallel(in_kedro):
    project, expected, items = in_kedro

    first = project.run("--parallel", "--workers=2")
    for seed in "123":
        assert "parameters changed" not in project.cli("status", env={"PYTHONHASHSEED": seed}).out
    again = call(project, "run", "--json")

    assert scores(first) == scores(again) == expected
    assert json.loads(project.read("data/items.json")) == items
    assert sorted(again.ran) == ["active.score", "candidate.score", "score"]


def test_the_tutorial_with_one_registry_tags_and_decorators(project, in_kedro):
    call(Project(project.root.parent, marked=False), "new", "shop")
    project = Project(project.root.parent / "shop", marked=False)
    project.notebook("notebooks/draft.ipynb", Tagged("def tidy(not_in_the_catalog):\n    return 1"))
    call(project, "jupyter", "convert", "--all")
    early = re.sub(r"\w+\.(CSV|Excel|Pickle)Dataset", r"\1LocalDataSet", CATALOG)
    start(project, early)
    project.write("conf/base/parameters.yml", json.dumps(EARLY))
    registry = f"""
from pipeline_magic.decorators import log_time, mem_profile
OPTIONS = "parameters"
def create_pipelines(**kwargs):
    de = Pipeline({PREPARING}, name="de_tag").decorate(timed, mem_profile)
    ds = Pipeline({LEARNING}, name="ds_tag").decorate(log_time)
    return {{"de": de, "ds": ds, "__default__": ds + de}}"""
    project.write("src/shop/pipeline.py", module("pipeline_magic", registry))

    first = call(project, "run", "--json", "--node=firms")
    assert first.ran == ["firms"] and "tidy_firms: " in first.err
    done = call(project, "run", "--json", "--pipeline=ds")
    assert (done.reused, len(scores(done))) == (["firms"], 1)
    assert scores(done)[0] in in_kedro[1] and scores(done) != [pytest.approx(R2, abs=1e-6)]
    assert call(project, "run", "--json", "--tag=ds_tag", "--tag=de_tag").ran == ["score"]
    assert call(project, "run", "--json").ran == ["score"]
    assert call(project, "run", "--json", "--tag=the-model", "--only").nodes.keys() == {"fit"}
    assert len(project.context().catalog.load("table")) == 6027


def test_the_tutorial_with_active_and_candidate_models(project, in_kedro):
    frame(project, "pipeline_magic")
    start(project, CATALOG.replace("Dataset", "DataSet"))
    call(project, "pipeline", "create", "learning")
    modular(project, "pipeline_magic", wrapped="pipe")

    found = scores(call(project, "run"))
    assert len(found) == 2 and set(found) < set(in_kedro[1]) and pytest.approx(R2, abs=1e-6) in found

    project.edit("conf/base/parameters/learning.yml", ": 8", ": 9")
    again = call(project, "run", "--json", "--pipeline=learning", "--runner=ThreadRunner")
    assert set(again.ran) == {"active.score", "candidate.split", "candidate.fit", "candidate.score"}


def test_the_products_example_with_its_pipeline_registered_by_a_hook(project, in_kedro):
    start(project, CATALOG.replace("Dataset", "DataSet").replace("load_args", "Load_args"))
    hook = f"""
from pipeline_magic import hook_impl
class ProjectHooks:
    @hook_impl
    def register_pipelines(self):
        return dict.fromkeys(["de", "__default__"], Pipeline({PRICING}))"""
    project.write("src/shop/hooks.py", module("pipeline_magic", hook))

    call(project, "run")

    items = json.loads(project.read("data/items.json"))
    assert items == in_kedro[2]
    assert (len(items), [item["Price"] for item in items[:2]]) == (9, [6.0, 4.0])
    assert call(project, "run", "--json", "--pipeline=de").ran == []
