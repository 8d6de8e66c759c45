import json

import pytest

from pipeline_magic import Pipeline, node
from pipeline_magic.errors import DefinitionError
from tests.catalog.stories import data_story, text  # noqa: F401
from tests.commands import call, refusal

LATER = "2999-01-01T00.00.00.000Z"


@pytest.fixture
def twice(story):
    """`loud_out` has the versions A and BB."""
    story.catalog(raw=text("raw.txt"), loud_out=text("loud.txt", versioned=True))
    story.nodes("def loud(raw): return raw.strip().upper()\ndef echo(loud_out): return loud_out")
    for content in ("a", "bb"):
        story.write("raw.txt", content)
        story.settle()
    return story.session.catalog.versions("loud_out")


def test_catalog_versions_lists_what_load_versions_takes(story, twice):
    assert call(story, "catalog", "versions", "loud_out").out.split() == twice
    assert json.loads(call(story, "catalog", "versions", "loud_out", "--json").out)["versions"] == twice
    assert len(twice) == 2
    assert "versioned: true" in refusal(story, "catalog", "versions", "raw")
    assert "versioned: true" in refusal(story, "catalog", "versions", "echo_out")
    assert "Did you mean `loud_out`" in refusal(story, "catalog", "versions", "loud_ou")


@pytest.mark.parametrize("flags", [{}, {"force": True}, {"force": True, "runner": "ThreadRunner"}])
def test_a_pin_holds_whether_the_producer_runs_or_is_reused(story, twice, flags):
    pinned = story.session.compute(
        "echo_out", nodes="loud,echo", load_versions={"loud_out": twice[0]}, **flags
    )
    assert (pinned, story.session.compute("echo_out")) == ("A", "BB")


def test_a_misspelt_pin_is_refused_with_the_nearest_name(story, twice):
    assert "Did you mean `loud_out`" in refusal(story, "run", f"--load-versions=loud_ou:{twice[0]}")
    assert "has no version `1999`" in refusal(story, "run", "--load-versions=loud_out:1999")


def test_versioning_over_a_file_is_refused_before_any_node_starts(story):
    story.catalog(made_out=text("made.txt", versioned=True))
    story.nodes("def made(): return 'new'")
    story.write("made.txt", "mine")
    assert "must be a folder, but it is a file" in refusal(story, "run")


def _two_forms(story):
    forms = {"x@text": text("x.json", versioned=True)}
    story.catalog(**forms, **{"x@json": forms["x@text"] | {"type": "json.JSONDataset"}})
    return Pipeline([node(str, "params:n", "x@text", name="write"), node(abs, "x@json", "seen", name="read")])


@pytest.mark.parametrize("form", ["x@text", "x@json"])
def test_a_pin_for_one_form_of_a_transcoded_dataset_holds_for_the_other(story, form):
    pipeline, context = _two_forms(story), story.session
    assert [context.compute("seen", pipeline=pipeline, params={"n": n}) for n in (1, 2)] == [1, 2]
    first = context.catalog.versions(form)[0]

    assert context.compute("seen", pipeline=pipeline, params={"n": 2}, load_versions={form: first}) == 1
    assert context.run(pipeline, params={"n": 2}).ran == []


def test_a_consumer_reads_its_own_producers_version_and_the_next_load_the_newest(story):
    from pipeline_magic import hook_impl

    class Rival:
        @hook_impl
        def after_dataset_saved(self, dataset_name):
            story.write(f"x.json/{LATER}/x.json", "99")

    pipeline = _two_forms(story)
    story.session.hooks.append(Rival())

    assert story.session.compute("seen", pipeline=pipeline, params={"n": 1}) == 1
    assert story.session.catalog.load("x@json") == 99


def test_a_form_without_an_entry_is_refused(story):
    pipeline = _two_forms(story)
    story.catalog(**{"x@text": text("x.json")})
    with pytest.raises(DefinitionError, match="x@json"):
        story.session.run(pipeline, params={"n": 1})
