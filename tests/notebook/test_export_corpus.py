"""Awkward notebooks give the same results in a kernel, by `run NOTEBOOK`, and from the exported module."""

import json
import shutil
from dataclasses import dataclass, field

import pytest

from tests.harness import LOAD, Markdown, Project, Tagged

SAVE = "%%catalog\nresult: {type: json.JSONDataset, filepath: out/result.json}"


@dataclass
class Notebook:
    name: str
    cells: list
    result: object
    files: dict = field(default_factory=dict)
    #: Whether paths are rewritten, which makes the module's code differ from the kernel's.
    moves_paths: bool = False
    kept: tuple = ()
    marked: bool = True


DEFERRED = Notebook(
    "notebooks/deferred.ipynb",
    [
        "lazy import statistics, wave\nlazy from fractions import Fraction\nlazy import rates.local",
        "from dataclasses import dataclass\nfrom typing import TYPE_CHECKING",
        "if TYPE_CHECKING:\n    from pandas import Series",
        """
        @dataclass
        class Tree[T]:
            value: T
            children: Forest[T]
            parent: Tree | None = None

        def total(tree: Tree, weights: Series | None = None) -> Amount:
            return tree.value + sum(map(total, tree.children))
        """,
        "type Forest[T] = list[Tree[T]]\ntype Amount = int\nLIMITS = frozendict(top=[1, 2], low=[3])",
        "%%node -> tree\ndef plant() -> Tree:\n    return Tree(1, [Tree(rates.local.VAT, [])])",
        """
        %%node -> parts
        lazy import string
        template = t'''{total(tree)}
        {string.digits[:2]}'''
        parts = [*template.values, *template.strings]
        """,
        """
        %%node parts -> result
        def report(parts: Forest[str]):
            limits = [*each for each in LIMITS.values()]
            return [parts, statistics.mean(limits), str(Fraction(2, 4))]
        """,
    ],
    [[5, "01", "", "\n", ""], 2, "1/2"],
    files={"src/rates/__init__.py": "", "src/rates/local.py": "VAT = 4"},
    kept=("lazy import statistics\n", "lazy from fractions import Fraction"),
)

NAMES = Notebook(
    "notebooks/01 Données brutes.ipynb",
    [
        "from __future__ import annotations\nimport os, re\nfrom dataclasses import dataclass\n"
        "from math import *",
        Markdown("RATE = 0"),
        "try:\n    import no_such_json as json\nexcept ImportError:\n    import json",
        "# The rate.\r\nRATE = 1\r\nRATE += 1  # doubled\r\nSIGN = '€'; left_behind = 1; WORDS = []",
        "%%time\nalias = WORDS\nfor word in ('a', 'b'):\n    alias.append(word.upper())",
        'TEXT = """\n%not a magic\n!nor this\n"""\n!echo left_behind\nre.sub?\n'
        "%time LAST = [y := n for n in (1, 2)]",
        '''
        RULES = {}

        def rule(function):
            """Keeps a rule by its name."""
            RULES[function.__name__] = function
            return function
        ''',
        "@rule\ndef double(x):\n    return x * RATE",
        """
        @dataclass
        class Point:
            x: int = RATE

            def moved(self) -> Point:
                match self:
                    case Point(x=0):
                        return self
                    case Point(x=x):
                        return Point(x + y)

        def prepare():
            global OFFSET
            OFFSET = floor(pi)

        prepare()
        """,
        Tagged("def point():\n    return Point().moved()"),
        "left_behind = context.compute('point')\nprint(left_behind, os.sep)",
        """
        %%node point -> result
        def report(point):
            return [RULES["double"](point.x), OFFSET, WORDS, json.dumps(LAST), SIGN, TEXT]
        """,
    ],
    [8, 3, ["A", "B"], "[1, 2]", "€", "\n%not a magic\n!nor this\n"],
    kept=("# The rate.", "# doubled", "Keeps a rule by its name."),
)

HEADERS = Notebook(
    "notebooks/headers.ipynb",
    [
        "%%params\nn: 3\nnorth: {k: 1}\nsouth: {k: 2}",
        "%%node\nimport random\nrandom.seed(7)",
        "node = 'mine'\nOFFSET = 1\nLUCKY = random.randint(0, 99)",
        '''
        %%node params:n -> numbers, text
        # Counts from the offset.
        import itertools
        OFFSET = OFFSET + 1
        numbers = list(itertools.islice(itertools.count(OFFSET), n))
        text = """a
          b
        %c"""
        len(numbers)
        ''',
        "%%node numbers, params:k -> scaled --namespace north,south\ndef scale(xs, k):\n"
        "    return [x * k for x in xs]",
        """
        #| node: north.scaled -> low --pipeline sums
        def smallest(values):
            return min(values)

        # | node: south.scaled -> high --pipeline sums --tags top
        def largest(values):
            return max(values)

        print(largest([1]))
        """,
        "%%node -> drawn\ndrawn = random.random()",
        "%%node -> result\nresult = [low, high, text, node, LUCKY, drawn < 1]\nresult",
    ],
    [2, 8, "a\n  b\n%c", "mine", 41, True],
    kept=("# Counts from the offset.",),
)

