"""Real projects, processes and kernels for the tests to drive."""

import ast
import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[1]
SHARED = REPO.parent / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")

LOAD = "%load_ext pipeline_magic"
_ANSI = re.compile(r"\x1b\[[0-9;]*m")


def text_of(block):
    return textwrap.dedent(block).strip("\n")


class Tagged(str):
    """A cell's source, with the cell tag `node`."""


class Markdown(str):
    """A markdown cell's source."""


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def nodes(self):
        return {node["name"]: node for node in json.loads(self.out)["nodes"]}

    def names(self, state):
        return [name for name, node in self.nodes.items() if node["state"] == state]

    @property
    def ran(self):
        return self.names("ran")

    @property
    def reused(self):
        return self.names("reused")


class Project:
    """A folder whose package is `shop`."""

    def __init__(self, root, marked=True):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        if marked:
            self.write("pyproject.toml", '[tool.pipeline-magic]\npackage = "shop"')

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text_of(text) + "\n", "utf-8")
        return path

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.root / name).write_text(text.replace(old, new), "utf-8")

    def notebook(self, name, *cells):
        content = {
            "nbformat": 4,
            "nbformat_minor": 5,
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
            "cells": [_cell(source, f"c{number}") for number, source in enumerate(cells, 1)],
        }
        return self.write(name, json.dumps(content, indent=1))

    def files(self):
        """Every file's bytes, outside the store and bytecode caches."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {p: p.read_bytes() for p in paths if {".pipeline-magic", "__pycache__"}.isdisjoint(p.parts)}

    def process(self, *args, expect=0, folder=".", env=None):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            cwd=self.root / folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=180,
        )
        finished = Finished(done.returncode, done.stdout, done.stderr)
        assert expect is None or finished.code == expect, finished.text
        return finished

    def cli(self, *args, **options):
        """The command line, in a process of its own."""
        return self.process("-m", "pipeline_magic", *args, **options)

    def run(self, *args, **options):
        return self.cli("run", "--json", *args, **options)

    def context(self, **options):
        """In the test's own process."""
        from pipeline_magic import load_context

        return load_context(self.root, **options)

    def execute(self, name, allow_errors=False):
        """Run a notebook file with nbclient, which sends no tags or ids. Returns each code cell's `Reply`."""
        import nbclient
        import nbformat

        path = self.root / name
        notebook = nbformat.read(path, 4)
        nbclient.execute(notebook, cwd=str(path.parent), allow_errors=allow_errors, timeout=180)
        return [Reply(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]


def _cell(source, identity):
    if isinstance(source, Markdown):
        return {"cell_type": "markdown", "id": identity, "metadata": {}, "source": text_of(source)}
    metadata = {"tags": ["node"]} if isinstance(source, Tagged) else {}
    fields = {"cell_type": "code", "id": identity, "metadata": metadata, "source": text_of(source)}
    return fields | {"outputs": [], "execution_count": None}


@dataclass
class Reply:
    """One cell's outputs, in the notebook format."""

    outputs: list = field(default_factory=list)
    payloads: list = field(default_factory=list)

    def shown(self, mime):
        return [output["data"][mime] for output in self.outputs if mime in output.get("data", {})]

    @property
    def text(self):
        pieces = [
            output.get("text")
            or output.get("data", {}).get("text/plain")
            or "\n".join(output.get("traceback", []))
            for output in self.outputs
        ]
        return _ANSI.sub("", "\n".join(pieces))

    @property
    def error(self):
        errors = [f"{o['ename']}: {o['evalue']}" for o in self.outputs if o["output_type"] == "error"]
        return errors[0] if errors else None


class Kernel:
    """A real ipykernel. A cell that is given an `id` is sent as JupyterLab sends it."""

    def __init__(self, folder, notebook=None):
        from jupyter_client import KernelManager

        env = os.environ | ({"JPY_SESSION_NAME": str(folder / notebook)} if notebook else {})
        self.manager = KernelManager()
        self.manager.start_kernel(cwd=str(folder), env=env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def restart(self):
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(120)

    def stop(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def send(self, source, id=None, deleted=(), allow_stdin=False):
        metadata = {"cellId": id, "deletedCells": list(deleted)} if id else {}
        metadata |= {"tags": ["node"]} if isinstance(source, Tagged) else {}
        content = {"code": text_of(source), "silent": False, "store_history": True, "stop_on_error": False}
        message = self.client.session.msg(
            "execute_request", content | {"allow_stdin": allow_stdin}, metadata=metadata
        )
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def collect(self, request, meanwhile=lambda reply: None):
        reply, handles = Reply(), {}
        while True:
            message = self.client.get_iopub_msg(timeout=180)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "status" and content["execution_state"] == "idle":
                break
            if kind == "update_display_data":
                handles[content["transient"]["display_id"]]["data"] = content["data"]
            elif kind in ("stream", "display_data", "execute_result", "error"):
                reply.outputs.append({"output_type": kind, **content})
                handles[content.get("transient", {}).get("display_id")] = reply.outputs[-1]
                meanwhile(reply)
        while (answer := self.client.get_shell_msg(timeout=180))["parent_header"]["msg_id"] != request:
            pass
        reply.payloads = answer["content"].get("payload", [])
        if answer["content"]["status"] == "error" and not reply.error:
            reply.outputs.append({"output_type": "error", **answer["content"]})
        return reply

    def run(self, source, id=None, deleted=(), fails=False):
        reply = self.collect(self.send(source, id, deleted))
        assert bool(reply.error) == fails, reply.text
        return reply

    def run_all(self, *cells):
        """With the ids that `Project.notebook` gives."""
        return [
            self.run(source, f"c{n}") for n, source in enumerate(cells, 1) if not isinstance(source, Markdown)
        ]

    def value(self, expression):
        """The value of an expression whose repr is a Python literal."""
        reply = self.run(f"_probe = {expression}\ndisplay({{'text/x-probe': repr(_probe)}}, raw=True)")
        return ast.literal_eval(reply.shown("text/x-probe")[0])

    def completions(self, text):
        """What the text becomes with each completion."""
        content = self.client.complete(text, reply=True, timeout=60)["content"]
        return [text[: content["cursor_start"]] + match for match in content["matches"]]
