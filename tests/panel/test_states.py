"""The panel through the lives of notebooks, kernels and pages."""

from playwright.sync_api import expect

from tests.harness import LOAD, Project
from tests.panel.lab import choose_kernel
from tests.panel.stories import HOLD, Story, step


def test_from_no_notebook_to_a_first_node_by_clicks(lab, project):
    lab.expect_connection("no-notebook")
    lab.open(project.notebook("new.ipynb", "x = 1"))

    lab.press("Load the extension")
    lab.press("Insert an example")
    lab.press("Run pipeline")
    lab.expect_states(make_numbers="fresh")
    assert lab.sources()[0] == LOAD

    lab.edit_cell(2, "%unload_ext pipeline_magic")
    lab.run_cell(2)
    lab.expect_connection("not-loaded")


def test_two_cells_in_an_empty_folder_draw_with_no_other_address(lab, project):
    lab.open(project.notebook("two.ipynb", LOAD, "%%node\ndef first():\n    return 1"))
    lab.run_all()

    lab.expect_states(first="stale")
    own = (lab.server.url, lab.server.url.replace("http:", "ws:"), "data:", "blob:")
    assert any("/user/x/lab/extensions/pipeline-magic/" in url for url in lab.requests)
    assert [url for url in lab.requests if not url.startswith(own)] == []


def test_a_kernel_without_the_package_or_with_another_version_says_so(lab, project):
    installing = "import sys; del sys.modules['pipeline_magic']"
    lab.open(choose_kernel(project.notebook("bare.ipynb", installing), "bare"))
    lab.expect_connection("not-installed")

    lab.run_all()
    lab.expect_connection("not-loaded")

    lab.execute("from pipeline_magic.ipython import panel; panel.PROTOCOL += 1")
    lab.press("Load the extension")
    lab.expect_connection("other-version")


def test_a_run_waits_for_a_busy_kernel(lab, project):
    story = Story(lab, project, step("a"), "")
    lab.expect_states(a="stale")
    lab.edit_cell(2, HOLD)
    lab.notebook("panel.content.activeCellIndex = 2; jupyterapp.commands.execute('notebook:run-cell')")
    expect(lab.panel).to_contain_text("Kernel busy")

    lab.press("Run pipeline")
    lab.press("Run pipeline")
    assert story.ran() == []
    story.release()
    assert story.finish() == ["a"]
    expect(lab.panel).not_to_contain_text("Kernel busy")


def test_results_outlive_a_restart_and_a_shutdown(lab, project):
    story = Story(lab, project, step("a"))
    assert story.run() == ["a"]

    lab.notebook("await panel.sessionContext.restartKernel()")
    lab.press("Load the extension")
    expect(lab.panel).to_contain_text("No nodes yet")
    assert len(lab.sources()) == 2
    lab.expect_marker(1, "node")
    lab.run_cell(1)
    lab.expect_states(a="fresh")
    assert story.run() == []

    lab.notebook("await panel.sessionContext.shutdown()")
    lab.press("Start a kernel")
    lab.expect_connection("not-loaded")


def test_a_kernel_that_crashes_in_a_run_comes_back_or_is_reported_dead(lab, project):
    story = Story(lab, project, step("a", does="os._exit(1)"), kernel="fragile")

    assert story.run() == ["a"]
    lab.expect_connection("not-loaded")
    expect(lab.outcome).to_contain_text("The kernel")

    lab.run_all()
    broken = project.write("broken", "")
    lab.press("Run pipeline")
    lab.expect_connection("dead")
    broken.unlink()
    lab.press("Restart the kernel")
    lab.expect_connection("not-loaded")


def test_a_reload_keeps_the_graph_even_during_a_run(lab, project):
    story = Story(lab, project, step("a"), step("b", "A", does=HOLD), step("c", "B"))
    lab.notebook("await panel.context.save()")

    lab.reload(story.path)
    lab.expect_states(a="stale")
    lab.press("Run pipeline")
    lab.expect_states(b="running")

    lab.reload(story.path)
    lab.expect_states(a="fresh", b="running")
    expect(lab.button("Stop")).to_be_visible()
    story.release()
    expect(lab.node("c")).to_have_attribute("data-last-run", "ran")
    expect(lab.button("Stop")).to_have_count(0)
    assert story.ran() == ["a", "b", "c"]
    lab.edit_cell(3, step("c", "B", value="2"))
    assert "c" in story.run()


def test_the_panel_follows_the_active_notebook_also_from_the_main_area(lab, project):
    first = Story(lab, Project(project / "first", marked=False), step("a", does=HOLD))
    lab.press("Run pipeline")
    lab.expect_states(a="running")

    second = Story(lab, Project(project / "second", marked=False), step("b"), step("c"))
    expect(lab.node("a")).to_have_count(0)
    assert second.run("Run only this node", on="b") == ["b"]

    lab.open(first.path)
    lab.expect_states(a="running")
    first.release()
    assert first.finish() == ["a"]

    lab.open(second.path)
    lab.press("Open in the main area")
    main = lab.page.locator("#pipeline-magic-main")
    main.get_by_role("button", name="Run pipeline", exact=True).click()
    expect(main.locator("[data-node=c]")).to_have_attribute("data-state", "fresh")
    assert second.ran() == ["c"]


def test_a_chain_of_2000_nodes_is_drawn(lab, project):
    project.write("pyproject.toml", '[tool.pipeline-magic]\npackage = "chain"')
    project.write(
        "src/chain/pipelines/long/__init__.py",
        """
        from pipeline_magic import Pipeline, node

        def add(number=0):
            return number + 1

        def create_pipeline():
            links = ((f"d{n}" if n else None, f"d{n + 1}", f"n{n}") for n in range(2000))
            return Pipeline([node(add, source, target, name=name) for source, target, name in links])
        """,
    )
    Story(lab, project)

    expect(lab.node("n0")).to_be_visible()
    lab.panel.get_by_title("Drag to move the view").click()
    expect(lab.node("n0")).to_have_count(0)
    assert 900 < int(lab.panel.locator("[data-node]").first.get_attribute("data-node")[1:]) < 1100

    lab.panel.get_by_role("searchbox").fill("n1999")
    lab.panel.get_by_role("searchbox").press("Enter")
    expect(lab.node("n1999")).to_be_visible()
