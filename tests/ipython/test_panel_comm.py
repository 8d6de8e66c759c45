"""The kernel's half of the side panel, over a real comm."""

import base64
import json
import uuid

import pytest

from tests.harness import LOAD

CELLS = [
    LOAD,
    "%%catalog\nraw: {type: pandas.CSVDataset, filepath: raw.csv}\n"
    "kept: {type: pandas.CSVDataset, filepath: kept.csv, versioned: true}",
    "%%params\nleast: 2",
    "%%node raw, params:least -> kept --tags data\ndef keep(raw, least):\n"
    "    print('keeping')\n    return raw[raw.n >= least]",
    "%%node kept -> total\ndef add(kept):\n    return int(kept.n.sum())",
    "%%node total -> text\ndef say(total):\n    return f'<b>{total}</b>'",
    "%%node -> aside\ndef other():\n    return 1",
]


class Comm:
    def __init__(self, kernel):
        self.kernel, self.id = kernel, uuid.uuid4().hex
        #: Every message that the panel could hear, on its comm or as a command's output.
        self.heard = []
        (message,) = self._send("comm_open", {"target_name": "pipeline_magic", "data": {}})
        self.graph = message["graph"]

    def _send(self, kind, content):
        request = self.kernel.client.session.msg(kind, {"comm_id": self.id, **content})
        self.kernel.client.shell_channel.send(request)
        return self._pushed(request["header"]["msg_id"])

    def _pushed(self, request):
        pushed = []
        while True:
            message = self.kernel.client.get_iopub_msg(timeout=120)
            content = message["content"]
            self.heard.append(content)
            if message["msg_type"] == "comm_msg" and content["comm_id"] == self.id:
                pushed.append(content["data"])
            elif content.get("execution_state") == "idle" and message["parent_header"]["msg_id"] == request:
                return pushed

    def refresh(self, *deleted):
        self.graph = self._send("comm_msg", {"data": {"type": "refresh", "deleted": deleted}})[0]["graph"]
        return {node["name"]: node["status"]["state"] for node in self.graph["nodes"]}

    def status(self, name):
        return next(node["status"] for node in self.graph["nodes"] if node["name"] == name)

    def details(self, kind, name):
        request = {"type": "details", "id": 7, "kind": kind, "name": name}
        return self._send("comm_msg", {"data": request})[0]["details"]

    def execute(self, source, id=None):
        return self._pushed(self.kernel.send(source, id))

    def command(self, *words):
        return self.execute(f"get_ipython()._pipeline_magic_command({json.dumps(words)})")


@pytest.fixture
def panel(project, start_kernel):
    project.write("raw.csv", "n\n1\n2\n3")
    kernel = start_kernel(project.root)
    kernel.run_all(*CELLS)
    return Comm(kernel)


def changes(pushed):
    updates = (message["statuses"] for message in pushed if message["type"] == "status")
    return [(name, status["state"]) for update in updates for name, status in update.items()]


def test_the_graph_follows_runs_edits_failures_and_deletions(panel):
    keep = panel.graph["nodes"][0]
    assert (keep["inputs"], keep["tags"], keep["cell"]["id"]) == (["raw", "params:least"], ["data"], "c4")

    pushed = panel.command("run", "--to-nodes", "add")
    assert changes(pushed) == [("keep", "running"), ("keep", "fresh"), ("add", "running"), ("add", "fresh")]
    assert [pushed[0]["type"], pushed[-1]["type"]] == ["run-started", "run-finished"]
    assert panel.refresh() == {"keep": "fresh", "add": "fresh", "say": "stale", "other": "stale"}
    assert panel.status("keep")["shapes"] == {"kept": "DataFrame 2 × 1"}
    assert panel.status("keep")["lastRun"] == "ran"

    panel.execute(CELLS[4].replace("int(", "1 / 0 + int("), "c5")
    assert panel.refresh()["add"] == "stale"
    assert "+    return 1 / 0 + int(kept.n.sum())" in panel.details("node", "add")["diff"]

    panel.command("run", "--to-nodes", "say")
    assert panel.refresh() == {"keep": "fresh", "add": "failed", "say": "blocked", "other": "stale"}
    assert panel.status("add")["error"] == "ZeroDivisionError: division by zero"
    assert "1 / 0" in panel.details("node", "add")["traceback"]
    assert panel.details("node", "keep")["output"] == [{"kind": "stdout", "text": "keeping\n"}]

    panel.execute(CELLS[4], "c5")
    assert panel.refresh("c7") == {"keep": "fresh", "add": "fresh", "say": "stale"}


def test_a_failure_blocks_only_what_follows_it_and_shows_the_users_lines_first(panel):
    panel.execute(CELLS[4].replace("kept.n", "kept['m']"), "c5")
    panel.execute("%%node kept -> aside\ndef other(kept):\n    return 1", "c7")

    finished = panel.command("run")[-1]

    assert panel.refresh() == {"keep": "fresh", "add": "failed", "say": "blocked", "other": "stale"}
    assert finished["failed"]
    assert finished["summary"].startswith(
        "`add` failed: KeyError: 'm'\n1 failed, 1 blocked, 1 not reached, 1 ran in "
    )
    place, line, library, error, *_ = panel.details("node", "add")["traceback"].splitlines()
    assert place.startswith("Cell In[")
    assert place.endswith("line 3, in add")
    assert (line, error) == ("  return int(kept['m'].sum())", "KeyError: 'm'")
    assert library.endswith("frames in pandas")


