"""Which statements an export takes. Each module must give what the notebook's cells give as plain Python."""

import sys
import types

import pytest

from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.document import Document
from pipeline_magic.notebook.export import export
from tests.harness import text_of


def exported(folder, *cells):
    made = [Cell(text_of(source), f"nb.ipynb, cell {number}") for number, source in enumerate(cells, 1)]
    return export(Document(folder / "nb.ipynb", "nb.ipynb", made), folder, lambda name: False)


def giving(expression):
    return f"#| node: -> answer\ndef answer():\n    return {expression}"


def answer_of(monkeypatch, name, *texts):
    module = types.ModuleType(name)
    monkeypatch.setitem(sys.modules, name, module)
    exec("\n".join(texts), vars(module))
    return module.answer()


# The notebook's code, what the node returns, and the right value.
NEEDED = {
    "rebound": ("a = 1\nb = a\na = 2", "a, b", (2, 1)),
    "appended in a loop": ("a = []\nfor i in range(2):\n    a.append(i)", "a", [0, 1]),
    "item deleted": ("a = {1: 2, 3: 4}\ndel a[1]", "a", {3: 4}),
    "changed through an alias": ("a = []\nb = a\nb.append(1)", "a", [1]),
    "alias of what is changed": ("a = []\nb = a\na.append(1)", "b", [1]),
    "alias of a dropped alias": ("a = []\nb = a\nc = b\nb = None\nc.append(1)", "a", [1]),
    "two targets": ("a = b = []\na.append(1)", "b", [1]),
    "unpacked aliases": ("a, b = [], []\nc, d = b, a\nc += [1]", "a, b", ([], [1])),
    "held by a literal": ("a = []\nb = {'a': a}\na.append(1)", "b", {"a": [1]}),
    "changed inside its holder": ("a = []\nb = {'a': a}\nb['a'].append(1)", "a", [1]),
    "put into a holder": ("a = []\nb = {}\nb['a'] = a\na.append(1)", "b", {"a": [1]}),
    "appended to a holder": ("a = []\nb = []\nb.append(a)\na.append(1)", "b", [[1]]),
    "part taken out": ("a = {'k': []}\nb = a['k']\nb.append(1)", "a", {"k": [1]}),
    "part changed in its whole": ("a = {'k': []}\nb = a['k']\na['k'].append(1)", "b", [1]),
    "items changed in a loop": ("a = [{}]\nfor row in a:\n    row['x'] = 1", "a", [{"x": 1}]),
    "loop over names": ("a = []\nb = []\nfor each in (a, b):\n    each.append(1)", "b", [1]),
    "values changed in a loop": ("a = {1: []}\nfor k, v in a.items():\n    v.append(k)", "a", {1: [1]}),
    "changed in a comprehension": ("a = [[]]\n[row.append(1) for row in a]", "a", [[1]]),
    "alias by a condition": ("a = []\nb = a if True else None\nb.append(1)", "a", [1]),
    "shallow copy": ("a = {'k': []}\nb = dict(a)\nb['k'].append(1)", "a", {"k": [1]}),
    "shallow copy by a method": ("a = {'k': []}\nb = a.copy()\nb['k'].append(1)", "a", {"k": [1]}),
    "picked by a comprehension": ("a = [{}]\nb = [r for r in a]\nb[0]['x'] = 1", "a", [{"x": 1}]),
    "popped": ("a = [1, 2]\nb = a.pop()", "a", [1]),
    "bound method": ("a = []\nadd = a.append\nadd(1)", "a", [1]),
    "partial": (
        "from functools import partial\na = []\ndef f(x, y):\n    x.append(y)\ng = partial(f, a)\ng(1)",
        "a",
        [1],
    ),
    "helper changes a global": ("a = []\ndef f():\n    a.append(1)\nf()", "a", [1]),
    "helper defined later": ("a = []\ndef f():\n    g()\ndef g():\n    a.append(1)\nf()", "a", [1]),
    "helper under another name": ("a = []\ndef f():\n    a.append(1)\ng = f\ng()", "a", [1]),
    "helpers in a list": ("a = []\ndef f():\n    a.append(1)\nfs = [f]\nfor g in fs:\n    g()", "a", [1]),
    "lambda changes a global": ("a = []\nf = lambda: a.append(1)\nx = f()", "a", [1]),
    "helper's own alias": ("a = [{}]\ndef f():\n    for r in a:\n        r[1] = 2\nf()", "a", [{1: 2}]),
    "helper changes its argument": ("a = []\ndef f(x):\n    x.append(1)\nn = f(x=a)", "a", [1]),
    "argument handed on": ("a = []\ndef g(y):\n    y.append(1)\ndef f(x):\n    g(x)\nf(a)", "a", [1]),
    "helper gives a global": (
        "a = {}\ndef f():\n    return a\nf()[1] = 2\nb = f()\nb[3] = 4",
        "a",
        {1: 2, 3: 4},
    ),
    "helper gives its argument": ("a = []\ndef f(x):\n    return x\nb = f(a)\nb.append(1)", "a", [1]),
    "global statement": ("a = 1\ndef f():\n    global a, b\n    a = b = 2\nf()", "a, b", (2, 2)),
    "default as a cache": ("def f(x, seen=[]):\n    seen.append(x)\n    return seen\nf(1)", "f(2)", [1, 2]),
    "closure with state": (
        "def make():\n    n = 0\n    def f():\n        nonlocal n\n        n += 1\n        return n\n"
        "    return f\ntick = make()\nfirst = tick()",
        "tick()",
        2,
    ),
    "global read when called": ("def f():\n    return k\nk = 1\na = f()\nk = 2", "a, f()", (1, 2)),
    "registry decorator": (
        "R = {}\ndef reg(f):\n    R[f.__name__] = f\n    return f\n@reg\ndef one():\n    return K\nK = 1",
        "R['one']()",
        1,
    ),
    "singledispatch": (
        "from functools import singledispatch\n@singledispatch\ndef f(x):\n    return 0\n"
        "@f.register\ndef _(x: int):\n    return 1",
        "f(5)",
        1,
    ),
    "subclasses listed": ("class A: ...\nclass B(A): ...", "[c.__name__ for c in A.__subclasses__()]", ["B"]),
    "subclasses register": (
        "class A:\n    all = []\n    def __init_subclass__(cls):\n        cls.all.append(1)\nclass B(A): ...",
        "A.all",
        [1],
    ),
    "method changes its object": (
        "class V:\n    n = 0\n    def step(self):\n        self.n += 1\n        return self.n\n"
        "v = V()\nx = v.step()",
        "v.n",
        1,
    ),
    "method changes a global": (
        "a = []\nclass V:\n    def go(self):\n        a.append(1)\nv = V()\nv.go()\nv.go()",
        "a",
        [1, 1],
    ),
    "object keeps its argument": (
        "class V:\n    def __init__(self, x):\n        self.x = x\na = []\nv = V(a)\na.append(1)",
        "v.x",
        [1],
    ),
    "object changes what it kept": (
        "class V:\n    def __init__(self, x):\n        self.x = x\n    def go(self):\n"
        "        self.x.append(1)\n"
        "a = []\nv = V(a)\nv.go()",
        "a",
        [1],
    ),
    "method added to a class": ("class V: ...\nv = V()\nV.n = 3", "v.n", 3),
    "unlisted method": ("import collections\na = collections.deque([1, 2])\na.rotate()", "list(a)", [2, 1]),
    "heap": ("import heapq\na = [1, 5]\nheapq.heapreplace(a, 7)", "a", [5, 7]),
    "iterator moved on": ("a = (i for i in range(3))\nskipped = next(a)\nb = list(a)", "b", [1, 2]),
    "stream moved on": ("import io\nf = io.StringIO('a\\nb')\nhead = f.readline()\nb = f.read()", "b", "b"),
    "seeded draws": (
        "import random\nrandom.seed(1)\nrandom.random()\ndef draw():\n    return random.randint(0, 999)\n"
        "a = draw()",
        "a",
        867,
    ),
    "generator drawn in a helper": (
        "import random\nrng = random.Random(1)\ndef draw():\n    return rng.randint(0, 999)\n"
        "draw()\na = draw()",
        "a",
        582,
    ),
    "array view": ("import numpy as np\na = np.zeros(2)\nb = a[:1]\nb[0] = 1", "a.tolist()", [1, 0]),
    "array under a view": ("import numpy as np\na = np.zeros(2)\nb = a[:1]\na[0] = 1", "b.tolist()", [1]),
    "array reshaped": (
        "import numpy as np\na = np.zeros(2)\nb = a.reshape(2, 1)\nb[0] = 1",
        "a.tolist()",
        [1, 0],
    ),
    "array as out": ("import numpy as np\na = np.ones(1)\nnp.add(a, 1, out=a)", "a.tolist()", [2]),
    "step fitted by its pipeline": (
        "from sklearn import dummy, pipeline\na = dummy.DummyRegressor()\n"
        "both = pipeline.Pipeline([('a', a)])\nboth.fit([[1]], [4])",
        "a.predict([[0]]).tolist()",
        [4],
    ),
    "function kept by a helper": (
        "def g():\n    return k\ndef f():\n    return g\nk = 1\na = f()\nk = 2",
        "a()",
        2,
    ),
    "closure reads a global": ("def f():\n    return lambda: k\nk = 1\na = f()\nk = 2", "a()", 2),
    "instance reads a global": (
        "class C:\n    def m(self):\n        return k\nk = 1\na = C()\nk = 2",
        "a.m()",
        2,
    ),
    "walrus": ("b = [a := i for i in range(3)]", "a", 2),
    "class body": ("k = 1\nclass C:\n    k = k + 1\n    m = [k for _ in 'a']", "C.k, C.m", (2, [1])),
    "match": ("match {'k': 1, 'j': 2}:\n    case {'k': a, **b}:\n        pass", "a, b", (1, {"j": 2})),
    "bound on one path": ("a = 1\nif False:\n    a = 2", "a", 1),
    "import that fails": (
        "try:\n    import no_such as j\nexcept ImportError:\n    import json as j",
        "j.dumps(1)",
        "1",
    ),
    "import after a star": ("from math import *\nfrom cmath import sqrt", "sqrt(-1)", 1j),
    "star after an import": (
        "from cmath import sqrt\nfrom math import *\nfrom cmath import sqrt",
        "sqrt(-1)",
        1j,
    ),
    "import over a builtin": (
        "a = repr(pow(2, 2))\nfrom math import pow",
        "a, repr(pow(2, 2))",
        ("4", "4.0"),
    ),
    "one name imported twice": (
        "import datetime\na = datetime.date.min.year\nfrom datetime import datetime",
        "a, datetime.min.hour",
        (1, 0),
    ),
    "submodules": ("import xml.dom\nimport xml", "xml.dom.Node.TEXT_NODE", 3),
    "lazy annotations": (
        "from __future__ import annotations\nclass P:\n    def me(self) -> P:\n        return 1",
        "P().me()",
        1,
    ),
    "quoted annotation": (
        "import typing\nclass A: ...\ndef f(x: 'A'): ...",
        "typing.get_type_hints(f)['x'].__name__",
        "A",
    ),
    "found in globals": ("def clean_a():\n    return 1", "globals().get('clean_' + 'a', int)()", 1),
    "named in eval": ("RATE = 2", "eval('RATE * 2')", 4),
    "semicolons": ("a = 'é'; b = 2; c = 'ü';  # note", "a, c", ("é", "ü")),
    "binds node": ("node = 1\nPipeline = 2\ndict = {}", "node, Pipeline, dict", (1, 2, {})),
}


