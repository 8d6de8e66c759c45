"""Random edits to random pipelines. The result is always what plain Python gives from scratch."""

import copy
import random
from dataclasses import dataclass, field

import pytest

from tests.fingerprint.test_code_driver import Story

SLOTS = range(2)
# How a node may get at each thing that can be edited.
TERMS = {
    "helper": ["utils.helper{}()", "helper{}()", "late().helper{}()"],
    "constant": ["utils.K{}", "K{}", "TABLE[{}]"],
    "file": ["int(open('data/{}.txt').read())"],
    "parameter": ["p{}"],
}


@dataclass
class Plan:
    #: Each node's parents, and its terms as (kind, slot, spelling).
    nodes: list
    #: By (kind, slot). A node's own number has the kind "code".
    numbers: dict
    comment: int = field(default=0, compare=False)

    @classmethod
    def drawn(cls, rng):
        nodes = []
        for count in range(rng.randint(3, 7)):
            kinds = rng.sample(list(TERMS), rng.randint(0, 2))
            terms = [(kind, rng.choice(SLOTS), rng.choice(TERMS[kind])) for kind in kinds]
            nodes.append((rng.sample(range(count), min(count, rng.randint(0, 2))), terms))
        keys = [(kind, slot) for kind in TERMS for slot in SLOTS] + [("code", n) for n in range(len(nodes))]
        return cls(nodes, {key: rng.randrange(9) for key in keys})

    def term(self, kind, slot):
        return self.numbers[kind, slot] + (self.numbers["constant", slot] if kind == "helper" else 0)

    def values(self):
        """Taken modulo 5, so that a node often reruns to the same result."""
        values = {}
        for n, (parents, terms) in enumerate(self.nodes):
            total = sum(values[f"v{p}"] for p in parents) + sum(self.term(*term[:2]) for term in terms)
            values[f"v{n}"] = (total + self.numbers["code", n]) % 5
        return values

    def write(self, story):
        utils = [f"# {self.comment}"]
        for slot in SLOTS:
            utils += [f"K{slot} = {self.numbers['constant', slot]}"]
            utils += [f"def helper{slot}(): return K{slot} + {self.numbers['helper', slot]}"]
            story.write(f"data/{slot}.txt", str(self.numbers["file", slot]))
        story.write("src/shop/utils.py", "\n".join(utils))
        story.write("conf/base/parameters.yml", str({f"p{s}": self.numbers["parameter", s] for s in SLOTS}))
        lines = [
            "from shop import utils",
            "from shop.utils import *",
            "TABLE = [K0, K1]",
            "\n" * self.comment,
        ]
        lines += ["def late():\n    import shop.utils\n    return shop.utils"]
        wiring = []
        for n, (parents, terms) in enumerate(self.nodes):
            inputs = [f"v{p}" for p in parents] + [f"params:p{t[1]}" for t in terms if t[0] == "parameter"]
            arguments = ", ".join(name.removeprefix("params:") for name in inputs)
            total = [*(f"v{p}" for p in parents), *(spelling.format(slot) for _, slot, spelling in terms)]
            lines += [
                f"def n{n}({arguments}): return ({self.numbers['code', n]} + sum([{', '.join(total)}])) % 5"
            ]
            wiring += [f"n{n}, {inputs or None}, 'v{n}'"]
        story.module("random_nodes", "\n".join(lines), *wiring)


@pytest.mark.parametrize("seed", range(8))
def test_every_result_equals_a_run_from_scratch_and_no_state_runs_twice(project, seed):
    rng = random.Random(seed)
    plan, history = Plan.drawn(rng), []
    for _ in range(20):
        plan.write(Story(project, "one process"))
        restarted = rng.random() < 0.15
        seen = Story(project, "across processes" if restarted else "one process").run()
        assert seen.values == plan.values()
        if plan in history:
            assert seen.why == {}
        history.append(plan)
        step = rng.choice(["edit", "edit", "edit", "comment", "undo"])
        plan = copy.deepcopy(rng.choice(history) if step == "undo" else plan)
        if step == "edit":
            plan.numbers[rng.choice(list(plan.numbers))] = rng.randrange(9)
        plan.comment += step == "comment"
