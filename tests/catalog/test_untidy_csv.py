import gzip
import io
import random

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pipeline_magic.errors import DatasetError

CLEAN = "id,name,price\n1,Zoë,1.5\n2,Bob,1234.25\n3,Cy,0.75\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")


def by_pandas(text, **args):
    return pd.read_csv(io.StringIO(text), **args)


@pytest.fixture
def load(tmp_path, catalog_of):
    def load(text, **load_args):
        (tmp_path / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return catalog_of("pandas.CSVDataset", "x.csv", load_args=load_args).load("data")

    return load


SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "sep line": "sep=;\n" + SEMICOLONS,
    "quoted sep line": '"sep=;"\n' + SEMICOLONS,
    "decimal commas": GERMAN,
    "quoted decimal commas": "".join('"' + line.replace(";", '";"') + '"\n' for line in GERMAN.splitlines()),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n2", "\n,,\n2") + ",,\n,,\n",
    "separators above": ",,\n,,\n" + CLEAN,
    "title": "Prices\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "title with a comma": "Prices, May\n\n" + GERMAN,
    "comments above": "# Exported today\n# By the shop\n" + CLEAN,
    "separator after every line": CLEAN.replace("\n", ",\n"),
    "separator after the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after one row": CLEAN.replace("0.75", "0.75,,"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "all at once": ("\ufeffsep=;\nPrices;;;\n;;;\n" + GERMAN.replace("\n", ";\n") + ";;;\n").replace(
        "\n", "\r\n"
    ),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_an_untidy_file_gives_the_clean_files_frame(load, text):
    assert_frame_equal(load(text), by_pandas(CLEAN))


AMBIGUOUS = {
    "group names": ("Who,,Money\n" + CLEAN, "line 1 .* title.* line 2"),
    "details above": ("Exported,today,noon\n\n" + CLEAN, "line 1 .* title.* line 3"),
    "units": (f"{HEADER}\nno.,,EUR\n{BODY}", "line 2 .* words above columns of numbers"),
    "one unit": (f"{HEADER}\n,,EUR\n{BODY}", "line 2 .* words above columns of numbers"),
    "title and units": (f"Prices\n\n{HEADER}\nno.,,EUR\n{BODY}", "line 4 .* words above"),
    "total": (CLEAN + "Total,,1236.5\n", "line 5 .* total"),
    "total between empty rows": (CLEAN + ",,\nTotal,,1236.5\n\n", "line 6 .* total"),
    "note below": (CLEAN + "\nAll prices in euros\n", "line 6 .* note"),
    "code fence": (f"```csv\n{CLEAN}```\n", "line 6"),
    "quoted decimal commas": (
        'id,name,price\n1,Zoë,"1,5"\n2,Bob,"1234,25"\n3,Cy,"0,75"\n',
        "line 2 has `1,5`",
    ),
    "thousands commas": (CLEAN.replace("1234.25", '"1,234.25"'), "`price`.* line 3 has `1,234.25`"),
    "thousands points": (GERMAN.replace("1234", "1.234"), "`price`"),
    "thousands spaces": (GERMAN.replace("1234", "1\u00a0234"), "`price`"),
    "a long line": (CLEAN + "4,Bob, Jr,2\n", "line 5 .* 4 fields.* line 1 has 3"),
    "another encoding": (CLEAN.encode("cp1252"), "not UTF-8"),
}


@pytest.mark.parametrize(("text", "cause"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_an_ambiguous_file_is_refused_with_the_line_that_settles_it(load, remedies, text, cause):
    with pytest.raises(DatasetError, match=cause) as error:
        load(text)
    assert_frame_equal(load(text, **remedies(error.value)[0]), by_pandas(CLEAN))


def test_three_digits_after_a_comma_are_not_guessed(load, remedies):
    text = "id;weight\n1;1,200\n2;3,450\n"
    with pytest.raises(DatasetError, match="line 2 has `1,200`") as error:
        load(text)
    readings = [load(text, **args).weight[0] for args in remedies(error.value)]
    assert readings == [1.2, 1200, "1,200"]


def test_thousands_points_beside_decimal_commas_are_not_fractions(load, remedies):
    text = "day;price;units\n31.01.2024;1,5;1.200\n01.02.2024;2,5;45.000\n"
    with pytest.raises(DatasetError) as error:
        load(text)
    assert load(text, **remedies(error.value)[0]).iloc[0].tolist() == ["31.01.2024", 1.5, 1200]


def test_trouble_far_below_the_head_is_seen(load):
    frame = load("id;price\n" + "1;2\n" * 500 + ";\n2;2,5;\n")
    assert frame.shape == (501, 2)
    assert frame.iloc[-1].tolist() == [2, 2.5]


def test_two_separators_that_fit_equally_are_not_guessed(load, remedies):
    with pytest.raises(DatasetError, match="commas as at semicolons") as error:
        load("name;price, EUR\nx;1,5\ny;2,5\n")
    assert remedies(error.value) == [{"sep": ","}, {"sep": ";"}]


def test_rows_longer_than_the_header_do_not_become_an_index_unasked(load, remedies):
    text = "a,b\nx,1,2\ny,3,4\n"
    with pytest.raises(DatasetError, match="line 2") as error:
        load(text)
    assert_frame_equal(load(text, **remedies(error.value)[0]), by_pandas(text))


def test_one_column_of_decimal_commas_is_not_split(load, remedies):
    text = "price\n1,5\n2,25\n"
    with pytest.raises(DatasetError, match="line 2") as error:
        load(text)
    assert load(text, **remedies(error.value)[0]).price.tolist() == [1.5, 2.25]


def test_a_remedy_keeps_what_the_entry_sets_already(load, remedies):
    with pytest.raises(DatasetError) as error:
        load("Who,,Money\n" + CLEAN, na_values=["-"])
    assert remedies(error.value)[0] == {"na_values": ["-"], "skiprows": 1}


def test_a_dialect_of_the_entrys_own_does_not_give_one_wide_column(load, remedies):
    with pytest.raises(DatasetError, match="one column") as error:
        load(SEMICOLONS, comment="#")
    assert_frame_equal(load(SEMICOLONS, **remedies(error.value)[0]), by_pandas(CLEAN))


@pytest.mark.parametrize("args", [{"index_col": 0}, {"usecols": ["id", "price"]}, {"nrows": 2}])
def test_trailing_separators_shift_nothing_under_other_load_args(load, args):
    assert_frame_equal(load(HEADER + "\n" + BODY.replace("\n", ",\n"), **args), by_pandas(CLEAN, **args))


def test_a_compressed_file_is_understood_too(tmp_path, catalog_of):
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress((GERMAN + ";;\n").encode()))
    assert_frame_equal(catalog_of("pandas.CSVDataset", "x.csv.gz").load("data"), by_pandas(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n",
        "note\na;b\nc\nd;e\nf\n",
        "id,tags\n1,a|b|c\n2,d|e|f\n3,g|h|i\n",
        ",a\nx,y\nz,w\nu,v\n",
        "a,b\n1,2\nNA,NA\n3,4\n",
        "a,b,\n1,2,x\n3,4,y\n5,6,z\n",
        "a,b,c\n1,2\n3,4,5\n6\n",
        "firm,sales\nShell,1\nBP,2\nTotal,9\n",
        "a,b\nnone,none\n1,2\n3,4\n",
        'id,phone,price\n1,555 123 456,"$1,715.0"\n2,555 123 457,$15.0\n',
        'id,text\n1,"one\n,\n\ntwo"\n2,\n',
        pytest.param(f"id,text\n1,{'x' * 200_000}\n", id="a huge field"),
    ],
)
def test_a_clean_file_reads_as_in_pandas(load, text):
    assert_frame_equal(load(text), by_pandas(text))


@pytest.mark.parametrize(
    ("text", "args"),
    [
        (SEMICOLONS, {"sep": ","}),
        (GERMAN, {"sep": ";", "decimal": "."}),
        (GERMAN, {"sep": ";", "dtype": {"price": "str"}}),
        ("Prices,,\n" + CLEAN, {"header": 0}),
        ("Prices,,\n,,\n" + CLEAN, {"header": 2}),
        (CLEAN, {"header": None}),
        (CLEAN, {"header": "infer"}),
        (BODY, {"names": ["a", "b", "c"]}),
        (CLEAN + ",,\n", {"skip_blank_lines": False}),
        (CLEAN + "Total,,1236.5\n", {"skipfooter": 0}),
        (SEMICOLONS, {"sep": None, "engine": "python"}),
        (CLEAN, {"engine": "pyarrow"}),
    ],
)
def test_explicit_load_args_win(load, text, args):
    assert_frame_equal(load(text, **args), by_pandas(text, **args))


SAVED = {
    "semicolons in one column": pd.DataFrame({"a;b": ["1;2", "3;4"]}),
    "a table inside one column": pd.DataFrame({"note": ["id;name", "1;x", "2;y"]}),
    "missing rows": pd.DataFrame({"a": [1, None, 3], "b": ["x", None, "z"]}),
    "commas in text": pd.DataFrame({"id": [1, 2], "choices": ["1,5", "2,3"]}),
    "a total": pd.DataFrame({"region": ["n", "s", "Total"], "sales": [1, 2, 3]}),
    "an empty unnamed column": pd.DataFrame({"a": [1, 2], "": [None, None]}),
    "two header rows": pd.DataFrame([[1, 2]] * 3, columns=pd.MultiIndex.from_product([["a"], ["x", "y"]])),
}


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("frame", SAVED.values(), ids=SAVED)
def test_a_saved_file_loads_as_in_pandas_through_any_entry(catalog_of, frame, index):
    catalog_of("pandas.CSVDataset", "x.csv", save_args={"index": index}).save("data", frame)
    loaded = catalog_of("pandas.CSVDataset", "x.csv").load("data")
    assert_frame_equal(loaded, by_pandas(frame.to_csv(index=index)))


def test_a_saved_archive_keeps_its_missing_rows(catalog_of):
    catalog = catalog_of("pandas.CSVDataset", "x.csv.zip")
    catalog.save("data", SAVED["missing rows"])
    assert len(catalog.load("data")) == 3


def test_any_saved_frame_loads_as_in_pandas(catalog_of):
    rng = random.Random(1)
    words = [None, None, "", "1", "2.5", "1,5", "1,200", "a", " b", "a;b", "x|y", "Total", 'say "hi"', "a\nb"]
    catalog = catalog_of("pandas.CSVDataset", "x.csv")
    for _ in range(60):
        width, pool = rng.randint(1, 3), rng.sample(words, 3)
        rows = [rng.choices(pool, k=width) for _ in range(rng.randint(0, 5))]
        frame = pd.DataFrame(rows, columns=rng.choices(words[2:], k=width))
        catalog.save("data", frame)
        assert_frame_equal(catalog.load("data"), by_pandas(frame.to_csv(index=False)))


@pytest.mark.parametrize("args", [{"sep": ";", "decimal": ","}, {"sep": "\t"}, {"encoding": "cp1252"}])
def test_an_entry_reads_its_file_in_the_form_that_it_saves(catalog_of, args):
    frame = pd.DataFrame({"price": [1.5, None, 2.5], "name": ["Zoë", None, "1,5"]})
    catalog = catalog_of("pandas.CSVDataset", "x.csv", save_args=args)
    catalog.save("data", frame)
    assert_frame_equal(catalog.load("data"), by_pandas(frame.to_csv(index=False)))
