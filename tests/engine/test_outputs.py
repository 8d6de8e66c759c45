"""Catalog entries, the files that nodes write, and `replaced/`."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from pipeline_magic.catalog.tables import ExcelDataset
from tests.engine import stories

story = stories.both_ways

CATALOG = """
raw: {type: text.TextDataset, filepath: raw.txt}
loud_out: {type: text.TextDataset, filepath: loud.txt}
"""
NODES = """
def loud(raw):
    return raw.strip().upper()
def twice(loud_out):
    return loud_out * 2
"""


@pytest.fixture
def shop(story):
    story.write("raw.txt", "a")
    story.write("conf/base/catalog.yml", CATALOG)
    story.nodes(NODES)
    return story


@pytest.fixture
def served(tmp_path):
    """A folder, and its address on a loopback server."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_changed_input_file_reruns_until_the_content_is_the_same(shop):
    shop.settle()
    shop.write("raw.txt", "A")
    assert shop.why() == {"loud": "raw.txt changed"}
    shop.write("raw.txt", "b")
    assert shop.why() == {"loud": "raw.txt changed", "twice": "input `loud_out` changed"}
    shop.write("raw.txt", "a")
    assert shop.why() == {"loud": "raw.txt changed"}
    assert (shop.value("twice"), shop.replaced()) == ("AA", [])


def test_a_changed_load_argument_names_the_entry(story):
    story.write("a.csv", "x;y,z\n1;2,3")
    story.write(
        "conf/base/catalog.yml", "a: {type: pandas.CSVDataset, filepath: a.csv, load_args: {sep: ';'}}"
    )
    story.nodes("def first(a): return a.columns[0]")
    story.go()
    story.edit("conf/base/catalog.yml", "';'", "','")
    assert story.why() == {"first": "catalog entry `a` changed"}
    assert story.value("first") == "x;y"


def test_a_missing_output_is_made_again(shop):
    shop.go()
    (shop / "loud.txt").unlink()
    assert shop.why() == {"loud": "its output loud.txt is missing"}
    assert shop.read("loud.txt") == "A"


def test_junk_saved_over_an_output_feeds_nothing_and_is_kept(shop):
    shop.go()
    shop.session.catalog.save("loud_out", "junk")
    assert shop.why() == {"loud": "its output loud.txt was changed since it ran"}
    assert (shop.value("twice"), shop.replaced()) == ("AA", ["junk"])


def test_junk_saved_over_a_stored_output_feeds_nothing(project):
    story = stories.Story(project.root)
    story.nodes("def one(): return 1\ndef two(one_out): return one_out + 1")
    story.go()
    story.session.catalog.save("one_out", 99)
    assert story.why() == {"one": "its output `one_out` was overwritten with catalog.save"}
    assert (story.value("one"), story.value("two")) == (1, 2)


def test_a_file_that_no_run_made_is_kept_until_the_cache_is_cleared(shop):
    shop.write("loud.txt", "mine")
    assert ".pipeline-magic/replaced/" in shop.go().err
    shop.cli("cache", "prune", "--max-size", "0")
    assert shop.replaced() == ["mine"]
    shop.cli("cache", "clear")
    assert shop.why().keys() == {"loud", "twice"}
    assert shop.replaced() == []


def test_a_file_that_a_node_writes_is_kept_however_it_is_replaced(story):
    ways = {
        "a": "open('a/x', 'w').write('made')",
        "b": "os.remove('b/x'); Path('b/x').write_text('made')",
        "c": "shutil.rmtree('c'); os.mkdir('c'); Path('c/x').write_text('made')",
        "d": "Path('draft').write_text('made'); os.replace('draft', 'd/x')",
        "e": "Path('seed').write_text('made'); shutil.copy('seed', 'e/x'); os.remove('seed')",
    }
    for name in ways:
        story.write(f"{name}/x", f"{name}1")
    imports = "import os, shutil\nfrom pathlib import Path\n"
    story.nodes(imports + "".join(f"def {name}(): {way}; return 1\n" for name, way in ways.items()))
    story.settle()
    story.go(force=True)
    for name in ways:
        story.write(f"{name}/x", f"{name}2")
    assert story.why() == {name: f"{name}/x, which it wrote, was changed or removed" for name in ways}
    assert story.replaced() == [f"{name}{n}" for name in ways for n in (1, 2)]
    assert {story.read(f"{name}/x") for name in ways} == {"made"}


def test_a_hand_edit_is_kept_when_a_worker_process_writes_over_it(story):
    story.nodes("""
    import multiprocessing, pathlib
    def write():
        with multiprocessing.Pool(1) as pool:
            return pool.apply(pathlib.Path("a.txt").write_text, ["made"])
    """)
    story.settle()
    story.write("a.txt", "mine")
    assert story.why() == {"write": "a.txt, which it wrote, was changed or removed"}
    assert (story.read("a.txt"), story.replaced()) == ("made", ["mine"])


