"""What makes a script run again. The stories are tasks of one project, so three builds tell them all."""

import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.harness import Project, text_of

PARAMETERS = '# %% tags=["parameters"]\nupstream = None\nproduct = None\n\n# %%\n'
SAVE = '\n\n# %%\nopen(product["data"], "w").write(str(value));'
HELPER = "def f():\n    return 'old'\n\ndef unused():\n    return 'spare'"


@dataclass
class Story:
    """`@` stands for the task's name. In every file, `old` becomes `new` before the last build."""

    code: str
    files: dict = field(default_factory=dict)
    #: Files that only the last build finds.
    appear: dict = field(default_factory=dict)
    notebook: bool = False
    #: What the last build must leave in the product.
    value: str = "new"


RERUN = {
    "code": Story("value = 'old'"),
    "helper": Story("import @_m\nvalue = @_m.f()", {"@_m.py": HELPER}),
    "deep_helper": Story(
        "from @_p.a import g\nvalue = g()",
        {"src/@_p/a.py": "def g():\n    from .b import f\n    return f()", "src/@_p/b.py": HELPER},
    ),
    "by_name": Story("import importlib\nvalue = importlib.import_module('@' + '_m').f()", {"@_m.py": HELPER}),
    "by_path": Story(
        "import sys\nsys.path.append('@_d')\nimport lib\nvalue = lib.f()", {"@_d/lib.py": HELPER}
    ),
    "through_unknown": Story(
        "import sys, @_m\nsys.path.append('@_d')\nimport lib\nvalue = lib.g()",
        {"@_m.py": HELPER, "@_d/lib.py": "from @_m import f as g"},
    ),
    "handed_over": Story(
        "import operator, @_m\nvalue = operator.methodcaller(chr(102))(@_m)", {"@_m.py": HELPER}
    ),
    "unpickled": Story(
        "import pickle, @_m\nvalue = pickle.loads(b'c@_m\\n' + bytes([102]) + b'\\n.')()", {"@_m.py": HELPER}
    ),
    "run_magic": Story(
        "import @_m\nget_ipython().run_line_magic('run', '@_r.py')",
        {"@_m.py": HELPER, "@_r.py": "import @_m\nvalue = @_m.f()"},
    ),
    "in_a_magic": Story("import @_m\n# %time value = @_m.f()", {"@_m.py": HELPER}),
    "docstring": Story("import @_m\nvalue = @_m.__doc__", {"@_m.py": "'old'"}),
    "module_as_text": Story("import @_m\nvalue = open(@_m.__file__).read()[2:5]", {"@_m.py": "# old"}),
    "run_module": Story("import runpy\nvalue = runpy.run_module('@_m')['f']()", {"@_m.py": HELPER}),
    "by_location": Story(
        """
        import importlib.util
        spec = importlib.util.spec_from_file_location('m', '@' + '_m.py')
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        value = module.f()
        """,
        {"@_m.py": HELPER},
    ),
    "unused_default": Story("from @_m import value", {"@_m.py": "def f(a=(value := 'old')): ..."}),
    "database": Story(
        "import sqlite3\nvalue = sqlite3.connect('shop' + '.db').execute('SELECT a FROM t').fetchone()[0]"
    ),
    "file": Story("value = open('@' + '.txt').read().strip()", {"@.txt": "old"}),
    "file_at_import": Story(
        "from @_m import value", {"@_m.py": "value = open('@.txt').read()[:3]", "@.txt": "old"}
    ),
    "file_elsewhere": Story("import os\nos.chdir('@_d')\nvalue = open('a').read()[:3]", {"@_d/a": "old"}),
    "native_reader": Story(
        "import polars\nvalue = polars.read_csv('@' + '.csv').item()", {"@.csv": "a\nold"}
    ),
    "rare_reader": Story(
        "from pyarrow import input_stream\nvalue = input_stream('@' + '.txt').read(3).decode()",
        {"@.txt": "old"},
    ),
    "in_a_thread": Story(
        """
        import pathlib, concurrent.futures as futures
        value = futures.ThreadPoolExecutor().submit(pathlib.Path('@' + '.txt').read_text).result()[:3]
        """,
        {"@.txt": "old"},
    ),
    "in_a_worker": Story(
        """
        import multiprocessing
        def read(name):
            return open(name + '.txt').read()[:3]
        with multiprocessing.get_context('fork').Pool(1) as pool:
            value = pool.apply(read, ['@'])
        """,
        {"@.txt": "old"},
    ),
    "presence": Story("import os\nvalue = os.path.exists('@_flag')", appear={"@_flag": ""}, value="True"),
    "listing": Story("import glob\nvalue = len(glob.glob('@_d/*'))", {"@_d/a": ""}, {"@_d/b": ""}, value="2"),
    "optional_module": Story(
        "try:\n    from @_m import value\nexcept ImportError:\n    value = 0",
        appear={"@_m.py": "value = 'new'"},
    ),
    "variable": Story("import os\nvalue = os.environ.get('STORY')"),
    "variable_default": Story("import os\nos.environ.setdefault('STORY', 'x')\nvalue = os.environ['STORY']"),
    "comment_in_a_report": Story("value = 'new'  # old", notebook=True),
    "markdown_in_a_report": Story("value = 'new'\n\n# %% [markdown]\n# old", notebook=True),
}
REUSED = {
    "comment": Story("value = 1  # old"),
    "markdown": Story("value = 1\n\n# %% [markdown]\n# old"),
    "unused_helper": Story("import @_m\nvalue = @_m.unused()", {"@_m.py": HELPER}),
    "comment_in_a_helper": Story("from @_m import value", {"@_m.py": "value = 1  # old"}),
    "own_variable": Story(
        "import os\nos.environ['OWN'] = '1'\nvalue = os.environ['OWN'], os.environ['PAGER']"
    ),
    "own_file": Story("open('@.tmp', 'w').write('1')\nvalue = open('@.tmp').read()"),
    "chore": Story("# !mkdir -p @_d\nvalue = 1"),
    "own_database": Story(
        "import sqlite3, os\nsqlite3.connect(product['data']).close()\nos.remove(product['data'])\nvalue = 1"
    ),
    "timed": Story("import time\nstart = time.time()\nvalue = 1"),
}
ALWAYS = {
    "date": Story("import datetime\nvalue = datetime.date.today()"),
    "program": Story("import subprocess\nvalue = subprocess.run(['true'])"),
    "shell": Story("# !mkdir -p @_d && true\nvalue = 1"),
    "parsed_date": Story("import numpy\nEND = 'today'\nvalue = numpy.datetime64(END)"),
    "bash": Story("get_ipython().run_cell_magic('bash', '', 'true')\nvalue = 1"),
    "alias": Story("get_ipython().run_line_magic('ls', '')\nvalue = 1"),
    # Jupytext takes this for a command, which must not wait for input.
    "shebang": Story("#!/usr/bin/env cat\nvalue = 1"),
}
STORIES = RERUN | REUSED | ALWAYS


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    project, tasks, written = Project(tmp_path_factory.mktemp("reuse")), [], []
    for name, story in STORIES.items():
        files = {"@_task.py": PARAMETERS + text_of(story.code) + SAVE, **story.files}
        written += [project.write(n.replace("@", name), text.replace("@", name)) for n, text in files.items()]
        task = {"name": name, "source": f"{name}_task.py", "product": {"data": f"out/{name}.txt"}}
        task["product"] |= {"nb": f"out/{name}.ipynb"} if story.notebook else {}
        tasks.append(task | ({} if story.notebook else {"class": "ScriptRunner"}))
    project.write("pipeline.yaml", json.dumps({"tasks": tasks}))
    database = sqlite3.connect(project / "shop.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'old' AS a")
    project.run(env={"STORY": "old"})
    again = project.run(env={"STORY": "old"})
    for path in written:
        path.write_text(path.read_text().replace("old", "new"))
    for name, story in STORIES.items():
        for file, text in story.appear.items():
            project.write(file.replace("@", name), text)
    with closing(database):
        database.execute("UPDATE t SET a = 'new'")
        return project, again, project.run(env={"STORY": "new"})


