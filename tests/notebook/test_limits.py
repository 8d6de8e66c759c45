"""Large notebooks work, and those past a limit are refused, under a cap on memory and time."""

import json
import os

CAPPED = """
import itertools, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from pipeline_magic import Pipeline, load_context, node
from pipeline_magic.errors import DefinitionError

def nested():
    inner = Pipeline([node(abs, "a", "b")])
    while True:
        inner = Pipeline(inner, namespace="n")

graphs = {"endless": lambda: Pipeline(node(abs, "a", f"b{n}") for n in itertools.count()), "nested": nested}
for name in sys.argv[1:]:
    try:
        print(graphs[name]() if name in graphs else load_context().run(notebooks=[name]).ran)
    except DefinitionError as error:
        print(str(error).replace("\\n", " "))
"""
NODE = "%%node -> a\na = K"


def test_up_to_the_limits_a_notebook_runs_and_past_them_it_is_refused(project):
    terms = " + ".join(["1"] * 850)
    branches = "elif K: b = K\n" * 400
    project.notebook("deep.ipynb", f"K = {terms}", f"%%node -> b\nif not K: b = 0\n{branches}else: b = 0")
    heavy = project.notebook("heavy.ipynb", "K = 1", NODE)
    picture = json.dumps({"output_type": "display_data", "data": {"image/png": "A" * 10**6}})
    heavy.write_text(heavy.read_text().replace('"outputs": []', f'"outputs": [{",".join([picture] * 50)}]'))
    os.truncate(project.write("huge.ipynb", "{"), 10**10)
    project.write("cells.ipynb", json.dumps({"cells": [{"cell_type": "raw"}] * 50_001}))
    project.write("code.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": "1," * 5_000_001}]}))
    project.write("json.ipynb", '{"metadata": ' + "[" * 10**6)
    # The later `K` is the one that a kernel would use, so it cannot be passed over.
    project.notebook("sum.ipynb", "K = 1", f"K = {terms} + {terms}", NODE)
    project.notebook("signs.ipynb", "K = " + "-" * 10**5 + "1", NODE)
    project.notebook("magics.ipynb", "!\n" * 501 + "K = 1", NODE)
    project.notebook("header.ipynb", "%%node -> a --tags" + " " * 10**6 + "x\na = 1")
    spaces = ",".join(map(str, range(3000)))
    project.notebook("spaces.ipynb", *(f"%%node -> a{n} --namespace {spaces}\na{n} = 1" for n in range(34)))
    expected = {
        "deep.ipynb": "['b']",
        "heavy.ipynb": "['a']",
        "huge.ipynb": "huge.ipynb is larger than the limit of 500 MB",
        "cells.ipynb": "more cells than the limit of 50,000",
        "code.ipynb": "more code than the limit of 10,000,000 characters",
        "json.ipynb": "nested too deeply",
        "sum.ipynb": "sum.ipynb, cell 2: its code is nested deeper than the limit of 900",
        "signs.ipynb": "signs.ipynb, cell 1: its code is nested deeper",
        "magics.ipynb": "more magics than the limit of 500",
        "header.ipynb": "longer than the limit of 20,000",
        "spaces.ipynb": "spaces.ipynb: A pipeline has more nodes than the limit of 100,000",
        "endless": "more nodes than the limit of 100,000",
        "nested": "limit of 100 namespaces",
    }
    said = project.process("-c", CAPPED, *expected).out.splitlines()
    assert [line for wanted, line in zip(expected.values(), said, strict=True) if wanted not in line] == []
    heavy.unlink()
