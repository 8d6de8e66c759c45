import ast
import importlib
import inspect
import sys

import pytest

from pipeline_magic.source.scope import analyse
from pipeline_magic.source.text import canonical
from pipeline_magic.source.trees import every_node, modules_imported


@pytest.mark.parametrize(
    ("source", "binds", "uses"),
    [
        ("a = b; c = a", "a c", "b"),
        ("a += 1", "a", "a"),
        ("[x for x in x if y]", "", "x y"),
        ("[(last := x) for x in xs]", "last", "xs"),
        ("def f(a, b=c):\n    d = a\n    return d + e", "f", "c e"),
        ("def f():\n    a = 1\n    def g():\n        global a\n        return a", "f", "a"),
        ("def f():\n    a = 1\n    return lambda: a + b", "f", "b"),
        ("class C(B):\n    a = 1\n    b = a\n    def m(self): return b", "C", "B b"),
        ("if a:\n    b = 1\nb", "b", "a b"),
        ("if a:\n    b = 1\nelse:\n    b = 2\nb", "b", "a"),
        ("try:\n    import a.b\nexcept E as e:\n    e", "a e", "E"),
        ("match a:\n    case P(x, [*y], {**z}) if w: x", "x y z", "a P w"),
        ("with a as (b, c): f'{b}{d:{e}}'", "b c", "a d e"),
        ("t.query('x > @limit')", "", "t limit"),
        ("db.sql('select * from orders')", "", "db orders"),
        ("ols('y ~ scale(x)')", "", "ols scale"),
    ],
)
def test_names_are_bound_and_used_by_pythons_rules(source, binds, uses):
    usage = analyse(ast.parse(source).body)
    assert (usage.binds, usage.names) == (set(binds.split()), set(uses.split()))


def test_an_import_runs_its_modules_parents_too():
    tree = ast.parse("import a.b\nfrom ..c import d\nfrom ..... import nowhere")
    assert modules_imported(tree.body, "p.q") == {"a", "a.b", "p", "p.q", "p.c", "p.c.d"}


def test_canonical_text_drops_prose_and_keeps_other_strings():
    tree = ast.parse('def f( ):\n  "Doc."\n  if x:\n    "note"\n  return "kept"  # why')
    assert canonical(tree) == "def f():\n    if x:\n        pass\n    return 'kept'"


def test_code_deeper_than_the_recursion_limit_is_analysed():
    source, limit = "a = " + " + ".join(["b"] * 1500), sys.getrecursionlimit()
    tree = ast.parse(source)
    assert analyse(iter(tree.body)).names == {"b"}
    assert canonical(tree) == source
    assert sys.getrecursionlimit() == limit


def test_a_walk_stays_in_its_tree_after_a_traceback_has_marked_the_shared_operators(monkeypatch):
    tree = ast.parse("def f(x): return x + 1")
    monkeypatch.setattr(tree.body[0].body[0].value.op, "parent", ast.Pass(), raising=False)

    assert every_node(tree) == without_operators(tree)


def without_operators(tree):
    shared = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)
    return [node for node in ast.walk(tree) if not isinstance(node, shared)]


@pytest.mark.parametrize("module", ["typing", "annotationlib", "dataclasses", "asyncio.tasks"])
def test_a_walk_meets_all_that_pythons_own_does(module):
    rare = "match t'{a!r:{b}}':\n    case {1: [*c], **d} | E(f=None) if g: type H[I: J = K] = {**l, m: n}"
    tree = ast.parse(f"{inspect.getsource(importlib.import_module(module))}\n{rare}")
    assert every_node(tree) == without_operators(tree)
