"""Spaceflights: six nodes, with files between steps. Every side runs the same functions."""

import json
import shutil
import sys
import time
from collections import defaultdict
from functools import partial

from benchmarks.common import COMMAND, OURS, agree, kernel, peer, report, run, write

STEPS = """
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split


def _number(column, junk):
    return column.str.replace(junk, "", regex=True).astype(float)


def clean_companies(companies):
    companies["iata_approved"] = companies["iata_approved"].eq("t")
    companies["company_rating"] = _number(companies["company_rating"], "%") / 100
    return companies


def clean_shuttles(shuttles):
    for flag in ("d_check_complete", "moon_clearance_complete"):
        shuttles[flag] = shuttles[flag].eq("t")
    return shuttles.assign(price=_number(shuttles["price"], "[$,]"))


def join(ships, firms, reviews):
    rated = ships.merge(reviews, left_on="id", right_on="shuttle_id").drop(columns="id")
    return rated.merge(firms, left_on="company_id", right_on="id").dropna()


def split(table, options):
    X, y = table[options["features"]], table["price"]
    return train_test_split(X, y, test_size=options["test_size"], random_state=options["random_state"])


def fit(X_train, y_train):
    return LinearRegression().fit(X_train, y_train)


def score(regressor, X_test, y_test):
    return round(r2_score(y_test, regressor.predict(X_test)), 9)
"""
REGISTRY = """
from {library} import Pipeline, node

from flights.steps import clean_companies, clean_shuttles, fit, join, score, split


def register_pipelines():
    nodes = [
        node(clean_companies, "companies", "firms"),
        node(clean_shuttles, "shuttles", "ships"),
        node(join, ["ships", "firms", "reviews"], "table"),
        node(split, ["table", "params:model"], ["X_train", "X_test", "y_train", "y_test"]),
        node(fit, ["X_train", "y_train"], "regressor"),
        node(score, ["regressor", "X_test", "y_test"], "r2"),
    ]
    return {{"__default__": Pipeline(nodes)}}
"""
CATALOG = """
companies: {{type: pandas.CSVDataset, filepath: data/companies.csv}}
reviews: {{type: pandas.CSVDataset, filepath: data/reviews.csv}}
shuttles: {{type: pandas.ExcelDataset, filepath: data/shuttles.xlsx{engine}}}
firms: {{type: pandas.{between}Dataset, filepath: out/firms.{suffix}}}
ships: {{type: pandas.{between}Dataset, filepath: out/ships.{suffix}}}
table: {{type: pandas.{between}Dataset, filepath: out/table.{suffix}}}
regressor: {{type: pickle.PickleDataset, filepath: out/regressor.pickle}}
r2: {{type: json.JSONDataset, filepath: out/r2.json}}
"""
FEATURES = ["engines", "passenger_capacity", "crew", "d_check_complete", "moon_clearance_complete"]
FEATURES += ["iata_approved", "company_rating", "review_scores_rating"]
MODEL = {"test_size": 0.2, "random_state": 3, "features": FEATURES}
SCRIPT = f"""
import json, os, pickle, sys

sys.path.insert(0, "src")
from flights.steps import *

def stored(frame, name):
    if sys.argv[1] == "CSV":
        frame.to_csv(f"out/{{name}}.csv", index=False)
        return pd.read_csv(f"out/{{name}}.csv")
    frame.to_parquet(f"out/{{name}}.parquet")
    return pd.read_parquet(f"out/{{name}}.parquet")

os.mkdir("out")
firms = stored(clean_companies(pd.read_csv("data/companies.csv")), "firms")
ships = stored(clean_shuttles(pd.read_excel("data/shuttles.xlsx", engine="calamine")), "ships")
table = stored(join(ships, firms, pd.read_csv("data/reviews.csv")), "table")
X_train, X_test, y_train, y_test = split(table, {MODEL!r})
regressor = fit(X_train, y_train)
pickle.dump(regressor, open("out/regressor.pickle", "wb"))
json.dump(score(regressor, X_test, y_test), open("out/r2.json", "w"))
"""


