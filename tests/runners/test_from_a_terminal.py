"""One suite for every runner, from the command line and from Python."""

import importlib.util
import os
import signal
import subprocess
import sys

import psutil
import pytest

from pipeline_magic import DataCatalog, ParallelRunner, SequentialRunner, ThreadRunner, node, pipeline
from pipeline_magic.errors import DefinitionError
from pipeline_magic.io import MemoryDataset
from tests.engine.stories import Story
from tests.runners.conftest import is_gone, on, on_every_runner, until


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "project")


def start(story, *flags):
    """As a terminal does: in a process group of its own."""
    command = [sys.executable, "-m", "pipeline_magic", "run", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=story.root, start_new_session=True, **pipes)


@on_every_runner
def test_a_project_runs_fails_and_resumes(story, runner):
    story.write("src/shop/rates.py", "class Rate:\n    def of(self, x): return 2 * x")
    story.write("conf/base/parameters.yml", "limit: 0")
    story.write("conf/base/catalog.yml", "priced_out: {type: json.JSONDataset, filepath: data/priced.json}")
    story.write("costs.txt", "4")
    story.nodes(
        """
        from shop.rates import Rate
        def rate(): return Rate()
        def priced(rate_out):
            print("pricing")
            return rate_out.of(int(open("costs.txt").read()))
        def share(priced_out, params_limit):
            return priced_out / params_limit
        """
    )

    done = story.run(*runner, expect=1)
    assert (done.ran, done.names("failed")) == (["rate", "priced"], ["share"])
    assert "pricing" in done.err
    assert "return priced_out / params_limit" in done.err
    assert "pipeline_magic/engine" not in done.err
    assert "in this process" not in done.err
    assert story.read("data/priced.json") == "8"

    story.edit("conf/base/parameters.yml", "0", "2")
    assert story.run(*runner).ran == ["share"]
    assert story.why() == {}
    story.write("costs.txt", "5")
    assert story.why() == {"priced": "costs.txt changed", "share": "input `priced_out` changed"}
    assert story.value("share") == 5


@pytest.mark.parametrize("name", ["sequential", "thread", "parallel", "dask"])
def test_ctrl_c_leaves_no_worker_and_no_half_written_file(story, name):
    story.write("conf/base/catalog.yml", "report_out: {type: shop.slow.Slow, filepath: data/report.txt}")
    story.write(
        "src/shop/slow.py",
        """
        import os, time
        from pipeline_magic.io import FileDataset

        class Slow(FileDataset):
            def read(self, path): return path.read_text()
            def write(self, data, path):
                with open(path, "w", buffering=1) as file:
                    print("half", file=file)
                    with open("writer", "w") as note:
                        print(os.getpid(), file=note)
                    while True:
                        time.sleep(0.02)
        """,
    )
    story.nodes("def report(): return 'new'")
    story.write("data/report.txt", "old")
    process = start(story, "--runner", name, *(["--workers", "1"] if name != "sequential" else []))
    writer = int(until(lambda: (story / "writer").exists() and story.read("writer")))
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)

    said = process.communicate(timeout=60)[0]
    assert process.returncode not in (0, -signal.SIGKILL)
    assert "Traceback" not in said
    until(lambda: all(is_gone(pid) for pid in [writer, *(each.pid for each in family)]))
    assert [path.name for path in (story / "data").iterdir()] == ["report.txt"]
    assert story.read("data/report.txt") == "old\n"


def test_a_second_run_waits_and_then_reuses_the_first_ones_work(story):
    story.write("conf/base/catalog.yml", "slow_out: {type: text.TextDataset, filepath: data/slow.txt}")
    story.nodes(
        """
        import os, time
        def slow():
            print("started", flush=True)
            while time.sleep(0.02) or not os.path.exists("go"):
                pass
            return "whole"
        def after(slow_out): return slow_out.upper()
        """
    )
    first = start(story)
    until(lambda: "started" in first.stdout.readline())
    second = start(story)
    assert "Waiting for another run" in second.stdout.readline()
    story.write("go", "")

    said = [process.communicate(timeout=60)[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), said
    assert "[2/2] after" not in said[1]
    assert story.value("after") == "WHOLE"


def test_sixteen_threads_read_one_dataset_that_a_pattern_names(story):
    story.write("conf/base/catalog.yml", '"{name}_csv": {type: pandas.CSVDataset, filepath: "{name}.csv"}')
    story.write("sales.csv", "x\n1\n2")
    story.nodes(
        "\n".join(
            f"def n{n}(sales_csv):\n    sales_csv['x'] *= {n}\n    return int(sales_csv.x.sum())"
            for n in range(16)
        )
    )
    story.go(runner="ThreadRunner", workers=16)

    assert [story.value(f"n{n}") for n in range(16)] == [3 * n for n in range(16)]


def test_the_longest_path_starts_first_once_durations_are_known(story):
    story.nodes(
        """
        import time
        def short(): print("<short>")
        def head(): print("<head>")
        def tail(head_out): time.sleep(0.2)
        def middling(): print("<middling>"), time.sleep(0.1)
        """
    )
    story.go()
    said = story.go(runner="ThreadRunner", workers=1, force=True).err

    assert said.index("<head>") < said.index("<middling>") < said.index("<short>")


def test_a_runner_of_the_users_supplies_only_its_executor(story):
    story.write(
        "src/shop/runners.py",
        """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from pipeline_magic import Runner

        class Spawned(Runner):
            def executor(self):
                return ProcessPoolExecutor(self.capacity(), multiprocessing.get_context("spawn"))
        """,
    )
    story.nodes("import multiprocessing\ndef where(): return multiprocessing.current_process().name")
    story.run("--runner", "shop.runners.Spawned")

    assert story.value("where").startswith("SpawnProcess")


@pytest.mark.parametrize("kind", [SequentialRunner, ThreadRunner, ParallelRunner])
def test_a_runner_takes_a_pipeline_and_a_catalog_as_in_kedro(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    catalog = DataCatalog({"xs": MemoryDataset([1, 2, 3]), "params:power": MemoryDataset(2)})
    steps = [
        node(lambda xs, n: [x**n for x in xs], ["xs", "params:power"], "raised"),
        node(sum, "raised", "sum"),
    ]

    outputs = kind().run(pipeline(steps), catalog)
    assert {name: dataset.load() for name, dataset in outputs.items()} == {"sum": 14}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"runner": "TreadRunner"}, "Did you mean `ThreadRunner`"),
        ({"runner": "shop.missing.Runner"}, "cannot be loaded"),
        ({"runner": "json.JSONDecoder"}, "is not a runner"),
        ({"runner": "thread", "parallel": True}, "Leave one out"),
        ({"workers": 0}, "from 1 up"),
    ],
)
def test_a_wrong_choice_of_runner_is_refused(story, flags, message):
    story.nodes("def one(): return 1")
    with pytest.raises(DefinitionError, match=message):
        story.session.run(**flags)


@on("DaskRunner")
def test_the_current_dask_client_is_used(story, runner, cluster):
    from distributed import Client

    story.nodes("import os\ndef where(): return os.getpid()")
    with Client(cluster.address) as client:
        story.session.run(runner="DaskRunner")
        assert story.value("where") in client.run(os.getpid).values()
        until(lambda: not any(client.run(importlib.util.find_spec, "shop").values()))
