"""One suite for every runner, in a real kernel."""

import itertools
import json
import os
import signal

import pytest

from tests.harness import LOAD, Finished, Kernel, Project
from tests.runners.conftest import is_gone, on, on_every_runner, on_other_processes, on_several_workers, until

_numbers = itertools.count()


class Notebook(Project):
    def __init__(self, root, flags):
        super().__init__(root)
        self.kernel, self.flags, self._cells = Kernel(root, "story.ipynb"), " ".join(flags), []
        self.kernel.run(LOAD)

    def cells(self, *sources):
        """Returns their ids."""
        ids = [f"c{next(_numbers)}" for _ in sources]
        for source, cell in zip(sources, ids, strict=True):
            self.kernel.run(source, cell)
        self._cells += ids
        return ids

    def go(self, more="", fails=False):
        reply = self.kernel.run(f"%pipeline run --json {self.flags} {more}", fails=fails)
        document = next(line for line in reply.text.split("\n{")[::-1] if '"nodes"' in line)
        nodes = json.JSONDecoder().raw_decode("{" + document.removeprefix("{"))[0]
        return Finished(0, json.dumps(nodes), reply.text)

    def load(self, name):
        return self.kernel.value(f"context.catalog.load({name!r})")

    def clear(self):
        self.kernel.run("context.hooks.clear()", "last", deleted=self._cells)
        self._cells = []


@pytest.fixture(scope="module")
def shared(runner, tmp_path_factory):
    notebook = Notebook(tmp_path_factory.mktemp("runners"), runner)
    yield notebook
    notebook.kernel.stop()


@pytest.fixture
def notebook(shared):
    yield shared
    shared.clear()


@on_every_runner
def test_functions_lambdas_and_classes_run_and_are_reused_until_edited(notebook):
    notebook.write("src/shop/rates.py", "def rate(): return 3")
    _, helper, *_ = notebook.cells(
        """
        import dataclasses
        import pandas as pd
        from shop import rates
        pd.DataFrame({"x": [1]}).to_parquet("seen.parquet")
        pd.read_parquet("seen.parquet")

        @dataclasses.dataclass
        class Box:
            size: int
            def doubled(self): return 2 * self.size
        """,
        "shift = lambda x: x + 10",
        "%%node\ndef frame(): return pd.DataFrame({'x': range(1000)})",
        "%%node\ndef box(frame):\n    frame['x'] = 0\n    return Box(shift(len(frame)))",
        "%%node\ndef scaled(frame): return frame * rates.rate()",
        "%%node\ndef total(box, scaled): return box.doubled() + int(scaled.x.sum())",
    )

    done = notebook.go()
    assert sorted(done.ran) == ["box", "frame", "scaled", "total"]
    assert "in this process" not in done.text
    assert notebook.load("total") == 2020 + 3 * 499500
    assert notebook.kernel.value("type(context.catalog.load('box')) is Box")
    assert notebook.go().ran == []
    assert notebook.kernel.value("context.run().ran") == []

    notebook.kernel.run("shift = lambda x: x + 20", helper)
    assert notebook.go().ran == ["box", "total"]
    notebook.write("src/shop/rates.py", "def rate(): return 4")
    assert notebook.go().ran == ["scaled", "total"]
    assert notebook.load("total") == 2040 + 4 * 499500


@on_every_runner
def test_outside_reads_are_tracked_for_each_node(notebook):
    notebook.write("left.txt", "1")
    notebook.write("right.csv", "x\n2")
    notebook.cells(
        "import os\nimport pandas as pd",
        "%%node\ndef left(): return int(open('left.txt').read())",
        "%%node\ndef right(): return int(pd.read_csv('right.csv').x.sum())",
        "%%node\ndef named(): return os.environ.get('SHOP_MODE', 'plain')",
    )
    notebook.go()

    notebook.write("left.txt", "5")
    assert notebook.go().ran == ["left"]
    notebook.write("right.csv", "x\n7")
    assert notebook.go().ran == ["right"]
    notebook.kernel.run("%env SHOP_MODE=fancy")
    assert notebook.go().ran == ["named"]
    assert [notebook.load(name) for name in ("left", "right", "named")] == [5, 7, "fancy"]


