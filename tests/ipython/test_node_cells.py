"""Marking, binding, replacing and refusing, in a real kernel."""

import re

from tests.harness import Tagged

NAMES = "sorted(node.name for node in context.pipelines['__default__'].nodes)"


def shown_headers(reply):
    return re.findall(r"`(%%node[^`]*)`", reply.text)


def test_each_mark_and_each_kind_of_cell_registers_what_it_should(kernel):
    kernel.run("%%params\nvat: 2\nrate: 3")
    assert "node one: () -> a" in kernel.run("%%node -> a  # a comment\ndef one():\n    return 1").text
    assert "node two: a -> two" in kernel.run(Tagged("def two(a):\n    return a + 1"), "c2").text
    kernel.run("# | node: two -> c\ndef _half(x):\n    return x / 2\ndef three(x):\n    return _half(x)")
    kernel.run(
        "#| node: a -> d\ndef four(x):\n    return x\n\n#| node: d -> None\ndef five(x):\n    print(x)"
    )
    kernel.run("%%node\ndef _own(): ...\nasync def get(): ...\ndef aid(): return 6\ndef six(): return aid()")
    assert kernel.value(NAMES) == ["five", "four", "one", "six", "three", "two"]
    assert kernel.value("context.compute('c'), context.compute('six'), one()") == (1, 6, 1)

    assert "`six` is now a helper" in kernel.run("%%node\ndef seven(): return six() + 1").text
    assert "node quiet: seven -> None" in kernel.run("%%node\ndef quiet(seven):\n    print(seven)").text
    assert kernel.value("context.compute('seven')") == 7

    setup = kernel.run("%%node\nLIMIT = 4\nLIMIT + 1")
    assert "setup" in setup.text
    assert setup.shown("text/plain")[-1] == "5"

    kernel.run("%%node params:vat, z=params:rate -> e\ndef bind(x, a, y=10, *, z):\n    return [x, a, y, z]")
    assert kernel.value("context.compute('e')") == [2, 1, 10, 3]
    assert "later (nothing provides it yet)" in kernel.run("%%node\ndef early(later): return later").text

    kernel.run("%%time\n#| node: a -> timed\ndef time_it(a): return a")
    kernel.run("%%capture\n%%node a -> captured\ndef capture_it(a): return a")
    kernel.run("%%node a -> inner\n%%time\ndef time_inside(a): return a")
    assert kernel.value("[context.compute(name) for name in ('timed', 'captured', 'inner')]") == [1, 1, 1]


def test_rerunning_deleting_and_untagging_replace_and_drop_nodes(kernel):
    kernel.run(Tagged("def first(): return 1"), "a")
    assert "replaces" not in kernel.run(Tagged("def renamed(): return 2"), "a").text
    kernel.run("%%node -> x\ndef other(): return 3", "b")
    assert kernel.value(NAMES) == ["other", "renamed"]
    kernel.run("def renamed(): return 2", "a")
    assert kernel.value(NAMES) == ["other"]
    assert "replaces the node `other`" in kernel.run("%%node -> x\ndef rival(): return 4", "c").text
    assert kernel.value("context.compute('x')") == 4
    kernel.run("pass", "d", deleted=["c"])
    assert kernel.value(NAMES) == []

    without_id = "%%node -> y\ndef plain(): return 1"
    kernel.run(without_id)
    assert "replaces" not in kernel.run(without_id).text
    assert "replaces the node `plain`" in kernel.run("%%node -> z\ndef plain(): return 2").text
    kernel.run(without_id)
    assert kernel.value(f"{NAMES}, context.compute('y')") == (["plain"], 1)

    assert "`%%node -> y`" in kernel.run("def plain(): return 5").text
    kernel.run("%%node -> brief\nbrief = 1")
    assert "no longer a node" in kernel.run("brief = 1").text
    assert kernel.value(f"{NAMES}, context.compute('y')") == (["plain"], 1)

    kernel.run("%%node -> scaled\ndef scale(y): return times(y)", "e")
    kernel.run("FACTOR = 2\ndef times(n): return n * FACTOR", "f")
    assert kernel.value("context.compute('scaled')") == 2
    kernel.run("FACTOR = 5")
    assert kernel.value("context.run().ran, context.catalog.load('scaled')") == (["scale"], 5)


