"""One edit each, to Python as people write it. Every case is a module of one project, to spare processes.

In a case, `<<a|b>>` is the edit. Its `f` is the node. `# file: NAME` starts another module of the package.
"""

import re

import pytest

from tests.fingerprint.test_code_driver import MODES, Story
from tests.harness import Project, text_of

OWN = "its code changed"

# name: (reason, source). `f` gives 1 before the edit and 2 after it.
EDITS = {
    "body": (OWN, "def f(): return <<1|2>>"),
    "default": (OWN, "def f(k=<<1|2>>): return k"),
    "default_from_a_constant": (OWN, "K = <<1|2>>\ndef f(*, k=K): return k"),
    "closure": (OWN, "def make(k):\n    def f(): return k\n    return f\nf = make(<<1|2>>)"),
    "constant": ("global `K` changed", "K = <<1|2>>\ndef f(): return K"),
    "constant_changed_after_it_is_made": ("global `C` changed", """
        C = {}
        C['k'] = <<1|2>>
        f = lambda: C['k']
    """),
    "helper_of_a_helper": ("helper `h` changed", """
        def h(): return <<1|2>>
        def g(): return h()
        def f(): return g()
    """),
    "helper_in_a_comprehension": ("helper `h` changed", """
        h = lambda: <<1|2>>
        def f(): return [h() for _ in 'a'][0]
    """),
    "recursion": ("helper `h` changed", "def h(n): return h(n - 1) if n else <<1|2>>\ndef f(): return h(3)"),
    "lambdas_on_one_line": ("helper `b` changed", "a, b = lambda: 5, lambda: <<1|2>>\ndef f(): return b()"),
    "lambda_in_a_lambda": ("helper `a` changed", "a = lambda: lambda: <<1|2>>\ndef f(): return a()()"),
    "dict_of_functions": ("global `D` changed", """
        def h(): return <<1|2>>
        D = {'h': h}
        def f(): return D['h']()
    """),
    "function_attribute": ("helper `h` changed", "def h(): pass\nh.k = <<1|2>>\ndef f(): return h.k"),
    "made_by_exec": ("helper `h` changed", "exec('def h(): return <<1|2>>')\ndef f(): return h()"),
    "decorator_argument": (OWN, """
        import functools
        def times(k):
            def decorate(func):
                @functools.wraps(func)
                def wrapper(): return k * func()
                return wrapper
            return decorate
        @times(<<1|2>>)
        def f(): return 1
    """),
    "decorator_class": ("helper `h` changed", """
        import functools
        class Logged:
            def __init__(self, func): functools.update_wrapper(self, func)
            def __call__(self): return self.__wrapped__()
        @Logged
        def h(): return <<1|2>>
        def f(): return h()
    """),
    "partial": ("helper `h` changed", """
        from functools import partial
        h = partial(max, 0, <<1|2>>)
        f = lambda: h()
    """),
    "named_partial": (OWN, """
        from functools import partial, update_wrapper
        def g(k): return k
        f = update_wrapper(partial(g, k=<<1|2>>), g)
    """),
    "lru_cache": ("helper `h` changed", """
        import functools
        @functools.cache
        def h(): return <<1|2>>
        f = lambda: h()
    """),
    "singledispatch": ("helper `h` changed", """
        import functools, numbers
        @functools.singledispatch
        def h(x): return 0
        @h.register
        def _(x: numbers.Number): return <<1|2>>
        def f(): return h(7)
    """),
    "contextmanager": ("helper `h` changed", """
        from contextlib import contextmanager
        @contextmanager
        def h(): yield <<1|2>>
        def f():
            with h() as k: return k
    """),
    "dataclass_factory": ("class `C` changed", """
        from dataclasses import dataclass, field
        @dataclass(slots=True)
        class C:
            today: int = field(default_factory=lambda: <<1|2>>)
        def f(): return C().today
    """),
    "dataclass_instance": ("global `c` changed", """
        from dataclasses import dataclass
        @dataclass(frozen=True)
        class C:
            k: int
        c = C(<<1|2>>)
        def f(): return c.k
    """),
    "enum": ("class `E` changed", """
        import enum
        class E(enum.Enum):
            A = <<1|2>>
        def f(): return E.A.value
    """),
    "flags": ("class `E` changed", """
        import enum
        class E(enum.Flag):
            A = 4
            B = 8
            def k(self): return <<1|2>>
        def f(): return (E.A | ~E.A).k()
    """),
    "namedtuple": ("class `N` changed", """
        from collections import namedtuple
        N = namedtuple("N", "k", defaults=[<<1|2>>])
        def f(): return N().k
    """),
    "typed_namedtuple": ("class `N` changed", """
        import typing
        class N(typing.NamedTuple):
            k: int = <<1|2>>
        def f(): return N().k
    """),
    "base_class": ("class `B` changed", """
        import abc, typing
        T = typing.TypeVar("T")
        class A(abc.ABC, typing.Generic[T]):
            @property
            def k(self): return <<1|2>>
        class B(A[int]):
            def get(self): return super().k
        def f(): return B().get() + len(typing.get_type_hints(B)) + len(B.__annotations__)
    """),
    "getattr_on_a_class": ("class `C` changed", """
        class C:
            @staticmethod
            def do_a(): return <<1|2>>
        def f(): return getattr(C, "do_" + "a")()
    """),
    "bound_method": (OWN, "class C:\n    def get(self): return self.k\nc = C()\nc.k = <<1|2>>\nf = c.get"),
    "state_that_pickle_leaves_out": ("global `c` changed", """
        import threading
        class C:
            def __init__(self, k): self.lock, self.k = threading.Lock(), k
            def __getstate__(self): return {}
        c = C(<<1|2>>)
        def f(): return c.k
    """),
    "regex": ("global `R` changed", """
        import re
        R = re.compile('<<a|.>>')
        def f(): return len(R.findall('ab'))
    """),
    "library_function_swapped": ("helper `pick` changed", """
        from math import <<floor|ceil>> as pick
        def f(): return pick(1.5)
    """),
    "module_attribute": ("helper `h` changed", """
        from shop import @a
        def f(): return @a.h()
        # file: @a
        def h(): return <<1|2>>
    """),
    "dotted_import": ("global `K` changed", """
        import shop.@a
        def f(): return shop.@a.K
        # file: @a
        K = <<1|2>>
    """),
    "import_in_the_body": ("helper `h` changed", """
        def f():
            from ..@a import h
            return h()
        # file: @a
        def h(): return <<1|2>>
    """),
    "dotted_import_in_the_body": ("helper `h` changed", """
        def f():
            import shop.@a
            return shop.@a.h()
        # file: @a
        def h(): return <<1|2>>
    """),
    "star_imports": ("global `K` changed", """
        from shop.@a import *
        def f(): return K
        # file: @a
        from .@b import *
        # file: @b
        K = <<1|2>>
    """),
    "getattr_on_a_module": ("helper `do_a` changed", """
        from shop import @a as steps
        def f(): return getattr(steps, "do_" + "a")()
        # file: @a
        def do_a(): return <<1|2>>
    """),
    "import_by_name": (None, """
        import importlib
        def f(): return importlib.import_module("shop.@a").K
        # file: @a
        K = <<1|2>>
    """),
    "one_name_in_two_modules": ("global `K` changed", """
        from shop import @a, @b, <<@a|@b>> as chosen
        def f(): return 0 * (@a.K + @b.K) + g()
        def g(): return chosen.K
        # file: @a
        K = 1
        # file: @b
        K = 2
    """),
    "registry_filled_by_another_module": ("global `STEPS` changed", """
        import shop.@b
        from shop.@a import STEPS
        def f(): return sum(step() for step in STEPS)
        # file: @a
        STEPS = []
        def register(func): STEPS.append(func)
        # file: @b
        from shop.@a import register
        @register
        def step(): return <<1|2>>
    """),
    "constant_patched_from_outside": ("global `K` is new", """
        from shop import @a
        <<pass|@a.K = 2>>
        def f(): return @a.h()
        # file: @a
        def h():
            try: return K
            except NameError: return 1
    """),
    "setup": ("setup `string.magic_a` changed", """
        import string
        string.magic_a = <<1|2>>
        f = lambda: string.magic_a
    """),
    "setup_in_an_imported_module": ("setup `setattr` changed", """
        import string
        import shop.@a
        def f(): return string.magic_b
        # file: @a
        import string
        setattr(string, "magic_b", <<1|2>>)
    """),
    "setup_from_an_object_with_a_lock": ("global `state` changed", """
        import string, threading
        state = {"lock": threading.Lock(), "k": <<1|2>>}
        string.magic_c = state["k"]
        def f(): return string.magic_c
    """),
    "docstring_used_as_data": ("a docstring changed", "def h(): '<<a|ab>>'\ndef f(): return len(h.__doc__)"),
    "version_of_a_module": ("global `__version__` changed", """
        from shop import @a
        def f(): return vars(@a)["__version__"]
        # file: @a
        __version__ = <<1|2>>
    """),
    "protocol": ("class `C` changed", """
        import typing
        class P(typing.Protocol):
            def k(self): ...
        class C(P):
            def k(self): return <<1|2>>
        def f(): return C().k()
    """),
    "class_named_in_a_hint": ("class `A` changed", """
        import typing
        class A: k = <<1|2>>
        class B: items: list["A"]
        def f(): return typing.get_type_hints(B)["items"].__args__[0].k
    """),
    "order_of_hints": ("class `B` changed", """
        class B:
            <<a|b>>: int
            <<b|a>>: int
        def f(): return list(B.__annotations__).index("a") + 1
    """),
    "constant_in_a_hint": ("class `B` changed", """
        from typing import Annotated
        class B: size: Annotated[int, LIMIT]
        LIMIT = <<1|2>>
        def f(): return B.__annotations__["size"].__metadata__[0]
    """),
    "hint_beside_an_undefined_one": ("class `A` changed", """
        from annotationlib import Format, get_annotations
        class A: k = <<1|2>>
        class B:
            item: A
            other: Unknown
        def f(): return get_annotations(B, format=Format.FORWARDREF)["item"].k
    """),
    "class_in_a_functions_hint": ("class `A` changed", """
        def h(item: A): pass
        class A: k = <<1|2>>
        def f(): return h.__annotations__["item"].k
    """),
    "type_alias": ("global `Size` changed", """
        from typing import Literal
        type Size = Literal[<<1|2>>] | list[Size]
        def f(): return Size.__value__.__args__[0].__args__[0]
    """),
    "lazy_module": ("helper `h` changed", """
        lazy from shop import @a
        def f(): return @a.h()
        # file: @a
        def h(): return <<1|2>>
    """),
    "lazy_name": ("helper `h` changed", """
        lazy from shop.@a import h
        def f(): return h()
        # file: @a
        lazy from shop.@b import K
        def h(): return K * <<1|2>>
        # file: @b
        K = 1
    """),
    "lazy_submodule": ("helper `h` changed", """
        lazy import shop.@a
        def f(): return shop.@a.h()
        # file: @a
        def h(): return <<1|2>>
    """),
    "lazy_module_beside_a_missing_one": ("global `K` changed", """
        lazy import not_installed_anywhere
        K = <<1|2>>
        def f(): return K or not_installed_anywhere.k
    """),
    "frozen_dict": ("global `C` changed", "C = frozendict(k=[<<1|2>>])\ndef f(): return C['k'][0]"),
    "sentinel": ("global `K` changed", """
        UNSET, K = sentinel("UNSET"), <<1|2>>
        def f(k=UNSET): return K if k is UNSET else k
    """),
    "template": ("global `K` changed", "K = <<1|2>>\ndef f(): return t'{K}'.values[0]"),
    "template_as_a_global": ("global `T` changed", "T = t'{<<1|2>>}'\ndef f(): return T.values[0]"),
    "unpacking_comprehension": ("global `K` changed", """
        K = <<1|2>>
        def f(): return {**{"k": K} for _ in [*x for x in [[0]]]}["k"]
    """),
    "hand_written_cache": ("helper `h` changed", """
        _cache = {}
        def h(key):
            if key not in _cache: _cache[key] = <<1|2>>
            return _cache[key]
        def f(): return h("a")
    """),
    "value_made_on_first_use": ("helper `h` changed", """
        _model = None
        def h():
            global _model
            if _model is None: _model = <<1|2>>
            return _model
        def f(): return h()
    """),
    "memoising_decorator": ("helper `h` changed", """
        def memoised(func):
            known = {}
            def wrapper(x):
                if x not in known: known[x] = func(x)
                return known[x]
            return wrapper
        @memoised
        def h(x): return <<1|2>>
        def f(): return h(0)
    """),
    "timing_and_logging": (OWN, """
        import functools, logging, random, time
        log = logging.getLogger(__name__)
        def timed(func):
            @functools.wraps(func)
            def wrapper():
                start = time.time(), time.perf_counter()
                result = func()
                log.info("%s took %s", func.__name__, time.time() - start[0])
                return result
            return wrapper
        @timed
        def f(): return <<1|2>> + int(random.random())
    """),
}  # fmt: skip

