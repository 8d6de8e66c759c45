from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pipeline_magic.errors import DatasetError

SHARED = Path(__file__).parents[3] / "shared" / "data"
HEADER = ["id", "name", "price"]
BODY = [[1, "Zoë", 1.5], [2, "Bob", 1234.25], [3, "Cy", 0.75]]
TABLE = [HEADER, *BODY]
CLEAN = pd.DataFrame(BODY, columns=HEADER)
APPEND = {"sheet_name": "new", "writer": {"mode": "a", "if_sheet_exists": "replace"}}


@pytest.fixture
def load(tmp_path, catalog_of):
    def load(*sheets, **load_args):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"s{number}")
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "x.xlsx")
        return catalog_of("pandas.ExcelDataset", "x.xlsx", load_args=load_args).load("data")

    return load


SAME = {
    "clean": TABLE,
    "lower": [[], [], *TABLE],
    "further right": [[None, None, *row] for row in TABLE],
    "title": [["Prices"], *TABLE],
    "empty rows": [HEADER, [], BODY[0], [], *BODY[1:]],
    "all at once": [[], ["Prices"], [], *([None, *row] for row in [HEADER, BODY[0], [], *BODY[1:]])],
}


@pytest.mark.parametrize("engine", ["calamine", "openpyxl"])
@pytest.mark.parametrize("rows", SAME.values(), ids=SAME)
def test_an_untidy_sheet_gives_the_clean_sheets_frame(load, rows, engine):
    assert_frame_equal(load(rows, engine=engine), CLEAN)


AMBIGUOUS = {
    "group names": ([[["Who", None, "Money"], *TABLE]], "row 1 .* title.* row 2"),
    "units": ([[["Prices"], [], HEADER, ["no.", None, "EUR"], *BODY]], "row 4 .* words above"),
    "total": ([[*TABLE, [], ["Total", None, 1236.5]]], "row 6 .* total"),
    "decimal commas": ([[HEADER, *([*row[:2], str(row[2]).replace(".", ",")] for row in BODY)]], "row 2"),
    "one typed decimal comma": ([[*TABLE[:3], [3, "Cy", "0,75"]]], "row 4 has `0,75`"),
    "a cover sheet": ([[["Read me"], ["Prices follow"]], TABLE], "first sheet, `s0`"),
}


@pytest.mark.parametrize(("sheets", "cause"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_an_ambiguous_sheet_is_refused_with_the_line_that_settles_it(load, remedies, sheets, cause):
    with pytest.raises(DatasetError, match=cause) as error:
        load(*sheets)
    assert_frame_equal(load(*sheets, **remedies(error.value)[0]), CLEAN)


def test_each_of_several_sheets_is_tidied(load):
    frames = load(SAME["title"], SAME["further right"], [], sheet_name=None)
    assert [frame.shape for frame in frames.values()] == [(3, 3), (3, 3), (0, 0)]


@pytest.mark.parametrize(
    "args", [{"header": 0}, {"header": None}, {"header": 1, "nrows": 2}, {"skiprows": 2}]
)
def test_explicit_load_args_win(load, tmp_path, args):
    assert_frame_equal(
        load(SAME["title"], **args), pd.read_excel(tmp_path / "x.xlsx", engine="openpyxl", **args)
    )


def test_text_that_looks_like_a_formula_is_saved_as_text(catalog_of, tmp_path):
    frame = pd.DataFrame({"=A2": ["=SUM(A1)", "#REF!", "+1+1", "@me"]})
    catalog = catalog_of("pandas.ExcelDataset", "x.xlsx")
    catalog.save("data", frame)
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "x.xlsx").active["A"]} == {"s"}
    assert_frame_equal(catalog.load("data"), frame)


def test_adding_a_sheet_keeps_the_workbooks_own_formulas(load, catalog_of, tmp_path):
    load([["a", "b"], [1, "=A2*2"]])
    catalog_of("pandas.ExcelDataset", "x.xlsx", save_args=APPEND).save("data", pd.DataFrame({"a": ["=B1"]}))
    book = openpyxl.load_workbook(tmp_path / "x.xlsx")
    assert (book["s0"]["B2"].data_type, book["new"]["A2"].data_type) == ("f", "s")


def test_adding_a_sheet_to_no_workbook_makes_one(catalog_of):
    catalog = catalog_of("pandas.ExcelDataset", "x.xlsx", save_args=APPEND)
    catalog.save("data", CLEAN)
    assert_frame_equal(catalog.load("data"), CLEAN)


@pytest.mark.parametrize("args", [{}, {"index": True}, {"startrow": 2, "startcol": 1}])
def test_a_saved_workbook_loads_as_in_pandas(catalog_of, tmp_path, args):
    frame = pd.DataFrame({"a": ["x", None, "y", "Total"], "b": [1, None, 2, 3], "c": ["1,5", None, "2", "3"]})
    catalog_of("pandas.ExcelDataset", "x.xlsx", save_args=args).save("data", frame)
    loaded = catalog_of("pandas.ExcelDataset", "x.xlsx").load("data")
    assert_frame_equal(loaded, pd.read_excel(tmp_path / "x.xlsx", engine="openpyxl"))


def test_a_dict_of_frames_is_one_sheet_each(catalog_of):
    catalog = catalog_of("pandas.ExcelDataset", "x.xlsx", load_args={"sheet_name": None})
    catalog.save("data", {"all": CLEAN, "one": CLEAN.head(1)})
    assert {name: len(frame) for name, frame in catalog.load("data").items()} == {"all": 3, "one": 1}


@pytest.mark.parametrize("name", ["products/products.xlsx", "spaceflights/shuttles.xlsx"])
def test_calamine_gives_openpyxls_frame(catalog_of, name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/data/{name} is not here")
    # openpyxl takes seconds for all the shuttles.
    loaded = catalog_of("pandas.ExcelDataset", str(SHARED / name), load_args={"nrows": 500}).load("data")
    assert_frame_equal(loaded, pd.read_excel(SHARED / name, engine="openpyxl", nrows=500))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1], "pandas frames, not a list"),
        (pd.DataFrame({"a": ["x" * 40_000]}), "column `a` has a text of more"),
    ],
)
def test_what_a_workbook_cannot_hold_is_refused(catalog_of, value, message):
    with pytest.raises(DatasetError, match=message):
        catalog_of("pandas.ExcelDataset", "x.xlsx").save("data", value)


def test_a_styled_frame_is_saved(catalog_of):
    catalog = catalog_of("pandas.ExcelDataset", "x.xlsx")
    catalog.save("data", pd.DataFrame({"a": [1]}).style)
    assert catalog.load("data").a.tolist() == [1]