def invent(folder, rows):
    """The shape and the untidiness of the tutorial's tables."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    firms = rows // 2

    def words(*choices, size=rows):
        return rng.choice(choices, size)

    companies = {"id": range(firms), "company_rating": [f"{n}%" for n in rng.integers(0, 101, firms)]}
    companies |= {"location": words("Niue", "Peru", size=firms), "iata_approved": words("t", "f", size=firms)}
    reviews = {"shuttle_id": range(rows), "review_scores_rating": rng.integers(20, 101, rows).astype(float)}
    reviews |= {f"score_{n}": rng.integers(1, 11, rows).astype(float) for n in range(8)}
    shuttles = {"id": range(rows), "company_id": rng.integers(0, firms, rows)}
    shuttles |= {name: rng.integers(1, 9, rows) for name in FEATURES[:3]}
    shuttles |= {name: words("t", "f") for name in FEATURES[3:5]}
    shuttles |= {f"text_{n}": words("Quantum", "Plasma", "Nuclear") for n in range(5)}
    shuttles["price"] = [f"${p:,.1f}" for p in 900 * shuttles["engines"] + rng.normal(3000, 700, rows)]
    # As there, six rows in ten lack a rating, and the join drops them.
    reviews["review_scores_rating"][rng.random(rows) < 0.6] = np.nan
    folder.mkdir()
    pd.DataFrame(companies).to_csv(folder / "companies.csv", index=False)
    pd.DataFrame(reviews).to_csv(folder / "reviews.csv", index=False)
    pd.DataFrame(shuttles).to_excel(folder / "shuttles.xlsx", index=False)


def make_project(folder, name, options, library="pipeline_magic", engine="", between="Parquet", scale=1):
    data = (scale == 1 and options.data) or folder / "data"
    if not data.exists():
        invent(data, 15_500 * scale)
    root = folder / name
    files = {
        "pyproject.toml": '[tool.kedro]\npackage_name = "flights"\nproject_name = "flights"\n'
        'kedro_init_version = "1.9.0"\n',
        "conf/base/catalog.yml": CATALOG.format(engine=engine, between=between, suffix=between.lower()),
        "conf/base/parameters.yml": json.dumps({"model": MODEL}),
        "conf/local/.keep": "",
        "src/flights/__init__.py": "",
        "src/flights/settings.py": "",
        "src/flights/steps.py": STEPS,
        "src/flights/pipeline_registry.py": REGISTRY.format(library=library),
        "script.py": SCRIPT,
    }
    write(root, files)
    shutil.copytree(data, root / "data", copy_function=shutil.copyfile)
    (root / "data").chmod(0o755)
    return root


def first_run(folder, options, title="W1  first run, whole process", between="Parquet", scale=1):
    kedro = [peer("kedro"), "-m", "kedro", "run"]
    project = partial(make_project, folder, options=options, between=between, scale=scale)
    tuned = ", load_args: {engine: calamine}"
    sides = {
        OURS: ([*COMMAND, "run"], project("ours")),
        "Kedro": (kedro, project("kedro", library="kedro.pipeline")),
        "Kedro, engine: calamine": (kedro, project("tuned", library="kedro.pipeline", engine=tuned)),
        "plain script": ([sys.executable, "script.py", between], project("plain")),
    }
    samples = defaultdict(list)
    for _ in range(options.repeats + 1):
        for side, (command, root) in sides.items():
            for made in ("out", ".pipeline-magic"):
                shutil.rmtree(root / made, ignore_errors=True)
            samples[side].append(run(command, root)[0])
        agree([(root / "out/r2.json").read_text() for _, root in sides.values()])
    # The first round warms the disk cache and compiles bytecode.
    report(title, {side: seconds[1:] for side, seconds in samples.items()}, OURS)


def through_csv(folder, options):
    first_run(folder, options, "W2  five times the rows, CSV between steps", "CSV", 5)


def live_edit(folder, options):
    ours = make_project(folder, "ours", options)
    theirs = make_project(folder, "kedro", options, "kedro.pipeline")
    session = "with KedroSession.create() as session: session.run()"
    edited, unchanged = defaultdict(list), defaultdict(list)
    with kernel(sys.executable, ours) as here, kernel(peer("kedro"), theirs) as there:
        here("%load_ext pipeline_magic\n%pipeline run")
        there("from kedro.framework.session import KedroSession")
        there("from kedro.framework.startup import bootstrap_project; bootstrap_project('.')")
        there(session)
        for seed in range(options.repeats):
            for root in (ours, theirs):
                write(
                    root,
                    {"conf/base/parameters.yml": json.dumps({"model": MODEL | {"random_state": 9 + seed}})},
                )
            for samples in (edited, unchanged):
                for side, execute, code in ((OURS, here, "%pipeline run"), ("Kedro", there, session)):
                    # After a fit, the other kernel's BLAS threads keep a core busy for a moment.
                    time.sleep(0.5)
                    samples[side].append(execute(code, "run"))
                agree([(root / "out/r2.json").read_text() for root in (ours, theirs)])
    report("W3  live kernel, after changing a model parameter", edited, OURS)
    report("W3  live kernel, nothing changed", unchanged, OURS)
