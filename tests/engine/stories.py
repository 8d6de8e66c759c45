"""Run, change one thing, run again: in this process, as a kernel does, or in a new one each time."""

import ast
import io
import json
from contextlib import redirect_stderr, redirect_stdout

import pytest

from pipeline_magic.project.request import Request
from tests.harness import Finished, Project, text_of

MODULE = "src/shop/nodes/steps.py"


class Story(Project):
    def __init__(self, root, one_process=True):
        super().__init__(root)
        self.one_process = one_process
        self.session = self.context()

    def nodes(self, source, **options):
        """Each public function is a node: its arguments name its inputs, and it makes `NAME_out`."""
        source = text_of(source)
        functions = [each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)]
        calls = [_call(each, options.get(each.name, {})) for each in functions if each.name[0] != "_"]
        header = "from pipeline_magic import node, pipeline"
        self.write(
            MODULE, f"{header}\n{source}\ndef create_pipeline(): return pipeline([{', '.join(calls)}])"
        )

    def change(self, old, new):
        self.edit(MODULE, old, new)

    def go(self, expect=0, **flags):
        if not self.one_process:
            words = (f"--{k.replace('_', '-')}{'' if v is True else f'={v}'}" for k, v in flags.items())
            return self.run(*words, expect=expect)
        with redirect_stderr(io.StringIO()) as text, redirect_stdout(text):
            result = self.session.attempt(Request.of(**flags))
        assert bool(result.error) == bool(expect), repr(result.error)
        return Finished(expect, json.dumps(result.as_json()), text.getvalue())

    def why(self, **flags):
        """Run, and give the reasons of exactly the nodes that ran."""
        done = self.go(**flags)
        return {name: "; ".join(done.nodes[name]["reasons"]) for name in done.ran}

    def settle(self):
        """The first run, and one that shows that nothing is left to do."""
        self.go()
        assert self.why() == {}

    def value(self, node):
        return self.session.catalog.load(f"{node}_out")

    def replaced(self):
        files = (self / ".pipeline-magic/replaced").rglob("*")
        return sorted(file.read_text().strip() for file in files if file.is_file())

    def blobs(self):
        return sorted((self / ".pipeline-magic/v1/values").iterdir())


def _call(function, options):
    inputs = [each.arg.replace("params_", "params:") for each in function.args.args]
    return f"node({function.name}, {inputs or None}, '{function.name}_out', **{options})"


@pytest.fixture(name="story", params=["one process", "new processes"])
def both_ways(request, tmp_path):
    return Story(tmp_path / "project", request.param == "one process")


@pytest.fixture(name="story")
def one_process(tmp_path):
    return Story(tmp_path / "project")