# `f` gives 1 both times.
HARMLESS = {
    "comment_and_docstring": 'def f():\n    <<pass|"Why."; pass  # because>>\n    return 1',
    "layout": "def f(): return <<len(['a'])|len( [\n  \"a\",\n] )>>",
    "position": "<<|\n\n\n>>h = lambda: 1\ndef f(): return h()",
    "unrelated_code": "import json<<|, csv>>\nK = <<1|2>>\ndef other(): return <<K|0>>\ndef f(): return 1",
    "a_local_named_as_a_global": "k = <<1|2>>\ndef f():\n    k = 1\n    return k",
    "class_docstring": "class C:\n    '<<a|b>>'\n    k = 1\ndef f(): return C.k",
    "order_of_methods": """
        class C:
            def <<a|b>>(_): return 1
            def <<b|a>>(_): return 1
        f = lambda: C().a()
    """,
    "order_of_a_set": "S = {<<'a', 'b', 'c'|'c', 'b', 'a'>>}\ndef f(): return int('a' in S)",
    "equal_constant": "K = <<1|3 - 2>>\ndef f(): return K",
    "main_block": "def f(): return 1\nif __name__ == '__main__':\n    print(<<1|2>>)",
    "unrelated_code_in_a_helper_module": """
        from shop import @a
        def f(): return @a.h()
        # file: @a
        def h(): return 1
        def other(): return <<1|2>>
    """,
    "helper_moved_to_another_module": """
        from shop.<<@a|@b>> import h
        def f(): return h()
        # file: @a
        def h(): return 1
        # file: @b
        def h(): return 1
    """,
}  # fmt: skip

