import os
import re

import pandas as pd
import pytest

from pipeline_magic.errors import DatasetError

JSON = "json.JSONDataset"


class Interrupts:
    def __reduce__(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("type", "value", "error"),
    [(JSON, [1, object()], DatasetError), ("pickle.PickleDataset", [1, Interrupts()], KeyboardInterrupt)],
)
@pytest.mark.parametrize("versioned", [False, True])
def test_a_failed_save_keeps_the_old_data_and_leaves_nothing(
    catalog_of, tmp_path, type, value, error, versioned
):
    catalog = catalog_of(type, "x", versioned=versioned)
    catalog.save("data", "old")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(error):
        catalog.save("data", value)
    assert catalog.load("data") == "old"
    assert set(tmp_path.rglob("*")) == before


def test_the_old_file_is_whole_until_the_new_one_is(catalog_of):
    dataset = catalog_of(JSON, "x")["data"]
    dataset.save(1)
    seen = []
    dataset.publish(2, lambda old, draft: seen.extend([old.read_text(), draft.read_text()]))
    assert (seen, dataset.load()) == (["1", "2"], 2)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_a_save_goes_through_a_link_and_keeps_the_mode(catalog_of, tmp_path):
    real = tmp_path / "real"
    real.touch(0o600)
    (tmp_path / "x").symlink_to(real)
    catalog_of(JSON, "x").save("data", 1)
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("1", 0o600)


def test_append_mode_adds_to_the_file(catalog_of, tmp_path):
    (tmp_path / "x.csv").write_text("a\n1\n")
    catalog = catalog_of("pandas.CSVDataset", "x.csv", save_args={"mode": "a", "header": False})
    catalog.save("data", pd.DataFrame({"a": [2]}))
    assert catalog.load("data").a.tolist() == [1, 2]


def test_each_save_is_a_version_in_kedros_layout(catalog_of, tmp_path):
    catalog = catalog_of(JSON, "x.json", versioned=True)
    for value in range(5):
        catalog.save("data", value)
    versions = catalog["data"].versions()
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d\.\d\d\.\d\d\.\d{3}Z", name) for name in versions)
    assert (tmp_path / "x.json" / versions[0] / "x.json").read_text() == "0"
    assert [catalog.load("data", version) for version in versions] == [0, 1, 2, 3, 4]
    assert catalog.load("data") == 4


def test_a_version_that_another_process_saves_is_seen_and_then_passed(catalog_of, tmp_path):
    catalog = catalog_of(JSON, "x.json", versioned=True)
    catalog.save("data", 1)
    assert catalog.load("data") == 1
    future = tmp_path / "x.json" / "2999-01-01T00.00.00.000Z"
    future.mkdir()
    assert catalog.load("data") == 1
    (future / "x.json").write_text("2")
    assert catalog.load("data") == 2
    catalog.save("data", 3)
    assert catalog.load("data") == 3


def test_a_version_that_is_not_there_is_explained(catalog_of):
    catalog = catalog_of(JSON, "x.json", versioned=True)
    with pytest.raises(DatasetError, match="no version has been saved yet"):
        catalog.load("data")
    catalog.save("data", 1)
    with pytest.raises(DatasetError, match=f"no version `latest`.*{catalog['data'].versions()[0]}"):
        catalog.load("data", "latest")
    with pytest.raises(DatasetError, match="versioned: true"):
        catalog_of(JSON, "y.json").load("data", "latest")


def test_versioning_turned_on_over_a_file_is_refused_and_keeps_it(catalog_of, tmp_path):
    (tmp_path / "x.json").write_text("1")
    catalog = catalog_of(JSON, "x.json", versioned=True)
    assert "must be a folder" in catalog.faults("data")[0]
    with pytest.raises(DatasetError, match="Move the file"):
        catalog.save("data", 2)
    assert (tmp_path / "x.json").read_text() == "1"


def test_versioning_turned_off_is_refused_and_keeps_the_versions(catalog_of):
    versioned = catalog_of(JSON, "x.json", versioned=True)
    versioned.save("data", 1)
    with pytest.raises(DatasetError, match="versioned: true"):
        catalog_of(JSON, "x.json").save("data", 2)
    assert versioned.load("data") == 1
