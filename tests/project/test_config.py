import json
import random

import pytest

from pipeline_magic import Pipeline, load_context, node
from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.project.config import Config, ConfigText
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


KEDRO_CONF = {
    "base/globals.yml": "root: data\nsizes: [1, 2]\nflag: true\nagain: ${root}/x",
    "local/globals.yml": "flag: false",
    "base/parameters.yml": r"""
        _shared: &shared {depth: 1, rate: 1e-3}
        model: {<<: *shared, depth: 2, twice: "${.depth}${.depth}", up: "${..name}"}
        name: ${globals:again}/${model.depth}-${globals:flag}
        sizes: ${globals:sizes}
        text: is ${globals:sizes} and ${sizes[0]}
        which: depth
        chosen: ${model.${which}}
        fallback: ${globals:absent,${runtime_params:city,Rome}}
        number: ${runtime_params:n,5}
        escaped: \${name}
        unset: ???
        7: seven
    """,
    "base/parameters/more.json": '{"model": {"trees": 5}, "copy": "${_shared}"}',
    "local/parameters_mine.yml": "which: rate",
    "base/catalog.yml": "_t: {type: text.TextDataset}\na: {type: '${_t.type}', filepath: '${globals:root}'}",
    "base/team/catalog_b.yml": "b: {type: text.TextDataset, filepath: b, versioned: true}",
    "local/catalog.yml": "b: {type: json.JSONDataset, filepath: '${runtime_params:city,b}'}",
}


@pytest.mark.parametrize("overrides", [{}, {"city": "Oslo", "n": 9}])
def test_configuration_reads_as_in_kedro(project, overrides):
    from kedro.config import OmegaConfigLoader

    for name, text in KEDRO_CONF.items():
        project.write(f"conf/{name}", text)
    ours = Config(project.context().layout, overrides=overrides)
    theirs = OmegaConfigLoader(project / "conf", None, overrides, base_env="base", default_run_env="local")

    assert ours.params == theirs["parameters"]
    assert {name: ours.catalog.entry(name) for name in ours.catalog} == theirs["catalog"]


def test_credentials_take_environment_variables_and_a_missing_one_is_named(project, monkeypatch):
    project.write("conf/local/credentials.yml", "db:\n  con: sqlite:///${oc.env:SHOP_DB}")
    project.write(
        "conf/base/catalog.yml", "t: {type: pandas.SQLQueryDataset, sql: SELECT 1, credentials: db}"
    )
    with pytest.raises(DefinitionError, match=r"credentials.yml, line 1.*`db.con`.*`SHOP_DB` is not set"):
        project.context().catalog.load("t")

    monkeypatch.setenv("SHOP_DB", ":memory:")
    assert project.context().catalog.load("t").iat[0, 0] == 1


def test_json_configuration_reads_as_json(project):
    values = {"face": '\U0001f600 "x" \\ \x00\u2028', "big": float("inf"), "word": "NaN", "n": [1e-7, None]}
    project.write("conf/base/parameters.json", json.dumps(values, indent="\t"))
    assert project.context().params == values


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("credentials.json", '{\n// hunter2\n"a": 1}', "line 2: .*not valid JSON.*Remove the comment"),
        ("credentials.json", '{"a": "hunter2",\n}', "line 1: .*trailing comma"),
        ("credentials.json", '{"a": 1,\n"a": 2}', "twice, at line 1 and line 2"),
        ("credentials.yml", "```yaml\na: hunter2\n```", "line 1: .*code fence"),
        ("credentials.yml", "a:\n\tb: hunter2", "line 2: .*not tabs"),
        ("credentials.yml", "a:\n  b:\u00a0hunter2", "line 2: .*no-break space"),
        ("credentials.yml", "a:\n\u00a0\u00a0b: hunter2", "line 2: .*no-break space"),
        ("credentials.yml", "a: !hunter2", "line 1: .*in quotes"),
        ("credentials.yml", "a: *hunter2", "line 1: .*in quotes"),
        ("credentials.yml", "a: !!int hunter2", "in quotes"),
        ("credentials.yml", "a: x${hunter2", "line 1: .*cannot be filled in"),
        ("credentials.yml", "a: x${hunter2}", "line 1: .*cannot be filled in"),
        ("parameters.yml", "a: ${b}\nb: ${a}", "line 1: .*cannot be filled in"),
        ("parameters.yml", "a: &a [*a]", "inside its own anchor"),
    ],
)
def test_a_slip_is_named_with_its_cause_and_never_quoted(project, name, text, message):
    project.write(f"conf/local/{name}", text)
    with pytest.raises(DefinitionError, match=message) as error:
        project.context().catalog.list()
    assert "hunter2" not in str(error.value)


def test_any_text_gives_values_or_our_own_error(project):
    pieces = [
        *"[]{}:,-?&*!|>'\"#%@=\\\t\0",
        ": ",
        "\n",
        "\n  ",
        "a",
        "b",
        "1",
        "<<",
        "!!set",
        "0x",
        "${",
        ".",
    ]
    choose = random.Random(0).choices
    layout, outcomes = project.context().layout, set()
    for _ in range(1500):
        cell = ConfigText("parameters", "cell", "a: " + "".join(choose(pieces, k=6)))
        try:
            outcomes.add(type(Config(layout, cells=[cell]).params))
        except DefinitionError:
            outcomes.add(DefinitionError)
    assert outcomes == {dict, DefinitionError}


def _doubling(step):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {step.replace('N', str(n))}\n" for n in range(35)
    )


CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from pipeline_magic import load_context
from pipeline_magic.errors import PipelineMagicError
for env in sys.argv[1:]:
    try:
        load_context(env=env).catalog.load("data")
    except PipelineMagicError as error:
        print(error)
"""


def test_past_a_limit_comes_a_refusal_under_a_cap_on_memory_and_time(project):
    cases = [
        ("parameters.yml", _doubling("[*aN, *aN]"), "aliases repeat more than 500,000 values"),
        ("catalog.yml", _doubling("{<<: [*aN, *aN]}"), "aliases repeat more than"),
        ("parameters.yml", f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 10**4}]", "5 MB of text"),
        ("parameters.yml", _doubling("'${aN}${aN}'"), "references up to"),
        ("parameters.yml", _doubling("['${..aN}', '${..aN}']"), "references up to"),
        ("parameters.yml", "".join(f"a{n}: ${{a{n + 1}}}\n" for n in range(3000)), "too many others"),
        ("parameters.yml", "a: " + "[" * 10**6, "more than 40 levels"),
        ("parameters.json", '{"a":' * 10**5, "more than 40 levels"),
        ("parameters.yml", "#" * 10_000_001, "larger than 10 MB"),
        ("data.yml", _doubling("{<<: [*aN, *aN]}"), "aliases repeat more than"),
        ("data.yml", "[" * 10**6, "more than 200 levels"),
    ]
    for number, (name, text, _) in enumerate(cases):
        entry = f"data: {{type: yaml.YAMLDataset, filepath: conf/{number}/data.yml}}"
        project.write(f"conf/{number}/catalog_data.yml", entry)
        (project / f"conf/{number}/{name}").write_text(text)

    lines = project.process("-c", CAPPED, *range(len(cases))).out.splitlines()

    for line, (name, _, message) in zip(lines, cases, strict=True):
        assert name in line and message in line