@pytest.mark.parametrize(("code", "expression", "expected"), NEEDED.values(), ids=NEEDED)
def test_the_module_gives_what_the_cells_give(tmp_path, monkeypatch, code, expression, expected):
    assert answer_of(monkeypatch, "cells", code, giving(expression)) == expected
    module = exported(tmp_path, code, giving(expression)).module
    assert answer_of(monkeypatch, "module", module) == expected, module


HELPERS = """
    import pandas as pd
    COLUMNS = ["a"]
    LIMIT = 3
    CACHE = {}
    TABLE = pd.DataFrame({"a": [1]}).filter(["a"])

    def cached(key):
        CACHE[key] = key
        return key

    def clean(frame):
        frame = frame.copy()
        frame["b"] = 1
        return frame

    def fill(frame, columns):
        frame[columns] = 0
"""
EXPLORATION = [
    "explored = TABLE.describe()\nprint(explored, COLUMNS)",
    "TABLE.plot(title='explored').add_artist(None)",
    "explored = TABLE[TABLE.a > 0]\nexplored['b'] = 1",
    "explored = TABLE.copy()\nexplored['b'] = 1",
    "explored = TABLE.add_prefix('x')",
    "explored = COLUMNS.copy()\nexplored.append('b')",
    "explored = COLUMNS + ['b']\nexplored.sort()",
    "explored = {'columns': COLUMNS}\nexplored['score'] = context.compute('answer')",
    "explored = LIMIT\nexplored += len(catalog.load('x'))",
    "explored = COLUMNS\nexplored = []\nexplored.append(1)",
    "explored = cached(catalog.load('x'))",
    "explored = catalog.load('x')\nfill(explored, COLUMNS)",
    "explored = answer()",
    "explored = clean(TABLE)\nexplored.loc[0, 'c'] = 2\nclean(TABLE)",
    "explored = TABLE.copy()\nexplored.loc[0, 'b'] = 1",
    "explored = TABLE[COLUMNS]\nexplored.columns = ['b']",
    "explored = TABLE.apply(lambda row: row + LIMIT)\nexplored.loc[0] = 1",
    "explored = dict(CACHE)\nexplored['a'] = 1",
    "from sklearn.cluster import KMeans\nexplored = KMeans(LIMIT)\nexplored.fit(TABLE)",
    "import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot(TABLE.a)\nax.set_xticks(COLUMNS)",
    "import seaborn as sns\nax = sns.heatmap(TABLE)\nax.set_title('explored')\nax.figure.dpi = 1",
    "explored = []\nfor name in COLUMNS:\n    explored.append(name)\nexplored.sort()",
    "TABLE.to_csv('explored.csv')\nTABLE.info()\nTABLE.a.rolling(LIMIT).mean()\nTABLE.merge(TABLE)",
    "explored = TABLE['a']\nexplored.isin(COLUMNS)",
    "explored = [LIMIT for LIMIT in range(2)]",
    "def explored():\n    COLUMNS.append('b')",
    "for name in COLUMNS:\n    print('explored', name)",
    "import explored\nexplored.plot_all(TABLE)",
    "explored = !ls\n%timeit cached(1)\nTABLE?\n?TABLE\n!echo it's (explored",
    "%%bash\nLIMIT=explored",
    "explored = = not python",
]


