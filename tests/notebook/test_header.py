import pytest

from pipeline_magic.notebook.header import Header, HeaderError, parse_header


def test_a_full_header_is_read():
    header = parse_header(
        "orders, rate = params:tax.vat->priced, log --name price --tags a, b --tag=c --pipeline p "
        "--namespace x,y --reads 'my data/#*.csv' --always --run  # why"
    )
    assert (header.positional, header.keywords) == (["orders"], {"rate": "params:tax.vat"})
    assert (header.outputs, header.name, header.pipeline) == (["priced", "log"], "price", "p")
    assert (header.tags, header.namespaces, header.reads) == (["a", "b", "c"], ["x", "y"], ["my data/#*.csv"])
    assert header.always
    assert header.run


def test_no_arrow_differs_from_no_outputs():
    assert parse_header("a").outputs is None
    assert parse_header("a -> None").outputs == []
    assert parse_header("  # only a comment") == Header()


def test_a_rewritten_header_keeps_its_flags_and_parses():
    header = parse_header("df, b -> df --tags t")
    text = header.rewritten(header.inputs_with("df", "raw"), ["clean"])
    assert text == "%%node b, df=raw -> clean --tags t"
    assert parse_header(text.removeprefix("%%node")).keywords == {"df": "raw"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a b -> c", "`a, b`"),
        ("a ->", "followed by the outputs"),
        ("a -> b -> c", "one `->`"),
        ("-> a, a", "listed twice"),
        ("x=a, x=b", "given once"),
        ("class=a", "argument's name"),
        ("$name", "not expanded"),
        ("--alway", "Did you mean `--always`"),
        ("--run a -> b", "Datasets come before"),
        ("--run=yes", "takes no value"),
        ("--tags --run", "needs a value"),
        ("--name a,b", "one name"),
        ("--name a/b", "takes letters"),
        ("--reads 'a", "no closing quotation"),
    ],
)
def test_a_wrong_header_says_what_to_change(text, said):
    with pytest.raises(HeaderError, match=said):
        parse_header(text)
