"""What `pipeline.yaml` and `env.yaml` mean, and what is refused."""

import datetime
import getpass
import subprocess

import pytest

from pipeline_magic.errors import DefinitionError
from pipeline_magic.tasks.spec import read_tasks


@pytest.fixture
def read(project):
    project.context()  # makes its modules importable
    project.write("a.py", "x = 1")
    project.write("b.py", "x = 2")

    def read(text, env=None):
        project.write("pipeline.yaml", text)
        return {task.name: task for task in read_tasks(project.root, env)}

    return read


@pytest.fixture
def refused(read):
    def refused(text):
        with pytest.raises(DefinitionError) as caught:
            read(text)
        return list(caught.value.problems)

    return refused


def test_a_task_is_named_after_its_file_or_function(project, read):
    project.write("steps/1-get.v2.py", "x = 1")
    project.write("lib.py", "def clean(product): ...")
    project.write("sql/join.sql", "SELECT 1")
    tasks = read("""
        tasks:
          - {source: steps/1-get.v2.py, product: {nb: out/get.ipynb, data: out/raw.csv}}
          - {source: lib.clean, product: out/clean.csv}
          - {source: sql/join.sql, product: [shop, joined, view], client: lib.database}
          - {source: a.py, name: report, product: out/report.html, kernelspec_name: other}
    """)
    assert {name: task.kind for name, task in tasks.items()} == {
        "1-get.v2": "script",
        "clean": "function",
        "join": "sql",
        "report": "script",
    }
    assert tasks["1-get.v2"].product == {"nb": project / "out/get.ipynb", "data": project / "out/raw.csv"}
    assert (tasks["clean"].source, tasks["clean"].place) == (project / "lib.py", "pipeline.yaml, line 3")
    assert str(tasks["join"].product) == "shop.joined"
    assert tasks["report"].kernel == "other"


@pytest.mark.parametrize(
    ("keys", "notebooks"),
    [
        ("product: r.ipynb", ["r.ipynb"]),
        ("product: d.csv", []),
        ("product: {nb: r.html, other: o.html}", ["r.html"]),
        ("product: {x: r.html, y: r.ipynb}, nb_product_key: [x, y]", ["r.html", "r.ipynb"]),
        ("product: r.html, class: ScriptRunner", []),
    ],
)
def test_which_products_hold_the_executed_notebook(read, keys, notebooks):
    assert [path.name for path in read(f"- {{source: a.py, {keys}}}")["a"].notebooks] == notebooks


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("c.py", '# %% tags=["parameters"]\nupstream = ["b", "a"]\n# %%\nupstream = ["z"]'),
        ("c.py", "# + tags=['parameters']\n%time 1\nupstream = [  # two\n  'b',\n  'a',\n]\n!ls\n# -\nx = 1"),
        ("c.py", '# %% Title tags=["x", "parameters"]\r\nupstream: dict = {"b": None, "a": None}\r\n'),
        ("c.R", '# + tags=["parameters"]\nupstream <- list("b", # "z"\n  \'a\')\n# -'),
        ("c.Rmd", 'Text\n\n```{r tags=c("parameters")}\nupstream = c("b", "a")\n```'),
        (
            "c.ipynb",
            '{"cells": [{"cell_type": "code", "metadata": {"tags": ["parameters"]},'
            ' "source": ["product = None\\n", "upstream = (\'b\', \'a\')"]}]}',
        ),
        ("c.sql", "SELECT * FROM {{upstream['b']}}, {{ upstream.a }} {# {{upstream['z']}} #}"),
    ],
)
def test_upstream_is_read_from_the_source(project, read, file, text):
    project.write(file, text)
    assert list(read(f"- {{source: {file}, product: c.csv, client: x.y}}")["c"].upstream) == ["b", "a"]


def test_upstream_in_the_yaml_wins_and_extraction_can_be_switched_off(project, read):
    project.write("c.py", '# %% tags=["parameters"]\nupstream = ["a"]')
    assert list(read("- {source: c.py, product: c.csv, upstream: b}")["c"].upstream) == ["b"]
    assert not read("{meta: {extract_upstream: false}, tasks: [{source: c.py, product: c.csv}]}")[
        "c"
    ].upstream


def test_a_grid_is_numbered_as_in_ploomber(project, read):
    project.write("lib.py", "def sizes(top=3): return range(1, top)")
    project.write("t.sql", "SELECT 1")
    tasks = read("""
        - source: a.py
          name: fit-
          product: {nb: "out/[[kind]]/fit.ipynb", model: out/model.tar.gz}
          params: {seed: 0}
          grid: [{kind: [x, y], n: "lib::sizes"}, {kind: z}]
        - {source: t.sql, name: "t-[[n]]", product: [s, t, table], grid: {n: [5]}, client: x.y}
        - {source: b.py, name: fit-best, product: best.csv, upstream: [fit-*, t-5]}
    """)
    assert [tasks[f"fit-{index}"].params for index in (1, 2, 4)] == [
        {"kind": "x", "n": 2, "seed": 0},
        {"kind": "y", "n": 1, "seed": 0},
        {"kind": "z", "seed": 0},
    ]
    assert tasks["fit-2"].product == {
        "nb": project / "out/y/fit-2.ipynb",
        "model": project / "out/model-2.tar.gz",
    }
    assert str(tasks["t-5"].product) == "s.t-0"
    assert tasks["fit-best"].upstream == {**{f"fit-{index}": "fit-*" for index in range(5)}, "t-5": None}


