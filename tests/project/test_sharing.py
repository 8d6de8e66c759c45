"""Modular pipelines: create, package, delete and pull."""

import json
import stat
import zipfile

import pytest

from pipeline_magic.project import wheels
from tests.commands import call, refusal
from tests.harness import Project

HOME = "src/shop/pipelines/pricing"
WHEEL = "dist/pricing-0.1-py3-none-any.whl"
PIPELINE = b"def create_pipeline(): ..."


@pytest.fixture
def shop(project):
    call(project, "pipeline", "create", "pricing")
    project.write(
        f"{HOME}/nodes.py", "def add_vat(net, vat, digits):\n    return round(net * (1 + vat), digits)"
    )
    project.write(
        f"{HOME}/pipeline.py",
        """
        from pipeline_magic import Pipeline, node
        from shop.pipelines.pricing.nodes import add_vat

        def create_pipeline(**kwargs):
            return Pipeline([node(add_vat, ["net", "params:vat", "params:format.digits"], "gross")])
        """,
    )
    project.write("conf/base/parameters_pricing.yml", "vat: 0.25  # by law")
    project.write("conf/base/parameters.yml", "format: {digits: 1, colour: unrelated}")
    provide_net(project, 10)
    return project


@pytest.fixture
def other(tmp_path):
    call(Project(tmp_path, marked=False), "new", "other")
    return Project(tmp_path / "other", marked=False)


def provide_net(project, value):
    project.write("conf/base/catalog.yml", "net: {type: json.JSONDataset, filepath: net.json}")
    project.write("net.json", str(value))


