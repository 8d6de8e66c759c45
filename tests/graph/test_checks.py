from functools import partial, wraps

import pytest

from pipeline_magic.graph import checks, node, pipeline

KNOWN = {"raw", "params:rate"}


def one(value):
    return value


def faults(*nodes):
    return checks.faults(pipeline(nodes), KNOWN.__contains__, lambda: KNOWN)


def test_every_fault_is_reported_together():
    found = faults(
        node(one, "pong", "ping", name="serve"),
        node(one, "ping", "pong", name="answer"),
        node(one, "raw", "twice", name="first"),
        node(one, "raw", "twice", name="second"),
        node(one, "raw", "x", name="twin"),
        node(one, "raw", "y", name="twin"),
        node(one, ["raw", "x"], "z", name="crowded"),
        node(one, "own", "own", name="loop"),
        node(one, "raw", "params:out", name="tuner"),
        node(one, "raw", ["w", "w"], name="echo"),
        node(one, "rwa", "v", name="typo"),
    )
    expected = [
        "cycle: serve -> answer -> serve",
        "`twice` is an output of `first`",
        "Nodes share one name: `twin`",
        "`crowded` has the inputs `raw`, `x`, but its function takes the arguments (value)",
        "`loop` reads and writes `own`",
        "`tuner` writes the parameter `params:out`",
        "`echo` lists the output `w` twice",
        "`typo` reads `rwa`, which nothing provides. Did you mean `raw`?",
    ]
    assert len(set(found)) == len(expected)
    assert [text for text in expected if not any(text in fault for fault in found)] == []


def supplies_an_argument(func):
    @wraps(func)
    def wrapper(value):
        return func(value, 1)

    return wrapper


@pytest.mark.parametrize(
    "func",
    [one, len, lambda a, b=1: a, lambda *a: a, partial(pow, exp=2), supplies_an_argument(lambda a, b: a)],
)
def test_a_function_that_can_take_its_inputs_is_no_fault(func):
    assert faults(node(func, "raw", "out")) == []


def test_an_argument_that_the_function_lacks_is_reported_with_its_place():
    (fault,) = faults(node(one, {"valeu": "raw"}, "out"))
    assert f"test_checks.py, line {one.__code__.co_firstlineno}: node `one`" in fault


def test_a_missing_namespaced_parameter_shows_the_name_that_was_looked_up():
    (fault,) = faults(pipeline([node(one, "params:rate", "out")], namespace="eu"))
    assert "`params:eu.rate`" in fault
    assert "parameters.yml" in fault


def test_a_long_cycle_is_reported_once_and_without_what_follows_it():
    ring = [node(one, f"d{n}", f"d{(n + 1) % 2000}", name=f"n{n}") for n in range(2000)]
    (fault,) = faults(node(one, "d5", "out", name="after"), *ring)
    assert "cycle" in fault
    assert "after" not in fault


def test_a_name_or_tag_that_no_flag_could_name_is_a_fault():
    name, tag = faults(node(one, "raw", "a", name="x,y"), node(one, "raw", "b", tags="red,blue"))
    assert "the name `x,y` holds a comma" in name
    assert "the tag `red,blue` holds a comma" in tag
    assert faults(node(one, "raw", "a,b"), node(one, "raw", "c")) == []
