"""A real JupyterLab on this machine, and a browser page that drives it."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from playwright.sync_api import expect

from tests.harness import REPO, text_of

PREBUILT = REPO / "labextension" / "prebuilt"
PREFIX = "/user/x/"
#: In seconds, for a server or a page to start, and for anything else. Only a failing test waits this long.
STARTUP, PATIENCE = 90, 30

#: It opens a script as a notebook.
_JUPYTEXT = Path(sys.prefix) / "share/jupyter/labextensions/jupyterlab-jupytext"
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "docmanager-extension/plugin": {"autosave": False},
}
#: What each special kernel does before it starts.
_KERNELS = {
    "bare": "sys.modules['pipeline_magic'] = None",
    "fragile": "os.path.exists('broken') and sys.exit(1)",
}
_LAUNCH = "import os, sys; {}; from ipykernel.kernelapp import launch_new_instance; launch_new_instance()"


def launch_browser(playwright, executable):
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    return playwright.chromium.launch(executable_path=executable, args=[f"--disable-{x}" for x in quiet])


def _write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), "utf-8")


def choose_kernel(notebook, name):
    content = json.loads(notebook.read_bytes())
    content["metadata"]["kernelspec"] |= {"name": name, "display_name": name}
    _write_json(notebook, content)
    return notebook


class Server:
    """Serves `home/files` under a URL prefix, with the extension that was built into `build`.

    Beside `python3` it has the kernels `bare`, which cannot import the package, and `fragile`, which cannot
    start beside a file named `broken`.
    """

    def __init__(self, home, build=PREBUILT):
        self.root = home / "files"
        self.root.mkdir(parents=True)
        self.token = secrets.token_hex(16)
        self._log = home / "server.log"
        folders = ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")
        env = {name: home / name.lower() for name in folders}
        extensions = home / "labextensions"
        extensions.mkdir()
        (extensions / "pipeline-magic").symlink_to(Path(build).resolve())
        (extensions / _JUPYTEXT.name).symlink_to(_JUPYTEXT)
        for name, settings in _SETTINGS.items():
            path = env["JUPYTER_CONFIG_DIR"] / f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            _write_json(path, settings)
        for name, first in _KERNELS.items():
            argv = [sys.executable, "-c", _LAUNCH.format(first), "-f", "{connection_file}"]
            spec = {"argv": argv, "display_name": name, "language": "python"}
            _write_json(env["JUPYTER_DATA_DIR"] / "kernels" / name / "kernel.json", spec)
        options = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": 0,
            "ServerApp.base_url": PREFIX,
            "ServerApp.root_dir": self.root,
            "ServerApp.allow_root": True,
            "KernelRestarter.time_to_dead": 0.3,
            "KernelRestarter.restart_limit": 2,
            "IdentityProvider.token": self.token,
            "LabApp.open_browser": False,
            "LabApp.labextensions_path": extensions,
            "LabApp.news_url": None,
            "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "LabApp.extension_manager": "readonly",
            "LabApp.expose_app_in_browser": True,
        }
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *(f"--{key}={value}" for key, value in options.items())],
                env=os.environ | {name: str(path) for name, path in env.items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.url = self._address()
        except BaseException:
            self.stop()
            raise

    def _address(self):
        deadline = time.monotonic() + STARTUP
        while self._process.poll() is None and time.monotonic() < deadline:
            if found := re.search(rf"http://127\.0\.0\.1:[1-9]\d*{PREFIX}", self._log.read_text("utf-8")):
                return found[0]
            time.sleep(0.1)
        raise RuntimeError(f"JupyterLab did not start:\n{self._log.read_text('utf-8')}")

    def stop(self):
        self._process.terminate()
        try:
            self._process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}api/{path}", headers=headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")


class Lab:
    """One page. Cells are counted from zero, in the active notebook."""

    def __init__(self, browser, server, size=(1500, 950)):
        self.server = server
        self.page = browser.new_context(viewport={"width": size[0], "height": size[1]}).new_page()
        self.wait_at_most(PATIENCE)
        #: Every address that the page asked for.
        self.requests = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda socket: self.requests.append(socket.url))
        self.page.on("dialog", lambda dialog: dialog.accept())
        crashed = self.page.locator(".jp-Dialog", has_text="Kernel Restarting").get_by_role(
            "button", name="Ok"
        )
        self.page.add_locator_handler(crashed, lambda: crashed.click(), no_wait_after=True)
        self.panel = self.page.locator("#pipeline-magic-panel")
        self.page.goto(f"{server.url}lab?token={server.token}", timeout=STARTUP * 1000)
        self._restored()

    def wait_at_most(self, seconds):
        self.page.set_default_timeout(seconds * 1000)
        expect.set_options(timeout=seconds * 1000)

    def _restored(self):
        self.page.wait_for_function("window.jupyterapp", timeout=STARTUP * 1000)
        self.page.evaluate("jupyterapp.restored")
        self.command("pipeline-magic:show")
        expect(self.panel).to_be_visible()

    def reload(self, path):
        self.page.reload(timeout=STARTUP * 1000)
        self._restored()
        self.open(path)

    def command(self, name, **args):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, args]
        )

    def open(self, path):
        """Open a notebook, or switch to it."""
        self.page.evaluate(
            """async args => {
                const panel = await jupyterapp.commands.execute('docmanager:open', args);
                await panel.revealed;
                await panel.sessionContext.ready;
                window.notebookPanel = panel;
            }""",
            {"path": Path(path).relative_to(self.server.root).as_posix()},
        )

    def notebook(self, body, argument=None):
        """Evaluate JavaScript statements that see `panel`, its `cells` and `argument`."""
        return self.page.evaluate(
            f"async argument => {{ const panel = notebookPanel, cells = panel.content.widgets; {body} }}",
            argument,
        )

    def close_all(self):
        """Without saving, and with their kernels."""
        self.page.evaluate("[...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose())")
        for session in self.server.api("sessions"):
            self.server.api(f"sessions/{session['id']}", "DELETE")

    def execute(self, code):
        """In the notebook's kernel, but in no cell."""
        self.notebook("await panel.sessionContext.session.kernel.requestExecute({code: argument}).done", code)

    def run_all(self):
        self.command("notebook:run-all-cells")

    def select_cell(self, index):
        self.notebook("panel.content.deselectAll(); panel.content.activeCellIndex = argument", index)

    def run_cell(self, index):
        self.select_cell(index)
        self.command("notebook:run-cell")

    def edit_cell(self, index, source):
        self.notebook("cells[argument[0]].model.sharedModel.setSource(argument[1])", [index, text_of(source)])

    def sources(self):
        return self.notebook("return cells.map(cell => cell.model.sharedModel.getSource())")

    def cell(self, index):
        return self.page.locator(f"[id='{self.notebook('return panel.id')}'] .jp-Cell").nth(index)

    def node(self, name):
        return self.panel.locator(f"[data-node={json.dumps(name, ensure_ascii=False)}]")

    def select(self, name, **options):
        # Only what is in view is drawn, and the details of an earlier selection take room.
        self.panel.get_by_role("listbox").press("0")
        self.node(name).click(**options)

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=isinstance(name, str))

    def expect_states(self, **states):
        for name, state in states.items():
            expect(self.node(name)).to_have_attribute("data-state", state)

    def expect_connection(self, connection):
        expect(self.panel.locator("[data-connection]")).to_have_attribute("data-connection", connection)

    def expect_marker(self, index, state):
        expect(self.cell(index)).to_have_attribute("data-pipeline-state", state)

    def press(self, name):
        """Click a button of the panel, and let the panel redraw."""
        self.button(name).click()
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    @property
    def outcome(self):
        """How the panel's latest command ended. It is absent until then."""
        return self.panel.get_by_role("region", name="Latest run").get_by_role("status")

    def palette(self, label):
        self.command("apputils:activate-command-palette")
        self.page.locator(".lm-CommandPalette-input").fill(label)
        self.page.locator(".lm-CommandPalette-item", has_text=label).first.click()