DATE = "it asks for the date or time"
ALWAYS = {
    "today": (DATE, "from datetime import date\ndef f(): return date.today().year // 2000"),
    "now_in_a_helper": (DATE, """
        import datetime as d
        h = lambda: d.datetime.now()
        f = lambda: h().year // 2000
    """),
    "formatted_clock": (DATE, "import time\ndef f(): return int(time.strftime('%Y')) // 2000"),
    "clock_as_a_factory": (DATE, """
        import dataclasses, datetime
        @dataclasses.dataclass
        class C:
            at: object = dataclasses.field(default_factory=datetime.datetime.now)
        def f(): return C().at.year // 2000
    """),
    "today_imported_lazily": (DATE, """
        lazy from time import strftime
        def f(): return int(strftime('%Y')) // 2000
    """),
    "another_interpreter": ("it starts a program", """
        from concurrent.futures import InterpreterPoolExecutor
        def f():
            with InterpreterPoolExecutor(1) as pool: return pool.submit(abs, -1).result()
    """),
    "lock": (
        "global `L` holds a lock, which cannot be fingerprinted",
        "import threading\nL = threading.Lock()\ndef f():\n    with L: return 1",
    ),
    "globals": ("it finds code by name, with globals(), eval or exec", "K = 1\nf = lambda: globals()['K']"),
    "import_function": (
        "it finds code by name, with globals(), eval or exec",
        "def f(): return __import__('math').ceil(0.5)",
    ),
    "attached_database": ("it opens a connection", """
        import sqlite3
        def f(): return int(bool(sqlite3.connect(":memory:").execute("attach ':memory:' as other")))
    """),
    "subclasses": (
        "it finds code with __subclasses__()",
        "class A: pass\nclass B(A): k = 1\ndef f(): return A.__subclasses__()[-1].k",
    ),
}  # fmt: skip