def test_opening_a_file_for_update_does_not_make_it_the_nodes_own(story):
    story.write("a.txt", "mine")
    story.nodes("def peek(): return open('a.txt', 'r+').read()")
    story.go()
    assert story.replaced() == []
    story.change("'r+').read()", "'w').write('x')")
    story.go()
    assert story.replaced() == ["mine"]


def test_a_reused_node_adds_no_version(shop):
    shop.edit("conf/base/catalog.yml", "loud.txt", "loud.txt, versioned: true")
    shop.settle()
    assert len(list((shop / "loud.txt").iterdir())) == 1
    shop.write("raw.txt", "b")
    assert shop.why().keys() == {"loud", "twice"}
    assert (len(list((shop / "loud.txt").iterdir())), shop.value("twice")) == (2, "BB")


def test_a_consumer_gets_what_load_returns_whether_the_producer_ran_or_not(story):
    story.write("conf/base/catalog.yml", "pair_out: {type: json.JSONDataset, filepath: pair.json}")
    story.nodes("def pair(): return (1, 2)\ndef text(pair_out): return repr(pair_out)")
    story.go()
    assert story.value("text") == "[1, 2]"
    assert story.why(nodes="text", force=True) == {"text": "it was forced"}
    assert story.value("text") == "[1, 2]"


def test_a_web_dataset_is_loaded_and_hashed_and_a_download_always_runs(shop, served):
    folder, address = served
    (folder / "raw.txt").write_text("a")
    shop.edit("conf/base/catalog.yml", "raw.txt", f"'{address}/raw.txt'")
    fetch = f"from urllib.request import urlopen\ndef fetch(): return urlopen('{address}/raw.txt').read()"
    shop.nodes(NODES + fetch)
    shop.go()
    assert shop.why() == {"fetch": "it opens a connection"}
    (folder / "raw.txt").write_text("b")
    assert shop.why().keys() == {"loud", "twice", "fetch"}
    assert (shop.value("twice"), shop.value("fetch")) == ("BB", b"b")


def test_a_slice_never_adds_a_remote_write(story):
    story.write(
        "src/shop/table.py",
        """
        from pathlib import Path
        from pipeline_magic import AbstractDataset
        class Table(AbstractDataset):
            remote = True
            def load(self): return Path("table.txt").read_text()
            def save(self, data): Path("table.txt").write_text(data)
        """,
    )
    story.write("conf/base/catalog.yml", "upload_out: {type: shop.table.Table}")
    story.nodes("def upload(): return 'old'\ndef report(upload_out): return upload_out")
    story.settle()
    story.change("'old'", "'new'")
    assert story.go(nodes="report", force=True).nodes.keys() == {"report"}
    assert story.read("table.txt") == story.value("report") == "old"


def test_no_credential_reaches_the_store(story, served, monkeypatch):
    folder, address = served
    (folder / "a.txt").write_text("a")
    monkeypatch.setenv("SHOP_TOKEN", "hush.hush-1")
    story.write("conf/local/credentials.yml", "web: {headers: {Authorization: hush-2}}")
    entry = f"{{type: text.TextDataset, filepath: '{address}/a.txt?key=hush-3', credentials: web}}"
    story.write("conf/base/catalog.yml", f"web: {entry}")
    story.nodes("""
    import os, polars
    TOKEN = os.environ["SHOP_TOKEN"]
    def use(web):
        print("using", TOKEN)
        polars.scan_csv(os.environ["SHOP_TOKEN"])
        return web
    """)
    assert story.go().ran == ["use"]
    stored = [file.read_bytes() for file in (story / ".pipeline-magic").rglob("*") if file.is_file()]
    assert b"using" in b"".join(stored)
    assert b"hush" not in b"".join(stored)


def test_a_workbook_is_parsed_again_only_when_it_or_its_entry_changes(tmp_path, monkeypatch):
    story, parsed, read = stories.Story(tmp_path), [], ExcelDataset.read
    monkeypatch.setattr(ExcelDataset, "read", lambda *args: parsed.append(1) or read(*args))
    story.write("conf/base/catalog.yml", "book: {type: pandas.ExcelDataset, filepath: book.xlsx}")
    story.nodes("def total(book):\n    book['x'] *= 2\n    return int(book.x.sum())")

    def outcome():
        story.go()
        return story.value("total"), len(parsed)

    pd.DataFrame({"x": range(200), "y": 0}).to_excel(story / "book.xlsx", index=False)
    assert outcome() == (39_800, 1)
    story.change("*= 2", "*= 3")
    assert outcome() == (59_700, 1)
    for blob in story.blobs():
        blob.write_bytes(b"damaged")
    story.change("*= 3", "*= 1")
    assert outcome() == (19_900, 2)
    pd.DataFrame({"x": [1, 2], "y": 0}).to_excel(story / "book.xlsx", index=False)
    assert outcome() == (3, 3)
    story.edit("conf/base/catalog.yml", "book.xlsx", "book.xlsx, load_args: {nrows: 1}")
    assert outcome() == (1, 4)
