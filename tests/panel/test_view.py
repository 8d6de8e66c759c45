"""The panel's own behaviour: what it shows, narrows and highlights. One notebook serves every test."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import LOAD, Project

MARKUP = "<img src=x>"
CELLS = [
    LOAD,
    "import pandas as pd",
    "%%params\nrate: 2",
    "%%catalog\ntotal: {type: pickle.PickleDataset, filepath: total.pickle, versioned: true}",
    f"%%node\ndef orders():\n    return pd.DataFrame({{'item': ['{MARKUP}', 'tea'], 'price': [3, 4]}})",
    "%%node orders, params:rate -> taxed --tags money\ndef tax(table, rate):\n    return table.price * rate",
    "%%node --tags money\ndef total(taxed):\n    return taxed.sum()",
    "%%node --namespace eu --pipeline regions\ndef count(orders):\n    return len(orders)",
    "%%node --namespace eu --pipeline regions\ndef double(count):\n    return 2 * count",
    "%pipeline run",
]
TAX = 5
NODES = {"orders", "tax", "total", "eu.count", "eu.double"}


@pytest.fixture(scope="module")
def opened(shared_lab, server):
    shared_lab.open(Project(server.root / "view", marked=False).notebook("shop.ipynb", *CELLS))
    shared_lab.run_all()
    yield shared_lab
    shared_lab.close_all()


@pytest.fixture
def lab(opened):
    """With every node fresh. Unloading the extension drops the filters and the selection."""
    opened.page.mouse.move(0, 0)
    opened.execute("%unload_ext pipeline_magic")
    opened.expect_connection("not-loaded")
    opened.execute(LOAD)
    opened.expect_states(**dict.fromkeys(NODES, "fresh"))
    return opened


@pytest.fixture
def stale_tax(lab):
    lab.edit_cell(TAX, CELLS[TAX] + " + 1")
    lab.run_cell(TAX)
    lab.expect_states(tax="stale", total="waiting")
    yield
    lab.edit_cell(TAX, CELLS[TAX])
    lab.run_cell(TAX)


def expect_nodes(lab, names, having=""):
    nodes = lab.panel.locator(f"[data-node]{having}")
    for name in names:
        expect(nodes.and_(lab.node(name))).to_have_count(1)
    expect(nodes).to_have_count(len(names))


def dataset(lab, name):
    return lab.panel.locator(f"[data-dataset='{name}']")


def details(lab):
    return lab.panel.get_by_role("region", name="Details")


def test_search_marks_the_matches_and_enter_steps_through_them(lab):
    search = lab.panel.get_by_role("searchbox")
    search.fill("EU.")
    expect_nodes(lab, {"eu.count", "eu.double"}, "[data-emphasis=match]")
    for name in ("eu.count", "eu.double"):
        search.press("Enter")
        expect_nodes(lab, {name}, "[aria-selected=true]")
    search.press("Escape")
    expect_nodes(lab, set(), "[data-emphasis]")


def test_filters_narrow_the_graph_and_the_commands(lab):
    lab.panel.get_by_role("combobox", name="Pipeline").select_option("regions")
    expect_nodes(lab, {"eu.count", "eu.double"})
    expect(lab.button("Copy %pipeline run --pipeline regions")).to_be_visible()

    lab.panel.get_by_role("combobox", name="Tag").select_option("money")
    lab.button("Clear the filters").click()
    expect_nodes(lab, NODES)

    lab.panel.get_by_role("combobox", name="Tag").select_option("money")
    expect_nodes(lab, {"tax", "total"})
    expect(lab.button("Copy %pipeline run --tags money")).to_be_visible()


def test_a_hidden_panel_keeps_its_view_and_catches_up_when_shown(lab, stale_tax):
    lab.panel.get_by_role("combobox", name="Tag").select_option("money")
    lab.press("Zoom in")
    viewport = lab.panel.locator(".react-flow__viewport")
    zoomed = viewport.get_attribute("style")

    lab.page.evaluate("jupyterapp.shell.collapseRight()")
    lab.edit_cell(TAX, CELLS[TAX])
    lab.run_cell(TAX)
    lab.expect_marker(TAX, "fresh")
    lab.expect_states(tax="stale")
    lab.command("pipeline-magic:show")

    lab.expect_states(tax="fresh")
    expect_nodes(lab, {"tax", "total"})
    expect(viewport).to_have_attribute("style", zoomed)


def test_a_collapsed_namespace_hides_its_nodes_and_inner_datasets(lab):
    lab.button("Namespaces").click()
    lab.button("Collapse eu").click()
    expect_nodes(lab, {"orders", "tax", "total"})
    expect(dataset(lab, "eu.count")).to_have_count(0)
    expect(dataset(lab, "eu.double")).to_have_count(1)

    lab.panel.locator("[data-namespace=eu]").dblclick()
    expect_nodes(lab, NODES)


def test_datasets_can_be_hidden(lab):
    expect(dataset(lab, "params:rate")).to_have_attribute("data-kind", "parameter")
    lab.button("Hide datasets").click()
    expect(lab.panel.locator("[data-dataset]")).to_have_count(0)
    expect_nodes(lab, NODES)


def test_hovering_or_focusing_a_button_highlights_what_would_run(lab, stale_tax):
    lit = "[data-emphasis=would-run]"
    lab.node("total").click()
    lab.button("Run from here").hover()
    expect_nodes(lab, {"tax", "total"}, lit)
    lab.button("Run only this node").hover()
    expect_nodes(lab, {"total"}, lit)
    expect(lab.panel.get_by_role("tooltip")).to_contain_text("%pipeline run --nodes total --only")

    lab.panel.get_by_label("Force", exact=True).check()
    expect_nodes(lab, set(), lit)
    lab.page.keyboard.press("Shift+Tab")
    expect_nodes(lab, NODES, lit)


def test_a_stale_node_shows_why_and_its_details_follow_its_status(lab, stale_tax):
    lab.node("tax").click()
    expect(details(lab)).to_contain_text("its code changed")
    expect(details(lab).locator(".pm-added")).to_contain_text("rate + 1")

    lab.edit_cell(TAX, CELLS[TAX] + " + 2")
    expect(lab.node("tax")).to_have_attribute("data-edited", "true")
    lab.run_cell(TAX)
    expect(details(lab).locator(".pm-added")).to_contain_text("rate + 2")


def test_a_dataset_named_like_its_node_has_its_own_preview_in_plain_text(lab):
    dataset(lab, "orders").click()
    expect(details(lab).get_by_role("cell", name=MARKUP)).to_be_visible()
    expect(details(lab)).to_contain_text("2 × 2")
    expect(lab.panel.locator("img")).to_have_count(0)
    expect_nodes(lab, set(), "[aria-selected=true]")
    for part in (lab.panel.locator(".pm-panel"), details(lab)):
        assert part.evaluate("part => part.scrollWidth <= part.clientWidth")


def test_a_versioned_dataset_lists_its_versions_beside_a_text_preview(lab):
    dataset(lab, "total").click()
    (version,) = (lab.server.root / "view/total.pickle").glob("2*")

    expect(details(lab).get_by_role("region", name="Versions")).to_contain_text(version.name)
    expect(details(lab).get_by_role("region", name="Preview")).to_contain_text("14")


def test_the_keyboard_walks_the_graph_and_selects_a_range(lab):
    lab.node("tax").click()
    keys = lab.page.keyboard
    keys.press("ArrowDown")
    expect(dataset(lab, "taxed")).to_have_attribute("aria-selected", "true")
    keys.press("ArrowDown")
    expect_nodes(lab, {"total"}, "[aria-selected=true]")

    keys.press("Shift+ArrowUp")
    keys.press("Shift+ArrowUp")
    expect(lab.button("Copy %pipeline run --from-nodes tax --to-nodes total")).to_be_visible()

    keys.press("Enter")
    expect(lab.cell(TAX)).to_have_class(re.compile("jp-mod-active"))
    lab.panel.get_by_role("listbox").press("Escape")
    expect(details(lab)).to_have_count(0)
