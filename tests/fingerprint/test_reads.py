"""What a node reads by itself, through Python."""

import os
import shutil
import sqlite3
import textwrap
import zipfile
from compression import zstd

import pytest

from tests.engine import stories
from tests.harness import LOAD

story = stories.both_ways

IMPORTS = """
import configparser, functools, glob, os, pkgutil, runpy, shutil, sqlite3, subprocess, sys, tempfile, zipfile
from pathlib import Path
def _text(path):
    return Path(path).read_text().strip()
def bystander():
    return 0
"""


def define(story, bodies, helpers="", **options):
    functions = (f"def {name}():\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items())
    story.nodes(IMPORTS + textwrap.dedent(helpers) + "\n" + "".join(functions), **options)


READERS = {
    "opened": "return open('data/a.txt').read().strip()",
    "computed": "return _text(Path('da' + 'ta') / f'{chr(97)}.txt')",
    "beside_code": "return _text(Path(__file__).parents[3] / 'data/a.txt')",
    "descriptor": "with open(os.open('data/a.txt', os.O_RDONLY)) as f: return f.read().strip()",
    "updating": "with open('data/a.txt', 'r+') as f: return f.read().strip()",
    "appending": "with open('data/a.txt', 'a+') as f: f.seek(0); return f.read().strip()",
    "copied": "with tempfile.TemporaryDirectory() as d: return _text(shutil.copy('data/a.txt', d))",
    "elsewhere": "os.chdir('data'); return _text('../data/a.txt')",
    "cached": "return _cached()",
    "cached_again": "return _cached() + ''",
    "threads": "from concurrent.futures import ThreadPoolExecutor as P\n"
    "with P() as p: return p.submit(Path('data/a.txt').read_text).result().strip()",
    "thread": "import threading\nfound = []\n"
    "t = threading.Thread(target=lambda: found.append(_text('data/a.txt')))\n"
    "t.start(); t.join(); return found[0]",
    "futures": "from concurrent.futures import ProcessPoolExecutor as P\n"
    "with P(1) as p: return p.submit(_text, 'data/a.txt').result()",
    "pool": "import multiprocessing as m\nwith m.Pool(1) as p: return p.map(_text, ['data/a.txt'])[0]",
    "initialised": "import multiprocessing as m\nwith m.Pool(1, _start) as p: return p.apply(_started)",
    "awaited": "import asyncio\nreturn asyncio.run(asyncio.to_thread(_text, 'data/a.txt'))",
    "process": "import multiprocessing as m\nq = m.Queue()\n"
    "p = m.Process(target=_send, args=(q,)); p.start(); p.join(); return q.get()",
}
HELPERS = """
@functools.lru_cache
def _cached():
    return _text('data/a.txt')
def _start():
    sys.found = _text('data/a.txt')
def _started():
    return sys.found
def _send(queue):
    queue.put(_text('data/a.txt'))
"""


def test_a_file_counts_however_it_is_opened(story):
    story.write("data/a.txt", "old")
    define(story, READERS, HELPERS)
    story.settle()
    story.write("data/a.txt", "new")
    why = story.why()
    assert {name: text.split(";")[0] for name, text in why.items()} == dict.fromkeys(
        READERS, "data/a.txt changed"
    )
    assert {story.value(name) for name in READERS} == {"new"}


def test_an_edit_that_keeps_size_and_time_counts_and_a_touch_or_an_undo_does_not(story):
    file = story.write("data/a.txt", "old")
    define(story, {"read": READERS["opened"]})
    story.settle()
    before = file.stat()
    story.write("data/a.txt", "new")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert story.why() == {"read": "data/a.txt changed"}
    assert story.value("read") == "new"
    file.touch()
    assert story.why() == {}
    story.write("data/a.txt", "old")
    assert story.why() == {}
    assert story.value("read") == "old"


def test_a_new_file_reruns_the_nodes_that_would_find_it(story):
    story.write("data/a.txt", "a")
    listing, there = "the listing of data changed", "data/b.txt appeared or disappeared"
    cases = {
        "listed": ("return len(os.listdir('data'))", listing),
        "made_first": ("os.makedirs('data', exist_ok=True); return len(os.listdir('data'))", listing),
        "walked": ("return sum(len(files) for _, _, files in os.walk('data'))", listing),
        "iterated": ("return len(list(Path('data').iterdir()))", listing),
        "globbed": ("return len(glob.glob('data/*.txt'))", "the files that match data/*.txt changed"),
        "deep": ("return len(list(Path().rglob('*.txt')))", "the files that match **/*.txt changed"),
        "exists": ("return 1 + os.path.exists('data/b.txt')", there),
        "is_file": ("return 1 + Path('data/b.txt').is_file()", there),
        "tried": ("return 1 + len(configparser.ConfigParser().read('data/b.txt'))", "data/b.txt changed"),
    }
    define(story, {name: case[0] for name, case in cases.items()} | {"csv": "return glob.glob('data/*.csv')"})
    story.settle()
    story.write("data/b.txt", "[b]")
    assert story.why() == {name: case[1] for name, case in cases.items()}
    assert {story.value(name) for name in cases} == {2}


def test_copies_archives_and_cached_answers_of_pathlib_count(story):
    (story / "data").mkdir()
    (story / "data/a.zst").write_bytes(zstd.compress(b"1"))
    story.write("data/a.txt", "1")
    bodies = {
        "copied": "return int(Path('data/a.txt').copy('copy.txt').read_text())",
        "archive": "with zstd.open('data/a.zst') as file: return int(file.read())",
        "info": "return 1 + Path('data/b.txt').info.exists()",
        "walked": "return sum(len(files) for _, _, files in Path('data').walk()) - 1",
    }
    define(story, bodies, "from compression import zstd")
    story.settle()
    (story / "data/a.zst").write_bytes(zstd.compress(b"2"))
    story.write("data/a.txt", "2")
    story.write("data/b.txt", "")
    assert story.why().keys() == bodies.keys()
    assert {story.value(name) for name in bodies} == {2}


def test_a_size_that_it_asked_for_counts(story):
    story.write("data/a.txt", "a")
    bodies = {
        "asked": "return os.path.getsize('data/a.txt')",
        "imported": "return stat('data/a.txt').st_size",
        "scanned": "return sum(entry.stat().st_size for entry in os.scandir('data'))",
    }
    define(story, bodies | {"named": "return os.listdir('data')"}, "from os import stat")
    story.settle()
    story.write("data/a.txt", "abc")
    assert story.why() == dict.fromkeys(bodies, "the size or time of data/a.txt changed")
    assert story.value("asked") == story.value("scanned") == 4


def test_a_link_that_leads_elsewhere_counts(story):
    for name in ("old", "new"):
        story.write(f"{name}/inner/a.txt", name)
        story.write(f"{name}/b.txt", name)
    (story / "latest").symlink_to("old/inner")
    bodies = {
        "through": "return _text('latest/a.txt')",
        "resolved": "return _text(Path('latest/a.txt').resolve())",
    }
    define(story, bodies | {"above": "return _text('latest/../b.txt')"})
    story.settle()
    (story / "latest").unlink()
    (story / "latest").symlink_to("new/inner")
    assert story.why() == {
        "through": "latest/a.txt changed",
        "resolved": "the link latest leads elsewhere",
        "above": "the link latest leads elsewhere",
    }
    assert {story.value(name) for name in ("through", "resolved", "above")} == {"new"}


def test_archives_package_data_and_scripts_count(story):
    def fill(word):
        story.write("src/shop/word.txt", word)
        story.write("settings.py", f"word = {word!r} + {' ' * ord(word[0])}''")
        with zipfile.ZipFile(story / "a.zip", "w") as archive:
            archive.writestr("a.txt", word)

    story.write("src/shop/__init__.py", "")
    fill("old")
    bodies = {
        "zipped": "return zipfile.ZipFile('a.zip').read('a.txt').decode()",
        "unpacked": "with tempfile.TemporaryDirectory() as d:\n"
        "    zipfile.ZipFile('a.zip').extractall(d); return _text(Path(d, os.listdir(d)[0]))",
        "packaged": "return pkgutil.get_data('shop', 'word.txt').decode().strip()",
        "script": "return runpy.run_path('settings.py')['word']",
        "by_path": "import importlib.util as u\ns = u.spec_from_file_location('s', 'settings.py')\n"
        "m = u.module_from_spec(s); s.loader.exec_module(m); return m.word",
    }
    define(story, bodies)
    story.settle()
    fill("new")
    assert story.why().keys() == bodies.keys()
    assert {story.value(name) for name in bodies} == {"new"}


def test_only_the_environment_variables_that_it_names_count(story, monkeypatch):
    bodies = {"got": "return os.getenv('SHOP_A', '')", "asked": "return 'x' * ('SHOP_A' in os.environ)"}
    define(story, bodies)
    story.settle()
    monkeypatch.setenv("SHOP_B", "x")
    assert story.why() == {}
    monkeypatch.setenv("SHOP_A", "x")
    assert story.why() == dict.fromkeys(bodies, "environment variable SHOP_A changed")
    assert story.value("got") == story.value("asked") == "x"


def test_declared_reads_count_and_always_means_always(story):
    story.write("data/a.txt", "a")
    define(
        story,
        {"declared": "return 1", "ever": "return 2"},
        declared={"reads": "data/*"},
        ever={"always": True},
    )
    story.go()
    assert story.why() == {"ever": "it is marked to always run"}
    story.write("data/a.txt", "b")
    assert story.why() == {"declared": "data/* changed", "ever": "it is marked to always run"}


def test_a_program_or_a_database_always_runs_and_its_consumer_only_on_new_content(story):
    database = sqlite3.connect(story / "a.db", isolation_level=None)
    database.execute("create table t as select 1 as n")
    bodies = {
        "program": "return subprocess.check_output([sys.executable, '-S', '-c', 'print(1)'])",
        "query": "return sqlite3.connect('a.db').execute('select n from t').fetchone()[0]",
        "in_memory": "return sqlite3.connect(':memory:').execute('select 1').fetchone()",
    }
    define(story, bodies, "def double(query_out): return 2 * query_out")
    story.go()
    always = {"program": "it starts a program", "query": "it opens a connection"}
    assert story.why() == always
    database.execute("update t set n = 2")
    database.close()
    assert story.why() == always | {"double": "input `query_out` changed"}
    assert story.value("double") == 4


def test_a_node_that_rewrites_what_it_read_is_never_reused(story):
    story.write("count.txt", "0")
    define(
        story, {"count": "n = int(_text('count.txt')) + 1\nPath('count.txt').write_text(str(n))\nreturn n"}
    )
    story.go()
    assert story.why() == {"count": "count.txt changed"}
    assert story.value("count") == 2


def test_a_file_passed_on_by_its_path_counts(story):
    source = """
    def write():
        Path('note.txt').write_text('old')
        return 'note.txt'
    def read(write_out):
        return _text(write_out)
    """
    define(story, {}, source)
    story.settle()
    story.change("'old'", "'new'")
    assert story.why() == {"write": "its code changed", "read": "note.txt changed"}
    assert story.value("read") == "new"


@pytest.mark.parametrize("read", [READERS["opened"], READERS["beside_code"]])
def test_a_copied_project_reuses_its_results_and_reads_its_own_files(story, tmp_path, read):
    story.write("data/a.txt", "old")
    define(story, {"read": read})
    story.go()
    shutil.copytree(story.root, tmp_path / "copy")
    copy = stories.Story(tmp_path / "copy", story.one_process)
    assert copy.why() == {}
    copy.write("data/a.txt", "new")
    assert copy.why() == {"read": "data/a.txt changed"}
    assert copy.value("read") == "new"


def test_in_a_kernel_relative_paths_follow_the_working_folder(project, start_kernel):
    for folder in ("one", "two"):
        project.write(f"{folder}/a.txt", folder)
    kernel = start_kernel(project / "one")
    kernel.run_all(
        LOAD,
        "from pathlib import Path",
        "%%node\ndef relative(): return Path('a.txt').read_text().strip()",
        "%%node\ndef joined(): return (Path.cwd() / 'a.txt').read_text().strip()",
    )
    both = "[context.compute('relative'), context.compute('joined')]"
    assert kernel.value(both) == ["one", "one"]
    assert kernel.value("context.run().ran") == []
    kernel.run("%cd ../two")
    assert kernel.value(both) == ["two", "two"]
