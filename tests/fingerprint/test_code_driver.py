"""The driver of the stories about reuse: run, change one thing, see what ran and what came out."""

import json
from dataclasses import dataclass

import pytest

from tests.harness import text_of

MODES = ["one process", "across processes"]
both_ways = pytest.mark.parametrize("mode", MODES)

RUN = """
from pipeline_magic import load_context

context = load_context(root)
result = context.run(**flags)
made = context.pipelines["__default__"].producers
seen = {
    "why": {node.name: node.reasons for node in result if node.state == "ran"},
    "values": {name: context.catalog.load(name) for name in made if not name.endswith("_object")},
}
"""


@dataclass
class Seen:
    #: The reasons of each node that ran.
    why: dict
    #: Every output, but for those whose name ends in `_object`.
    values: dict


class Story:
    def __init__(self, project, mode):
        self.project, self.mode = project, mode
        self.write, self.edit = project.write, project.edit

    def module(self, name, source, *nodes):
        """A module of nodes, each given as the arguments of `node`."""
        listed = ", ".join(f"node({arguments})" for arguments in nodes)
        wiring = f"def create_pipeline():\n    return Pipeline([{listed}])"
        text = f"from pipeline_magic import Pipeline, node\n{text_of(source)}\n\n{wiring}"
        self.write(f"src/shop/nodes/{name}.py", text)

    def run(self, env=None, **flags):
        start = f"root, flags = {str(self.project.root)!r}, {flags!r}\n{RUN}"
        if self.mode == "one process":
            exec(start, scope := {})
            return Seen(**json.loads(json.dumps(scope["seen"])))
        done = self.project.process("-c", f"{start}\nimport json; print(json.dumps(seen))", env=env)
        return Seen(**json.loads(done.out.splitlines()[-1]))


@both_ways
def test_a_first_run_says_so_and_a_second_runs_nothing(project, mode):
    story = Story(project, mode)
    story.module("one", "def f(): return 1", "f, None, 'out'")
    assert story.run() == Seen({"f": ["it has not run yet"]}, {"out": 1})
    assert story.run() == Seen({}, {"out": 1})
