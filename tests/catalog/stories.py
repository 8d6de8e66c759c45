"""Stories about datasets."""

import pytest
import yaml

from tests.engine.stories import Story


class DataStory(Story):
    def catalog(self, **entries):
        self.write("conf/base/catalog.yml", yaml.safe_dump(entries))

    def credentials(self, **entries):
        self.write("conf/local/credentials.yml", yaml.safe_dump(entries))

    def ran(self, **flags):
        return sorted(self.why(**flags))

    def stored(self):
        """Every byte in the store."""
        return b"".join(file.read_bytes() for file in (self / ".pipeline-magic").rglob("*") if file.is_file())


@pytest.fixture(name="story")
def data_story(tmp_path):
    return DataStory(tmp_path / "project")


def text(filepath, **keys):
    return {"type": "text.TextDataset", "filepath": filepath, **keys}


def parts(path, **keys):
    entry = {
        "type": "partitions.PartitionedDataset",
        "dataset": "text.TextDataset",
        "filename_suffix": ".txt",
    }
    return {**entry, "path": path, **keys}
