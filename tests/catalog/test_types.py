import json
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pipeline_magic.catalog import AbstractDataset, DataCatalog, MemoryDataset
from pipeline_magic.errors import DatasetError, DefinitionError

FRAME = pd.DataFrame({"id": [1, 2], "name": ["Zoë", "Bob, Jr"], "price": [1.5, 2.25]})


@pytest.mark.parametrize(
    ("type", "name"),
    [
        ("pandas.CSVDataset", "x.csv"),
        ("pandas.CSVDataset", "x.csv.gz"),
        ("pandas.ExcelDataset", "x.xlsx"),
        ("pandas.ParquetDataset", "x.parquet"),
        ("pandas.JSONDataset", "x.json"),
        ("pickle.PickleDataset", "x.pkl"),
    ],
)
def test_a_frame_comes_back_as_saved(catalog_of, type, name):
    catalog = catalog_of(type, f"new/folder/{name}")
    assert not catalog.exists("data")
    catalog.save("data", FRAME)
    assert catalog.exists("data")
    assert_frame_equal(catalog.load("data"), FRAME)


@pytest.mark.parametrize(
    ("type", "value", "text"),
    [
        ("json.JSONDataset", {"a": [1]}, json.dumps({"a": [1]}, indent=2)),
        ("yaml.YAMLDataset", {"a": [1]}, "a:\n- 1\n"),
        ("text.TextDataset", "Zoë\n", "Zoë\n"),
    ],
)
def test_an_object_is_saved_with_kedros_defaults_and_comes_back(catalog_of, tmp_path, type, value, text):
    catalog = catalog_of(type, "x")
    catalog.save("data", value)
    assert (tmp_path / "x").read_text("utf-8") == text
    assert catalog.load("data") == value


@pytest.mark.parametrize("save_args", [{}, {"index": True}])
def test_a_csv_file_has_pandas_bytes_and_no_index_unless_asked(catalog_of, tmp_path, save_args):
    catalog_of("pandas.CSVDataset", "x.csv", save_args=save_args).save("data", FRAME)
    assert (tmp_path / "x.csv").read_bytes() == FRAME.to_csv(index=bool(save_args)).encode()


def test_a_pickle_uses_its_backend(catalog_of, tmp_path):
    joblib = pytest.importorskip("joblib")
    catalog_of("pickle.PickleDataset", "x", backend="joblib", save_args={"compress": 3}).save("data", {1})
    assert joblib.load(tmp_path / "x") == {1}


@pytest.mark.parametrize(
    ("spelling", "today"),
    [
        ("CSVLocalDataSet", "pandas.CSVDataset"),
        ("pandas.CSVDataSet", "pandas.CSVDataset"),
        ("pandas.csvdataset", "pandas.CSVDataset"),
        ("kedro.io.CSVLocalDataSet", "pandas.CSVDataset"),
        ("kedro.extras.datasets.pandas.CSVDataSet", "pandas.CSVDataset"),
        ("kedro_datasets.pandas.csv_dataset.CSVDataset", "pandas.CSVDataset"),
        ("ExcelLocalDataSet", "pandas.ExcelDataset"),
        ("ParquetLocalDataSet", "pandas.ParquetDataset"),
        ("PickleLocalDataSet", "pickle.PickleDataset"),
        ("TextLocalDataSet", "text.TextDataset"),
        ("json.JSONDataSet", "json.JSONDataset"),
        ("pandas.JSONDataSet", "pandas.JSONDataset"),
        ("yaml.YAMLDataSet", "yaml.YAMLDataset"),
    ],
)
def test_each_generations_spelling_is_the_same_entry(catalog_of, spelling, today):
    assert catalog_of(spelling, "x").entry("data") == {"type": today, "filepath": "x"}