@pytest.mark.parametrize("code", EXPLORATION)
def test_exploration_changes_nothing_in_the_module(tmp_path, code):
    node = giving("cached(LIMIT), fill(clean(TABLE), COLUMNS)")
    assert exported(tmp_path, HELPERS, node, code).module == exported(tmp_path, HELPERS, node).module


@pytest.mark.parametrize(
    "line", ["%timeit answer()", "answer?", "print(answer())", "if __name__ == '__main__':\n    print(1)"]
)
def test_a_line_that_tries_a_node_out_stays_behind(tmp_path, line):
    assert exported(tmp_path, f"{giving(1)}\n{line}").module == exported(tmp_path, giving(1)).module


@pytest.mark.parametrize(
    "cell",
    ["%%time\na = 2", "%time a = 2", "a = %time 2", "%%capture\na = 2", ">>> a = 2", "  a = 2", "%ls\na = 2"],
)
def test_code_in_ipythons_wrappings_is_still_found(tmp_path, monkeypatch, cell):
    assert answer_of(monkeypatch, "module", exported(tmp_path, "a = 1", cell, giving("a")).module) == 2


@pytest.mark.parametrize(
    "later", ["rows = catalog.load('x')", "print(SIZE)", "other = SIZE + catalog.load('x')"]
)
def test_a_helper_that_made_a_constant_is_done_with(tmp_path, later):
    first = "rows, LOG = [1], []\ndef count():\n    LOG.append(1)\n    return len(rows)\nSIZE = count()"
    node = giving("SIZE, LOG")
    assert exported(tmp_path, first, later, node).module == exported(tmp_path, first, node).module


