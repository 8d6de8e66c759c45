"""Decorators, generators and namespaces, as they run."""

import re

import pytest

from pipeline_magic import Pipeline, SequentialRunner, node
from pipeline_magic.errors import DatasetError

MODULE = "src/shop/nodes/steps.py"
CATALOG = "conf/base/catalog.yml"


def write(project, source, pipeline):
    project.write(MODULE, source)
    header = "from pipeline_magic import Pipeline, node, pipeline\n"
    project.write(MODULE, f"{header}{project.read(MODULE)}def create_pipeline():\n    return {pipeline}")
    return project.context()


def test_decorators_apply_outermost_first_and_count_as_code(project):
    context = write(
        project,
        """
        def double(func):
            return lambda: func() * 2
        def bump(func):
            return lambda: func() + 1
        def ten():
            return 10
        def one():
            return 1
        """,
        "Pipeline([node(ten, None, 'a').decorate(double, bump), node(one, None, 'b')]).decorate(bump)",
    )
    assert (context.run().ran, context.compute("a"), context.compute("b")) == (["ten", "one"], 23, 2)

    project.edit(MODULE, "* 2", "* 3")

    assert (context.run().ran, context.compute("a")) == (["ten"], 34)


@pytest.mark.parametrize(
    ("name", "logged"), [("log_time", r"add took \d+\.\d+ s"), ("mem_profile", r"add peaked at \d+\.\d MB")]
)
def test_the_shipped_decorators_log_and_leave_reuse_as_it_is(project, capsys, name, logged):
    project.write("conf/base/parameters.yml", "n: 1")
    context = write(
        project,
        f"from pipeline_magic.decorators import {name}\ndef add(n):\n    return n + 1",
        f"Pipeline([node(add, {{'n': 'params:n'}}, 'sum')]).decorate({name})",
    )
    assert context.compute("sum") == 2
    assert re.search(logged, capsys.readouterr().out)
    assert context.run().ran == []

    project.edit(MODULE, "n + 1", "n + 2")

    assert context.compute("sum") == 3


CHUNKS = """
import pandas as pd
def rows():
    for n in range(3):
        yield pd.DataFrame({"n": [n]}), f"{n};"
def total(table, text):
    return int(table.n.sum()), text
"""
CHUNKED = "Pipeline([node(rows, None, ['table', 'text']), node(total, ['table', 'text'], 'total')])"
TEXT = "text: {type: text.TextDataset, filepath: data/text.txt}"


@pytest.mark.parametrize("kind", ["CSV", "Parquet"])
def test_a_generators_chunks_make_one_value_and_a_failure_keeps_the_last(project, kind):
    project.write(CATALOG, f"table: {{type: pandas.{kind}Dataset, filepath: data/table}}\n{TEXT}")
    context = write(project, CHUNKS, CHUNKED)
    assert (context.compute("total"), context.run().ran) == ((3, "0;1;2;"), [])
    assert context.compute("total", force=True) == (3, "0;1;2;")

    project.edit(MODULE, "[n]", "[1 // (1 - n)]")
    with pytest.raises(ZeroDivisionError):
        context.run()

    assert list(context.catalog.load("table").n) == [0, 1, 2]


def test_hooks_hear_of_each_chunk_and_may_change_it(project):
    project.write(CATALOG, f"table: {{type: pandas.CSVDataset, filepath: data/table.csv}}\n{TEXT}")
    project.write(
        "src/shop/hooks.py",
        """
        from pipeline_magic import hook_impl
        class Scale:
            @hook_impl
            def before_dataset_saved(self, dataset_name, data):
                if dataset_name == "table":
                    data["n"] *= 10
        """,
    )

    assert write(project, CHUNKS, CHUNKED).compute("total") == (30, "0;1;2;")


def test_chunks_with_no_entry_are_a_list_and_a_type_that_cannot_join_them_says_so(project):
    context = write(project, CHUNKS, "Pipeline([node(rows, None, ['table', 'text'])])")
    assert context.compute("text") == ["0;", "1;", "2;"]

    project.write(CATALOG, "text: {type: json.JSONDataset, filepath: data/text.json}")

    with pytest.raises(DatasetError, match="cannot join"):
        context.run()


def test_nested_namespaces_have_their_own_parameters_results_and_slices(project):
    project.write("conf/base/parameters.yml", "eu: {fr: {n: 1}, de: {n: 2}}")
    context = write(
        project,
        "def tens(n):\n    return n * 10\nBASE = Pipeline([node(tens, 'params:n', 'tens')], name='sums')",
        "pipeline(pipeline(BASE, namespace='fr') + pipeline(BASE, namespace='de'), namespace='eu')",
    )
    assert context.run(namespaces="eu.de").ran == ["eu.de.tens"]
    assert context.run(namespaces="eu", tags="sums").ran == ["eu.fr.tens"]

    project.edit("conf/base/parameters.yml", "n: 2", "n: 3")

    assert (context.run().ran, context.compute("eu.de.tens")) == (["eu.de.tens"], 30)


def test_a_runner_takes_the_catalog_of_a_context(project):
    project.write("conf/base/parameters.yml", "side: -3")
    catalog = project.context().catalog

    outputs = SequentialRunner().run(Pipeline([node(abs, "params:side", "length")]), catalog)

    assert outputs["length"].load() == 3
    assert catalog.load("length") == 3