def test_keys_take_any_letter_case_but_column_names_keep_theirs(tmp_path):
    (tmp_path / "x.csv").write_text("Zip~n\n01234~1\n")
    entry = {
        "Type": "CSVLocalDataSet",
        "FilePath": "x.csv",
        "Load_args": {"Sep": "~", "dtype": {"Zip": "str"}},
    }
    assert DataCatalog.from_config({"data": entry}, root=tmp_path).load("data").Zip[0] == "01234"


def test_annotations_and_anchors_define_nothing():
    entry = {"type": "MemoryDataSet", "layer": "raw", "metadata": {"owner": "me"}}
    catalog = DataCatalog.from_config({"_csv": {"type": "pandas.CSVDataset"}, "data": entry})
    assert catalog.list() == ["data"]
    assert catalog.entry("data") == {"type": "MemoryDataset"}


def test_a_memory_dataset_shares_its_value_only_when_told_to():
    value = [1]
    catalog = DataCatalog({"copied": MemoryDataset(value), "shared": MemoryDataset(value, "assign")})
    catalog.load("copied").append(2)
    assert catalog.load("copied") == [1]
    assert catalog.load("shared") is value


class Constant(AbstractDataset):
    def __init__(self, theValue):
        self.value = theValue

    def load(self):
        return self.value

    def save(self, data):
        self.value = data


def test_a_users_class_is_named_by_its_dotted_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "my_datasets", sys.modules[__name__])
    assert (
        DataCatalog.from_config({"data": {"type": "my_datasets.Constant", "theValue": 7}}).load("data") == 7
    )


CSV = {"type": "pandas.CSVDataset", "filepath": "x.csv"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("x.csv", "an entry is a mapping"),
        ({"filepath": "x.csv"}, "no `type`"),
        ({"type": "pandas.CSVDataset"}, "no `filepath`"),
        ({**CSV, "type": "pandas.CVSDataset"}, "Did you mean `pandas.CSVDataset`?"),
        ({**CSV, "load_arg": {}}, "Did you mean `load_args`?"),
        ({**CSV, "load_args": "sep=;"}, "`load_args` is a mapping"),
        ({**CSV, "FilePath": "y.csv"}, "`filepath` twice"),
        ({**CSV, "versioned": "yes"}, "true or false"),
        ({**CSV, "credentials": "devs"}, "no credentials `devs`. Did you mean `dev`?"),
        ({"type": "absent_package.Dataset"}, "the package `absent_package`"),
        ({**CSV, "type": "pickle.PickleDataset", "backend": "absent_package"}, "pip install absent_package"),
    ],
)
def test_a_faulty_entry_is_named_with_its_place_and_stops_no_other(entry, message):
    places = {"bad": "catalog.yml, line 3"}
    catalog = DataCatalog.from_config({"bad": entry, "good": CSV}, {"dev": {}}, places=places)
    (fault,) = catalog.faults("bad")
    assert fault.startswith("catalog.yml, line 3: catalog entry `bad`")
    assert message in fault
    assert catalog.faults("good") == ()


def test_loading_a_faulty_entry_is_a_definition_error():
    with pytest.raises(DefinitionError, match="no `type`"):
        DataCatalog.from_config({"bad": {}}).load("bad")


def test_a_misspelt_dataset_gets_the_nearest_name(catalog_of):
    with pytest.raises(DatasetError, match=r"no dataset `dta`\. Did you mean `data`"):
        catalog_of(**CSV).load("dta")


def test_a_missing_file_gets_its_nearest_neighbour(catalog_of, tmp_path):
    (tmp_path / "orders.csv").touch()
    with pytest.raises(DatasetError, match=r"Could not load `data`.*Did you mean `orders.csv`"):
        catalog_of("pandas.CSVDataset", "order.csv").load("data")


def test_saving_none_says_to_return_the_data(catalog_of):
    with pytest.raises(DatasetError, match="Return the data"):
        catalog_of(**CSV).save("data", None)


def test_importing_the_catalog_does_not_import_pandas():
    code = "import sys, pipeline_magic.catalog; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
