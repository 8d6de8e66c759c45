"""Cells of plain statements as nodes."""

from tests.harness import LOAD

CELLS = [
    LOAD,
    "import logging\nimport matplotlib.pyplot as plt",
    "%%catalog\nnumbers: {type: json.JSONDataset, filepath: numbers.json}",
    "%%params\nscale: {factor: 2}",
    """
    %%node params:scale.factor -> doubled
    import math
    temporary = [number * factor for number in numbers]
    doubled = sorted(temporary)
    print("doubling")
    logging.getLogger("study").info("logged")
    plt.plot(doubled)
    plt.show()
    f"{len(temporary)} numbers"
    """,
    "%%node -> total\ntotal = math.floor(sum(doubled))\ntotal",
]


def test_statement_cells_bind_show_and_replay_across_a_restart(project, start_kernel):
    project.write("numbers.json", "[2, 1]")
    kernel = start_kernel(project.root)
    for outcome in ("ran in", "was reused"):
        *_, doubling, adding = kernel.run_all(*CELLS)
        assert "node doubled: params:scale.factor, numbers -> doubled" in doubling.text
        assert f"doubled {outcome}" in doubling.text
        assert f"total {outcome}" in adding.text
        assert [doubling.text.count(text) for text in ("doubling", "logged", "'2 numbers'")] == [1, 1, 1]
        assert len(doubling.shown("image/png")) == 1
        assert adding.shown("text/plain")[-1] == "6"
        assert kernel.value("doubled, total, 'temporary' in globals()") == ([2, 4], 6, False)
        if outcome == "ran in":
            kernel.restart()

    assert "total was reused" in kernel.run(CELLS[-1] + " + 1", "c6").text
    kernel.run("%%params\nscale: {factor: 3}", "c4")
    kernel.run("%pipeline run")
    assert kernel.value("doubled, total") == ([3, 6], 9)
    kernel.run("total = 'mine'")
    project.write("numbers.json", "[5]")
    kernel.run("%pipeline run")
    assert kernel.value("doubled, total") == ([15], "mine")

    assert "-> doubled, temporary`" in kernel.run("temporary", fails=True).text
    assert "context.compute('numbers')" in kernel.run("numbers", fails=True).text


def test_a_node_depends_only_on_the_variables_that_it_starts_from(kernel):
    kernel.run("item, rate, seen = 0, 1, []", "a")
    looping = "%%node -> last\nfor item in range(3):\n    pass\nlast = item"
    kernel.run(looping, "b")
    kernel.run("%%node -> chosen\nif last > 5:\n    rate = 2\nchosen = rate", "c")
    assert kernel.value("last, chosen") == (2, 1)
    kernel.run("del item, rate")
    assert "last was reused" in kernel.run(looping, "b").text
    assert "'rate' is not defined" in kernel.run("context.compute('chosen')", fails=True).error
    assert "`%%node -> seen`" in kernel.run("%%node -> size\nseen.append(1)\nsize = len(seen)", "d").text


def test_statements_keep_their_meaning_inside_a_node(kernel):
    kernel.run('%%node -> text, lines\ntext = """a\n  b\n%c"""\nlines = text.split("\\n");', "a")
    assert kernel.value("lines") == ["a", "  b", "%c"]
    kernel.run("%%node -> longer\nlines.append('d')\nlonger = len(lines)", "b")
    assert kernel.value("longer, len(lines), len(catalog.load('lines'))") == (4, 3, 3)
    kernel.run("step = 1", "c")
    kernel.run("%%node -> stepped\nstep = step + 1\nstepped = [step * n for n in range(2)]", "d")
    assert kernel.value("step, stepped") == (1, [0, 2])
    assert "hidden" not in kernel.run("%%node -> None\n'hid' + 'den';", "e").text
    assert "3 lines" in kernel.run("%%node -> None\nprint(len(lines), 'lines')", "e").text
    kernel.run("%%node -> third\n%precision 2\n%time third = 1 / 3", "f")
    assert kernel.run("third").shown("text/plain") == ["0.33"]

    kernel.run("%%params\nlambda: 5")
    kernel.run("%%node params:lambda -> penalty\npenalty = lambda_", "p")
    assert kernel.value("penalty") == 5

    assert kernel.run("%%capture noise\n%%node -> calm\ncalm = 1\nprint('loud')", "q").outputs == []
    assert kernel.value("calm, noise.stdout") == (1, "loud\n")
    kernel.run("%%node -> top\nmax = max(1, 2)\ntop = max", "r")
    assert kernel.value("top, max(3, 4)") == (2, 4)
    counting = "%%node -> n\ndef bump():\n    global n\n    n += 1\nn = 0\nbump()"
    assert "`nonlocal n`" in kernel.run(counting, "s", fails=True).error
    kernel.run(counting.replace("global", "nonlocal"), "s")
    assert kernel.value("n") == 1

    early = "%%node late -> early\nearly = late + 1"
    assert "late" in kernel.run(early, "g", fails=True).error
    kernel.run("%%node -> late\nlate = 1", "h")
    kernel.run(early, "g")
    assert kernel.value("early") == 2

    kernel.run("%%node -> point\nclass Point:\n    x = 7\npoint = Point()", "i")
    kernel.run("%%node -> x\nx = point.x", "j")
    assert kernel.value("x") == 7
    kernel.run("%%node -> y\ndef f(): return Point.x", "k")
    assert kernel.value("context.compute('y')") == 7


def test_what_cells_say_beside_their_results(project, kernel):
    project.write("lib.py", "def load(product): ...")
    project.write("pipeline.yaml", "tasks: [{source: lib.load, product: rows.csv}]")
    assert "nothing provides" not in kernel.run("%%node load -> b\ndef f(rows): return rows").text
    assert "nothing provides" in kernel.run("%%node lost -> c\ndef g(rows): return rows").text
    for cell in ("%%time\r\n#| node: -> a\r\na = 1", "%%node -> a\r\n%%time\r\na = 2"):
        said = kernel.collect(kernel.client.execute(cell)).text
        assert "`%%time` does not time a node" in said and "a ran in" in said
    summary, value = kernel.run("context.compute('a')").text.split("\n")
    assert (summary.startswith("1 reused in"), value) == (True, "2")
