"""Worker processes: independent nodes that need a core each, and a large frame that crosses between them."""

import shutil
import sys
from collections import defaultdict

from benchmarks.common import COMMAND, OURS, agree, kernel, peer, report, run, write

BUSY = """
from functools import partial

from pipeline_magic import Pipeline, node


def count(start):
    return sum(n * n % 7 for n in range(start, start + 15_000_000))


def create_pipeline():
    return Pipeline(node(partial(count, n), None, f"count{n}", name=f"count{n}") for n in range(8))
"""
# The floor: the same calls in two plain processes.
PLAIN = """
import multiprocessing
from busy.nodes.steps import count
pool = multiprocessing.get_context("spawn").Pool(2)
pool.map(count, range(2))
"""
FRAME = """
import numpy as np
import pandas as pd
from {library} import Pipeline, node


def make():
    rng = np.random.default_rng(0)
    return pd.DataFrame({{f"c{{n}}": rng.random(6_250_000) for n in range(10)}}, copy=False)


def low(frame):
    return float(frame.c0.min())


def high(frame):
    return float(frame.c9.max())


def register_pipelines():
    nodes = [node(make, None, "frame"), node(low, "frame", "low"), node(high, "frame", "high")]
    return {{"__default__": Pipeline(nodes)}}
"""


def busy(folder, options):
    write(folder, {"conf/base/parameters.yml": "", "src/busy/nodes/steps.py": BUSY})
    flags = {"ParallelRunner": ["--parallel"], "SequentialRunner": [], "DaskRunner": ["--runner", "dask"]}
    whole, live = defaultdict(list), defaultdict(list)
    for _ in range(options.repeats):
        for side in flags:
            whole[side].append(run([*COMMAND, "run", "--force", *flags[side]], folder)[0])
    report("Eight CPU-bound nodes, whole process", whole, "ParallelRunner")
    with kernel(sys.executable, folder) as execute:
        execute("%load_ext pipeline_magic\n%pipeline run --force --parallel")
        execute(PLAIN)
        for _ in range(options.repeats):
            answers = []
            for side in ("ParallelRunner", "SequentialRunner"):
                live[side].append(execute(" ".join(["%pipeline run --force", *flags[side]])))
                answers.append(execute("", value="tuple(catalog.load(f'count{n}') for n in range(8))"))
            live["multiprocessing.Pool"].append(execute("counts = pool.map(count, range(8), 1)"))
            agree([*answers, execute("", value="tuple(counts)")])
        execute("pool.terminate()")
    report("Eight CPU-bound nodes, live kernel with warm workers", live, "ParallelRunner")


def crossing(folder, options):
    sides = {
        OURS: ([*COMMAND, "run", "--parallel"], "pipeline_magic"),
        "Kedro": ([peer("kedro"), "-m", "kedro", "run", "--runner", "ParallelRunner"], "kedro.pipeline"),
    }
    samples = defaultdict(list)
    for _ in range(options.repeats):
        answers = []
        for side, (command, library) in sides.items():
            files = {
                "pyproject.toml": '[tool.kedro]\npackage_name = "large"\nproject_name = "large"\n'
                'kedro_init_version = "1.9.0"\n'
                if side == "Kedro"
                else '[tool.pipeline-magic]\npackage = "large"\n',
                "conf/base/catalog.yml": "".join(
                    f"{name}: {{type: json.JSONDataset, filepath: {name}.json}}\n" for name in ("low", "high")
                ),
                "conf/base/parameters.yml": "",
                "conf/local/.keep": "",
                "src/large/__init__.py": "",
                "src/large/settings.py": "",
                "src/large/pipeline_registry.py": FRAME.format(library=library),
            }
            write(folder, files)
            samples[side].append(run(command, folder)[0])
            answers.append(tuple((folder / f"{name}.json").read_text() for name in ("low", "high")))
            shutil.rmtree(folder)
        agree(answers)
    report("A frame of 500 MB from one process to two, whole process", samples, OURS)


def measure(folder, options):
    busy(folder / "busy", options)
    crossing(folder / "large", options)