def test_a_constant_keeps_its_docstring(tmp_path):
    assert 'K = 1\n"""Per cent."""\n' in exported(tmp_path, 'K = 1\n"""Per cent."""', giving("K")).module


def test_a_setup_cell_is_exported_whole_but_for_what_it_shows(tmp_path):
    setup = '%%node\n"""Folders."""\nfrom pathlib import Path\nPath("out").mkdir()\nprint("made")'
    module = exported(tmp_path, setup, giving(1)).module
    assert '"""Folders."""\nPath("out").mkdir()\n\n' in module


def test_a_statement_cell_starts_from_a_names_last_value(tmp_path):
    result = exported(tmp_path, "n = 1", "%%node -> total\nn = n + 1\ntotal = n", "n = 10")
    namespace = {}
    exec(result.module, namespace)
    assert namespace["make_total"]() == 11
    assert "`n` is assigned after the node `total`" in result.notes[0]


def test_the_module_reads_as_written_by_hand(tmp_path):
    result = exported(
        tmp_path,
        "%load_ext pipeline_magic\nimport os, json\nimport pandas as pd\nfrom math import pi, tau",
        "import json\n\n# Per cent.\nRATE = 20  # since April\nunused = 1",
        '%%node orders -> priced --tags a\ndef price(orders):\n    """Add tax."""\n'
        "    return orders * RATE * pi",
        "%%node -> text\n# As text.\nimport json\ntext = json.dumps(pd.Series(priced).sum())\ntext",
    )
    assert result.module == text_of('''
        import json
        from math import pi

        import pandas as pd

        from pipeline_magic import Pipeline, node

        # Per cent.
        RATE = 20  # since April


        def price(orders):
            """Add tax."""
            return orders * RATE * pi


        def make_text(priced):
            # As text.
            text = json.dumps(pd.Series(priced).sum())
            return text


        def create_pipeline(**kwargs) -> Pipeline:
            return Pipeline(
                [
                    node(price, inputs="orders", outputs="priced", name="price", tags=["a"]),
                    node(make_text, inputs="priced", outputs="text", name="text"),
                ]
            )
    ''') + "\n"  # fmt: skip


