import pytest

from pipeline_magic import Pipeline, node
from tests.harness import Project

PART = """
from pipeline_magic import Pipeline, node

def {name}():
    return "{value}"

def create_pipeline(**kwargs):
    return Pipeline([node({name}, None, "{name}_out")])
"""


@pytest.fixture
def parts(project):
    project.write("src/shop/pipelines/one/__init__.py", PART.format(name="one", value=1))
    project.write("src/shop/nodes/two.py", PART.format(name="two", value=2))
    project.write("src/shop/nodes/by_hand.py", "def helper():\n    return 3")
    return project


def names(project):
    return {key: [node.name for node in each.nodes] for key, each in project.context().pipelines.items()}


def test_with_no_registry_everything_is_found_and_summed(parts):
    assert names(parts) == {"__default__": ["one", "two"], "one": ["one"], "two": ["two"]}


def test_a_registry_may_use_find_pipelines(parts):
    parts.write(
        "src/shop/pipeline_registry.py",
        """
        from pipeline_magic import find_pipelines

        def register_pipelines():
            pipelines = find_pipelines()
            pipelines["__default__"] = sum(pipelines.values()) - pipelines["two"]
            return pipelines
        """,
    )

    assert parts.run().ran == ["one"]
    assert parts.run("--pipeline", "two").ran == ["two"]


def test_create_pipelines_in_pipeline_py_is_a_registry_too(parts):
    parts.write(
        "src/shop/pipeline.py",
        """
        from pipeline_magic import Pipeline, node
        from shop.nodes.by_hand import helper

        def create_pipelines(**kwargs):
            own = Pipeline([node(helper, None, "x"), node(helper, None, "y")], name="mine")
            return {"own": own, "__default__": own}
        """,
    )

    assert parts.run("--tag=mine").ran == ["helper__x", "helper__y"]


def test_a_module_added_later_is_found_with_no_reload(parts):
    context = parts.context()
    assert context.run().ran == ["one", "two"]

    parts.write("src/shop/nodes/three.py", PART.format(name="three", value=3))

    assert context.run().ran == ["three"]


def test_two_projects_with_one_package_name_do_not_mix_in_one_process(parts, tmp_path):
    other = Project(tmp_path / "other")
    other.write("src/shop/nodes/two.py", PART.format(name="two", value="other"))
    first, second = parts.context(), other.context()

    assert [context.compute("two_out") for context in (first, second, first)] == ["2", "other", "2"]


def test_what_a_given_pipeline_made_can_be_loaded_and_computed(project, capsys):
    project.write("conf/base/parameters.yml", "n: 2")
    context = project.context()
    context.run(Pipeline([node(lambda n: n * 10, "params:n", "tens")]))
    assert (context.catalog.load("tens"), context.catalog.list()) == (20, ["tens"])

    project.write("conf/base/parameters.yml", "n: 3")

    assert context.catalog.load("tens") == 20
    assert "out of date" in capsys.readouterr().err
    assert context.compute("tens") == 30
