"""Slices, failures, and what one node can and cannot do to another's values."""

import pytest

from pipeline_magic import node, pipeline
from tests.engine import stories

story = stories.both_ways

CHAIN = """
def first(): return 1
def second(first_out): return first_out + 10
def third(second_out): return second_out + 100
def aside(): return 0
"""


@pytest.fixture
def local(tmp_path):
    return stories.Story(tmp_path / "project")


def test_a_slice_brings_what_is_upstream_up_to_date_and_only_does_not(story):
    story.nodes(CHAIN)
    assert story.why(nodes="second").keys() == {"first", "second"}
    story.change("return 1", "return 2")
    assert story.why(nodes="third", only=True) == {"third": "it has not run yet"}
    assert story.value("third") == 111
    assert story.why(nodes="third").keys() == {"first", "second", "third"}
    assert story.value("third") == 112


def test_force_reruns_the_slice_and_nothing_upstream(story):
    story.nodes(CHAIN)
    story.go()
    assert story.why(from_nodes="second", force=True) == dict.fromkeys(["second", "third"], "it was forced")


def test_an_undone_edit_runs_nothing(story):
    story.nodes(CHAIN)
    story.go()
    story.change("+ 10\n", "+ 20\n")
    assert story.why() == {"second": "its code changed", "third": "input `second_out` changed"}
    story.change("+ 20\n", "+ 10\n")
    assert story.why() == {}
    assert story.value("third") == 111


def test_keep_going_runs_what_does_not_depend_on_the_failure(story):
    story.nodes(CHAIN.replace("return 1", "return 1 / 0").replace("aside", "zero"))
    done = story.go(expect=1, keep_going=True)
    assert (done.names("failed"), done.ran) == (["first"], ["zero"])
    assert done.nodes["third"]["reasons"] == ["`first` failed"]
    story.change("1 / 0", "1")
    assert story.why().keys() == {"first", "second", "third"}


def test_compute_runs_only_what_the_dataset_needs(local):
    local.nodes(CHAIN)
    assert local.session.compute("second_out") == 11
    assert local.why().keys() == {"third", "aside"}


def test_changing_an_input_in_place_is_seen_by_nothing_else(story):
    story.write("conf/base/parameters.yml", "items: [1]")
    story.nodes("""
    import numpy as np, pandas as pd
    def plain(): return {"items": [1]}
    def array(): return np.ones(1000)
    def frame(): return pd.DataFrame({"n": [1]})
    def nested(): return pd.DataFrame({"n": [[1]]})
    def spoil(plain_out, array_out, frame_out, nested_out, params_items):
        plain_out["items"][0] = array_out[0] = frame_out.n.array[0] = nested_out.n[0][0] = params_items[0] = 9
        return 0
    def look(spoil_out, plain_out, array_out, frame_out, nested_out, params_items):
        return [plain_out["items"][0], array_out[0], frame_out.n[0], nested_out.n[0][0], params_items[0]]
    """)
    story.go()
    assert story.value("look") == [1] * 5
    assert story.why(from_nodes="spoil", force=True).keys() == {"spoil", "look"}
    assert story.value("look") == [1] * 5


def test_a_value_that_cannot_be_pickled_lives_for_the_run(story):
    story.nodes("""
    def numbers(): return (n for n in range(4))
    def total(numbers_out): return sum(numbers_out)
    def largest(numbers_out): return max(numbers_out)
    """)
    story.go()
    assert story.why()["numbers"] == "its output `numbers_out` cannot be stored"
    assert (story.value("total"), story.value("largest")) == (6, 3)


def test_a_value_that_cannot_be_unpickled_still_reaches_its_consumer(story):
    story.nodes("""
    class Odd:
        n = 3
        def __reduce__(self): return int, ("not a number",)
        def __deepcopy__(self, memo): return Odd()
    def odd(): return Odd()
    def use(odd_out): return odd_out.n
    """)
    assert story.why().keys() == {"odd", "use"}
    assert story.value("use") == 3


def test_memory_is_released_after_the_last_consumer(story):
    story.nodes("""
    import gc, threading
    class Big:
        def __init__(self): self.lock = threading.Lock()
    def big(): return Big()
    def during(big_out): return sum(type(each) is Big for each in gc.get_objects())
    def after(during_out): return sum(type(each) is Big for each in gc.get_objects())
    """)
    story.go()
    assert (story.value("during"), story.value("after")) == (1, 0)


def test_a_reused_value_is_loaded_only_when_something_needs_it(story):
    story.nodes("""
    class Loud:
        def __reduce__(self): return print, ("unpickled",)
    def loud(): return Loud()
    def use(loud_out): return 1
    """)
    story.go()
    assert "unpickled" not in story.go().err
    assert "unpickled" in story.go(nodes="use", force=True).err


def test_printed_and_logged_text_is_kept(local):
    local.nodes("""
    import logging
    def talk():
        print("printed")
        logging.getLogger("shop").info("logged")
        logging.getLogger("shop").debug("hidden")
        return 1
    """)
    assert local.go().err == "printed\nINFO logged\n"
    report = local.session.run()["talk"]
    assert (report.state, [text for _, text in report.shown]) == ("reused", ["printed\nINFO logged\n"])


def test_a_node_may_configure_logging_to_a_file_and_is_still_reused(project):
    story = stories.Story(project.root, one_process=False)
    story.nodes("""
    import logging
    def talk():
        logging.basicConfig(filename="run.log", level=logging.INFO)
        logging.info("logged")
        return 1
    """)
    story.settle()
    assert story.read("run.log") == "INFO:root:logged\n"


def test_an_interrupt_keeps_finished_nodes_and_the_file_that_was_being_replaced(local, capsys):
    local.write("a.txt", "mine")
    local.nodes("""
    def first(): return 1
    def second(first_out):
        open("a.txt", "w").close()
        raise KeyboardInterrupt
    """)
    with pytest.raises(KeyboardInterrupt):
        local.session.run()
    assert ".pipeline-magic/replaced/" in capsys.readouterr().err
    local.change("raise KeyboardInterrupt", "return 2")
    assert (local.go().ran, local.replaced()) == (["second"], ["mine"])


def test_a_chain_of_two_thousand_nodes_runs_and_is_reused(local):
    steps = [node(abs, f"v{n}", f"v{n + 1}", name=f"step{n}") for n in range(1999)]
    chain = pipeline([node(int, None, "v0"), *steps])
    assert len(local.session.run(chain).ran) == 2000
    assert len(local.session.run(chain).reused) == 2000