def test_placeholders_keep_their_types(project, read, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north")
    project.write(
        "env.yaml",
        """
        out: "{{root}}/results"
        deep: "{{out}}/{{env.SHOP_REGION}}"
        model: {depth: 3, names: [a, b], fast: true}
        """,
    )
    task = read("""
        - source: a.py
          product: "{{deep}}/a.csv"
          params:
            depth: "{{model.depth}}"
            names: "{{ model.names }}"
            fast: "{{model.fast}}"
            twice: "{{model['depth'] * 2}}"
            who: "by {{user}} in {{here}}"
            rate: 1e-3
            day: 2024-05-01
            code: "007"
    """)["a"]
    assert task.product == project / "results/north/a.csv"
    assert task.params == {
        "depth": 3,
        "names": ["a", "b"],
        "fast": True,
        "twice": 6,
        "who": f"by {getpass.getuser()} in {project.root}",
        "rate": 0.001,
        "day": datetime.date(2024, 5, 1),
        "code": "007",
    }


def test_an_environment_has_its_own_file_which_may_import_another(project, read):
    project.write("env.yaml", "model: {depth: 3, width: 1}")
    project.write("env.big.yaml", "meta: {import_from: env.yaml}\nmodel: {depth: 9}")
    text = "- {source: a.py, product: a.csv, params: {model: '{{model}}'}}"
    assert read(text, "big")["a"].params == {"model": {"depth": 9, "width": 1}}
    assert read(text)["a"].params == {"model": {"depth": 3, "width": 1}}


def test_git_placeholders(project, read, refused):
    text = "- {source: a.py, product: '{{git}}/{{git_hash}}.csv'}"
    assert "need a git repository" in refused(text)[0]
    for command in ("init -b trial", "-c user.name=a -c user.email=a@b commit --allow-empty -m x", "tag v1"):
        subprocess.run(["git", *command.split()], cwd=project.root, check=True, capture_output=True)
    assert read(text)["a"].product == project / "trial/v1.csv"


def test_imported_tasks_start_at_their_own_file(project, read):
    project.write("more/c.py", "x = 1")
    project.write("more/tasks.yaml", "\n# more\n- {source: c.py, product: c.csv}")
    tasks = read("""
        meta: {import_tasks_from: more/tasks.yaml, product_relative_to_source: true}
        tasks: [{source: a.py, product: a.csv}]
    """)
    assert list(tasks) == ["a", "c"]
    assert (tasks["c"].product, tasks["c"].place) == (project / "more/c.csv", "more/tasks.yaml, line 2")


def test_every_fault_is_reported_at_once_with_its_line(refused):
    problems = refused("""
        serializer: lib.save
        meta:
          source_loader: {module: lib}
        clients:
          File: lib.bucket
        tasks:
          - source: a.py
            product: a.csv
            on_failure: lib.alert
            parms: {a: 1}
          - source: bb.py
            product: "{{folder}}/b.csv"
          - source: b.py
            product: b.csv
            class: ShellScript
    """)
    expected = {
        1: "`serializer` is not supported",
        3: "`source_loader` is not supported",
        5: "`File` is not supported",
        9: "`on_failure` is not supported",
        10: "Did you mean `params`?",
        11: "there is no file bb.py. Did you mean `b.py`?",
        12: "the placeholder `folder` has no value. Add it to env.yaml.",
        15: "`class: ShellScript` is not supported",
    }
    assert len(problems) == len(expected)
    for line, words in expected.items():
        assert any(p.startswith(f"pipeline.yaml, line {line}: ") and words in p for p in problems), problems


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "expected `tasks:`"),
        ("tasks: {source: a.py}", "expected a list of `tasks`"),
        ("- source: a.py\n  product: {{out}}", "put quotes around"),
        ("- source: a.py\n  product: x\n  product: y", "line 3: `product` is already set at line 2"),
        ("- &a [*a]", "not valid YAML"),
        ("- a.py", "has no `product`"),
        ("- {product: a.csv}", "has no `source`"),
        ("- {source: run.sh, product: a.csv}", "`run.sh` is not supported"),
        ("- {source: nowhere.f, product: a.csv}", "there is no module `nowhere`"),
        ("- {source: lib.cleen, product: a.csv}", "Did you mean `clean`?"),
        ("- {source: broken.f, product: a.csv}", "ZeroDivisionError: division by zero (broken.py, line 1)"),
        ("- {source: lib.clean, product: a.csv, params: {n: 1}}", "unexpected keyword argument 'n'"),
        ("- {source: lib.join, product: a.csv}", "List its `upstream` tasks"),
        ("- {source: a.py, product: a.csv, on_finish: lib.hook}", "A hook may take `product`"),
        ("- {source: a.py, product: a.csv, params: [1]}", "`params` takes"),
        ("- {source: a.py, product: a.csv, params: {product: 1}}", "Rename this parameter"),
        ("- {source: a.py, product: a.csv, params: {resources_: {x: no.json}}}", "there is no file no.json"),
        ("- {source: a.py, product: a.csv, params: {resources_: null, x: 'lib::no'}}", "`x` comes from"),
        ("- {source: a.py, product: a.csv, chunksize: 5}", "`chunksize` is not supported"),
        ("- {source: a.py, product: a.csv, upstream: fit-*}", "matches no other task"),
        ("- {source: a.py, product: a.pdf}", "ends in .ipynb or .html"),
        ("- {source: a.py, product: 's3://bucket/a.csv'}", "a local path"),
        ("- {source: a.py, product: b.py}\n- {source: b.py, product: b.csv}", "would replace the project's"),
        ("- {source: a.py, product: .}", "would replace the project's"),
        ("- {source: a.py, product: x.csv}\n- {source: b.py, product: ./x.csv}", "product of task `a` too"),
        ("- {source: a.py, product: out}\n- {source: b.py, product: out/b.csv}", "inside a folder"),
        ("- {source: a.py, product: a.csv}\n- {source: a.py, product: b.csv}", "its own `name`"),
        ("- {source: a.py, product: a.csv, grid: {n: [1]}}", "needs a `name`"),
        ("- {source: a.py, name: f, product: a.csv, grid: {n: []}}", "gives no task"),
        ("- {source: a.py, name: f, product: a.csv, grid: {n: [1]}, params: {n: 2}}", "in both"),
        ("- {source: a.py, name: f, product: '[[m]].csv', grid: {n: [1]}}", "'m' is undefined"),
        ("- {source: untagged.py, product: a.csv}", "no cell has the tag `parameters`"),
        ("- {source: computed.py, product: a.csv}", "not a plain list of names"),
        ("- {source: bad.ipynb, product: a.csv}", "not a valid notebook"),
        ("- {source: q.sql, product: [t, table]}", "has no database"),
        ("- {source: q.sql, product: [t, tabel], client: x.y}", "`[name, table]`"),
        ("- {source: q.sql, product: q.json, client: x.y}", "one .csv or .parquet file"),
        ("- {source: bad.sql, product: q.csv, client: x.y}", "bad.sql, line 2 cannot be filled in"),
        ("{meta: {extract_product: true}, tasks: []}", "`extract_product: true` is not supported"),
        ("{executor: parallel, tasks: []}", "--parallel"),
    ],
)
def test_a_fault_names_its_place_and_remedy(project, refused, text, words):
    project.write("lib.py", "def clean(product): ...\ndef join(product, upstream): ...\ndef hook(dag): ...")
    project.write("broken.py", "1 / 0")
    project.write("untagged.py", "upstream = ['a']")
    project.write("computed.py", '# %% tags=["parameters"]\nupstream = [name for name in "ab"]')
    project.write("bad.ipynb", "[]")
    project.write("run.sh", "true")
    project.write("q.sql", "SELECT 1")
    project.write("bad.sql", "SELECT\n{{ 1 +")
    (problem,) = refused(text)
    assert problem.startswith("pipeline.yaml") and words in problem


