"""The panel and the markers follow the notebook's cells and the project's files."""

import re

from playwright.sync_api import expect

from tests.harness import Tagged
from tests.panel.stories import Story, statements, step


def test_edited_cells_are_marked_and_a_run_uses_them(lab, project):
    scaled = "%%node A, params:factor -> B\ndef b(A, factor):\n    note(f'b={A * factor}')\n    return 0"
    story = Story(lab, project, "%%params\nfactor: 2", step("a"), scaled, "note('explored')")
    assert story.run() == ["a", "b=2", "explored"]
    lab.expect_marker(2, "fresh")

    lab.edit_cell(1, "%%params\nfactor: 3")
    lab.edit_cell(2, step("a", value="5"))
    lab.edit_cell(4, "note('explored_again')")
    lab.expect_marker(1, "edited")
    lab.expect_marker(2, "edited")
    expect(lab.node("a")).to_have_attribute("data-edited", "true")
    assert story.run() == ["a", "b=15"]
    lab.expect_marker(2, "fresh")

    lab.edit_cell(2, step("a", value="("))
    assert story.run() == []
    expect(lab.outcome).to_contain_text(re.compile("An edited cell failed. .*incomplete input"))
    lab.edit_cell(2, step("a", value="6"))
    assert story.run() == ["a", "b=18"]


def test_an_edited_statement_cell_runs_only_for_a_slice_that_uses_it(lab, project):
    story = Story(lab, project, statements("a", "1"), statements("b", "A + 1"), statements("side", "1"))
    assert story.ran() == ["a", "b", "side"]

    lab.edit_cell(1, statements("a", "2"))
    lab.edit_cell(2, statements("b", "A + 2"))
    lab.edit_cell(3, statements("side", "2"))
    assert story.run("Run up to here", on="b") == ["a", "b"]
    lab.expect_marker(2, "fresh")
    lab.expect_marker(3, "edited")


def test_registering_a_statement_cell_runs_nothing(lab, project):
    story = Story(lab, project, step("a"), statements("b", "A + 1"))
    assert story.ran() == ["a", "b"]
    lab.panel.get_by_label("Force").check()

    lab.edit_cell(1, step("a", value="2"))
    lab.edit_cell(2, statements("b", "A + 2"))
    assert story.run("Run only this node", on="b") == ["b"]
    lab.execute("note(f'B={B}')")
    assert story.ran() == ["B=3"]


def test_deleted_emptied_and_untagged_cells_lose_their_nodes_and_moved_ones_do_not(lab, project):
    tagged = Tagged("def tagged():\n    note('tagged')\n    return 1")
    story = Story(lab, project, step("moved"), step("emptied"), tagged, step("deleted"))
    lab.expect_states(deleted="stale")

    lab.select_cell(4)
    lab.command("notebook:delete-cell")
    expect(lab.node("deleted")).to_have_count(0)
    lab.select_cell(3)
    lab.palette("Remove Node Tag from Cell")
    lab.expect_marker(3, "edited")
    lab.edit_cell(2, "")
    lab.select_cell(1)
    lab.command("notebook:move-cell-down")

    assert story.run() == ["moved"]
    expect(lab.panel.locator("[data-node]")).to_have_count(1)
    expect(lab.page.locator("[data-pipeline-state]")).to_have_count(1)


def test_a_node_follows_its_file_when_lab_or_another_editor_saves_it(lab, project):
    project.write("pyproject.toml", '[tool.pipeline-magic]\npackage = "shop"')
    module = "src/shop/pipelines/prices/__init__.py"
    project.write(
        module,
        """
        from pipeline_magic import Pipeline, node

        def price():
            return 1

        def create_pipeline():
            return Pipeline([node(price, None, "prices", name="price")])
        """,
    )
    Story(lab, project, name="notebooks/story.ipynb")
    lab.press("Run pipeline")
    lab.expect_states(price="fresh")

    lab.select("price")
    lab.press("Go to the file")
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.content.editor?.getCursorPosition().line === 2"
    )
    lab.page.evaluate(
        """() => {
            const text = jupyterapp.shell.currentWidget.context.model.sharedModel;
            text.setSource(text.getSource().replace('return 1', 'return 2'));
        }"""
    )
    lab.command("docmanager:save")
    lab.expect_states(price="stale")

    project.write(module, project.read(module).replace("return 2", "return 1"))
    lab.page.evaluate("window.dispatchEvent(new Event('focus'))")
    lab.expect_states(price="fresh")


def test_the_panels_own_requests_cause_no_refresh(lab, project):
    story = Story(lab, project, step("a", does="print('said' * 2)"))
    lab.notebook(
        """window.sent = [];
        panel.sessionContext.session.kernel.anyMessage.connect((_, { msg, direction }) => {
            if (direction === 'send') sent.push(msg.content.data?.type ?? msg.header.msg_type);
        });"""
    )

    assert story.run() == ["a"]
    for _ in range(3):
        lab.select("a")
        expect(lab.panel.get_by_role("region", name="Details")).to_contain_text("saidsaid")
        lab.panel.locator("[data-dataset=A]").click()
        expect(lab.panel.get_by_role("region", name="Details")).to_contain_text("Preview")
    lab.page.wait_for_function("sent.includes('refresh')")

    sent = lab.page.evaluate("sent")
    # One follows the run, and one may still be owed for the notebook's cells.
    assert sent.count("refresh") <= 2 < sent.count("details")
