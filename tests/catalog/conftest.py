import pytest

from pipeline_magic.catalog import DataCatalog


@pytest.fixture
def catalog_of(tmp_path):
    """A catalog with the one dataset `data`, rooted in the test's folder."""

    def make(type, filepath, **keys):
        return DataCatalog.from_config({"data": {"type": type, "filepath": filepath, **keys}}, root=tmp_path)

    return make


@pytest.fixture
def remedies():
    """The `load_args` lines that an error offers, read as a catalog file would read them."""
    import re

    import yaml

    return lambda error: [yaml.safe_load(line) for line in re.findall(r"`load_args: (.*?)`", str(error))]
