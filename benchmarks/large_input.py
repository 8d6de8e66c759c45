"""An untouched input of 1 GB is hashed once, and not read again to check it."""

import os
import sys

from benchmarks.common import last_json, report, run, write

SCRIPT = """
import json, time
import psutil
from pipeline_magic import Pipeline, load_context, node

def length():
    with open("large.bin", "rb") as file:
        return len(file.read(10))

context, process = load_context(), psutil.Process()
started, before = time.perf_counter(), process.io_counters().read_chars
ran = context.run(Pipeline([node(length, None, "length")])).ran
print(json.dumps([time.perf_counter() - started, process.io_counters().read_chars - before, ran]))
"""


def measure(folder, options):
    write(folder, {"main.py": SCRIPT})
    with open(folder / "large.bin", "wb") as file:
        file.writelines([os.urandom(10**7)] * 100)
    first, *later = (
        last_json(run([sys.executable, "main.py"], folder)[1]) for _ in range(options.repeats + 1)
    )
    if any(ran for _, _, ran in later):
        raise SystemExit("The node ran again.")
    samples = {
        f"first run, reading {first[1] / 1e6:.1f} MB": [first[0]],
        f"later runs, reading at most {max(read for _, read, _ in later) / 1e6:.1f} MB": [
            s for s, _, _ in later
        ],
    }
    report("A node that opens a file of 1 GB", samples)
