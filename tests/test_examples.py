"""The main job on real data, in each of the ways a user runs it."""

import json
import shutil

import pytest

from tests import spaceflights
from tests.harness import LOAD, REPO, SHARED, Project, Tagged, needs_shared_data


def forget_results(project):
    shutil.rmtree(project / ".pipeline-magic")
    shutil.rmtree(project / "data/regressor.pickle")
    for file in (project / "data").glob("*.parquet"):
        file.unlink()


@needs_shared_data
def test_spaceflights_scores_the_same_in_a_kernel_from_the_notebook_and_from_its_module(project):
    notebook = spaceflights.set_up(project)
    score = f"R2 is {spaceflights.R2}"

    assert score in project.execute("notebooks/flights.ipynb")[-1].text
    assert len(project.run("notebooks/flights.ipynb").reused) == 6

    forget_results(project)
    from_notebook = project.run("notebooks/flights.ipynb")
    assert score in from_notebook.err
    assert len(from_notebook.ran) == 6
    assert not (project / "src").exists()

    project.cli("convert", "--all")
    notebook.unlink()
    forget_results(project)
    from_module = project.run()
    assert score in from_module.err
    assert len(from_module.ran) == 6
    catalog = project.context().catalog
    assert len(catalog.load("table")) == 6027
    assert catalog.load("r2") == pytest.approx(spaceflights.R2, abs=5e-7)


@needs_shared_data
def test_the_products_example_gives_nine_rows_of_json(project):
    project.write(
        "conf/base/catalog.yml",
        """
        sheet:
          type: pandas.ExcelDataSet
          filepath: data/products.xlsx
          Load_args: {engine: openpyxl}
        product_data:
          type: pandas.JSONDataSet
          filepath: data/out/prices.json
          save_args: {orient: records}
        """,
    )
    (project / "data").mkdir()
    shutil.copyfile(SHARED / "products/products.xlsx", project / "data/products.xlsx")
    project.notebook(
        "notebooks/products.ipynb",
        LOAD,
        Tagged("""
        def labelled(sheet):
            return sheet[sheet.Product.notna()]

        def in_stock(labelled):
            return labelled.query("Units > 0")

        def capitalised(in_stock):
            in_stock["Product"] = in_stock.Product.str.capitalize()
            return in_stock
        """),
        """
        %%node capitalised -> product_data
        def price(data):
            return data.assign(Price=data.pop("UnitCost") * (1 + data.pop("Margin")))
        """,
        "%pipeline run",
    )
    project.execute("notebooks/products.ipynb")
    in_kernel = project.read("data/out/prices.json")

    (project / "data/out/prices.json").unlink()
    project.cli("convert", "--all")
    assert project.run().ran == ["price"]

    rows = json.loads(project.read("data/out/prices.json"))
    assert rows == json.loads(in_kernel)
    assert len(rows) == 9
    assert list(rows[0]) == ["Item", "Product", "Category", "Units", "Price"]
    assert [row["Price"] for row in rows[:2]] == [6.0, 4.0]
    assert all(row["Product"] == row["Product"].capitalize() for row in rows)


def test_the_tutorial_notebook_runs_to_its_score_and_exports(tmp_path):
    folder = Project(tmp_path / "tutorial", marked=False)
    shutil.copy(REPO / "notebooks/spaceflights.ipynb", folder.root)

    shown = folder.process(REPO / "notebooks/show.py", "spaceflights.ipynb").out

    assert "6 ran" in shown
    assert "3 ran, 3 reused" in shown
    assert 0.7 < float(shown.split("R² = ")[1]) < 0.85
    folder.cli("convert", "--all")
    assert "invent_data" not in folder.read("src/tutorial/nodes/spaceflights.py")
    assert len(folder.run().reused) == 6
