import pytest

from pipeline_magic.errors import DatasetError

DOCUMENTS = {
    "json.JSONDataset": ('{\n"name": ["Zoë"]\n}\n', {"name": ["Zoë"]}),
    "pandas.JSONDataset": ('[\n{"name": "Zoë"}\n]\n', {"name": ["Zoë"]}),
    "yaml.YAMLDataset": ("name:\n- Zoë\n", {"name": ["Zoë"]}),
    "text.TextDataset": ("name\nZoë\n", "name\nZoë\n"),
}


@pytest.fixture
def load(tmp_path, catalog_of):
    def load(type, content, **keys):
        (tmp_path / "x").write_bytes(content)
        value = catalog_of(type, "x", **keys).load("data")
        return value.to_dict("list") if hasattr(value, "columns") else value

    return load


@pytest.mark.parametrize("load_args", [{}, {"encoding": "utf-8"}])
@pytest.mark.parametrize("type", DOCUMENTS)
def test_a_byte_order_mark_and_crlf_change_nothing(load, type, load_args):
    text, value = DOCUMENTS[type]
    assert load(type, text.replace("\n", "\r\n").encode("utf-8-sig"), load_args=load_args) == value


@pytest.mark.parametrize(("encoding", "offer"), [("cp1252", 0), ("utf-16", 1)])
@pytest.mark.parametrize("type", DOCUMENTS)
def test_another_encoding_is_refused_with_the_line_that_sets_it(load, remedies, type, encoding, offer):
    text, value = DOCUMENTS[type]
    with pytest.raises(DatasetError, match="not UTF-8") as error:
        load(type, text.encode(encoding))
    assert load(type, text.encode(encoding), load_args=remedies(error.value)[offer]) == value


@pytest.mark.parametrize("type", DOCUMENTS)
def test_kedros_place_for_the_encoding_works(load, type):
    text, value = DOCUMENTS[type]
    assert load(type, text.encode("cp1252"), fs_args={"open_args_load": {"encoding": "cp1252"}}) == value


def test_one_record_a_line_is_a_table(load):
    assert load("pandas.JSONDataset", b'\xef\xbb\xbf{"a": 1}\r\n{"a": 2}\r\n') == {"a": [1, 2]}


@pytest.mark.parametrize(
    ("type", "text", "message"),
    [
        ("json.JSONDataset", '{"a": 1,\n"b": 2,}', "line 2 .*comma"),
        ("json.JSONDataset", "", "empty"),
        ("pandas.JSONDataset", '// today\n[{"a": 1}]', "line 1 .*Remove the comment"),
        ("yaml.YAMLDataset", "```yaml\na: 1\n```", "line 1 .*code fence"),
        ("yaml.YAMLDataset", "a:\u00a01\nb: 2", "line 1: .*no-break space"),
        ("pandas.CSVDataset", "", "empty"),
        ("pandas.ExcelDataset", "", "empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(load, type, text, message):
    with pytest.raises(DatasetError, match=message):
        load(type, text.encode())


def test_a_no_break_space_inside_a_yaml_value_is_text(load):
    content = "a: Note:\u00a0x\nb:\n- \u00a0y".encode()
    assert load("yaml.YAMLDataset", content) == {"a": "Note:\u00a0x", "b": ["\u00a0y"]}
