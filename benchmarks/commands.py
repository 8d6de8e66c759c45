"""Commands on a project of the usual size and of ten times that, so that faster growth shows."""

import json
import shutil
import sys
from collections import defaultdict

from benchmarks.common import COMMAND, kernel, report, run, write
from benchmarks.many_nodes import steps
from benchmarks.panel import PIPELINE

STORE_RUNS = """
from pipeline_magic import load_context
context = load_context()
for n in range({}):
    context.run(params={{"n": n}})
"""


def notebook(sources, outputs=()):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": list(outputs)}
    cells = [cell | {"id": f"cell{n}", "source": source} for n, source in enumerate(sources)]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def chain(name, length=10):
    yield "import math\n\nSCALE = 2"
    yield f"%%node\ndef {name}_0():\n    return SCALE"
    for n in range(1, length):
        yield f"%%node\ndef {name}_{n}({name}_{n - 1}):\n    return math.sqrt({name}_{n - 1} + {n})"
        yield f"print('exploring {n}')"


def module(body):
    return {"src/shop/nodes/main.py": f"from pipeline_magic import Pipeline, node\n{body}"}


def notebooks(root, size):
    write(root, {f"notebooks/book{n}.ipynb": notebook(chain(f"book{n}")) for n in range(size)})
    return ["convert --all", "convert --all --check", "run", "status"]


def outputs(root, size):
    picture = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 50_000}}
    write(root, {"notebooks/book.ipynb": notebook(chain("book"), [picture] * size)})
    return ["convert --all", "run notebooks/book.ipynb", "status"]


def nodes(root, size):
    write(root, {"src/shop/steps.py": steps(size), "src/shop/nodes/main.py": PIPELINE})
    return ["run", "status", "plot -o graph.svg", "plot -o graph.png", "plot -o graph.mmd"]


def large_global(root, size):
    body = f"TABLE = {{f'key {{n}}': [n, n / 2] for n in range({size})}}\ndef size(): return len(TABLE)\n"
    write(root, module(f"{body}def create_pipeline(): return Pipeline([node(size, None, 'size')])"))
    return ["run", "status"]


def large_project(root, size):
    calls = "\n".join(f"def f{n}(x):\n    return f{n + 1}(x) + 1" for n in range(19))
    write(root, {f"src/shop/m{n}.py": f"{calls}\ndef f19(x):\n    return x + {n}\n" for n in range(size)})
    names = [f"m{n}" for n in range(size)]
    body = f"from shop import {', '.join(names)}\ndef total(): return sum([{'.f0(1), '.join(names)}.f0(1)])\n"
    write(root, module(f"{body}def create_pipeline(): return Pipeline([node(total, None, 'total')])"))
    return ["run", "status"]


def objects(root, size):
    body = f"""
import pandas as pd
def make(): return pd.DataFrame({{"tags": [[n, str(n)] for n in range({size})], "n": range({size})}})
def longest(frame): return int(frame.tags.map(len).max())
def create_pipeline(): return Pipeline([node(make, None, "frame"), node(longest, "frame", "longest")])
"""
    write(root, module(body))
    return ["run", "status"]


def old_store(root, size):
    body = """
def rows(n): return list(range(n, n + 2000))
def create_pipeline(): return Pipeline([node(rows, "params:n", "rows"), node(sum, "rows", "total")])
"""
    write(root, module(body) | {"conf/base/parameters.yml": "n: -1"})
    run([sys.executable, "-c", STORE_RUNS.format(size)], root)
    return ["run", "status", "cache info"]


JOBS = {
    "notebooks of ten nodes": (100, notebooks),
    "MB of outputs in a notebook": (100, outputs),
    "nodes": (1000, nodes),
    "items in a global that a node reaches": (500_000, large_global),
    "modules of 20 helpers that a node reaches": (200, large_project),
    "rows of Python objects": (500_000, objects),
    "earlier runs in the store": (1000, old_store),
}


def in_a_terminal(root, commands):
    return {command: run([*COMMAND, *command.split()], root)[0] for command in commands}


def in_a_kernel(root, commands):
    """Then what Python and the panel ask, with nothing changed."""
    cells = [f"%pipeline {command}" for command in commands]
    cells += [f"_ = context.{call}()" for call in ("run", "status", "overview")]
    with kernel(sys.executable, root) as execute:
        execute("%load_ext pipeline_magic")
        return {cell.removeprefix("_ = "): execute(cell) for cell in cells}


def measure(folder, options):
    repeats = range(options.repeats)
    starts = {"--help": [*COMMAND, "--help"], "python alone": [sys.executable, "-c", ""]}
    report("Start-up", {name: [run(command, folder)[0] for _ in repeats] for name, command in starts.items()})
    for unit, (full, job) in JOBS.items():
        for size in (full // 10, full):
            write(fresh := folder / "fresh", {"pyproject.toml": '[tool.pipeline-magic]\npackage = "shop"'})
            commands, samples = job(fresh, size), defaultdict(list)
            for interface in [in_a_terminal, in_a_kernel] * options.repeats:
                shutil.copytree(fresh, root := folder / "project")
                for name, seconds in interface(root, commands).items():
                    samples[name].append(seconds)
                shutil.rmtree(root)
            shutil.rmtree(fresh)
            report(f"{size:,} {unit}", samples)
