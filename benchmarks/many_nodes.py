"""Trivial nodes, 20 to a layer with two inputs each, so that only the framework's own cost shows."""

import shutil
import sys
from collections import defaultdict

from benchmarks.common import agree, last_json, peer, report, run, write

WIDTH = 20
OURS = "pipeline-magic"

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


def measure(folder, options, count=1000):
    write(folder, {"steps.py": steps(count)})
    first, again, anew = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(options.repeats):
        answers = []
        for made in (".pipeline-magic", ".hamilton_cache"):
            shutil.rmtree(folder / made, ignore_errors=True)
        for side, script in SIDES.items():
            write(folder, {"main.py": script})
            command = [sys.executable if side == OURS else peer("hamilton"), "main.py"]
            cold, warm = (last_json(run(command, folder)[1]) for _ in range(2))
            first[side].append(cold[0])
            again[side].append(cold[1])
            anew[side].append(warm[0])
            answers += [cold[2], warm[2]]
        agree(answers)
    report(f"W6  {count:,} nodes, first run, results stored", first, OURS)
    report("W7  nothing changed, same process", again, OURS)
    report("W7  nothing changed, new process", anew, OURS)
