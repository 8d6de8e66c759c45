"""A chain of five nodes that pass on a frame of 1 GB, each changing one column of ten."""

import shutil
import statistics
import sys
from collections import defaultdict

from benchmarks.common import OURS, agree, peer, report, run_timing_itself, write

STEPS = """
import numpy as np
import pandas as pd


def s0() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame({f"c{n}": rng.random(12_500_000) for n in range(10)}, copy=False)


def total(s4: pd.DataFrame) -> float:
    return round(float(sum(s4[c].sum() for c in s4)), 1)
"""
STEP = """

def s{1}(s{0}: pd.DataFrame) -> pd.DataFrame:
    return s{0}.assign(c{1}=s{0}.c{1} * 2)
"""
STEPS += "".join(STEP.format(n, n + 1) for n in range(4))
TIMER = """
import json, time
import steps
from steps import *

{}
started = time.perf_counter()
answer = {}
print(json.dumps([time.perf_counter() - started, answer]))
"""
PLAIN, HAMILTON = "plain calls", "Hamilton, with its cache"
SIDES = {
    OURS: TIMER.format(
        "from pipeline_magic import Pipeline, load_context, node\n"
        "chain = [node(f, f's{n}', f.__name__) for n, f in enumerate([s1, s2, s3, s4, total])]\n"
        "context, pipeline = load_context(), Pipeline([node(s0, None, 's0'), *chain])",
        "context.compute('total', pipeline=pipeline)",
    ),
    HAMILTON: TIMER.format(
        "from hamilton import driver\nflow = driver.Builder().with_modules(steps).with_cache().build()",
        "flow.execute(['total'])['total']",
    ),
    PLAIN: TIMER.format("", "total(s4(s3(s2(s1(s0())))))"),
}


def measure(folder, options):
    """Two rounds at most, since Hamilton takes minutes for each."""
    samples = defaultdict(list)
    for _ in range(min(options.repeats, 2)):
        answers = []
        for side, script in SIDES.items():
            write(project := folder / "project", {"steps.py": STEPS, "main.py": script})
            python = peer("hamilton") if side == HAMILTON else sys.executable
            seconds, answer = run_timing_itself([python, "main.py"], project)
            samples[side].append(seconds)
            answers.append(answer)
            shutil.rmtree(project)
        agree(answers)
    report("W9  five nodes passing 1 GB, results stored", samples, OURS)
    ours, theirs, plain = (statistics.median(samples[side]) for side in SIDES)
    print(f"  our overhead is {(ours - plain) / (theirs - plain):.2f} of Hamilton's")
