"""Notebooks as editors save them, and as accidents leave them."""

import json

import pytest

from tests.commands import call, refusal

SOURCES = ["K = 'é'", "%%params\nn: 2", "%%node params:n -> a\na = K * n", "def b(a):\n    return a + '!'"]
R = {"kernelspec": {"name": "ir", "display_name": "R"}, "language_info": {"name": "R"}}


def cells(source=lambda text: text, key="source", **fields):
    found = [{"cell_type": "code", key: source(text), **fields} for text in SOURCES]
    found[-1]["metadata"] = {"tags": ["node"]}
    return found


def lines(text):
    return text.splitlines(keepends=True)


def saved(cells, minor=5, **metadata):
    content = {"nbformat": 4, "nbformat_minor": minor, "metadata": metadata, "cells": cells}
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


PLAIN = saved(cells())
VARIANTS = {
    "Colab": saved(
        cells(lines, metadata={"id": "x9Zq", "colab": {"base_uri": "https://localhost:8080/"}}),
        minor=0,
        colab={"provenance": []},
        kernelspec={"name": "python3", "display_name": "Python 3"},
    ),
    "VS Code": saved(cells(lines, metadata={"vscode": {}}), minor=2, language_info={"name": "python"}),
    "Spark": saved(
        cells(), kernelspec={"name": "pysparkkernel", "language": ""}, language_info={"name": "pyspark"}
    ),
    "format 3": json.dumps({"nbformat": 3, "worksheets": [{"cells": cells(lines, "input")}]}).encode(),
    "only cells": json.dumps({"cells": cells()}).encode(),
    "nulls": saved([*cells(id=None, metadata=None), {"cell_type": "code", "source": None}], kernelspec=None),
    "one id throughout": saved(cells(id="copied")),
    "byte-order mark": b"\xef\xbb\xbf" + PLAIN,
    "UTF-16": PLAIN.decode().encode("utf-16"),
    "CRLF": saved(cells(lambda text: lines(text.replace("\n", "\r\n")))).replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_any_way_of_saving_gives_the_same_export(project, content):
    (project / "sales.ipynb").write_bytes(PLAIN)
    call(project, "convert", "--all")
    (project / "sales.ipynb").write_bytes(content)
    assert call(project, "convert", "--all", "--check").text.count("unchanged") == 2


@pytest.mark.parametrize("stem", ["01 Données (copy)", "class", "json", "売上", "it's a,b [1]", "__init__"])
def test_any_name_works_in_every_command(project, stem):
    name = f"{stem}.ipynb"
    (project / name).write_bytes(PLAIN)
    assert "stale" in call(project, "status", name).out
    assert "2 ran" in call(project, "run", name).out
    assert "flowchart" in call(project, "plot", name, "-o", "-").out
    call(project, "convert", "--all")
    done = call(project, "run")
    assert "2 reused" in done.out and "ahead" not in done.text
    assert project.context().catalog.load("b") == "éé!"


UNMARKED = saved([{"cell_type": "code", "source": "x = 'é'"}])
BROKEN = {
    "it is empty": b"",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "cut off at line": UNMARKED[:-20],
    "line 2 starts a merge conflict": UNMARKED.replace(b"{\n", b"{\n<<<<<<< HEAD\n=======\n>>>>>>> b\n", 1),
    "breaks at line 3": UNMARKED.replace(b"4,", b"4"),
    "not UTF-8": UNMARKED.decode().encode("latin-1"),
    "not JSON": b"<!DOCTYPE html>",
    "not a list of cells": b'{"name": "x"}',
    "a notebook in R": saved(cells(), **R),
    "a notebook in julia": saved(cells(), kernelspec={"name": "julia-1.10", "language": "julia"}),
}


@pytest.mark.parametrize(("cause", "content"), BROKEN.items(), ids=BROKEN)
def test_a_notebook_that_cannot_be_used_stops_only_the_commands_that_name_it(project, cause, content):
    (project / "sales.ipynb").write_bytes(PLAIN)
    (project / "other.ipynb").write_bytes(content)
    for command in (["run"], ["status"], ["plot", "-o", "-"], ["convert"]):
        message = refusal(project, *command, "other.ipynb")
        assert "other.ipynb" in message and cause in message
    assert "other.ipynb" not in call(project, "status", "sales.ipynb").text
    assert cause in " ".join(call(project, "convert", "--all").text.split())


def test_convert_needs_a_broken_notebook_that_has_nodes_or_had_them(project):
    (project / "sales.ipynb").write_bytes(PLAIN)
    call(project, "convert", "--all")
    (project / "sales.ipynb").write_bytes(b"")
    (project / "torn.ipynb").write_bytes(PLAIN[:-20])
    message = refusal(project, "convert", "--all", "--check")
    assert "sales.ipynb is not" in message and "torn.ipynb is not" in message
    done = call(project, "run")
    assert "sales.ipynb is not a valid notebook: it is empty" in done.err and "2 ran" in done.out


def test_a_product_of_a_task_counts_as_provided(project):
    project.write("pipeline.yaml", "tasks: [{source: lib.load, product: {data: a.csv}}]")
    project.notebook("sales.ipynb", "%%node load.data, gone -> a\na = data, gone")
    said = call(project, "convert", "--all").text
    assert "provides `gone`" in said and "load.data" not in said