@on_every_runner
def test_setup_and_seeds_mean_what_they_do_in_sequence(notebook):
    notebook.cells(
        "import random\nimport numpy as np\nimport pandas as pd",
        "%%node\nrandom.seed(1)\nnp.random.seed(2)\npd.set_option('display.precision', 2)",
        "%%node\ndef first(): return random.random(), float(np.random.rand())",
        "%%node\ndef second(): return random.random(), float(np.random.rand())",
        "%%node\ndef shown(): return pd.Series([1 / 3]).to_string(index=False)",
    )
    names = ("first", "second", "shown")
    assert "in this process" not in notebook.go().text
    values = list(map(notebook.load, names))

    notebook.kernel.run("%pipeline run --force")
    assert values == list(map(notebook.load, names))
    assert values[0] != values[1]
    assert values[2] == "0.33"


@on_every_runner
def test_settings_that_libraries_keep_by_thread_reach_each_node(notebook):
    notebook.cells(
        "import decimal\nimport numpy as np\nimport sklearn",
        "%%node\nnp.seterr(divide='raise')\ndecimal.getcontext().prec = 3\n"
        "sklearn.set_config(working_memory=7)",
        "%%node\ndef third(): return str(decimal.Decimal(1) / 3)",
        "%%node\ndef seen(third):\n"
        "    return third, np.geterr()['divide'], sklearn.get_config()['working_memory']",
    )
    notebook.go()

    assert notebook.load("seen") == ("0.333", "raise", 7)


@on_every_runner
def test_text_logs_and_figures_are_shown_while_the_node_runs(notebook):
    notebook.cells(
        "import logging, os, time\nimport matplotlib.pyplot as plt",
        """
        %%node
        def talks():
            print("said" * 2)
            logging.getLogger("shop").info("noted" * 2)
            while not os.path.exists("heard"):
                time.sleep(0.02)
            plt.plot([1, 2])
            plt.show()
            return 1
        """,
    )

    def listen(reply):
        if "saidsaid" in reply.text and "notednoted" in reply.text:
            notebook.write("heard", "")

    reply = notebook.kernel.collect(notebook.kernel.send(f"%pipeline run {notebook.flags}"), listen)
    assert reply.error is None
    assert len(reply.shown("image/png")) == 1


@on_every_runner
def test_a_failure_shows_the_users_line_and_the_next_run_resumes(notebook):
    *_, broken, _, _ = notebook.cells(
        "class Unfit(Exception): pass",
        "%%node\ndef start(): return 1",
        "%%node\ndef middle(start):\n    step = start + 1\n    raise Unfit(f'step {step}')\n    return step",
        "%%node\ndef end(middle): return middle + 1",
        "%%node\ndef beside(start): return start + 5",
    )

    done = notebook.go("--keep-going", fails=True)
    assert (done.ran, done.names("failed")) == (["start", "beside"], ["middle"])
    assert done.names("blocked") == ["end"]
    assert "raise Unfit(f'step {step}')" in done.text
    assert "Unfit: step 2" in done.text
    assert "pipeline_magic/engine" not in done.text

    notebook.kernel.run("%%node\ndef middle(start): return start + 1", broken)
    assert notebook.go().ran == ["middle", "end"]


@on_every_runner
def test_a_node_is_tried_again_with_inputs_that_it_has_not_changed(notebook):
    notebook.cells(
        """
        import os
        import pandas as pd
        from pipeline_magic import node, pipeline

        def flaky(frame):
            frame.loc[0, "x"] += 1
            with open("tries.txt", "a") as file:
                file.write("x")
            if os.path.getsize("tries.txt") < 3:
                raise OSError("busy")
            return int(frame.x.sum())

        shaky = pipeline(
            [node(lambda: pd.DataFrame({"x": [1]}), None, "one"), node(flaky, "one", "two", retries=2)]
        )
        """
    )
    runner, address = notebook.flags.split()[1], notebook.flags.partition("--address ")[2]
    reply = notebook.kernel.run(f"context.run(shaky, runner={runner!r}, address={address or None!r})")

    assert "Retry 2 of 2" in reply.text
    assert notebook.load("two") == 2


@on_every_runner
def test_hooks_hear_one_start_and_one_end_for_each_node(notebook):
    notebook.cells(
        """
        from pipeline_magic import hook_impl
        heard = []

        class Listening:
            @hook_impl
            def before_node_run(self, node, inputs): heard.append(("start", node.name, inputs))
            @hook_impl
            def after_node_run(self, node, outputs): heard.append(("end", node.name, outputs))

        context.hooks.append(Listening())
        """,
        "%%node\ndef seed(): return 2",
        "%%node\ndef square(seed): return seed * seed",
    )
    notebook.go()

    assert notebook.kernel.value("heard") == [
        ("start", "seed", {}),
        ("end", "seed", {"seed": 2}),
        ("start", "square", {"seed": 2}),
        ("end", "square", {"square": 4}),
    ]


