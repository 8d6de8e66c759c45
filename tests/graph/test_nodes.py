from functools import partial

import pytest

from pipeline_magic.errors import DefinitionError, OutputError
from pipeline_magic.graph import Node, node


def subtract(a, b):
    return a - b


@pytest.mark.parametrize("inputs", [["x", "y"], ("x", "y"), {"b": "y", "a": "x"}])
def test_inputs_bind_in_order_or_by_argument(inputs):
    assert node(subtract, inputs, "z").run({"x": 5, "y": 3}) == {"z": 2}


@pytest.mark.parametrize(
    ("outputs", "returned", "results"),
    [
        (None, 1, {}),
        ("x", (1, 2), {"x": (1, 2)}),
        (["x"], [1], {"x": 1}),
        (["x", "y"], (1, 2), {"x": 1, "y": 2}),
        ({"one": "x", "two": "y"}, {"two": 2, "one": 1}, {"x": 1, "y": 2}),
    ],
)
def test_outputs_take_what_is_returned(outputs, returned, results):
    assert node(lambda: returned, None, outputs).run() == results


@pytest.mark.parametrize(
    ("outputs", "returned", "message"),
    [
        (["x", "y"], (1, 2, 3), "3 values"),
        (["x", "y"], "ab", "one str"),
        ({"one": "x"}, {"uno": 1}, "the keys `uno`"),
    ],
)
def test_a_value_that_does_not_fit_the_outputs_names_the_node(outputs, returned, message):
    with pytest.raises(OutputError, match=f"node `make` returned {message}"):
        node(lambda: returned, None, outputs, name="make").run()


def test_kedros_keywords_are_taken():
    made = Node(func=subtract, inputs=["x", "y"], outputs="z", name="gap", tags="daily", namespace="eu")
    assert (made.name, made.tags, made.inputs, made.outputs) == ("eu.gap", {"daily"}, ["x", "y"], ["z"])


@pytest.mark.parametrize("func", [subtract, partial(subtract, b=1)])
def test_a_node_is_named_after_its_function_and_knows_its_place(func):
    made = node(func, "x", "y")
    assert made.name == "subtract"
    assert made.place.endswith(f"test_nodes.py, line {subtract.__code__.co_firstlineno}")


@pytest.mark.parametrize("arguments", [("f", "x", "y"), (abs, 1, "y"), (abs, "x", [""]), (abs, {"x"}, "y")])
def test_arguments_of_the_wrong_kind_are_refused(arguments):
    with pytest.raises(DefinitionError):
        node(*arguments)


def test_a_node_does_not_change_once_made():
    inputs = ["x", "y"]
    made = node(subtract, inputs, "z", tags="a")
    inputs.append("w")
    assert made.tag("b").tags == {"a", "b"}
    assert (made.tags, made.input_wiring) == ({"a"}, ["x", "y"])