def test_reading_scripts_and_plain_placeholders_loads_no_heavy_library(project):
    project.write("a.py", '# %% tags=["parameters"]\nupstream = None')
    project.write("env.yaml", "out: results")
    project.write("pipeline.yaml", "- {source: a.py, product: '{{out}}/a.ipynb'}")
    code = (
        "import sys, pipeline_magic; print(pipeline_magic.load_context().pipelines['tasks'].nodes[0].name,"
        " {'jinja2', 'jupytext', 'nbformat', 'pandas', 'sqlalchemy'} & set(sys.modules))"
    )
    assert project.process("-c", code).out.strip() == "a set()"


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(6))


@pytest.mark.parametrize("file", ["pipeline.yaml", "env.yaml"])
@pytest.mark.parametrize(
    ("text", "words"),
    [(ALIASES, "its aliases repeat"), (f"a: {'[' * 50}{']' * 50}", "40 levels"), ("#" * 10**7, "10 MB")],
    ids=["aliases", "nesting", "size"],
)
def test_the_limits_of_configuration_hold(project, file, text, words):
    project.write("pipeline.yaml", "tasks: []")
    (project / file).write_text(f"{text}\n")

    with pytest.raises(DefinitionError, match=f"{file}.*{words}"):
        read_tasks(project.root)