def members(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def wheel_of(folder, *entries):
    path = folder / "x.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in [("x/pipeline.py", PIPELINE), ("x-1.dist-info/WHEEL", b""), *entries]:
            archive.writestr(name, data)
    return path


def test_create_package_delete_pull_and_run_across_two_projects(shop, other):
    assert shop.context().compute("gross") == 12.5
    assert json.loads(call(shop, "pipeline", "list", "--json").out)["pipelines"]["pricing"] == ["add_vat"]
    assert "net, params:vat" in call(shop, "pipeline", "describe", "pricing").out
    call(shop, "pipeline", "package", "pricing")
    call(shop, "pipeline", "delete", "pricing", typed="y\n")
    assert "pricing" not in call(shop, "pipeline", "list").out

    assert "sets `format` already" in call(shop, "pipeline", "pull", WHEEL).out
    assert call(shop, "run", "--pipeline=pricing").code == 0
    assert shop.context().catalog.load("gross") == 12.5

    assert "It reads `net`" in call(other, "pipeline", "pull", shop / WHEEL, "--alias", "tax").out
    provide_net(other, 2)
    assert other.run("--pipeline", "tax").ran == ["add_vat"]
    assert other.context().params == {"vat": 0.25, "format": {"digits": 1}}
    assert "1 passed" in other.process("-m", "pytest", "-q", "-p", "no:cacheprovider").out


def test_pip_installs_the_wheel_and_python_imports_it(shop, other):
    shop.write(f"{HOME}/requirements.txt", "pandas>=2  # frames")
    call(shop, "pipeline", "package", "pricing", "--version", "1.2", "-d", other.root)
    wheel = other / "pricing-1.2-py3-none-any.whl"

    other.process("-m", "pip", "install", "--no-index", "--no-deps", "--target", "site", wheel)

    assert "Requires-Dist: pandas>=2\n" in other.read("site/pricing-1.2.dist-info/METADATA")
    assert (
        "add_vat("
        in other.process("-c", "import pricing; print(pricing.create_pipeline())", folder="site").out
    )


def test_no_secret_reaches_the_wheel(shop, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    shop.write("conf/base/parameters_pricing.yml", "vat: 0.25\ntoken: ${oc.env:TOKEN}")
    for name in ("conf/local/parameters_pricing.yml", "conf/base/credentials.yml", f"{HOME}/.env"):
        shop.write(name, "vat: hunter2")
    for name in (f"{HOME}/credentials.yml", f"{HOME}/conf/local/x.yml", "tests/pipelines/pricing/db.pem"):
        shop.write(name, "hunter2")
    shop.write(f"{HOME}/db_credentials.json", "hunter2")
    for name, newline in {"id_rsa": "\n", "account.json": "\\n"}.items():
        shop.write(f"{HOME}/{name}", f"-----BEGIN PRIVATE KEY-----{newline}hunter2hunter2")

    assert "credentials.yml was left out" in call(shop, "pipeline", "package", "pricing").out
    assert not any(b"hunter2" in data for data in members(shop / WHEEL).values())

    (shop / HOME / "notes.yml").symlink_to(shop / "conf/base/credentials.yml")
    shop.write(f"{HOME}/requirements.txt", "tool @ https://me:hunter2@example.invalid/tool.zip")
    message = refusal(shop, "pipeline", "package", "pricing")
    assert "notes.yml is a link" in message and "holds a login" in message and "hunter2" not in message


def test_each_import_of_the_rest_of_the_project_is_named(shop):
    shop.write("tools.py", "")
    lines = ["from shop.lib import a", "from ..other import b", "import tools", "import_module('shop.lib')"]
    shop.write(f"{HOME}/lib.py", "\n".join([*lines, "import pandas", "from . import nodes"]))
    shop.write("tests/pipelines/pricing/test_more.py", "from shop import settings")

    message = refusal(shop, "pipeline", "package", "pricing")

    assert message.startswith("5 problems")
    for number, line in enumerate(lines, 1):
        assert f"{HOME}/lib.py, line {number}: `{line}` reaches" in message


def test_an_exported_notebook_is_shared_like_any_pipeline(project, other):
    cells = ["%%params\nn: 4", "%%node params:n -> square\nsquare = n * n"]
    project.notebook("notebooks/sums.ipynb", *cells)
    call(project, "convert", "--all")
    call(project, "pipeline", "package", "sums")

    call(other, "pipeline", "pull", project / "dist/sums-0.1-py3-none-any.whl")

    assert other.context().compute("square") == 16
    assert not any(b"Exported from" in data for data in other.files().values())

    project.write("notebooks/helpers.py", "N = 2")
    project.notebook("notebooks/sums.ipynb", "import helpers", "%%node -> n\nn = helpers.N")
    call(project, "convert", "--all")
    assert "reaches `helpers`" in refusal(project, "pipeline", "package", "sums")


def test_delete_asks_first_and_keeps_every_file(shop):
    shop.write("src/shop/pipeline_registry.py", "from shop.pipelines import pricing")
    before = shop.files()
    assert "--yes" in refusal(shop, "pipeline", "delete", "pricing")
    assert "Did you mean `pricing`?" in refusal(shop, "pipeline", "delete", "pricng", "-y")
    assert "no pipeline `..`" in refusal(shop, "pipeline", "delete", "..", "-y")
    call(shop, "pipeline", "delete", "pricing", typed="n\n")
    assert shop.files() == before

    assert (
        "pipeline_registry.py, line 1 still imports" in call(shop, "pipeline", "delete", "pricing", "-y").out
    )

    (kept,) = (shop / ".pipeline-magic/replaced").iterdir()
    gone = before.keys() - shop.files().keys()
    assert len(gone) == 6
    assert all((kept / path.relative_to(shop.root)).read_bytes() == before[path] for path in gone)


def test_create_refuses_a_taken_or_unimportable_name(shop):
    assert "exists already" in refusal(shop, "pipeline", "create", "pricing")
    assert "Use `data_science`" in refusal(shop, "pipeline", "create", "data-science")
    assert "cannot name" in refusal(shop, "pipeline", "create", "../up")


def test_pull_works_in_a_broken_project_and_replaces_only_when_asked(shop, other):
    call(shop, "pipeline", "package", "pricing")
    other.write("src/other/pipeline_registry.py", "import absent\ndef register_pipelines(:")
    assert "does not register `pricing`" in call(other, "pipeline", "pull", shop / WHEEL).out
    assert "written" not in call(other, "pipeline", "pull", shop / WHEEL).out
    other.write("src/other/pipelines/pricing/nodes.py", "mine = 1")

    assert "nodes.py differs from the wheel" in refusal(other, "pipeline", "pull", shop / WHEEL)
    call(other, "pipeline", "pull", shop / WHEEL, "--overwrite")

    assert "add_vat" in other.read("src/other/pipelines/pricing/nodes.py")
    assert [p.read_text() for p in (other / ".pipeline-magic/replaced").rglob("*.py")] == ["mine = 1\n"]


def link():
    entry = zipfile.ZipInfo("x/link")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([("x/../../../../../up.py", b"")], "not a plain path"),
        ([("/x/absolute.py", b"")], "not a plain path"),
        ([("x/..\\up.py", b"")], "not a plain path"),
        ([("x/C:/drive.py", b"")], "not a plain path"),
        ([(link(), b"..")], "a link"),
        ([("x/Pipeline.py", b"")], "twice"),
        ([("x/pipeline.py/inner", b"")], "twice"),
        ([("y/other.py", b"")], "not the wheel of one package"),
        ([(f"x/{n}", b"") for n in range(wheels.MAX_FILES)], "at most 1,000 files"),
        ([("x/_project/parameters.yml", b"a: [")], "not valid YAML"),
        ([("x/_project/pipeline.json", b"[]")], "damaged"),
    ],
)
def test_a_wheel_that_is_not_plain_is_refused_whole(project, tmp_path, entries, cause):
    wheel = wheel_of(tmp_path, *entries)

    assert cause in refusal(project, "pipeline", "pull", wheel)
    assert sorted(tmp_path.iterdir()) == [project.root, wheel]