MODEL = Notebook(
    "model.ipynb",
    [
        "import pandas as pd\nfrom sklearn import clone",
        "from sklearn.pipeline import Pipeline\nfrom sklearn.linear_model import Ridge",
        "%%catalog\npoints: {type: pandas.CSVDataset, filepath: points.csv}",
        "ridge = Ridge()\nMODEL = Pipeline([('ridge', ridge)])\nridge.set_params(alpha=0)\nLIMIT = 9",
        "left_behind = catalog.load('points')\nleft_behind['z'] = pd.NA\nleft_behind.head()",
        "%%node -> kept\nkept = points.query('x < @LIMIT')\nkept.head()",
        "%%node kept -> result\ndef slope(df):\n"
        "    return round(clone(MODEL).fit(df[['x']], df.y)[0].coef_[0], 6)",
    ],
    2.0,
    files={"points.csv": "x,y\n1,2\n2,4\n3,6\n10,0"},
    marked=False,
)

PATHS = Notebook(
    "notebooks/deep/paths.ipynb",
    [
        "import os, sys\nfrom pathlib import Path\nsys.path.append('../../lib')\nimport shared\nimport utils",
        "utils.set_unit('kg')\nNAMES = []\nutils.collect(NAMES)\n\n@utils.register\ndef three():\n"
        "    return 3",
        "DATA = Path('../..') / 'data'\nTOP = Path.cwd().parent.parent\nNEAR = open('near.txt').read()",
        "%%params\nfile: ../../data/a.txt",
        """
        %%node params:file -> result
        def read(file, name="a"):
            paths = [file, DATA / "a.txt", TOP / "data/a.txt", f"../../data/{name}.txt"]
            paths.append(os.path.join("..", "..", "data", "a.txt"))
            texts = {Path(path).read_text() for path in paths}
            return [*texts, NEAR, shared.ONE, utils.UNIT, NAMES, utils.STEPS[0]()]
        """,
    ],
    ["far\n", "near\n", 1, "kg", ["x"], 3],
    files={
        "data/a.txt": "far",
        "lib/shared.py": "ONE = 1",
        "utils.py": "UNIT = 'the wrong module'",
        "notebooks/deep/near.txt": "near",
        "notebooks/deep/utils.py": """
            UNIT = "g"
            STEPS = []
            register = STEPS.append

            def set_unit(unit):
                global UNIT
                UNIT = unit

            def collect(names):
                names.append("x")
        """,
    },
    moves_paths=True,
)

FROM_THE_ROOT = Notebook(
    "notebooks/up.ipynb",
    ["%cd ..", "import tools", "%%node -> result\nresult = tools.loud(open('data/a.txt').read())"],
    "FAR\n",
    files={"data/a.txt": "far", "tools.py": "loud = str.upper", "notebooks/data/a.txt": "near"},
)


def result_from_scratch(project, *arguments):
    shutil.rmtree(project / ".pipeline-magic")
    shutil.rmtree(project / "out")
    assert project.run(*arguments).reused == []
    return json.loads(project.read("out/result.json"))


@pytest.mark.parametrize(
    "notebook", [DEFERRED, NAMES, HEADERS, MODEL, PATHS, FROM_THE_ROOT], ids=lambda each: each.name
)
def test_a_notebook_has_one_meaning(tmp_path, notebook):
    project = Project(tmp_path / "my shop", notebook.marked)
    for name, text in notebook.files.items():
        project.write(name, text)
    path = project.notebook(notebook.name, LOAD, SAVE, *notebook.cells, "%pipeline run")
    project.execute(notebook.name)
    assert json.loads(project.read("out/result.json")) == notebook.result

    project.cli("convert", "--all")
    project.cli("convert", "--all", "--check", env={"PYTHONHASHSEED": "1"})
    project.process(
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--target-version",
        "py315",
        "--select",
        "F,E9",
        "src",
    )
    (module,) = (file.read_text("utf-8") for file in project.root.glob("src/*/nodes/[!_]*.py"))
    assert "left_behind" not in module
    assert [text for text in notebook.kept if text not in module] == []
    if not notebook.moves_paths:
        again = project.run()
        assert again.ran == [], again.out

    assert result_from_scratch(project, notebook.name) == notebook.result
    path.unlink()
    assert result_from_scratch(project) == notebook.result


def test_a_notebook_in_format_3_runs(project):
    sources = [SAVE, "K = 2", "%%node -> result\nresult = K * 2"]
    cells = [
        {"cell_type": "code", "input": s, "language": "python", "outputs": [], "metadata": {}}
        for s in sources
    ]
    content = {
        "nbformat": 3,
        "nbformat_minor": 0,
        "metadata": {},
        "worksheets": [{"cells": cells, "metadata": {}}],
    }
    project.write("old.ipynb", json.dumps(content))
    project.run("old.ipynb")
    assert json.loads(project.read("out/result.json")) == 4
