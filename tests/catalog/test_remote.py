import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline_magic.errors import DatasetError
from tests.catalog.stories import data_story, text  # noqa: F401

SECRET = "hunter2"


@pytest.fixture(scope="module")
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.partition("?")[0]
            body = self.server.files.get(name, b"")
            self.send_response(200 if name in self.server.files else 403 if "locked" in name else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/x.csv": b"a;b\n1;2,5\n", "/latin.csv": b"a\n\xe9\n"}
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_web_address_reads_like_a_file(catalog_of, server):
    catalog = catalog_of("pandas.CSVDataset", f"http://{server.host}/x.csv?raw=true")
    assert catalog["data"].remote
    assert catalog.exists("data")
    assert catalog.load("data").b[0] == 2.5


def test_each_load_fetches_anew(catalog_of, server):
    catalog = catalog_of("text.TextDataset", f"http://{server.host}/news")
    assert not catalog.exists("data")
    for news in ("old", "newer"):
        server.files["/news"] = news.encode()
        assert catalog.load("data") == news


@pytest.mark.parametrize("name", ["absent.csv", "locked.csv", "latin.csv"])
@pytest.mark.parametrize(
    "url", ["http://me:{secret}@{host}/{name}", "http://me:%41{secret}@{host}/{name}?token={secret}%7e"]
)
def test_no_error_shows_a_password_or_token(catalog_of, server, url, name):
    catalog = catalog_of("pandas.CSVDataset", url.format(secret=SECRET, host=server.host, name=name))
    with pytest.raises(DatasetError, match=f"http://{server.host}/{name}") as error:
        catalog.load("data")
    assert SECRET not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize("password", ["a/b", "a#b", "a?b", "a@b"])
def test_a_location_hides_a_password_that_was_not_escaped(catalog_of, server, password):
    dataset = catalog_of("pandas.CSVDataset", f"http://me:{password}@{server.host}/x.csv")["data"]
    assert repr(dataset) == f"CSVDataset(http://{server.host}/x.csv)"


def test_a_web_address_is_not_saved_to(catalog_of, server):
    with pytest.raises(DatasetError, match="can only be read"):
        catalog_of("text.TextDataset", f"http://{server.host}/x.txt").save("data", "text")


def test_a_remote_store_is_saved_to_and_read(catalog_of, tmp_path):
    catalog = catalog_of("json.JSONDataset", f"memory://{tmp_path.name}/x.json")
    catalog.save("data", [1])
    assert catalog.load("data") == [1]


def test_a_web_address_cannot_be_versioned(catalog_of, server):
    catalog = catalog_of("json.JSONDataset", f"http://{server.host}/x", versioned=True)
    assert "has no versions" in catalog.faults("data")[0]


def test_a_changed_page_reruns_its_reader_and_its_password_reaches_no_store(story, server):
    story.catalog(page=text(f"http://me:{SECRET}@{server.host}/page?token={SECRET}"))
    story.nodes("def echo(page): return page")
    server.files["/page"] = b"old"
    story.settle()

    server.files["/page"] = b"new"
    done = story.go()

    assert (done.ran, story.value("echo")) == (["echo"], "new")
    assert SECRET not in done.text
    assert SECRET.encode() not in story.stored()