def write_cases(story, sources, edited):
    for name, source in sources.items():
        text = re.sub(r"<<(.*?)\|(.*?)>>", r"\2" if edited else r"\1", text_of(source), flags=re.DOTALL)
        main, *others = re.split(r"# file: (\w+)\n", re.sub(r"@([ab])\b", rf"{name}_\1", text))
        story.module(name, main, f"f, None, {name!r}, name={name!r}")
        for module, body in zip(others[::2], others[1::2], strict=True):
            story.write(f"src/shop/{module}.py", body)


def tell(folder, mode, sources):
    """What is seen at first, with no edit, after the edits, and after undoing them."""
    story, seen = Story(Project(folder), mode), []
    for number, edited in enumerate([False, False, True, False]):
        write_cases(story, sources, edited)
        seen.append(story.run(env={"PYTHONHASHSEED": str(number)}))
    return seen


def check_edit(seen, name, reason):
    first, again, edited, undone = seen
    assert [each.values[name] for each in seen] == [1, 1, 2, 1]
    assert name in first.why
    assert again.why.get(name) is None
    assert edited.why[name] == [reason] or reason is None
    assert undone.why.get(name) is None


@pytest.fixture(scope="module", params=MODES)
def seen(request, tmp_path_factory):
    sources = {name: source for name, (_, source) in (EDITS | ALWAYS).items()} | HARMLESS
    return tell(tmp_path_factory.mktemp("edits"), request.param, sources)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reruns_the_node_and_undoing_it_is_free(seen, name):
    check_edit(seen, name, EDITS[name][0])


@pytest.mark.parametrize("name", HARMLESS)
def test_an_edit_that_changes_nothing_runs_nothing(seen, name):
    assert [(each.why.get(name), each.values[name]) for each in seen[1:]] == [(None, 1)] * 3


@pytest.mark.parametrize("name", ALWAYS)
def test_what_no_fingerprint_can_hold_always_runs(seen, name):
    assert [(each.why.get(name), each.values[name]) for each in seen] == [([ALWAYS[name][0]], 1)] * 4
