"""An S3-compatible server on loopback. Import the fixtures `s3_server` and `bucket` to use it."""

import logging
import uuid
from dataclasses import dataclass

import pytest

SECRET = "planted-s3-secret"


@dataclass
class Bucket:
    url: str
    credentials: dict
    #: The test's own way in.
    files: object

    def write(self, name, text):
        self.files.pipe(f"{self.url}/{name}", text.encode())

    def read(self, name):
        return self.files.cat(f"{self.url}/{name}").decode()

    def names(self):
        return [path.partition("/")[2] for path in self.files.find(self.url)]


@pytest.fixture(scope="module")
def s3_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        server.stop()


@pytest.fixture
def bucket(s3_server):
    import s3fs

    credentials = {"key": "dummy-key", "secret": SECRET, "endpoint_url": s3_server}
    files = s3fs.S3FileSystem(**credentials, use_listings_cache=False)
    files.mkdir(name := f"b{uuid.uuid4().hex}")
    return Bucket(f"s3://{name}", credentials, files)
