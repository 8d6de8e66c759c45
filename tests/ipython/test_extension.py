"""Loading, configuration, help, completion and displays."""

import os
import re
import sys

import pexpect

from tests.harness import LOAD, Tagged

STATE = (
    "os.getcwd(), logging.root.level, len(logging.root.handlers), repr(sys.excepthook), "
    "get_ipython().InteractiveTB.mode, get_ipython().custom_exceptions == ()"
)


def test_loading_disturbs_nothing_however_often(project, start_kernel):
    project.write("notebooks/.keep", "")
    kernel = start_kernel(project / "notebooks")
    kernel.run("import logging, os, sys\ncatalog = 'mine'\ndef helper(): return 1")
    before, files = kernel.value(STATE), project.files()
    assert "`catalog` was kept" in kernel.run(LOAD).text
    assert project.files() == files
    kernel.run("%%node\ndef one(): return helper()", "a")
    for again in (LOAD, "%reload_ext pipeline_magic", "%unload_ext pipeline_magic", LOAD):
        kernel.run(again, "load")
    assert kernel.run("%%node\ndef two(one): return 2", "b").text.count("node two") == 1
    assert kernel.value("context.run().ran") == ["one", "two"]
    kernel.run("pass", "c", deleted=["b"])
    assert kernel.value("context.run().reused") == ["one"]
    assert kernel.value(STATE) == before
    assert kernel.value("catalog") == "mine"


def test_marks_count_in_and_before_the_cell_that_loads(project, start_kernel):
    cells = [Tagged(f"{LOAD}\nimport random\nrandom.seed(1)"), "%%node -> draw\ndraw = random.random()"]
    project.notebook("draws.ipynb", *cells)
    kernel = start_kernel(project.root, "draws.ipynb")
    kernel.run("#| node:\ndef early(): return 1", "before")
    assert "cell [1] started before the extension" in kernel.run_all(*cells)[0].text
    assert project.run("draws.ipynb").reused == ["draw"]


def test_configuration_applies_with_no_reload(project, kernel):
    project.write("conf/base/parameters.yml", "rate: 2")
    project.write("a.json", "1")
    project.write("b.json", "10")
    entry = "%%catalog  # inputs\nsource: {type: json.JSONDataset, filepath: a.json}"
    kernel.run(entry, "catalog")
    kernel.run("%%params\nbonus: 0", "params")
    kernel.run("%%node source, params:rate, params:bonus -> out\ndef f(a, b, c): return a * b + c", "f")
    assert kernel.value("context.compute('out')") == 2
    project.write("conf/base/parameters.yml", "rate: 3")
    kernel.run(entry.replace("a.json", "b.json"), "catalog")
    kernel.run("%%params\nbonus: 1")
    assert "out of date" in kernel.run("catalog.load('out')").text
    kernel.run("%pipeline run  # a comment")
    assert kernel.value("catalog.load('out'), context.params") == (31, {"rate": 3, "bonus": 1})
    assert "defined twice" in kernel.run("%%params\nrate: 9", fails=True).error
    assert "line 2" in kernel.run("%%params\na: b: c", fails=True).error
    assert kernel.value("context.run().reused") == ["f"]
    kernel.run("pass", "other", deleted=["catalog"])
    assert kernel.value("catalog.list()") == ["out"]


def test_completion_help_and_displays(kernel):
    kernel.run("%%params\nvat: 0.2")
    kernel.run("%%catalog\norders: {type: json.JSONDataset, filepath: '<b>orders.json'}")
    kernel.run("%%node -> priced --tags finance\ndef add_price(): return 1")
    for typed, completed in {
        "%%node ord": "%%node orders",
        "%%node orders, params:v": "%%node orders, params:vat",
        "%%node x=pri": "%%node x=priced",
        "#| node: orders -> pri": "#| node: orders -> priced",
        "%%node -> x --alw": "%%node -> x --always",
        "%pipeline sta": "%pipeline status",
        "%pipeline run --to-n": "%pipeline run --to-nodes",
        "%pipeline run --nodes other,add": "%pipeline run --nodes other,add_price",
        "%pipeline run --tags=fin": "%pipeline run --tags=finance",
        "%pipeline edit add": "%pipeline edit add_price",
        'catalog.load("pri': 'catalog.load("priced',
        "x = context.compute('ord": "x = context.compute('orders",
    }.items():
        assert kernel.completions(typed) == [completed]
    assert 'catalog.load("orders"' in kernel.completions("catalog.load(")
    assert "import" in kernel.completions("impor")

    assert "--namespace A,B" in kernel.run("%%node?").payloads[0]["data"]["text/plain"]
    assert "%pipeline edit NODE" in kernel.run("%pipeline?").payloads[0]["data"]["text/plain"]
    assert "status" in kernel.run("%pipeline").text
    assert "--nope" in kernel.run("%pipeline run --nope", fails=True).text

    for code in (
        "context.status()",
        "%pipeline status",
        "context.run()",
        "catalog",
        "context.pipelines['notebook']",
    ):
        reply = kernel.run(code)
        assert "add_price" in "".join(reply.shown("text/plain"))
        assert "".join(reply.shown("text/html")).count("<table") == 1
    assert "&lt;b&gt;orders" in kernel.run("catalog").shown("text/html")[0]
    kernel.run("%%node\ndef broken(): raise ValueError('<script>')")
    markup = "".join(kernel.run("%pipeline run", fails=True).shown("text/html"))
    assert "&lt;script&gt;" in markup
    assert "<script>" not in markup


def test_work_for_a_cell_stays_small_in_a_notebook_of_200_nodes(kernel):
    kernel.run(
        """
        import cProfile, pstats

        def calls(source):
            with cProfile.Profile() as profile:
                get_ipython().run_cell(source).raise_error()
            return pstats.Stats(profile).total_calls

        def step(n):
            return f"%%node d{n} -> d{n + 1}\\ndef step_{n}(x):\\n    return x + {n}"

        for n in range(200):
            get_ipython().run_cell(step(n))
        """
    )
    assert kernel.value("calls(step(200))") < 20_000
    loaded = kernel.value("calls('x = 1')")
    kernel.run("%unload_ext pipeline_magic")
    assert loaded - kernel.value("calls('x = 1')") < 150


def test_terminal_ipython_registers_runs_and_fails_alike(project):
    terminal = pexpect.spawn(
        sys.executable,
        ["-m", "IPython", "--simple-prompt", "--no-banner", "--colors=nocolor"],
        cwd=project.root,
        env=os.environ | {"NO_COLOR": "1"},
        encoding="utf-8",
        timeout=60,
    )

    def enter(text):
        terminal.sendline(text)
        terminal.expect(r"In \[\d+\]: ")
        return re.sub(r"\x1b\[[0-9;?]*\w", "", terminal.before)

    with terminal:
        terminal.expect(r"In \[1\]: ")
        enter(LOAD)
        assert "node one: () -> a" in enter("%%node -> a\ndef one(): return 20\n\n")
        assert "b ran in" in enter("%%node -> b\nb = a + 1; print('made', b)\n\n")
        assert "made 21" in enter("%%node -> b\nb = a + 1; print('made', b)\n\n")
        assert "2 reused" in enter("%pipeline run")
        assert "fresh" in enter("context.status()")
        enter("%%node\ndef broken(b): return b / 0\n\n")
        failure = enter("%pipeline run")
        assert "return b / 0" in failure
        assert "Fix `broken`" in failure
