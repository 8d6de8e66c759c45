"""What the extension adds to a notebook: buttons, palette entries and inserted cells."""

from playwright.sync_api import expect

from tests.panel.stories import Story, step


def test_the_cell_button_makes_a_node_and_export_saves_then_converts(lab, project):
    lab.open(project.notebook("my sales.ipynb", "def total():\n    return 41"))
    lab.expect_connection("not-loaded")

    lab.cell(0).click()
    lab.cell(0).locator("[data-command='pipeline-magic:toggle-node']").click()
    lab.expect_states(total="stale")
    lab.expect_marker(1, "stale")
    assert lab.sources()[0] == "%load_ext pipeline_magic"
    assert lab.notebook("return cells[1].model.getMetadata('tags')") == ["node"]

    lab.edit_cell(1, "def total():\n    return 42")
    lab.page.locator(".jp-NotebookPanel-toolbar [data-command='pipeline-magic:export']").click()
    expect(lab.outcome).to_have_text("Exported my sales.ipynb.")
    (module,) = project.root.glob("src/*/nodes/my_sales.py")
    assert "return 42" in module.read_text("utf-8")
    assert "return 42" in project.read("my sales.ipynb")
    lab.command("apputils:dismiss-notification", id="")


def test_the_palette_runs_and_the_details_lead_back_to_the_notebook(lab, project):
    story = Story(lab, project, step("a", value="'forty-two'"), "def b(A):\n    note('b')\n    return 1")

    lab.select_cell(2)
    lab.palette("Make Cell a Node")
    lab.expect_states(b="stale")
    lab.palette("Run Pipeline")
    assert story.finish() == ["a", "b"]

    lab.select("a")
    lab.press("Go to the cell")
    assert lab.notebook("return panel.content.activeCellIndex") == 1
    lab.panel.locator("[data-dataset=A]").click()
    lab.press("Insert a cell that loads it")
    lab.run_cell(2)
    expect(lab.cell(2).locator(".jp-OutputArea")).to_contain_text("forty-two")