def test_flags_run_group_multiply_and_force_nodes(kernel):
    kernel.run("%%params\nnorth: {rate: 2}\nsouth: {rate: 3}")
    preview = kernel.run("%%node -> base --run --pipeline inputs\ndef make(): return 'te' + 'n'")
    assert "'ten'" in preview.text
    assert kernel.value("[node.name for node in context.pipelines['inputs'].nodes]") == ["make"]
    kernel.run("%%node base, params:rate -> part --namespace north,south\ndef grow(b, r): return b * r")
    kernel.run("%%node -> size --namespace north,south\nsize = len(part) + len(base)")
    assert kernel.value("size") == {"north": 9, "south": 12}
    kernel.run("%%node -> tick --always --tags clock\ndef ticker(): return 1")
    assert kernel.value("context.run().ran, context.run(tags='clock').ran") == (["ticker"], ["ticker"])


def test_a_refusal_shows_a_header_that_works(kernel):
    kernel.run("%%node -> rows\nrows = [1, None, 2, 3]", "load")
    dropping = "rows = [row for row in rows if row]"
    [header] = shown_headers(kernel.run(f"%%node -> rows\n{dropping}", "drop", fails=True))
    kernel.run(f"{header}\n{dropping}", "drop")
    [header] = shown_headers(kernel.run("%%node -> rows\nrows.append(4)", "add", fails=True))
    kernel.run(f"{header}\nrows.append(4)", "add")
    assert kernel.value("rows, rows_2, rows_3") == ([1, None, 2, 3], [1, 2, 3], [1, 2, 3, 4])
    [header] = shown_headers(kernel.run("%%node -> count\ncount = len(rows)", "n"))
    kernel.run(f"{header}\ncount = sum(rows)", "n")
    assert kernel.value("count") == 10
    kernel.run(f"%%node rows=rows -> clean\n{dropping}", "clean")
    assert kernel.value("clean") == [1, 2, 3]

    kernel.run("words = ['b', 'a']", "words")
    second, first = shown_headers(kernel.run("%%node -> words\nwords = sorted(words)", "sort", fails=True))
    kernel.run(f"{first}\nwords = ['b', 'a']", "words")
    kernel.run(f"{second}\nwords = sorted(words)", "sort")
    assert kernel.value("words_2") == ["a", "b"]

    [header] = shown_headers(kernel.run("%%node -> top\ndef peak(): return max(clean)", "p", fails=True))
    kernel.run(f"{header}\ndef peak(clean): return max(clean)", "p")
    loading = "%%node -> low\ndef dip(): return min(catalog.load('clean'))"
    [header] = shown_headers(kernel.run(loading, "d", fails=True))
    kernel.run(f"{header}\ndef dip(clean): return min(clean)", "d")
    [header] = shown_headers(kernel.run("%%node top -> top\ndef more(n): return n + 1", "m", fails=True))
    kernel.run(f"{header}\ndef more(n): return n + 1", "m")
    assert kernel.value("context.compute('top_2'), context.compute('low')") == (4, 1)

    kernel.run("limit = 1", "limit")
    kernel.run("%%node\ndef capped(): return limit", "capped")
    kernel.run("%%node -> limit\nlimit = 1", "limit")
    assert "`%%node limit -> capped`" in kernel.run("context.compute('capped')", fails=True).error

    before = kernel.value(NAMES)
    for cell, said in {
        "%%node -> x --tgas a\nx = 1": "Did you mean `--tags`?",
        "%%node -> total\ntotl = 1": "Did you mean `totl`?",
        "%%node {name} -> x\nx = 1": "not expanded",
        "# A title\n%%node -> x\nx = 1": "first line",
        "%%node -> clean\nclean = await fetch()": "cannot hold this",
        "%%node -> x\nx = 1\nreturn 2": "need a function",
        "%%node a, b -> x\ndef f(a): return a": "no argument for `b`",
        Tagged("%%html\n<b>hello</b>"): "cannot be a node",
    }.items():
        refusal = kernel.run(cell, "wrong", fails=True).text
        assert said in refusal
        assert "Traceback" not in refusal
    assert kernel.value(NAMES) == before
