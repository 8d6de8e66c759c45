import pytest

from pipeline_magic.errors import DatasetError
from tests.catalog.stories import data_story, parts, text  # noqa: F401

SHOUT = """
def loud(raw): return {name: load().strip().upper() for name, load in raw.items()}
def joined(loud_out): return "".join(load() for load in loud_out.values())
def aside(): return 1
"""
# Kedro's own class, behind a subclass, since its name alone means ours.
KEDROS = "from kedro_datasets.partitions import PartitionedDataset\nclass Parts(PartitionedDataset): pass"
KINDS = pytest.mark.parametrize("kind", ["partitions.PartitionedDataset", "shop.kinds.Parts"])


def names(folder):
    return sorted(file.stem for file in folder.iterdir())


@KINDS
def test_editing_adding_or_removing_a_partition_reruns_its_readers(story, kind):
    story.write("src/shop/kinds.py", KEDROS)
    story.catalog(raw=parts("raw", type=kind), loud_out=parts("loud", type=kind, overwrite=True))
    story.nodes(SHOUT)
    story.write("raw/a.txt", "a")
    story.settle()

    story.write("raw/2024/b.txt", "b")
    assert (story.ran(), story.value("joined")) == (["joined", "loud"], "BA")
    story.write("raw/a.txt", "A")
    assert story.ran() == ["loud"]
    (story / "raw/2024/b.txt").unlink()
    assert (story.ran(), story.value("joined")) == (["loud"], "A")
    story.write("raw/a.txt", "c")
    assert (story.ran(), story.value("joined")) == (["joined", "loud"], "C")
    assert story.replaced() == []


def test_a_partition_that_was_changed_or_added_by_hand_is_kept(story):
    story.catalog(raw=parts("raw"), loud_out=parts("loud", overwrite=True))
    story.nodes(SHOUT)
    story.write("raw/a.txt", "a")
    story.go()
    story.write("loud/a.txt", "edited")
    story.write("loud/mine.txt", "added")
    story.write("loud/notes.md", "no partition")

    assert "loud" in story.ran()
    assert story.replaced() == ["added", "edited"]
    assert (names(story / "loud"), story.value("joined")) == (["a", "notes"], "A")


@pytest.mark.parametrize(("overwrite", "left"), [(True, ["a", "c"]), (False, ["a", "b", "c"])])
def test_overwrite_decides_what_is_left_and_a_failed_save_keeps_the_old_set(story, overwrite, left):
    story.catalog(data=parts("data", overwrite=overwrite))
    catalog = story.session.catalog
    catalog.save("data", dict.fromkeys("abc", "old"))
    before = story.files()

    for faulty in ({"a": "new", "c": lambda: 1 / 0}, {"a": "new", "c": 5}, {"a": "new", "../c": "out"}):
        with pytest.raises(DatasetError, match="Could not save `data`"):
            catalog.save("data", faulty)
        assert story.files() == before

    catalog.save("data", {"a": "new", "c": lambda: "new"})
    assert list(catalog.load("data")) == names(story / "data") == left


@pytest.mark.parametrize("verb", ["return", "yield"])
def test_what_a_lazy_partition_reads_by_itself_is_never_stale(story, verb):
    story.catalog(lazy_out=parts("out"))
    story.nodes(f"""
        from pathlib import Path
        def lazy(): {verb} {{"a": lambda: Path("rate.txt").read_text()}}
        def reader(lazy_out): return lazy_out["a"]()
    """)
    story.write("rate.txt", "1")
    story.go()
    assert "reader" not in story.ran()

    story.write("rate.txt", "2")
    assert (story.ran(), story.value("reader")) == (["lazy", "reader"], "2\n")


def test_loaders_that_a_node_hands_on_give_todays_data(story):
    story.catalog(raw=parts("raw"))
    story.nodes("def chosen(raw): return raw['a']\ndef reader(chosen_out): return chosen_out()")
    story.write("raw/a.txt", "1")
    story.settle()
    story.write("raw/a.txt", "2")
    story.go()
    assert story.value("reader") == "2\n"


def test_a_generator_saves_partitions_of_frames_chunk_by_chunk(story):
    story.catalog(days_out=parts("days", dataset={"type": "pandas.CSVDataset"}, filename_suffix=".csv"))
    story.nodes("""
        import pandas as pd
        def days():
            for day in (1, 2):
                yield {f"day{day}": pd.DataFrame({"n": [day]})}
        def total(days_out): return int(sum(load().n.sum() for load in days_out.values()))
    """)
    story.settle()
    assert (story.read("days/day2.csv"), story.value("total")) == ("n\n2\n", 3)


def test_a_method_of_a_pickled_partition_is_its_readers_code(story):
    story.catalog(made_out=parts("made", dataset="pickle.PickleDataset", filename_suffix=".pkl"))
    story.nodes("""
        class Model:
            def answer(self): return 1
        def made(): return {"a": Model()}
        def asked(made_out): return made_out["a"]().answer()
    """)
    story.settle()
    story.change("return 1", "return 2")
    story.go()
    assert story.value("asked") == 2


def test_a_folder_without_partitions_is_named(story):
    story.catalog(raw=parts("raw"), other=text("x"))
    story.write("raw/a.csv", "")
    with pytest.raises(DatasetError, match=r"holds no file that ends in `\.txt`"):
        story.session.catalog.load("raw")
