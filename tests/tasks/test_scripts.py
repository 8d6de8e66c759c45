"""Script and notebook tasks: their products, their failures and their processes."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import nbformat
import psutil
import pytest

from tests.harness import Markdown, text_of

PARAMETERS = '# %% tags=["parameters"]\nupstream = None\nproduct = None\n\n# %%\n'
ONE_TASK = "tasks:\n  - source: job.py\n    product: {nb: out/job.ipynb, data: out/data.txt}"
both_ways = pytest.mark.parametrize("env", [{}, {"PIPELINE_MAGIC_NO_FORK": "1"}], ids=["fork", "spawn"])


def job(project, body):
    project.write("pipeline.yaml", ONE_TASK)
    project.write("job.py", PARAMETERS + text_of(body))


def printed(project, name):
    cells = nbformat.read(project / name, 4).cells
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", ()))


def test_products_are_valid_and_repeatable_and_sources_stay_as_they_are(project):
    values = {"text": 'it\'s "é" \\ \n{x} $y', "nested": {"a": [1, 2.5, None, True]}}
    project.write(
        "pipeline.yaml",
        f"""
        tasks:
          - source: light.py
            product: out/light.html
          - source: book.ipynb
            product: out/book.ipynb
            params: {json.dumps(values)}
        """,
    )
    light = '# # A title\n\n# + tags=["parameters"]\nupstream = None\n# -\n\nprint(6 * 7000)'
    project.write("light.py", light)
    project.notebook("book.ipynb", Markdown("Words"), "text = 'default'", "print(repr([text, nested]))")
    project.edit("book.ipynb", '"c2",\n   "metadata": {}', '"c2",\n   "metadata": {"tags": ["parameters"]}')
    sources = project.files()

    project.run()
    made = project.files()
    project.run("--force", "--nodes", "book")

    assert project.files() == made
    assert {path: made[path] for path in sources} == sources
    book = nbformat.read(project / "out/book.ipynb", 4)
    nbformat.validate(book)
    tags = [cell.metadata.get("tags") for cell in book.cells]
    assert tags == [None, ["parameters"], ["injected-parameters"], None]
    assert printed(project, "out/book.ipynb") == f"{list(values.values())!r}\n"
    assert "42000" in project.read("out/light.html") and "A title" in project.read("out/light.html")


def test_a_failure_names_cell_and_line_and_keeps_the_earlier_products(project):
    body = """
        def share(total):
            return 1 / total

        # %%

        print("started")
        open(product["data"], "w").write("first")
        share(1)
    """
    job(project, body)
    project.run()
    before = project.read("out/job.ipynb")
    project.edit("job.py", '"first")\nshare(1)', '"second")\nshare(0)')

    failed = project.cli("build", expect=1)

    assert "job.py, cell 3, line 13: ZeroDivisionError: division by zero" in failed.text
    assert 'File "job.py", line 7, in share' in failed.text
    assert (project.read("out/job.ipynb"), project.read("out/data.txt")) == (before, "first")
    assert printed(project, "out/job.partial.ipynb") == "started\n"

    project.edit("job.py", "share(0)", "share(2)")
    project.run()
    assert sorted(os.listdir(project / "out")) == ["data.txt", "job.ipynb"]
    assert project.read("out/data.txt") == "second"


def test_each_way_to_fail_is_named(project):
    scripts = {
        "syntax": ("x = 1\nx = = 2", "syntax.py, cell 2, line 7: SyntaxError"),
        "status": ("import sys\nsys.exit(3)", "status.py, cell 2, line 7: SystemExit: 3"),
        "ends": ("import os\nos._exit(0)", "ends.py, cell 2, from line 6: its process ended early"),
        "typed": ("input()", "typed.py, cell 2, line 6: EOFError"),
        "absent": ("import sklearn.nothing", "absent.py, cell 2, line 6: ModuleNotFoundError"),
        "elsewhere": ("1", "Jupyter has no kernel `nowhere`"),
    }
    entries = [f"  - {{source: {name}.py, product: out/{name}.ipynb}}" for name in scripts]
    entries[-1] = entries[-1].replace("}", ", kernelspec_name: nowhere}")
    project.write("pipeline.yaml", "\n".join(["tasks:", *entries]))
    for name, (body, _) in scripts.items():
        project.write(f"{name}.py", PARAMETERS + body)

    failed = project.run("--keep-going", expect=1)

    assert failed.names("failed") and not failed.ran
    for name, (_, message) in scripts.items():
        assert message in json.dumps(failed.nodes[name])


@both_ways
def test_a_killed_task_fails_by_name_though_its_child_lives_on(project, env):
    job(
        project,
        """
        import os, signal, time, warnings
        warnings.filterwarnings("ignore", ".*multi-threaded")
        print("so far")
        if not os.fork():
            time.sleep(3)
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    failed = project.run(expect=1, env=env)
    assert failed.names("failed") == ["job"]
    assert "its process was killed by SIGKILL" in failed.text
    assert printed(project, "out/job.partial.ipynb") == "so far\n"


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@both_ways
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "kill"])
def test_no_process_outlives_the_build(project, env, number):
    job(
        project,
        """
        import subprocess, time
        subprocess.Popen(["sleep", "100"], start_new_session=True)
        open(product["data"], "w").write("half")
        open("started", "w").close()
        time.sleep(100)
        """,
    )
    project.write("out/data.txt", "earlier")
    command = [sys.executable, "-m", "pipeline_magic", "build"]
    with subprocess.Popen(command, cwd=project.root, env=os.environ | env) as build:
        wait_until((project / "started").exists)
        family = psutil.Process(build.pid).children(recursive=True)
        assert "sleep" in [member.name() for member in family]
        build.send_signal(number)
        build.wait(30)
    wait_until(lambda: not any(map(is_alive, family)), 10)
    if number == signal.SIGINT:
        assert project.read("out/data.txt") == "earlier\n"


