"""Trivial nodes, 20 to a layer with two inputs each, so that only the framework's own cost shows."""

import shutil
import sys
from collections import defaultdict

from benchmarks.common import OURS, agree, peer, report, run_timing_itself, write

WIDTH = 20

# Each side times its run call alone, twice, after importing the functions and building its graph.
TIMER = """
import json, sys, time
import steps

names = [name for name in vars(steps) if name[0] == "n"]
{build}
seconds = []
for _ in range(2):
    started = time.perf_counter()
    {execute}
    seconds.append(time.perf_counter() - started)
print(json.dumps([*seconds, {answer}]))
"""
SIDES = {
    OURS: TIMER.format(
        build="""
from pipeline_magic import Pipeline, load_context, node
functions = {name: getattr(steps, name) for name in names}
pipeline = Pipeline(node(f, list(f.__code__.co_varnames), name) for name, f in functions.items())
context = load_context()
""",
        execute="context.run(pipeline)",
        answer="context.compute(names[-1], pipeline=pipeline)",
    ),
    "Hamilton, with its cache": TIMER.format(
        build="from hamilton import driver\nflow = driver.Builder().with_modules(steps).with_cache().build()",
        execute=f"result = flow.execute(names[-{WIDTH}:])",
        answer="result[names[-1]]",
    ),
}


def steps(count):
    functions = [f"def n{n}() -> int:\n    return {n}\n" for n in range(WIDTH)]
    for n in range(WIDTH, count):
        one, other = n - WIDTH, n - WIDTH - n % WIDTH + (n + 1) % WIDTH
        body = f"(n{one} + n{other} + {n}) % 1000003"
        functions.append(f"def n{n}(n{one}: int, n{other}: int) -> int:\n    return {body}\n")
    return "\n\n".join(functions)


def first_run(folder, side):
    """Its seconds, those of a second run in that process, and the answer."""
    for made in (".pipeline-magic", ".hamilton_cache"):
        shutil.rmtree(folder / made, ignore_errors=True)
    return next_run(folder, side)


def next_run(folder, side):
    write(folder, {"main.py": SIDES[side]})
    return run_timing_itself([sys.executable if side == OURS else peer("hamilton"), "main.py"], folder)


def measure(folder, options):
    write(folder, {"steps.py": steps(1000)})
    first, again, anew = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(options.repeats):
        answers = []
        for side in SIDES:
            cold, warm = first_run(folder, side), next_run(folder, side)
            first[side].append(cold[0])
            again[side].append(cold[1])
            anew[side].append(warm[0])
            answers += [cold[2], warm[2]]
        agree(answers)
    report("W6  1,000 nodes, first run, results stored", first, OURS)
    report("W7  nothing changed, same process", again, OURS)
    report("W7  nothing changed, new process", anew, OURS)


def growth(folder, options):
    sizes, sides = defaultdict(list), defaultdict(list)
    for count in (1000, 5000, 10_000):
        write(folder / str(count), {"steps.py": steps(count)})
    for _ in range(options.repeats):
        for count in (1000, 10_000):
            sizes[f"{count:,} nodes"].append(first_run(folder / str(count), OURS)[0])
        runs = {side: first_run(folder / "5000", side) for side in SIDES}
        agree([answer for _, _, answer in runs.values()])
        for side, (seconds, _, _) in runs.items():
            sides[side].append(seconds)
    report("W8  5,000 nodes, first run", sides, OURS)
    report("W8  growth", sizes, "1,000 nodes")