@pytest.mark.parametrize("name", RERUN)
def test_it_runs_again_only_after_the_change(builds, name):
    project, again, edited = builds
    assert name in again.reused, again.nodes[name]
    assert name in edited.ran
    assert project.read(f"out/{name}.txt") == RERUN[name].value


@pytest.mark.parametrize("name", REUSED)
def test_a_change_that_cannot_matter_runs_nothing(builds, name):
    assert name in builds[2].reused, builds[2].nodes[name]


@pytest.mark.parametrize("name", ALWAYS)
def test_it_always_runs(builds, name):
    assert name in builds[1].ran


def one_task(project, code, more=""):
    entry = f"source: job.py, class: ScriptRunner, product: {{data: out.txt}}{more}"
    project.write("pipeline.yaml", f"tasks: [{{{entry}}}]")
    project.write("job.py", PARAMETERS + code + SAVE)


def test_moving_a_line_out_of_the_parameters_cell_counts(project):
    one_task(project, "value = size", ", params: {size: 2}")
    project.edit("job.py", "\n\n# %%\nvalue", "\nsize = 1\n\n# %%\nvalue")
    context = project.context()
    context.run()
    project.edit("job.py", "size = 1\n\n# %%\n", "\n# %%\nsize = 1\n")
    assert (context.run().ran, project.read("out.txt")) == (["job"], "1")


def test_a_script_that_is_edited_during_a_build_is_not_recorded_under_its_old_text(project):
    one_task(project, "value = 'first'", ", upstream: edit}, {source: steps.edit, product: edited.txt")
    project.write(
        "steps.py",
        """
        import os
        def edit(product):
            product.touch()
            os.system("test -e once || { touch once; sed -i s/first/second/ job.py; }")
        """,
    )
    context = project.context()
    context.run()
    assert project.read("out.txt") == "second"
    project.edit("job.py", "second", "first")
    context.run()
    assert project.read("out.txt") == "first"


def test_a_download_is_a_snapshot_until_it_is_forced(project, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "rates.txt").write_text("old")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/rates.txt"
        one_task(
            project, f"import urllib.request\nvalue = urllib.request.urlopen('{address}').read().decode()"
        )
        project.run()
        (tmp_path / "rates.txt").write_text("new")

        assert project.run(env={"OTHER": "1"}).reused == ["job"]
        assert "snapshot from 2" in project.cli("status", "--json").out
        project.run("--force")
        server.shutdown()
    assert project.read("out.txt") == "new"
