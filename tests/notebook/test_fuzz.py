"""Any header, cell or file gives a result or our own error."""

import ast
import json
import random
from contextlib import suppress

import pytest

from pipeline_magic.errors import DefinitionError
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.document import Document, read_document
from pipeline_magic.notebook.export import export
from pipeline_magic.notebook.header import FLAGS, HeaderError, parse_header

SEED, ROUNDS = 0, 250
WORDS = [*FLAGS, *"ab ,,=:#'\"\\{$@.-é²\t\0", "->", " -> ", "None", "class", "params:", "params:a.b", " --"]
CELLS = [
    "import os, numpy as np\nfrom a import *\nK = [1, 2]; L = '../x.csv'  # note",
    "%%time\nnp.random.seed(0)\nK.append(np.random.rand())",
    "%matplotlib inline\n%cd ..\nfiles = !ls\nif K:\n    %time K = K + [3]\nK?",
    "%%params\nvat: 0.2\nfile: ../a.csv",
    "%%node a, v=params:vat -> b --tags x\n@np.v\ndef f(a, v, *, k=K):\n    '''Doc.'''\n    return h(a)",
    "%%node -> c, d --namespace n,m\nimport re\nc = b + f'''\n{K}é'''\nfor d in K:\n    print(d)\nc.head()",
    "#| node: -> e --reads ../*.csv\ndef g(): lambda: [y for y in K if (z := y)]\n# | node:\ndef i(): ...",
    "class A(dict):\n    x: 'K' = 1\ndef h(a):\n    global L\n    with open(L) as o:\n        return A(o)",
    "%%node df=b -> j\ndf['x'] = os.path.join('..', 'a')\nmatch df:\n    case {'a': [q, *r]}: del q",
    "%%node\ntry:\n    os.chdir('..')\nexcept OSError as e:\n    raise\n>>> 1",
]
PIECES = [
    *WORDS,
    *"()[]{}\n\n\r\f;%!?*\ud800\u2028\ufeff",
    *("\n    ", "\\\n", "'''", "%%node ", "\n#| node: ", "\n%%capture\n", "await ", "yield ", "\nreturn\n"),
    *("\nfrom __future__ import annotations\n", "\nnonlocal K\n", "\nglobal b\n", "\nfrom . import z\n"),
    *("__ipython_magic__()", "\n__ipython_magic__(K)\n", "context", "\nbreak\n", "\n%time \n", "\n%cd\n"),
]
VALUES = [None, True, 3, "", "node", [], [None], [[]], ["node"], {}, {"a": 1}]


def damaged(generator, text):
    for _ in range(generator.choice([0, 0, 1, 1, 2])):
        at = generator.choice(
            [generator.randrange(len(text) + 1), text.find("\n") % (len(text) + 1), len(text)]
        )
        text = text[:at] + generator.choice(PIECES) + text[at + generator.choice([0, 0, 1, 5]) :]
    return text


def test_any_header_is_read_or_refused():
    generator = random.Random(SEED)
    for _ in range(10 * ROUNDS):
        with suppress(HeaderError):
            header = parse_header("".join(generator.choices(WORDS, k=generator.randrange(9))))
            again = parse_header(header.rewritten(header.inputs, header.outputs).removeprefix("%%node"))
            assert (again.inputs, again.outputs, again.tags) == (header.inputs, header.outputs, header.tags)


@pytest.mark.filterwarnings("ignore")
def test_any_cells_are_exported_or_refused_with_their_place(tmp_path):
    generator, modules = random.Random(SEED), 0
    for _ in range(ROUNDS):
        sources = [CELLS[0], *(damaged(generator, text) for text in generator.sample(CELLS, 3))]
        cells = [
            Cell(text, f"nb.ipynb, cell {n}", generator.random() < 0.1) for n, text in enumerate(sources)
        ]
        try:
            result = export(
                Document(tmp_path / "in/nb.ipynb", "nb.ipynb", cells), tmp_path, {"a", "b"}.__contains__
            )
        except DefinitionError as error:
            assert all(problem.startswith("nb.ipynb, cell") for problem in error.problems), sources
        else:
            modules += bool(ast.parse(result.module or "").body)
    assert ROUNDS / 10 < modules < ROUNDS


def test_any_value_anywhere_in_the_file_is_read_or_refused(tmp_path):
    cell = {"cell_type": "code", "id": "a", "metadata": {"tags": ["node"]}, "source": ["x = 1"]}
    metadata = {"kernelspec": {"name": "p", "language": "python"}, "papermill": {"input_path": "a"}}
    content = {"nbformat": 4, "metadata": metadata, "cells": [cell]}
    holders = [content]
    for holder in holders:  # grows as it goes
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            kept = holder[key]
            holders += [kept] * isinstance(kept, dict | list)
            for holder[key] in VALUES:
                (tmp_path / "nb.ipynb").write_text(json.dumps(content))
                with suppress(DefinitionError):
                    assert read_document(tmp_path / "nb.ipynb", "nb.ipynb").is_marked in (True, False)
            holder[key] = kept