def test_tasks_share_no_state_with_each_other(project):
    shared = """
        import os, random, sys
        import numpy as np
        import helpers
        print(random.random(), np.random.random())
        print(hasattr(np, "mark"), "MARK" in os.environ, "matplotlib" in sys.modules)
        print(helpers.pid == os.getpid())
        np.mark = os.environ["MARK"] = "left"
    """
    backend = "import matplotlib\nprint(matplotlib.get_backend())"
    scripts = {
        "one": shared,
        "draws": f"import numpy\n{backend}",
        "two": shared,
        "variable": f"import os\nos.environ['MPLBACKEND'] = 'svg'\n{backend}",
        "path": "import sys\nsys.path.insert(0, 'vendor')\nimport numpy\nprint(numpy.whose)",
        "shadowed": "import yaml\nprint(yaml.whose)",
    }
    entries = [f"  - {{source: {name}.py, product: out/{name}.ipynb}}" for name in scripts]
    project.write("pipeline.yaml", "\n".join(["tasks:", *entries]))
    for name, body in scripts.items():
        project.write(f"{name}.py", PARAMETERS + text_of(body))
    project.write("helpers.py", "import os\npid = os.getpid()")
    project.write("vendor/numpy.py", "whose = 'vendored'")
    project.write("yaml.py", "whose = 'mine'")

    project.process("-P", "-m", "pipeline_magic", "build")

    shown = {name: printed(project, f"out/{name}.ipynb").split() for name in scripts}
    assert len({*shown["one"][:2], *shown["two"][:2]}) == 4
    assert shown["one"][2:] == shown["two"][2:] == ["False", "False", "False", "True"]
    assert "inline" in shown["draws"][0]
    assert [shown[name] for name in ("variable", "path", "shadowed")] == [["svg"], ["vendored"], ["mine"]]


def test_a_script_ends_as_under_python(project):
    job(
        project,
        """
        import atexit, sys, threading, time
        import helpers
        helpers.log.write("never closed")
        atexit.register(lambda: open("exit.txt", "w").write("at exit"))
        threading.Thread(target=lambda: (time.sleep(0.1), open(product["data"], "w").write("late"))).start()
        sys.exit(0)

        # %%
        raise ValueError("not reached")
        """,
    )
    project.write("helpers.py", "log = open('log.txt', 'w')")
    project.run()
    assert [project.read(name) for name in ("log.txt", "exit.txt", "out/data.txt")] == [
        "never closed",
        "at exit",
        "late",
    ]


def test_threads_run_scripts_at_once(project, monkeypatch):
    from pipeline_magic.tasks.scripts.run import run_script
    from pipeline_magic.tasks.task import Task

    body = """
        import os, time
        open(f"{me}.here", "w").close()
        for _ in range(3000):
            if len([name for name in os.listdir() if name.endswith(".here")]) == 3:
                print("met", me)
                break
            time.sleep(0.01)
    """
    source = project.write("meet.py", PARAMETERS + text_of(body))
    monkeypatch.chdir(project.root)

    def run(me):
        product, progress = project / f"{me}.ipynb", []
        task = Task("meet", "here", "script", source, product, notebooks=(product,))
        run_script(
            task, {"me": me}, peers=[source], wrap=lambda c: c, on_cell=lambda *at: progress.append(at)
        )
        return printed(project, product.name), progress

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, range(3)))
    assert results == [(f"met {me}\n", [(done, 3) for done in range(4)]) for me in range(3)]


def test_every_runner_builds_scripts_functions_and_sql_to_the_same_products(project):
    project.write(
        "pipeline.yaml",
        """
        - {source: job.py, name: job-, product: {nb: out/job.ipynb, data: out/n.txt}, grid: {n: [1, 2]}}
        - {source: one.sql, product: out/one.csv, client: steps.database}
        - {source: steps.total, product: out/total.txt}
        """,
    )
    project.write("job.py", PARAMETERS + "open(product['data'], 'w').write(str(n) + open('unit').read())")
    project.write("one.sql", "SELECT 1 AS one")
    project.write(
        "steps.py",
        """
        def database(): return "sqlite://"
        def total(product, upstream):
            files = [*(each["data"] for each in upstream["job-*"].values()), upstream["one"]]
            product.write_text("".join(file.read_text() for file in files))
        """,
    )
    project.write("unit", "m")
    first = project.cli("build", "--partially", "job-0")
    assert "[1/1] job-0 (cell 3/3)" in first.err
    assert first.out.split()[:5] == ["name", "Ran?", "Elapsed", "(s)", "Percentage"]
    for unit, flags in [("kg", ["--parallel"]), ("s", ["--runner", "thread"])]:
        project.write("unit", unit)
        assert {"job-0", "job-1", "total"} <= set(project.run(*flags, "--workers", 2).ran)
        assert project.read("out/total.txt") == f'1{unit}\n2{unit}\n"one"\n"1"\n'
        assert project.run().ran == []
