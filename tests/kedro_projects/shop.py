"""A small project as Kedro's template lays it out."""

import re
import textwrap
from importlib.util import find_spec

import pytest

from tests.harness import Project, text_of

needs_kedro = pytest.mark.skipif(not find_spec("kedro"), reason="the kedro extra is not installed")

NODES = "src/shop/pipelines/sales/nodes.py"
PIPELINE = "src/shop/pipelines/sales/pipeline.py"
SETTINGS = "src/shop/settings.py"
CATALOG = "conf/base/catalog.yml"
PARAMETERS = "conf/base/parameters.yml"
ENVIRONMENTS = '"base_env": "base", "default_run_env": "local"'
ALL = {"price", "add_up", "count"}


def frame(project, library="kedro"):
    """All but the pipelines and their configuration."""
    project.write(
        "pyproject.toml",
        '[tool.kedro]\npackage_name = "shop"\nproject_name = "Shop"\nkedro_init_version = "1.0.0"',
    )
    for name in ("conf/local/.gitkeep", "src/shop/__init__.py", "src/shop/pipelines/__init__.py"):
        project.write(name, "")
    project.write("src/shop/__main__.py", "from kedro.framework.project import configure_project")
    project.write(SETTINGS, f"# HOOKS = (ProjectHooks(),)\nCONFIG_LOADER_ARGS = {{{ENVIRONMENTS}}}")
    project.write(
        "src/shop/pipeline_registry.py",
        f"""
        from {"kedro.framework.project" if library == "kedro" else library} import find_pipelines

        def register_pipelines():
            pipelines = find_pipelines(raise_errors=True)
            pipelines["__default__"] = sum(pipelines.values())
            return pipelines
        """,
    )


class Shop(Project):
    def __init__(self, root, library="kedro"):
        super().__init__(root, marked=False)
        self.library = library
        frame(self, library)
        self.write("data/orders.csv", "cost\n10\n20")
        self.write(PARAMETERS, "tax: {rate: 0.5}\nspare: 1")
        self.write(
            CATALOG,
            """
            orders: {type: pandas.CSVDataset, filepath: data/orders.csv}
            priced: {type: pandas.CSVDataset, filepath: data/priced.csv}
            """,
        )
        self.write("src/shop/pipelines/sales/__init__.py", "from .pipeline import create_pipeline")
        self.write(
            NODES,
            """
            def _gross(cost, rate):
                return cost * (1 + rate)

            def price(orders, rate):
                return orders.assign(price=_gross(orders.cost, rate))

            def add_up(priced):
                return float(priced.price.sum())

            def count(orders):
                return len(orders)
            """,
        )
        self.write(
            PIPELINE,
            f"""
            from {"kedro.pipeline" if library == "kedro" else library} import Node, Pipeline

            from .nodes import add_up, count, price

            def create_pipeline(**kwargs):
                return Pipeline([
                    Node(price, {{"rate": "params:tax.rate", "orders": "orders"}}, "priced", tags="money"),
                    Node(add_up, "priced", "total", name="add_up"),
                    Node(count, "orders", "size"),
                ])
            """,
        )
        self.session = self.context()

    def hook(self, methods, arguments="", top=""):
        """One class of hooks, listed in the settings."""
        library = "kedro.framework.hooks" if self.library == "kedro" else self.library
        body = textwrap.indent(re.sub(r"(?m)^def (?!_)", "@hook_impl\ndef ", text_of(methods)), "    ")
        self.write("src/shop/hooks.py", f"from {library} import hook_impl\n{top}\nclass Mine:\n{body}")
        self.write(SETTINGS, f"from shop.hooks import Mine\nHOOKS = (Mine({arguments}),)")

    def ran(self, **flags):
        return set(self.session.run(**flags).ran)

    def settle(self):
        self.ran()
        assert self.ran() == set()

    @property
    def total(self):
        return self.session.catalog.load("total")
