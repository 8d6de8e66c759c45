"""`status`, its reasons and its diff, and `cache accept`."""

import pytest

from pipeline_magic.errors import DefinitionError
from tests.fingerprint.test_code_driver import Seen, Story, both_ways

CODE = "src/shop/nodes/one.py"
SOURCE = """
    def _parse(text):
        return int(text)

    def clean(text):
        return _parse(text)

    def double(number):
        return 2 * number

    def aside():
        return 0
"""


def started(project, mode="one process"):
    story = Story(project, mode)
    story.write("conf/base/parameters.yml", "text: '4'")
    story.module("one", SOURCE, "clean, 'params:text', 'n'", "double, 'n', 'd'", "aside, None, 'z'")
    return story


def states(project):
    return {node.name: (node.state, *node.reasons) for node in project.context().status()}


def test_before_any_run_every_node_is_stale_and_asking_runs_nothing(project):
    story = started(project)
    assert set(states(project).values()) == {("stale", "it has not run yet")}
    assert set(story.run().why) == {"clean", "double", "aside"}
    assert set(states(project).values()) == {("fresh",)}


def test_an_edit_makes_its_node_stale_and_the_next_one_wait_until_it_is_undone(project):
    started(project).run()
    project.edit(CODE, "int(text)", "int(text) + 1")
    assert states(project) == {
        "clean": ("stale", "helper `_parse` changed"),
        "double": ("waiting", "it waits for `clean`"),
        "aside": ("fresh",),
    }
    project.edit(CODE, "2 * number", "3 * number")
    assert states(project)["double"] == ("stale", "its code changed")
    started(project)
    assert set(states(project).values()) == {("fresh",)}


def test_the_diff_shows_the_lines_behind_a_reason(project):
    started(project).run()
    project.edit(CODE, "int(text)", "float(text)  # cents")
    nodes = project.cli("status", "--json", "--diff").nodes
    assert nodes["clean"]["diff"].splitlines()[-2:] == ["-    return int(text)", "+    return float(text)"]
    assert "diff" not in nodes["double"]
    assert "+    return float(text)" in project.cli("status", "--diff").out


def test_rewiring_is_a_reason(project):
    started(project).run()
    project.edit(CODE, "double, 'n'", "double, 'z'")
    assert states(project)["double"] == ("stale", "its inputs, outputs or options changed")


@both_ways
def test_an_accepted_edit_keeps_the_result_until_the_next_edit(project, mode):
    story = started(project, mode)
    story.run()
    story.edit(CODE, "    return _parse(text)", "    print(text)\n    return _parse(text)")
    assert "although its code changed" in project.cli("cache", "accept", "clean").out
    assert states(project)["clean"] == ("fresh", "kept by `cache accept`, although its code changed")
    assert story.run() == Seen({}, {"n": 4, "d": 8, "z": 0})
    story.edit(CODE, "print(text)", "text += '0'")
    why = {"clean": ["its code changed"], "double": ["input `n` changed"]}
    assert story.run() == Seen(why, {"n": 40, "d": 80, "z": 0})


def test_only_edits_to_code_can_be_accepted(project):
    story = started(project)
    with pytest.raises(DefinitionError, match="it has not run yet"):
        project.context().accept("clean")
    story.run()
    story.edit("conf/base/parameters.yml", "4", "5")
    with pytest.raises(DefinitionError, match="parameter text changed"):
        project.context().accept("clean")
    story.edit(CODE, "2 * number", "number * 2")
    with pytest.raises(DefinitionError, match="`clean` is not up to date"):
        project.context().accept("double")
