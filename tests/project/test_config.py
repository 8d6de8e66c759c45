import pytest

from pipeline_magic import Pipeline, load_context, node
from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.project.request import Request
from tests.harness import Project


def test_local_replaces_top_level_keys_of_base_and_an_env_replaces_local(project):
    project.write("conf/base/parameters.yml", "model: {depth: 1, rate: 1e-3}\nday: 2024-01-31")
    project.write("conf/base/parameters/more.yaml", "model: {trees: 5}")
    assert project.context().params == {"model": {"depth": 1, "rate": 0.001, "trees": 5}, "day": "2024-01-31"}

    project.write("conf/local/parameters.yml", "model: {depth: 2}")
    project.write("conf/prod/parameters.yml", "day: today")
    assert project.context().params["model"] == {"depth": 2}
    assert project.context(env="prod").params == {
        "model": {"depth": 1, "rate": 0.001, "trees": 5},
        "day": "today",
    }


def test_an_edit_applies_with_no_reload_and_changing_the_copy_changes_nothing(project):
    project.write("conf/base/parameters.yml", "sizes: [1]")
    context = project.context()
    context.params["sizes"].append(2)
    assert context.params == {"sizes": [1]}

    project.write("conf/base/parameters.yml", "sizes: [3]")
    assert context.catalog.load("params:sizes") == [3]


def test_nodes_get_nested_parameters_and_all_of_them(project):
    project.write("conf/base/parameters.yml", "a: {b: 1, c: 2}\nx.y: 3")
    gather = node(lambda *values: values, ["params:a.b", "params:x.y", "parameters"], "seen")
    context = project.context()

    seen = context.attempt(Request.of(pipeline=Pipeline([gather]), params={"a.c": 5}), keep=["seen"])

    assert seen.values["seen"][0] == (1, 3, {"a": {"b": 1, "c": 5}, "x.y": 3})


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a.b=1,c=x", {"a.b": 1, "c": "x"}),
        ("cols=[a,b],rate=1e-3", {"cols": ["a", "b"], "rate": 0.001}),
        ("on=true, name=Smith, J", {"on": True, "name": "Smith, J"}),
        ("url=https://example.invalid/a?b=1", {"url": "https://example.invalid/a?b=1"}),
        ("a:1,colour=#fff,empty=,none=null", {"a": 1, "colour": "#fff", "empty": "", "none": None}),
        ("zip='007'", {"zip": "007"}),
    ],
)
def test_parameters_on_the_command_line_read_as_yaml_values(typed, expected):
    assert Request.of(params=[typed]).params == expected


def test_a_key_defined_twice_is_refused_with_both_places(project):
    project.write("conf/base/parameters.yml", "a: 1\nb: 2\na: 3")
    with pytest.raises(DefinitionError, match=r"parameters.yml: `a` is defined twice, at line 1 and line 3"):
        project.context().catalog.load("parameters")

    project.write("conf/base/parameters.yml", "a: 1")
    project.write("conf/base/catalog.yml", "x: {type: MemoryDataset}")
    project.write("conf/base/catalog_more.yml", "\n# more\nx: {type: MemoryDataset}")
    with pytest.raises(
        DefinitionError, match=r"catalog.yml, line 1, and at conf/base/catalog_more.yml, line 2"
    ):
        project.context().catalog.list()


def test_files_saved_on_windows_read_the_same(project):
    project.write("conf/base/x", "")
    (project / "conf/base/Parameters.YML").write_bytes("\ufeffcity: Zürich\r\nn: 1\r\n".encode())

    assert project.context().params == {"city": "Zürich", "n": 1}


def test_bad_yaml_is_named_by_line_without_quoting_it(project):
    project.write("conf/local/credentials.yml", "db:\n  password: hunter2: x")

    with pytest.raises(DefinitionError, match=r"credentials.yml, line 2") as error:
        project.context().catalog.list()

    assert "hunter2" not in str(error.value)


def test_interpolation_fills_in_globals_variables_and_run_time_parameters(project, monkeypatch):
    monkeypatch.setenv("SHOP_CITY", "Oslo")
    project.write("conf/base/globals.yml", "folder: out")
    project.write("conf/base/parameters.yml", "city: ${oc.env:SHOP_CITY}\nagain: ${city}")
    project.write(
        "conf/base/catalog.yml",
        "name:\n  type: text.TextDataset\n  filepath: ${globals:folder}/${runtime_params:file,a}.txt",
    )
    write = Pipeline([node(str, "params:again", "name")])

    project.context().run(write, params={"file": "b"})

    assert project.read("out/b.txt") == "Oslo"
    project.write("conf/base/globals.yml", "")
    with pytest.raises(DefinitionError, match=r"catalog.yml, line 1.*`folder` has no value"):
        project.context().run(write)


def test_a_faulty_entry_stops_only_what_needs_it(project):
    project.write("conf/base/catalog.yml", "far: {type: absent_package.Dataset}")
    both = Pipeline([node(lambda: 1, None, "near", name="fine"), node(str, "far", "text", name="needy")])

    assert project.context().run(both, nodes="fine").ran == ["fine"]
    with pytest.raises(DefinitionError, match="needs the package `absent_package`"):
        project.context().run(both)


def test_an_unknown_dataset_is_refused_with_the_nearest_name(project):
    project.write("conf/base/catalog.yml", "orders: {type: MemoryDataset}")
    catalog = project.context().catalog

    with pytest.raises(DatasetError, match="Did you mean `orders`"):
        catalog.save("order", [1])
    assert not catalog.exists("orders")
    catalog.save("orders", [1])
    assert catalog.load("orders") == [1]


def test_a_changed_project_name_keeps_its_package_and_a_taken_name_is_avoided(tmp_path):
    renamed = Project(tmp_path / "clone-2", marked=False)
    renamed.write("src/shop/nodes/a.py", "")

    assert load_context(renamed.root).layout.package == "shop"
    assert Project(tmp_path / "json", marked=False).context().layout.package == "json_project"
    assert Project(tmp_path / "2024 report", marked=False).context().layout.package == "project_2024_report"