@on_several_workers
def test_independent_nodes_run_at_the_same_time(notebook):
    notebook.cells(
        """
        import os, time
        def meet(mine, other):
            open(mine, "w").close()
            deadline = time.monotonic() + 60
            while not os.path.exists(other) and time.monotonic() < deadline:
                time.sleep(0.02)
            return os.path.exists(other)
        """,
        "%%node\ndef east(): return meet('east', 'west')",
        "%%node\ndef west(): return meet('west', 'east')",
    )
    notebook.go()

    assert (notebook.load("east"), notebook.load("west")) == (True, True)


@on_other_processes
def test_workers_have_hints_aliases_and_lazy_imports(notebook):
    notebook.cells(
        "lazy import statistics\nfrom dataclasses import dataclass\ntype Size = list[int]",
        "class Row:\n    name: str\n    size: Size",
        "@dataclass\nclass Link:\n    to: Link | None = None",
        "UNSET = sentinel('UNSET')",
        "%%node\ndef columns() -> Unimported: return list(Row.__annotations__), str(Size.__value__)",
        "%%node\ndef middle(columns: Unimported, n=3): return statistics.mean([1, n]), Link(Link()).to.to",
        "%%node\ndef unset(value=UNSET): return value is UNSET",
    )
    done = notebook.go()

    assert notebook.load("columns") == (["name", "size"], "list[int]")
    assert (notebook.load("middle"), notebook.load("unset")) == ((2, None), True)
    assert "runs in this process" not in done.text
    assert notebook.go().ran == []


@on_other_processes
def test_what_cannot_be_pickled_is_named_and_its_nodes_still_run(notebook):
    notebook.cells(
        "import threading",
        "%%node\ndef lock(): return threading.Lock()",
        "%%node\ndef held(lock): return lock.acquire()",
    )
    done = notebook.go()

    assert "`held` runs in this process, not in a worker: its input `lock` cannot be pickled" in done.text
    assert notebook.load("held") is True


@on_other_processes
def test_a_killed_worker_fails_its_node_by_name(notebook, request):
    notebook.write("doomed", "")
    notebook.cells(
        "import os, signal",
        """
        %%node
        def victim():
            if os.path.exists("doomed"):
                os.kill(os.getpid(), signal.SIGKILL)
            return 1
        """,
        "%%node\ndef bystander(): return 2",
    )
    done = notebook.go("--keep-going", fails=True)

    assert (done.names("failed"), done.ran) == (["victim"], ["bystander"])
    assert "The worker that ran `victim` was lost" in done.text
    (notebook / "doomed").unlink()
    assert notebook.go().ran == ["victim"]
    if "--address" in notebook.flags:
        request.getfixturevalue("cluster").add_workers(1)


@on_every_runner
def test_an_interrupt_stops_the_node_and_keeps_what_had_finished(notebook):
    notebook.write("endless", "")
    notebook.cells(
        "import os, time",
        "%%node\ndef quick(): return 1",
        """
        %%node
        def slow(quick):
            while os.path.exists("endless"):
                with open("beats", "a") as file:
                    print(os.getpid(), file=file)
                time.sleep(0.02)
            return quick + 1
        """,
    )
    request = notebook.kernel.send(f"%pipeline run {notebook.flags}")
    worker = int(until(lambda: (notebook / "beats").exists() and notebook.read("beats")).split()[0])
    notebook.kernel.manager.interrupt_kernel()

    assert notebook.kernel.collect(request).error.startswith("KeyboardInterrupt")
    (notebook / "beats").unlink()
    notebook.kernel.run("time.sleep(0.2)")
    assert not (notebook / "beats").exists()
    assert is_gone(worker) == ("ParallelRunner" in notebook.flags)
    (notebook / "endless").unlink()
    assert notebook.go().ran == ["slow"]


@on("ParallelRunner")
def test_workers_stay_warm_share_the_cores_and_end_with_the_kernel(runner, tmp_path):
    notebook = Notebook(tmp_path, runner)
    try:
        notebook.cells(
            "import os\nimport numpy, threadpoolctl",
            """
            %%node
            def where():
                return os.getpid(), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
            """,
        )
        notebook.go()
        worker, threads = notebook.load("where")
        notebook.go("--force")

        assert notebook.load("where")[0] == worker
        assert threads <= max(1, os.cpu_count() // 2)
        kernel = notebook.kernel.value("os.getpid()")
        assert kernel != worker
        os.kill(kernel, signal.SIGKILL)
        until(lambda: is_gone(worker))
    finally:
        notebook.kernel.stop()
