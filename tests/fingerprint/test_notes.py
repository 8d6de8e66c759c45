"""What one process found in a file's text stands in for parsing it in the next, and changes no answer."""

import ast
import fractions
import inspect
import statistics
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from pipeline_magic.fingerprint.facts import nested
from pipeline_magic.fingerprint.functions import Source, reading_code
from pipeline_magic.store import Store
from tests.fingerprint.test_code_driver import Seen, Story


@pytest.fixture
def story(project):
    return Story(project, "across processes")


def found_in(text, root):
    """As a new process would: with new code objects and a new `Source`."""
    source, codes = Source(text, "module.py"), list(nested(compile(text, "module.py", "exec")))
    with closing(Store(root)) as store, reading_code(store):
        facts = [
            each for code in codes if code.co_flags & inspect.CO_OPTIMIZED if (each := source.verified(code))
        ]
        statements = [ast.dump(each, include_attributes=True) for each in source.statements]
    return [each._replace(wording=each.wording()) for each in facts], statements


@pytest.mark.parametrize("module", [fractions, statistics, tarfile], ids=lambda module: module.__name__)
def test_recalled_facts_equal_those_that_parsing_gives(module, tmp_path):
    text = Path(module.__file__).read_text("utf-8")
    facts, statements = found_in(text, tmp_path)
    assert len(facts) > 20
    assert found_in(text, tmp_path) == (facts, statements)


COUNT_PARSES = """
import sys
from pipeline_magic import load_context

context = load_context()
context.pipelines
texts = []
sys.addaudithook(lambda event, args: event == "compile" and texts.append(str(args[0])))
print(context.run(force="force" in sys.argv).ran, sum("letters[:2]" in text for text in texts))
"""


def test_an_unchanged_file_is_not_parsed_again(story, project):
    story.module("one", "def f(letters='abc'):\n    return letters[:2]", "f, None, 'out'")
    assert project.process("-c", COUNT_PARSES).out != "['f'] 0\n"
    assert project.process("-c", COUNT_PARSES).out == "[] 0\n"
    assert project.process("-c", COUNT_PARSES, "force").out == "['f'] 0\n"


def test_setup_between_functions_still_counts_once_the_file_is_known(story):
    source = """
    import decimal
    def third(): return str(decimal.Decimal(1) / 3)
    def unused(): pass
    def tune(): decimal.getcontext().prec = int(settings.DIGITS)
    from shop import settings; tune()
    def last(): pass
    """
    story.write("src/shop/settings.py", "DIGITS = 2")
    story.module("one", source, "third, None, 'out'")
    story.run()
    assert story.run() == Seen({}, {"out": "0.33"})
    story.edit("src/shop/settings.py", "2", "3")
    assert story.run().values == {"out": "0.333"}


def test_the_strings_of_a_known_file_still_count(story):
    source = (
        "import pandas as pd\ndef end(): return 'to' 'day'\ndef f(): return pd.Timestamp(end()).year > 2000"
    )
    story.module("one", source, "f, None, 'out'")
    story.run()
    assert story.run().why == {"f": ["it asks for the date or time"]}


def test_code_that_no_node_runs_is_not_quoted_in_the_store(story, project):
    source = "def log_in(): return 'hunter2-token'\nlog_in()\ndef f(): return 1"
    story.module("one", source, "f, None, 'out'")
    story.run()
    stored = b"".join(file.read_bytes() for file in project.root.glob(".pipeline-magic/v1/*.sqlite"))
    assert b"lines that only define" in stored
    assert b"hunter2" not in stored