def test_datasets_have_previews_versions_and_notes(panel):
    assert "Nothing is stored" in panel.details("dataset", "total")["note"]
    panel.command("run")

    kept = panel.details("dataset", "kept")
    assert (kept["preview"]["columns"], kept["preview"]["rows"]) == (["n"], [["2"], ["3"]])
    assert (len(kept["versions"]), kept["shape"], kept["note"]) == (1, "DataFrame 2 × 1", None)
    assert panel.details("dataset", "text")["preview"] == {"kind": "text", "text": "<b>5</b>"}

    panel.execute("%%params\nleast: 3", "c3")
    assert panel.details("dataset", "params:least")["preview"]["text"] == "3"
    assert "out of date" in panel.details("dataset", "total")["note"]

    panel.execute(
        "%%node --run\ndef chart():\n    from matplotlib.figure import Figure\n    return Figure()", "c8"
    )
    assert base64.b64decode(panel.details("dataset", "chart")["preview"]["png"]).startswith(b"\x89PNG")


def test_a_faulty_part_does_not_hide_the_rest_and_a_new_node_is_drawn_before_it_runs(panel, project):
    pushed = panel.execute("%%node -> twice\ntwice = total * 2", "c8")
    assert pushed[0]["graph"]["nodes"][-1]["name"] == "twice"

    panel.execute("%%node totl -> lost\ndef typo(x):\n    return x", "c9")
    panel.execute("%%node lost -> after\ndef later(x):\n    return x", "c10")
    states = panel.refresh()
    assert (states["twice"], states["typo"], states["later"]) == ("fresh", "stale", "waiting")
    assert panel.status("typo")["reasons"] == ["nothing provides `totl`"]
    assert "Did you mean `total`?" in panel.graph["problems"][0]
    assert [each["name"] for each in panel.graph["datasets"] if not each["provided"]] == ["totl"]

    project.write("src/shop/nodes/broken.py", "def (")
    assert panel.refresh("c9", "c10")["keep"] == "fresh"
    assert "broken.py, line 1" in panel.graph["problems"][0]


def test_looking_loads_nothing_remote_and_shows_no_credentials(panel, project):
    project.write(
        "remote.py",
        """
        from pathlib import Path
        from pipeline_magic import AbstractDataset

        class Table(AbstractDataset):
            remote = True

            def __init__(self, credentials):
                pass

            def load(self):
                Path("loaded").touch()

            def save(self, data):
                pass
        """,
    )
    project.write("conf/local/credentials.yml", "db: {password: hunter22}")
    panel.execute("%%catalog\nfar: {type: remote.Table, credentials: db}", "c8")
    panel.execute("%%node far -> near\ndef fetch(far):\n    return 1", "c9")

    assert panel.refresh()["fetch"] == "stale"
    details = panel.details("dataset", "far")

    assert "Remote data" in details["note"]
    assert not list(project.root.rglob("loaded"))
    assert "hunter22" not in json.dumps([panel.graph, details])


def test_a_password_reaches_no_message_however_a_dataset_or_its_file_fails(panel, project):
    project.write(
        "leaky.py",
        """
        from pipeline_magic import AbstractDataset

        class Table(AbstractDataset):
            def __init__(self, credentials):
                self.credentials = credentials

            def load(self):
                raise ConnectionError(f"refused {self.credentials}")

            def save(self, data):
                self.load()
        """,
    )
    project.write(
        "conf/local/credentials.yml",
        "db: {password: hunter22}\nsql: {con: 'sqlite://ann:hunter22@/shop.db'}",
    )
    entries = {
        "source": "{type: leaky.Table, credentials: db}",
        "sink": "{type: leaky.Table, credentials: db}",
        "table": "{type: pandas.SQLTableDataset, table_name: t, credentials: sql}",
    }
    panel.execute("%%catalog\n" + "\n".join(f"{name}: {entry}" for name, entry in entries.items()), "c8")
    nodes = {"reads": "source -> near", "writes": "raw -> sink", "queries": "table -> rows"}
    for name, header in nodes.items():
        panel.execute(f"%%node {header}\ndef {name}(value):\n    return 1", name)

    for name in nodes:
        panel.command("run", "--nodes", name)
        panel.refresh()
        panel.details("node", name)
    assert "refused" in panel.status("writes")["error"]
    assert "refused" in panel.details("dataset", "source")["note"]
    for name in [*entries, "parameters"]:
        panel.details("dataset", name)
    for broken in ["db: {password: hunter22", "db: {password: 'hunter22${'}", "db: {password: *hunter22}"]:
        project.write("conf/local/credentials.yml", broken)
        panel.refresh()
        assert "credentials.yml" in panel.graph["problems"][0]
        panel.details("dataset", "source")
        panel.command("run")

    assert [message for message in panel.heard if "hunter22" in json.dumps(message)] == []
