"""One server, browser and page serve all of these tests."""

import os
import shutil
from pathlib import Path

import pytest

from tests.harness import Project

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
#: In seconds.
_AFTER_A_FAILURE = 8


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI must not pass without having tested the panel."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A browser test may not be skipped when CI=true. {report.longrepr[2]}"
    if report.failed and (lab := getattr(item, "funcargs", {}).get("shared_lab")):
        # The run is lost anyway, and one fault tends to fail many tests.
        lab.wait_at_most(_AFTER_A_FAILURE)
    return report


@pytest.fixture(scope="package")
def chromium():
    found = next(filter(None, map(shutil.which, _BROWSERS)), None)
    return found or pytest.skip("browser tests need chromium on PATH")


@pytest.fixture(scope="package")
def server(chromium, private_environment, tmp_path_factory):
    """PIPELINE_MAGIC_BUILD names a build of the extension to serve instead of the committed one."""
    from tests.panel.lab import PREBUILT, Server

    server = Server(tmp_path_factory.mktemp("lab"), os.environ.get("PIPELINE_MAGIC_BUILD", PREBUILT))
    yield server
    server.stop()


@pytest.fixture(scope="package")
def shared_lab(chromium, server):
    from playwright.sync_api import sync_playwright

    from tests.panel.lab import Lab, launch_browser

    with sync_playwright() as playwright:
        yield Lab(launch_browser(playwright, chromium), server)


@pytest.fixture
def lab(shared_lab):
    """With the panel showing, and no notebook open."""
    yield shared_lab
    shared_lab.close_all()


@pytest.fixture
def project(server, tmp_path):
    """An empty folder that the server serves."""
    return Project(server.root / tmp_path.name, marked=False)