LARGE = {
    "helpers": lambda n: [
        "def f0():\n    return 0",
        *(f"def f{i + 1}():\n    return f{i}()" for i in range(n)),
        f"a = f{n}",
    ],
    "constants": lambda n: ["a0 = [0]", *(f"a{i + 1} = a{i} + [1]" for i in range(n)), f"a = a{n}"],
    "appends": lambda n: ["a = []", *(f"a.append({i})" for i in range(n))],
    "registry": lambda n: [
        "a = []\ndef reg(f):\n    a.append(f)",
        *(f"@reg\ndef f{i}(): ..." for i in range(n)),
    ],
    "nodes": lambda n: [
        "a = 1",
        *(f"%%node d{i} -> d{i + 1}\nk{i} = a\ndef f{i}(x):\n    return k{i}" for i in range(n)),
    ],
    "statements": lambda n: ["a = 1", *(f"%%node d{i} -> d{i + 1}\nd{i + 1} = d{i} + a" for i in range(n))],
}


def calls_to_export(folder, cells):
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        exported(folder, *cells, giving("a"))
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("cells", LARGE.values(), ids=LARGE)
def test_the_work_grows_in_step_with_the_notebook(tmp_path, cells):
    assert calls_to_export(tmp_path, cells(400)) < 5 * calls_to_export(tmp_path, cells(100))


def test_a_chain_deeper_than_the_recursion_limit_exports(tmp_path):
    assert exported(tmp_path, *LARGE["helpers"](1500), giving("a")).module.count("def f") == 1501
