"""What the extension costs a cell, in a real kernel whose notebook has 200 nodes."""

import sys

from benchmarks.common import kernel, report

NODES = 200
CELLS = 300

# Round trips vary by more than the cost in question, so ordinary cells are timed inside the kernel.
STOPWATCH = """
import time
spent = []

def timed(function):
    def wrapper(*args, **kwargs):
        started = time.perf_counter()
        result = function(*args, **kwargs)
        spent[-1] += time.perf_counter() - started
        return result
    return wrapper

shell = get_ipython()
runner = shell._pipeline_magic
for hooks in (*shell.events.callbacks.values(), shell.input_transformers_post):
    hooks[:] = [timed(hook) if getattr(hook, "__self__", None) is runner else hook for hook in hooks]
shell.transform_ast = timed(shell.transform_ast)
shell.events.callbacks["pre_execute"].append(lambda: spent.append(0.0))
spent.append(0.0)
"""


def node_cell(n):
    source = f"step{n - 1}" if n else ""
    return f"%%node\ndef step{n}({source}):\n    return [helper(x) for x in {source or 'range(9)'}]"


def measure(folder, options):
    loading = []
    for _ in range(options.repeats):
        with kernel(sys.executable, folder) as execute:
            execute("1")
            loading.append(execute("%load_ext pipeline_magic", "load"))
    with kernel(sys.executable, folder) as execute:
        execute("%load_ext pipeline_magic", "load")
        execute("def helper(x):\n    return x + 1", "helper")
        for n in range(NODES):
            execute(node_cell(n), f"node{n}")
        again = [execute(node_cell(n), f"node{n}") for n in range(0, NODES, 4)]
        execute("%pipeline run", "run")
        statement = f"%%node values=step{NODES - 1} -> total\ntotal = sum(values)"
        statements = [execute(statement, "total") for _ in range(options.repeats * 4)]
        execute(STOPWATCH, "stopwatch")
        for n in range(CELLS):
            execute(f"x{n} = {n}", f"plain{n}")
        with_ids = execute("", value=f"spent[-{CELLS}:]")
        for n in range(CELLS):
            execute(f"y{n} = {n}")
        without_ids = execute("", value=f"spent[-{CELLS}:]")
    samples = {
        "%load_ext, round trip": loading,
        "registering a function, round trip": again,
        "a reused statement cell after all 200": statements,
        "added to an ordinary cell, from JupyterLab": with_ids,
        "added to an ordinary cell, from nbclient": without_ids,
    }
    report(f"Cells, with {NODES} nodes", samples)
