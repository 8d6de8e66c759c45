"""Damage, size, sharing and the cache commands."""

import json
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.engine import stories

story = stories.both_ways

NODES = """
def big(params_n): return bytes([params_n]) * 100_000
def total(big_out, params_extra): return sum(big_out) + params_extra
"""
INDEX = ".pipeline-magic/v1/index.sqlite"


@pytest.fixture
def shop(story):
    story.write("conf/base/parameters.yml", "n: 1\nextra: 0")
    story.nodes(NODES)
    return story


def flip_unnoticed(file):
    before = file.stat()
    file.write_bytes(file.read_bytes()[:-100] + b"\2" * 100)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "damage", [lambda file: file.unlink(), lambda file: file.write_text("x"), flip_unnoticed]
)
def test_a_damaged_value_is_made_again(shop, damage):
    shop.go()
    damage(*shop.blobs())
    shop.edit("conf/base/parameters.yml", "extra: 0", "extra: 1")
    assert shop.why() == {
        "big": "its stored `big_out` is missing or damaged",
        "total": "parameter extra changed",
    }
    assert shop.value("total") == 100_001


COLUMNS = """
import numpy as np, pandas as pd
def base(params_n): return pd.DataFrame({"a": np.arange(200_000.0) + params_n})
def wider(base_out): return base_out.assign(b=base_out.a * 2)
def total(wider_out, params_extra): return float(wider_out.iloc[-1].sum()) + params_extra
"""


@pytest.fixture
def frames(story):
    story.write("conf/base/parameters.yml", "n: 1\nextra: 0")
    story.nodes(COLUMNS)
    story.go()
    return story


def columns_in(story):
    return [file for file in story.blobs() if file.stat().st_size > 10**6]


def test_a_column_that_two_frames_hold_is_stored_once_and_survives_pruning(frames):
    assert len(columns_in(frames)) == 2
    frames.edit("conf/base/parameters.yml", "n: 1", "n: 2")
    frames.go()
    frames.cli("cache", "prune")
    assert len(columns_in(frames)) == 2
    frames.edit("conf/base/parameters.yml", "extra: 0", "extra: 1")
    assert frames.why().keys() == {"total"}
    assert frames.value("total") == 200_001 * 3 + 1


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), flip_unnoticed])
def test_a_damaged_column_is_made_again(frames, damage, which):
    damage(columns_in(frames)[which])
    frames.edit("conf/base/parameters.yml", "extra: 0", "extra: 1")
    assert any(reason.endswith("is missing or damaged") for reason in frames.why().values())
    assert frames.value("total") == 200_000 * 3 + 1
    assert frames.why() == {}


def execute(sql):
    def damage(file):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(sql)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: shutil.rmtree(file.parents[1]),
        lambda file: file.write_text("junk" * 1000),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
        execute("DROP TABLE records"),
        execute("UPDATE records SET body = substr(body, 1, 90)"),
    ],
)
def test_a_damaged_index_costs_one_run(shop, damage):
    shop.go()
    damage(shop / INDEX)
    assert shop.why().keys() == {"big", "total"}
    assert shop.why() == {}
    assert shop.value("total") == 100_000


def test_a_store_that_cannot_be_written_does_not_stop_a_run(shop):
    shop.write(".pipeline-magic", "a file")
    shop.write("conf/base/catalog.yml", "total_out: {type: json.JSONDataset, filepath: total.json}")
    assert "could not be stored" in " ".join(shop.go().err.split())
    assert json.loads(shop.read("total.json")) == 100_000


def test_the_least_recently_used_value_goes_first(shop):
    shop.edit("pyproject.toml", "package", 'cache_size = "250KB"\npackage')
    for n in (1, 2, 1, 3):
        shop.go(params=f"n={n}")
    assert len(shop.blobs()) == 2
    assert shop.why(params="n=1") == {}
    assert shop.why(params="n=2").keys() == {"big"}


def test_old_records_do_not_grow_without_limit(project):
    story = stories.Story(project.root)
    story.edit("pyproject.toml", "package", 'cache_size = "1MB"\npackage')
    story.nodes("def talk(params_n):\n    print('x' * 90_000)\n    return params_n")
    for n in range(30):
        story.go(params=f"n={n}")
    assert (story / INDEX).stat().st_size < 1_500_000
    assert story.why(params="n=28") == {}


@pytest.mark.parametrize("catalog", ["", "big_out: {type: pickle.PickleDataset, filepath: big.pkl}"])
def test_runs_at_the_same_time_each_get_their_own_results(project, catalog):
    story = stories.Story(project.root)
    story.write("conf/base/catalog.yml", catalog)
    story.nodes(
        f"{NODES}def check(total_out, params_n):\n    assert total_out == params_n * 100_000\n    return 1"
    )
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: story.run(f"--params=n={n},extra=0"), range(4)))
    assert [run.ran for run in runs] == [["big", "total", "check"]] * 4
    assert "total" not in story.why(params="n=2,extra=0")


def test_prune_keeps_the_latest_results_and_clear_keeps_none(shop):
    def info():
        found = json.loads(shop.cli("cache", "info", "--json").out)
        return found["records"], found["values"]

    shop.go(params="n=2")
    shop.go()
    assert info() == (4, 2)
    shop.cli("cache", "prune")
    assert (info(), shop.why()) == ((2, 1), {})
    shop.cli("cache", "clear")
    assert shop.why().keys() == {"big", "total"}


def test_the_store_ignores_itself_in_git_and_questions_do_not_create_it(project):
    story = stories.Story(project.root)
    story.nodes("def one(): return 1")
    for command in ("info", "prune", "clear"):
        story.cli("cache", command)
    assert not (story / ".pipeline-magic").exists()
    story.go()
    assert story.read(".pipeline-magic/.gitignore") == "*\n"