def test_a_small_wheel_that_unpacks_large_and_a_damaged_one_are_refused(project, tmp_path):
    wheel = wheel_of(tmp_path, ("x/zeros", bytes(wheels.MAX_BYTES)))
    assert "100 MB" in refusal(project, "pipeline", "pull", wheel)

    wheel.write_bytes(wheel.read_bytes()[:500])
    assert "damaged" in refusal(project, "pipeline", "pull", wheel)
    assert "no file" in refusal(project, "pipeline", "pull", "absent.whl")


def test_pull_follows_no_link_out_of_the_project(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project / "src").symlink_to(tmp_path / "outside")

    assert "src is a link that leads out" in refusal(project, "pipeline", "pull", wheel_of(tmp_path))
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize("login", ["{con: 'postgresql://me:hunter2@db.invalid/shop'}", "{password: hunter2}"])
def test_no_secret_reaches_an_export(project, login):
    entry = "%%catalog\norders: {type: pandas.CSVDataset, filepath: orders.csv, credentials: LOGIN}"
    step = "%%node orders -> size\nsize = len(orders)"
    project.notebook("a.ipynb", entry.replace("LOGIN", login), step)
    message = refusal(project, "convert", "--all")
    assert "`orders` spells out a password" in message and "hunter2" not in message

    project.notebook("a.ipynb", entry.replace("LOGIN", "db"), step)
    secrets = project.write("conf/local/credentials.yml", f"db: {login}")
    call(project, "convert", "--all", "--target", "kedro")

    assert [path for path, data in project.files().items() if b"hunter2" in data] == [secrets]


def test_parameters_are_packaged_from_a_file_with_an_upper_case_suffix(shop):
    (shop / "conf/base/parameters.yml").rename(shop / "conf/base/parameters.YML")

    call(shop, "pipeline", "package", "pricing")

    assert b"digits: 1" in members(shop / WHEEL)[f"pricing/{wheels.PARAMETERS}"]


def test_running_a_pipeline_that_was_only_created_says_where_its_nodes_go(project):
    call(project, "pipeline", "create", "pricing")

    assert "`pricing`. Add one to its create_pipeline()" in refusal(project, "run", "--pipeline", "pricing")
