import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from tests.harness import LOAD

SVG = "{http://www.w3.org/2000/svg}"
SHOP = """[
    node(step, "params:vat", "rate", name="rate", tags="tax"),
    node(step, ["rate", "params:fee"], "eu.priced", name="price", namespace="eu"),
    node(step, "eu.priced", "total", name="add_up"),
]"""
ODD_NAMES = ['say "hi"', "a[0] (x) {y}", "<script>x</script>", "back\\N\\", "end", "größe", "&amp; #35; `c`"]


def define(project, nodes=SHOP):
    project.write("conf/base/parameters.yml", "vat: 0.2\nfee: 1")
    project.write("conf/base/catalog.yml", "total: {type: json.JSONDataset, filepath: total.json}")
    project.write(
        "src/shop/pipelines/sales.py",
        "from pipeline_magic import Pipeline, node\nprint('importing')\n"
        f"def step(*values):\n    return sum(values)\ndef create_pipeline():\n    return Pipeline({nodes})",
    )


@pytest.fixture
def shop(project):
    define(project)
    return project


def drawn(project, *args):
    project.cli("plot", "-o", "graph.svg", *args)
    return ElementTree.parse(project / "graph.svg").getroot()


def boxes(picture, kind="node"):
    return {box.get(f"data-{kind}"): box for box in picture.iterfind(f".//*[@data-{kind}]")}


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def test_the_default_is_a_png_and_no_node_runs(shop):
    done = shop.cli("plot")
    assert (shop / "pipeline.png").read_bytes().startswith(b"\x89PNG")
    assert "Wrote pipeline.png (3 nodes: 3 stale)" in done.out
    assert done.err == ""
    assert not (shop / "total.json").exists()


def test_states_show_by_word_and_colour_with_reasons_as_tooltips(shop):
    shop.run()
    picture = drawn(shop, "--params", "fee=2")
    nodes, data = boxes(picture), boxes(picture, "dataset")
    assert [texts(nodes[name]) for name in ("rate", "eu.price", "add_up")] == [
        ["rate", "✓ fresh"],
        ["price", "! stale"],
        ["add_up", "… waiting"],
    ]
    assert "parameter fee changed" in nodes["eu.price"].findtext(f"{SVG}title")
    kinds = [*nodes.values(), data["rate"], data["total"], data["params:vat"]]
    assert len({box[1].get("fill") for box in kinds}) == len(kinds)
    assert "eu" in texts(picture)


def test_a_slice_draws_only_its_nodes_and_their_data(shop):
    picture = drawn(shop, "--tags", "tax")
    assert set(boxes(picture)) == {"rate"}
    assert set(boxes(picture, "dataset")) == {"params:vat", "rate"}


def test_a_notebook_is_drawn_without_exporting_it(project):
    project.notebook("sums.ipynb", LOAD, "%%node -> one\ndef first():\n    return 1")
    assert "There is no node to draw" in project.cli("plot", expect=2).err
    assert set(boxes(drawn(project, "sums.ipynb"))) == {"first"}


def test_standard_output_holds_mermaid_alone(shop):
    text = shop.cli("plot", "-o", "-").out
    assert text.startswith("flowchart TB\n")
    assert "importing" not in text
    assert re.search(r'subgraph \w+\["eu"\]\s+\w+\("price<br>! stale"\)', text)
    assert text.count("->") == 7
    shop.cli("plot", "-o", "new/folder/GRAPH.MMD")
    assert shop.read("new/folder/GRAPH.MMD") == text


def test_markdown_is_replaced_only_while_it_holds_nothing_else(shop):
    shop.cli("plot", "-o", "graph.md")
    shop.cli("plot", "-o", "graph.md", "--nodes", "rate")
    assert "```mermaid" in shop.read("graph.md")
    assert "add_up" not in shop.read("graph.md")
    shop.write("graph.md", shop.read("graph.md") + "My notes.")
    assert "left alone" in shop.cli("plot", "-o", "graph.md", expect=2).err
    assert "My notes." in shop.read("graph.md")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("sums.ipynb", ".png, .svg, .html, .mmd, .mermaid, .md"),
        ("link.svg", "left alone"),
        ("sums.ipynb/graph.mmd", "Cannot write"),
    ],
)
def test_a_wrong_target_is_refused_and_no_file_changes(shop, target, message):
    (shop / "link.svg").symlink_to(shop.notebook("sums.ipynb", "1 + 1"))
    before = shop.files()
    assert message in shop.cli("plot", "-o", target, expect=2).err
    assert shop.files() == before


def test_a_faulty_pipeline_is_drawn_with_its_problems(project):
    define(project, '[node(step, ["gone", "b"], "a", name="one"), node(step, "a", "b", name="two")]')
    done = project.cli("plot", "-o", "graph.html")
    for text in (done.err, project.read("graph.html")):
        assert "form a cycle" in text
        assert "nothing provides" in text
    assert ">missing<" in project.read("graph.html")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {value for name, value in attributes if name in ("src", "href")}

    def handle_data(self, text):
        self.texts.add(text)


def test_names_stay_text_in_every_format(project):
    define(project, f"[node(step, None, name, name=name, namespace=name) for name in {ODD_NAMES!r}]")
    assert sorted(texts(drawn(project))) == sorted([*ODD_NAMES, *ODD_NAMES, *ODD_NAMES] + ["! stale"] * 7)
    project.cli("plot", "-o", "graph.html")
    page = Page(project.read("graph.html"))
    assert page.texts >= set(ODD_NAMES)
    assert page.tags.count("script") == 1
    assert page.attributes == {"data:,"}
    labels = re.findall(r'subgraph \w+\["([\w #;]*)"\]', project.cli("plot", "-o", "-").out)
    assert {re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels} == set(ODD_NAMES)


def test_a_long_chain_that_shares_a_parameter_is_drawn_whole(project):
    links = '["params:vat"] + [f"d{n - 1}"] * (n > 0), f"d{n}", name=f"n{n}", namespace=f"part{n // 500}"'
    define(project, f"[node(step, {links}) for n in range(2000)]")
    picture = drawn(project)
    assert len({box[2].get("x") for box in boxes(picture).values()}) == 2000
    assert len(picture.findall(".//*[@data-arrow]")) == 5999
    assert "part3" in texts(picture)


def test_without_graphviz_the_message_gives_the_command_and_mermaid_works(shop):
    hidden = shop.write("hidden/pygraphviz.py", "raise ImportError")
    env = {"PYTHONPATH": str(hidden.parent)}
    done = shop.cli("plot", expect=2, env=env)
    assert 'pip install "pipeline-magic[plot]"' in done.err
    assert len(done.err.splitlines()) == 1
    assert not (shop / "pipeline.png").exists()
    assert shop.cli("plot", "-o", "-", env=env).out.startswith("flowchart")


def test_help_loads_no_heavy_library(project):
    done = project.process("-X", "importtime", "-m", "pipeline_magic", "plot", "--help")
    assert "--to-nodes" in done.out
    assert not re.search("pandas|IPython|pygraphviz", done.err)
