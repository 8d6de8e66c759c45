import traceback
from functools import partial

import pytest

from pipeline_magic.errors import DatasetError
from tests.catalog.servers import SECRET, bucket, s3_server  # noqa: F401
from tests.catalog.stories import data_story, parts, text  # noqa: F401
from tests.commands import call

LOUD = "def loud(raw): return raw.upper()\ndef size(loud_out): return len(loud_out)"


@pytest.fixture
def s3(story, bucket):  # noqa: F811
    story.credentials(store=bucket.credentials)
    bucket.text = lambda name, **keys: text(f"{bucket.url}/{name}", credentials="store", **keys)
    bucket.parts = lambda name, **keys: parts(f"{bucket.url}/{name}", credentials="store", **keys)
    return bucket


def test_an_edited_object_reruns_its_readers_and_one_changed_by_hand_is_kept(story, s3):
    story.catalog(raw=s3.text("raw.txt"), loud_out=s3.text("out/loud.txt"))
    story.nodes(LOUD)
    s3.write("raw.txt", "a")
    story.settle()

    s3.write("raw.txt", "A")
    assert story.ran() == ["loud"]
    s3.write("raw.txt", "bc")
    assert (story.ran(), s3.read("out/loud.txt"), story.replaced()) == (["loud", "size"], "BC", [])

    s3.write("out/loud.txt", "by hand")
    assert f"{s3.url}/out/loud.txt was not made by a recorded run" in call(story, "run").text
    assert story.replaced() == ["by hand"]

    story.change("raw.upper()", "5")
    story.go(expect=1)
    assert (s3.names(), s3.read("out/loud.txt")) == (["out/loud.txt", "raw.txt"], "BC")
    assert SECRET.encode() not in story.stored()


def test_partitions_are_compared_without_loading_and_only_those_overwritten_are_kept(story, s3, monkeypatch):
    story.catalog(raw=s3.parts("raw"), loud_out=s3.parts("loud", overwrite=True))
    story.nodes("def loud(raw): return {name: load().upper() for name, load in raw.items()}")
    for name in ("raw/a.txt", "raw/b.txt", "loud/mine.txt", "loud/notes.md"):
        s3.write(name, name)
    story.go()
    monkeypatch.chdir(story / "conf")
    story.credentials(store=s3.credentials | {"secret": "renewed"})
    assert story.why() == {}

    s3.files.rm(f"{s3.url}/raw/b.txt")
    s3.write("raw/a.txt", "new")

    assert story.ran() == ["loud"]
    assert (s3.names(), s3.read("loud/a.txt")) == (["loud/a.txt", "loud/notes.md", "raw/a.txt"], "NEW")
    assert story.replaced() == ["loud/mine.txt"]


@pytest.mark.parametrize("runner", ["SequentialRunner", "ParallelRunner"])
def test_a_loader_that_a_node_hands_on_takes_no_key_into_the_store(story, s3, runner):
    story.catalog(raw=s3.parts("raw"))
    story.nodes(
        "def chosen(raw): return [raw['a'], 'x' * 2000]\ndef reader(chosen_out): return chosen_out[0]()"
    )
    s3.write("raw/a.txt", "a")

    story.go(runner=runner)

    assert story.value("reader") == "a"
    assert SECRET.encode() not in story.stored()


def test_a_pinned_version_feeds_the_consumer_and_makes_no_new_one(story, s3):
    story.catalog(raw=text("raw.txt"), loud_out=s3.text("loud.txt", versioned=True))
    story.nodes(LOUD)
    for content in ("a", "abc"):
        story.write("raw.txt", content)
        story.settle()
    versions = partial(story.session.catalog.versions, "loud_out")
    first, _ = versions()

    assert story.session.compute("size_out", load_versions={"loud_out": first}) == 2
    assert story.ran(load_versions={"loud_out": first}) == []
    assert s3.names() == [f"loud.txt/{version}/loud.txt" for version in versions()]
    assert len(versions()) == 2


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ({"type": "pandas.ParquetDataset"}, "x.parquet", "pd.DataFrame({'n': [1]})"),
        ({"type": "pandas.ExcelDataset"}, "x.xlsx", "pd.DataFrame({'n': [1]})"),
        ({"type": "pandas.FeatherDataset"}, "x.feather", "pd.DataFrame({'n': [1]})"),
        ({"type": "polars.LazyPolarsDataset", "file_format": "csv"}, "x.csv", "pl.DataFrame({'n': [1]})"),
    ],
)
def test_a_remote_frame_is_reused_until_it_changes(story, s3, kind, name, value):
    story.catalog(made_out=s3.text(name) | kind)
    story.nodes(f"""
        import pandas as pd, polars as pl
        def made(): return {value}
        def read(made_out): return int(getattr(made_out, "collect", lambda: made_out)()["n"][0])
    """)
    story.settle()
    story.change("[1]", "[2]")
    assert (story.ran(), story.value("read")) == (["made", "read"], 2)
    assert SECRET.encode() not in story.stored()


def test_a_misspelt_bucket_is_an_error_that_shows_no_key(story, s3):
    story.catalog(data=text("s3://absent/x.txt", credentials="store"))
    catalog = story.session.catalog
    for attempt in (partial(catalog.load, "data"), partial(catalog.save, "data", "text")):
        with pytest.raises(DatasetError, match=r"`data` \(s3://absent/x.txt\)") as error:
            attempt()
        assert SECRET not in "".join(traceback.format_exception(error.value))
    assert not s3.files.exists("absent")
