"""Runs that are killed at random moments, or that fill the disk, lose nothing and mislead no later run."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.engine.stories import Story
from tests.runners.child import run
from tests.runners.conftest import is_gone, until

NODES = """
    def rows(params_n): return [params_n] * 20_000
    def text(rows_out): return "".join(f"{n}\\n" for n in rows_out)
    def doubled(rows_out): return [2 * n for n in rows_out]
    def listed(doubled_out): return doubled_out
    def model(doubled_out): return {"weights": doubled_out}
    def total(text_out, listed_out, model_out):
        return sum(map(int, text_out.split())) + sum(listed_out) + sum(model_out["weights"])
"""
CATALOG = """
    text_out: {type: text.TextDataset, filepath: data/rows.txt}
    listed_out: {type: json.JSONDataset, filepath: data/listed.json}
    model_out: {type: pickle.PickleDataset, filepath: data/model.pkl, versioned: true}
"""


def make(root):
    story = Story(root)
    story.nodes(NODES)
    story.write("conf/base/catalog.yml", CATALOG)
    story.write("conf/base/parameters.yml", "n: 1")
    story.go()
    return story


def assert_whole(story, old, new):
    rows, doubled = ([[k * n] * 20_000 for n in (old, new)] for k in (1, 2))
    assert list(map(int, story.read("data/rows.txt").split())) in rows
    assert json.loads(story.read("data/listed.json")) in doubled
    assert story.value("model")["weights"] in doubled


def assert_recovers(story, n):
    story.go()
    assert_whole(story, n, n)
    assert story.value("total") == 5 * n * 20_000
    assert story.why() == {}


def killed_after(story, flags, seconds):
    """Whether it was still running, and for how long it ran. A fork server spares a hundred start-ups."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["tests.runners.child", "filelock"])
    ours, theirs = forks.Pipe()
    child = forks.Process(target=run, args=(story.root, flags, theirs))
    child.start()
    theirs.close()
    ours.recv()
    began = time.monotonic()
    child.join(seconds)
    workers = []
    if child.is_alive():
        try:
            os.kill(child.pid, signal.SIGSTOP)
            workers = psutil.Process(child.pid).children(recursive=True)
        except ProcessLookupError, psutil.NoSuchProcess:
            pass
        child.kill()
    child.join()
    until(lambda: all(is_gone(worker.pid) for worker in workers))
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0, time.monotonic() - began


@pytest.mark.parametrize(
    ("flags", "kills"),
    [({}, 64), ({"runner": "ThreadRunner"}, 28), ({"workers": 2}, 8)],
    ids=["sequential", "threads", "processes"],
)
def test_a_hundred_kills_at_random_moments(tmp_path, flags, kills):
    story, chance, n = make(tmp_path), random.Random(8), 2
    story.write("conf/base/parameters.yml", "n: 2")
    span = killed_after(story, flags, 60)[1]
    while kills:
        n += 1
        story.write("conf/base/parameters.yml", f"n: {n}")
        killed, seconds = killed_after(story, flags, chance.uniform(0, span))
        kills, span = kills - killed, span if killed else (span + seconds) / 2

        assert_whole(story, n - 1, n)
        assert_recovers(story, n)
    assert not [path for path in (story / "data").rglob("*") if ".saving" in path.name]


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 4 MB, where this user may mount one."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_disk_that_fills_at_any_point(small_disk):
    story, chance, failures = make(small_disk / "project"), random.Random(8), 0
    for n in range(2, 9):
        story.write("conf/base/parameters.yml", f"n: {n}")
        room = chance.randrange(300_000)
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        flags = ["--workers", "2"] if n % 4 == 0 else []
        done = story.run(*flags, expect=None)
        (small_disk / "filler").unlink()

        failures += done.code
        assert done.code == 0 or (done.code == 1 and "No space left" in done.err), done.err
        assert_whole(story, n - 1, n)
        assert_recovers(story, n)
        story.cli("cache", "prune")
    assert failures


@pytest.mark.parametrize("limit", [0, 5_000, 50_000, 100_000])
def test_writes_that_fail_part_of_the_way(tmp_path, limit):
    """A cap on the size of files stands in for a full disk, with no need for root."""
    story = make(tmp_path)
    story.write("conf/base/parameters.yml", "n: 2")
    done = subprocess.run(
        [sys.executable, "-m", "pipeline_magic", "run"],
        cwd=story.root,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )

    assert (done.returncode, "File too large" in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    assert_whole(story, 1, 2)
    assert_recovers(story, 2)
