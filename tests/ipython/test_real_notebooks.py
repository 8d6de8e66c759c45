"""Untidy notebooks, from marking to a command-line run. Each must give one answer at every stage."""

import json
import re
import shutil

from tests.harness import LOAD, REPO, Markdown, Tagged, text_of


def ran(replies):
    return re.findall(r"^(\S+) ran in", "\n".join(reply.text for reply in replies), re.MULTILINE)


SALES = [
    Markdown("# Sales, second try"),
    "!pip --version",
    f"%matplotlib inline\n{LOAD}\nimport pandas as pd\nimport matplotlib.pyplot as plt",
    "pd.set_option('display.max_rows', 10)",
    "%%node -> df\ndf = pd.read_csv('../data/sales.csv')\ndf.head()",
    "df.info()\n%timeit -n1 -r1 df.describe()",
    """
    %%node df=df -> clean
    df = df.dropna()
    df["revenue"] = df.units * df.price * (1 - DISCOUNT)
    print(len(df), "rows are left")
    """,
    """
    %%node df=clean -> by_region
    by_region = df.groupby("region").revenue.sum()
    ax = by_region.plot.bar()
    ax.set_title("Revenue");
    """,
    """
    %%node -> best
    for region, revenue in by_region.items():
        print(f"{region}: {revenue:.0f}")
    best = {by_region.idxmax(): float(by_region.max())}
    with open("best.txt", "w") as file:
        file.write(str(best))
    best
    """,
    "DISCOUNT = 0.5  # added later, at the bottom",
]


def test_an_analysis_that_reassigns_one_frame(project, start_kernel):
    project.write("data/sales.csv", "region,units,price\nnorth,2,10\nsouth,,5\nsouth,1,8")
    project.notebook("notebooks/sales.ipynb", *SALES)
    kernel = start_kernel(project / "notebooks", "sales.ipynb")

    def run_as_its_author_did(cells):
        return [kernel.run(cells[n], f"c{n + 1}") for n in (1, 2, 9, 3, 4, 5, 6, 7, 8)]

    assert ran(run_as_its_author_did(SALES)) == ["df", "clean", "by_region", "best"]
    kernel.restart()
    again = run_as_its_author_did(SALES)
    assert ran(again) == []
    assert len(again[-2].shown("image/png")) == 1
    assert kernel.value("best") == {"north": 10.0}

    edited = [*SALES[:-1], "DISCOUNT = 0"]
    kernel.run(edited[-1], "c10")
    assert ran([kernel.run(edited[8], "c9")]) == ["clean", "by_region", "best"]
    project.notebook("notebooks/sales.ipynb", *edited)
    kernel.run("%pipeline convert --all")
    (project / "notebooks/best.txt").unlink()
    assert len(project.run("--force").ran) == 4
    assert project.read("notebooks/best.txt") == "{'north': 20.0}"


MODEL = [
    LOAD,
    "import warnings\nwarnings.filterwarnings('ignore')\nimport numpy as np",
    Tagged("np.random.seed(0)"),
    "%%params\nsplit: {test_size: 0.25}",
    "%%catalog\nmetrics: {type: json.JSONDataset, filepath: data/metrics.json}",
    """
    #| node: -> X, y
    X = np.random.normal(size=(80, 3))
    y = X @ [1.0, 2.0, 3.0] + np.random.normal(size=80)
    X.shape, y.shape
    """,
    """
    %%time
    #| node: params:split.test_size -> X_train, X_test, y_train, y_test
    from sklearn.model_selection import train_test_split
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=test_size, random_state=1
    )
    """,
    """
    #| node: -> model
    from sklearn.linear_model import Ridge
    model = Ridge(alpha=1.0)
    model.fit(X_train, y_train)
    """,
    "model.coef_\nRidge?",
    Tagged("def metrics(model, X_test, y_test):\n    return {'r2': model.score(X_test, y_test)}"),
    "%pipeline run",
]


def test_a_model_marked_with_comments_and_tags(project):
    project.notebook("model.ipynb", *MODEL)
    assert ran(project.execute("model.ipynb")) == ["X", "X_train", "model"]
    first = json.loads(project.read("data/metrics.json"))
    assert first["r2"] > 0.5

    project.edit("model.ipynb", "alpha=1.0", "alpha=50.0")
    assert ran(project.execute("model.ipynb")) == ["model"]
    second = json.loads(project.read("data/metrics.json"))
    assert second["r2"] < first["r2"]

    project.cli("convert", "--all")
    assert project.run().ran == []
    shutil.rmtree(project / ".pipeline-magic")
    assert len(project.run().ran) == 4
    assert json.loads(project.read("data/metrics.json")) == second


LOGS = [
    f"{LOAD}\n%load_ext autoreload\n%autoreload 2",
    "import glob, json, re, helpers\nfrom collections import Counter\nfrom dataclasses import dataclass",
    "files = !ls logs\nfiles",
    "@dataclass\nclass Hit:\n    path: str\n    status: int",
    "PATTERN = re.compile(r'(\\S+) (\\d+)')",
    """
    hits = []
    for name in sorted(glob.glob("logs/*.log")):
        for line in open(name):
            if match := PATTERN.match(line):
                hits.append(Hit(helpers.tidy(match[1]), int(match[2])))
    len(hits)
    """,
    """
    def is_error(hit):
        return hit.status >= 500

    errors = Counter(hit.path for hit in hits if is_error(hit))
    errors.most_common(3)
    """,
    "with open('../report.json', 'w') as file:\n    json.dump(errors, file)",
]


def test_a_script_like_notebook_marked_after_it_was_run(project, start_kernel):
    project.write("notebooks/logs/monday.log", "/A 500\n/b 200\nnoise\n/a 503")
    project.write("notebooks/helpers.py", "def tidy(path):\n    return path.lower()")
    project.notebook("notebooks/logs.ipynb", *LOGS)
    kernel = start_kernel(project / "notebooks", "logs.ipynb")
    kernel.run_all(*LOGS)
    marked = list(LOGS)
    for index, output in {5: "hits", 6: "errors", 7: "None --name report"}.items():
        marked[index] = f"%%node -> {output}\n{text_of(LOGS[index])}"
        kernel.run(marked[index], f"c{index + 1}")
    project.notebook("notebooks/logs.ipynb", *marked)
    kernel.restart()
    assert ran(kernel.run_all(*marked)) == ["report"]
    assert kernel.value("isinstance(hits[0], Hit), dict(errors)") == (True, {"/a": 2})

    project.write("notebooks/logs/tuesday.log", "/c 500")
    project.edit("notebooks/helpers.py", "lower()", "upper() + '!'")
    kernel.run("%pipeline run")
    assert json.loads(project.read("report.json")) == {"/A!": 2, "/C!": 1}
    kernel.run("%pipeline convert --all")
    (project / "report.json").unlink()
    assert project.run("--force").ran == ["hits", "errors", "report"]
    assert json.loads(project.read("report.json")) == {"/A!": 2, "/C!": 1}


def test_the_plain_analysis_example_runs_and_is_reused(project):
    project.write("plain_analysis.ipynb", (REPO / "notebooks/plain_analysis.ipynb").read_text("utf-8"))
    assert ran(project.execute("plain_analysis.ipynb")) == [
        "rides",
        "valid_rides",
        "hourly_rides",
        "rush_hour",
    ]
    assert {path.name for path in project.root.iterdir()} == {
        ".pipeline-magic",
        "data",
        "plain_analysis.ipynb",
        "pyproject.toml",
    }
    assert project.run("plain_analysis.ipynb").ran == []
