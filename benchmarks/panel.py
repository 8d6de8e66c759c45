"""The side panel in a real JupyterLab, timed inside the page."""

import os
import shutil
from collections import defaultdict

from benchmarks.common import agree, report
from benchmarks.many_nodes import steps

PIPELINE = """
from pipeline_magic import Pipeline, node

from shop import steps


def create_pipeline():
    functions = {name: f for name, f in vars(steps).items() if name[0] == "n"}
    return Pipeline(node(f, list(f.__code__.co_varnames), name) for name, f in functions.items())
"""

# Sets `timing` to the seconds from a kernel message, or a click, to the first frame that matches `selector`.
STOPWATCH = """({start, node, selector}) => {
    let started;
    const begin = () => (started ??= performance.now());
    document.addEventListener('pointerdown', () => start === 'click' && begin(), {capture: true, once: true});
    notebookPanel.sessionContext.session.kernel.anyMessage.connect((_, {msg: {content: {data}}}) => {
        if (data?.type === start && (!node || data.statuses[node])) begin();
    });
    window.timing = new Promise(resolve => {
        const observer = new MutationObserver(() => {
            if (document.querySelector(selector)) {
                observer.disconnect();
                // A task that is queued from an animation frame runs once that frame is painted.
                requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)));
            }
        });
        observer.observe(document.body, {subtree: true, childList: true, attributeFilter: ['data-state']});
    });
}"""


def timed(lab, action, start, selector, node=None):
    lab.page.evaluate(STOPWATCH, {"start": start, "node": node, "selector": selector})
    action()
    # Playwright's own waiting searches the page, and so would take time from the panel.
    return lab.page.evaluate("timing")


def state_change(lab, node):
    """From the first message about a stale node that is run, to its card showing another state."""
    selector = f"[data-node={node}]:not([data-state=stale])"
    code = f"%pipeline run --nodes {node} --only"
    seconds = timed(lab, lambda: lab.execute(code), "status", selector, node)
    lab.expect_states(**{node: "fresh"})
    return seconds


def edit(lab, notebook):
    """From the arrival of the whole graph, which is how an edit is told, to a fresh card turning stale."""
    node = lab.panel.locator("[data-node][data-state=fresh]").first.get_attribute("data-node")
    module = notebook.parent / "src/shop/steps.py"
    before, header, after = module.read_text("utf-8").partition(f"def {node}(")
    module.write_text(before + header + after.replace("return ", "return 1 + ", 1), "utf-8")
    return timed(lab, lambda: lab.execute("pass"), "graph", f"[data-node={node}][data-state=stale]")


def one_round(lab, notebook, count):
    lab.open(notebook)
    lab.button("Load the extension").wait_for()
    yield "first paint, from the graph's arrival", timed(lab, lab.run_all, "graph", "[data-node]")

    # A hidden panel keeps what it drew, so it is emptied first.
    lab.execute("%unload_ext pipeline_magic")
    lab.expect_connection("not-loaded")
    tab = lab.page.locator(".jp-SideBar [data-id=pipeline-magic-panel]")
    tab.click()
    lab.run_all()
    lab.page.wait_for_function("jupyterapp.commands.isEnabled('pipeline-magic:run')")
    yield "first paint, from the click that opens it", timed(lab, tab.click, "click", "[data-node]")

    stale = lab.panel.locator("[data-node][data-state=stale]").first
    yield "a state change, as the panel opens", state_change(lab, stale.get_attribute("data-node"))
    lab.button("Fit the graph").click()
    yield "a state change, with every node in view", state_change(lab, stale.get_attribute("data-node"))
    yield "a state change after an edit, with every node in view", edit(lab, notebook)
    agree([lab.panel.locator("[data-node]").count(), count])
    lab.close_all()


def measure(folder, options, count=1000):
    """PIPELINE_MAGIC_BUILD names a build of the extension to measure instead of the committed one."""
    from playwright.sync_api import sync_playwright

    from tests.harness import LOAD, Project
    from tests.panel.lab import PREBUILT, Lab, Server, launch_browser

    server = Server(folder, os.environ.get("PIPELINE_MAGIC_BUILD", PREBUILT))
    samples = defaultdict(list)
    try:
        with sync_playwright() as playwright:
            lab = Lab(launch_browser(playwright, shutil.which("chromium")), server)
            for repeat in range(options.repeats):
                project = Project(server.root / f"round{repeat}")
                project.write("src/shop/__init__.py", "")
                project.write("src/shop/steps.py", steps(count))
                project.write("src/shop/pipelines/many/__init__.py", PIPELINE)
                for name, seconds in one_round(lab, project.notebook("panel.ipynb", LOAD), count):
                    samples[name].append(seconds)
    finally:
        server.stop()
    report(f"W10 the panel with {count:,} nodes", samples)
