"""Python functions as tasks: run, change one thing, and see exactly what runs again."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from pipeline_magic.errors import DatasetError, DefinitionError
from tests.engine.stories import Story

STEPS = """
    from pathlib import Path

    def double(number):
        return number * 2

    def get(product, start):
        Path(product["data"]).write_text(str(start + int(Path("offset.txt").read_text())))
        with open(str(product["note"]), "w") as file:
            file.write("note")

    def scale(product, upstream):
        product.write_text(str(double(int(Path(upstream["get"]["data"]).read_text()))))

    def show(product, upstream):
        product.write_text(f"got {upstream.first.read_text()}")
"""
PIPELINE = """
    tasks:
      - source: steps.get
        product: {data: out/data.txt, note: out/note.txt}
        params: {start: "{{start}}"}
      - source: steps.scale
        product: out/scaled.txt
      - source: steps.show
        product: out/shown.txt
        upstream: [scale]
"""


@pytest.fixture
def story(tmp_path):
    story = Story(tmp_path / "project")
    story.write("steps.py", STEPS)
    story.write("pipeline.yaml", PIPELINE)
    story.write("env.yaml", "start: 1")
    story.write("offset.txt", "10")
    story.settle()
    return story


def test_an_edit_reruns_only_what_it_affects(story):
    assert story.read("out/shown.txt") == "got 22"
    story.edit("steps.py", "number * 2", "number * 3")
    assert list(story.why()) == ["scale", "show"]
    story.edit("steps.py", "number * 3", "3 * number")
    assert list(story.why()) == ["scale"]
    story.edit("steps.py", "3 * number", "3 * number  # thrice")
    assert story.why() == {}
    story.write("env.yaml", "start: 2")
    assert story.why()["get"] == "parameter start changed"
    story.write("offset.txt", "20")
    assert "offset.txt" in story.why()["get"]
    assert story.read("out/shown.txt") == "got 66"


def test_an_environment_changes_the_placeholders(story):
    story.write("env.big.yaml", "start: 100")
    story.go(env="big")
    assert story.read("out/shown.txt") == "got 220"
    story.go()
    assert story.read("out/shown.txt") == "got 22"


def test_a_deleted_edited_or_renamed_product_is_made_again(story):
    (story / "out/note.txt").unlink()
    assert list(story.why()) == ["get"]
    story.write("out/scaled.txt", "by hand")
    assert list(story.why()) == ["scale"]
    assert story.replaced() == ["by hand"]
    story.edit("pipeline.yaml", "out/shown.txt", "out/other.txt")
    assert list(story.why()) == ["show"]
    assert story.read("out/other.txt") == "got 22"


def test_a_product_left_by_an_earlier_build_does_not_count_as_made(story):
    story.edit("steps.py", 'product.write_text(f"got', 'print(f"got')
    done = story.cli("build", expect=1)
    assert "pipeline.yaml, line 7: task `show` did not make out/shown.txt" in " ".join(done.text.split())
    assert story.read("out/shown.txt") == "got 22"


def test_a_failure_keeps_earlier_products_and_does_not_adopt_a_hand_edit(story):
    story.write("out/data.txt", "by hand")
    story.edit("steps.py", 'file.write("note")', 'file.write("half" + 1)')
    assert story.go(expect=1).names("failed") == ["get"]
    assert (story.read("out/data.txt"), story.read("out/note.txt")) == ("by hand\n", "note")
    story.edit("steps.py", '"half" + 1', '"note"')
    assert list(story.why()) == ["get"]
    assert story.replaced() == ["by hand"]


def test_a_sqlite_file_that_a_function_queries_is_no_snapshot(story):
    query = "sqlite3.connect('file:shop.db?mode=ro', uri=True).execute('SELECT a FROM t').fetchone()[0]"
    story.write("steps.py", f"import sqlite3\ndef ask(product): product.write_text({query})")
    story.write("pipeline.yaml", "- {source: steps.ask, product: answer.txt}")
    with closing(sqlite3.connect(story / "shop.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE t AS SELECT 'old' AS a")
        story.settle()
        database.execute("UPDATE t SET a = 'new'")
    assert (story.why(), story.read("answer.txt")) == ({"ask": "shop.db changed"}, "new")


def test_a_folder_as_a_product(story):
    story.write(
        "parts.py", "def cut(product, n):\n product.mkdir()\n for i in range(n): (product / str(i)).touch()"
    )
    story.write("pipeline.yaml", "- {source: parts.cut, product: out/parts, params: {n: 3}}")
    story.settle()
    (story / "out/parts/1").unlink()
    assert list(story.why()) == ["cut"]
    story.edit("pipeline.yaml", "n: 3", "n: 1")
    story.go()
    assert [path.name for path in story.session.catalog.load("cut").iterdir()] == ["0"]


def test_a_wildcard_gathers_a_grid_and_sees_it_grow_and_shrink(story):
    story.write(
        "fits.py",
        """
        def fit(product, n, seen):
            seen.append(n)
            product.write_text(str(seen))

        def best(product, upstream):
            product.write_text(str({name: file.read_text() for name, file in upstream["fit-*"].items()}))
        """,
    )
    story.write(
        "pipeline.yaml",
        """
        - {source: fits.fit, name: fit-, product: out/fit.txt, grid: {n: [5, 6]}, params: {seen: []}}
        - {source: fits.best, product: out/best.txt}
        """,
    )
    story.settle()
    assert story.read("out/best.txt") == "{'fit-0': '[5]', 'fit-1': '[6]'}"
    story.edit("pipeline.yaml", "[5, 6]", "[5, 6, 7]")
    assert list(story.why()) == ["fit-2", "best"]
    story.edit("pipeline.yaml", "[5, 6, 7]", "[5]")
    assert list(story.why()) == ["best"]
    assert story.read("out/best.txt") == "{'fit-0': '[5]'}"


def test_on_finish_checks_the_product_and_counts_as_code(story):
    story.write(
        "checks.py", "def small(product, task, limit):\n assert int(product.read_text()) < limit, task.name"
    )
    hook = "product: out/scaled.txt\n    on_finish: {dotted_path: checks.small, limit: 30}"
    story.edit("pipeline.yaml", "product: out/scaled.txt", hook)
    assert list(story.why()) == ["scale"]
    story.edit("checks.py", "< limit", "<= limit")
    assert list(story.why()) == ["scale"]
    story.write("env.yaml", "start: 50")
    for _ in range(2):
        done = story.go(expect=1)
        assert (done.names("failed"), done.names("blocked")) == (["scale"], ["show"])
    assert story.read("out/scaled.txt") == "22"


def test_a_resource_counts_though_nothing_is_seen_to_read_it(story):
    story.write("uses.py", "def use(product, resources_): product.write_text(resources_['rules'])")
    story.write("rules[1].json", "1")
    story.write(
        "pipeline.yaml",
        "- {source: uses.use, product: u.txt, params: {resources_: {rules: 'rules[1].json'}}}",
    )
    story.settle()
    assert story.read("u.txt") == str(story / "rules[1].json")
    story.write("rules[1].json", "2")
    assert list(story.why()) == ["use"]


def test_moving_the_project_reruns_nothing(story, tmp_path):
    story.edit("steps.py", "def show(product, upstream)", "def show(product, upstream, folder)")
    story.edit(
        "pipeline.yaml", "upstream: [scale]", "upstream: [scale]\n    params: {folder: '{{root}}/out'}"
    )
    story.go()
    moved = Story(shutil.move(story.root, tmp_path / "elsewhere"))
    assert moved.why() == {}


def test_slices_status_plot_and_accept(story):
    story.edit("steps.py", "number * 2", "number + number")
    states = {name: node["state"] for name, node in story.cli("status", "--json").nodes.items()}
    assert states == {"get": "fresh", "scale": "stale", "show": "waiting"}
    story.cli("cache", "accept", "scale")
    assert story.why() == {}
    story.write("offset.txt", "0")
    assert list(story.why(to_nodes=["scale"])) == ["get", "scale"]
    assert story.read("out/shown.txt") == "got 22"
    story.cli("plot", "-o", "graph.mmd")
    assert all(name in story.read("graph.mmd") for name in ("get", "scale", "show"))


def test_products_load_by_name_and_only_what_can_be_written_is_saved(story):
    catalog = story.session.catalog
    assert (catalog.load("get.data"), catalog.load("show")) == ("11", "got 22")
    story.edit("pipeline.yaml", "shown.txt", "shown.bin")
    story.go()
    assert catalog.load("show") == story / "out/shown.bin"
    with pytest.raises(DatasetError, match="only its task knows how to write it"):
        catalog.save("show", b"x")


def test_faults_in_the_graph_are_found_before_anything_runs(story):
    story.edit("pipeline.yaml", "[scale]", "[scal]")
    with pytest.raises(DefinitionError, match=r"line 7: the upstream `scal` .* Did you mean `scale`"):
        story.go()
    story.edit("pipeline.yaml", "[scal]", "[scale]")
    story.edit("steps.py", 'upstream["get"]', 'upstream["show"]')
    with pytest.raises(DefinitionError, match=r"(?s)scale.*show"):
        story.go()


def test_first_refuses_to_pick_among_several(story):
    story.edit("pipeline.yaml", "[scale]", "[scale, get]")
    with pytest.raises(Exception, match="needs exactly one upstream task, but it has `scale`, `get`"):
        story.session.run()
