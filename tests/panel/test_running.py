"""The run buttons, judged by what really ran."""

import re

from playwright.sync_api import expect

from pipeline_magic.engine.runners import RUNNERS
from tests.panel.stories import HOLD, Story, step

#   a -> b -> c -> d
#    `-> side
BRANCHES = [
    step("a"),
    step("b", "A"),
    step("c", "B", "--tags late"),
    step("d", "C"),
    step("side", "A", "--tags late"),
]
THREADED = "import threading; threading.current_thread() is threading.main_thread() or note('threaded')"


def test_a_slice_brings_its_upstream_up_to_date_and_nothing_else(lab, project):
    story = Story(lab, project, *BRANCHES)
    lab.expect_states(a="stale", side="stale")
    assert story.ran() == []

    assert story.run("Run up to here", on="b") == ["a", "b"]
    lab.expect_states(a="fresh", b="fresh", c="stale", side="stale")
    assert story.run("Run only this node", on="c") == ["c"]
    assert story.run() == ["d", "side"]
    lab.expect_states(d="fresh", side="fresh")
    assert story.run() == []
    expect(lab.outcome).to_contain_text("reused")


def test_each_button_forces_exactly_its_slice_with_the_chosen_runner(lab, project):
    story = Story(lab, project, *BRANCHES[:-1], step("side", "A", "--tags late", does=THREADED))
    assert story.run() == ["a", "b", "c", "d", "side"]
    lab.panel.get_by_label("Force").check()

    assert story.run() == ["a", "b", "c", "d", "side"]
    assert story.run("Run only this node", on="b") == ["b"]
    assert story.run("Run up to here", on="c") == ["a", "b", "c"]
    assert story.run("Run from here", on="b") == ["b", "c", "d"]
    lab.select("c", modifiers=["Shift"])
    assert story.run("Run between") == ["b", "c"]
    lab.panel.get_by_label("Tag", exact=True).select_option("late")
    assert story.run("Run tag") == ["c", "side"]

    runners = lab.panel.get_by_role("combobox", name="Runner")
    runners.select_option("ThreadRunner")
    expect(runners.locator("option")).to_have_text(list(RUNNERS))
    assert story.run("Run tag") == ["c", "side", "threaded"]
    runners.select_option("SequentialRunner")
    assert story.run("Run tag") == ["c", "side"]
    lab.press("Dismiss")
    expect(lab.outcome).to_have_count(0)


def test_a_failure_in_a_slice_shows_and_the_run_goes_on_from_it(lab, project):
    table = step("a", does="import pandas", value="pandas.DataFrame({'x': range(37)})")
    broken = step("b", "A", does="raise ValueError('no such price')")
    story = Story(lab, project, table, broken, *BRANCHES[2:])

    assert story.run("Run up to here", on="c") == ["a", "b"]
    lab.expect_states(a="fresh", b="failed", c="blocked", side="stale")
    expect(lab.node("a")).to_contain_text("37")
    expect(lab.node("b")).to_contain_text("no such price")
    expect(lab.outcome).to_contain_text("b failed: ValueError: no such price")
    expect(lab.outcome).to_contain_text("1 failed, 1 blocked, 1 ran")
    lab.expect_marker(2, "failed")
    lab.expect_marker(3, "blocked")

    lab.edit_cell(2, step("b", "A"))
    assert story.run("Run from here", on="b") == ["b", "c", "d"]
    lab.expect_states(b="fresh", d="fresh", side="stale")


def test_a_run_is_live_and_stops(lab, project):
    story = Story(lab, project, step("a", does="print('hello')"), step("b", "A", does=HOLD), step("c", "B"))
    counts = "return cells.map(cell => cell.model.executionCount)"
    before = lab.notebook(counts)

    lab.press("Run pipeline")
    lab.expect_states(a="fresh", b="running")
    lab.expect_marker(2, "running")
    expect(lab.panel).to_contain_text("1 of 3")
    lab.panel.get_by_text("Log", exact=True).click()
    expect(lab.panel.get_by_role("region", name="Latest run")).to_contain_text("hello")
    lab.press("Stop")
    assert "c" not in story.finish()
    expect(lab.outcome).to_have_text("Stopped.")
    expect(lab.node("b")).not_to_have_attribute("data-state", "running")

    story.release()
    assert story.run() == ["b", "c"]
    assert lab.notebook(counts) == before


def test_names_errors_and_previews_stay_text(lab, project):
    markup = "<img src=x onerror=window.injected=1>"
    name = "{1+1}$os $$os'$os\"<b> #"
    project.write(
        "src/story_package/pipelines/odd/__init__.py",
        f"""
        import logging
        from pipeline_magic import Pipeline, node

        def odd():
            logging.getLogger("ran").warning("odd")
            return {markup!r}

        def create_pipeline():
            return Pipeline([node(odd, None, "text", name={name!r})])
        """,
    )
    project.write("pyproject.toml", '[tool.pipeline-magic]\npackage = "story_package"')
    story = Story(lab, project, step("bad", does=f"print({markup!r}); raise ValueError({markup!r})"))

    assert story.run("Run only this node", on=name) == ["odd"]
    copy = lab.button(re.compile("^Copy .* --only$")).get_attribute("aria-label")
    lab.execute(f"{copy.removeprefix('Copy ')} --force")
    assert story.ran() == ["odd"]
    lab.panel.locator("[data-dataset=text]").click()
    expect(lab.panel.get_by_role("region", name="Details")).to_contain_text(markup)
    assert story.run("Run only this node", on="bad") == ["bad"]
    expect(lab.outcome).to_contain_text(markup)
    expect(lab.panel.get_by_role("region", name="Details")).to_contain_text("Traceback")
    expect(lab.panel.locator("img, b")).to_have_count(0)
    assert lab.page.evaluate("window.injected") is None
