import os
import time

import pytest

from pipeline_magic.fingerprint.files import MISSING, unsettled
from pipeline_magic.store import Store
from tests.engine import stories

story = stories.one_process


def test_edits_within_one_clock_tick_are_told_apart(tmp_path):
    files, file, digests = Store(tmp_path).files, tmp_path / "a", set()
    for n in range(100, 300):
        file.write_text(str(n))
        os.utime(file, (0, 0))
        digests.add(files.of(file))
    assert len(digests) == 200


def test_a_folder_is_its_names_and_contents_without_litter(project):
    files = Store(project.root).files
    assert files.of(project / "data") == MISSING
    project.write("data/a/b.txt", "x")
    before = files.of(project / "data")
    project.write("data/.ipynb_checkpoints/c.txt", "x")
    assert files.of(project / "data") == before
    (project / "data/a/b.txt").rename(project / "data/a/c.txt")
    assert files.of(project / "data") != before


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="needs Linux's count of bytes read")
def test_an_untouched_large_input_is_not_read_again(story):
    import psutil

    size = 50_000_000
    with open(story / "big.txt", "wb") as file:
        file.truncate(size)
    time.sleep(unsettled((story / "big.txt").stat()))
    story.write("conf/base/catalog.yml", "big: {type: text.TextDataset, filepath: big.txt}")
    story.nodes("def listed(big): return len(big)\ndef opened(): return len(open('big.txt').read(5))")
    story.go()
    before = psutil.Process().io_counters().read_chars
    assert story.why() == {}
    assert psutil.Process().io_counters().read_chars - before < size / 5
