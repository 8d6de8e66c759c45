import re

import pytest

from tests.harness import Reply

CELLS = [
    "%%node -> one --tags early\ndef first():\n    print('ran first')\n    return 1",
    "%%node -> two\ndef second(one):\n    print('ran second')\n    return one + 1",
    "%%node -> three\ndef third(two):\n    print('ran third')\n    return two + 1",
]


class Panel:
    """The front end's half of the widgets: it keeps their state, and sends what a user's clicks would."""

    def __init__(self, kernel):
        self.kernel, self.models, self.history = kernel, {}, []
        self._follow(kernel.send("%pipeline panel"))

    def _follow(self, request):
        reply = Reply()
        while True:
            message = self.kernel.client.get_iopub_msg(timeout=180)
            kind, content = message["msg_type"], message["content"]
            if kind in ("comm_open", "comm_msg"):
                state = content["data"].get("state", {})
                self.models.setdefault(content["comm_id"], {}).update(state)
                self.history.append(state.get("value"))
            elif kind in ("stream", "display_data", "error"):
                reply.outputs.append({"output_type": kind, **content})
            elif content.get("execution_state") == "idle" and message["parent_header"]["msg_id"] == request:
                return reply

    def _find(self, description):
        return next(key for key, state in self.models.items() if state.get("description") == description)

    def _send(self, model, data):
        message = self.kernel.client.session.msg("comm_msg", {"comm_id": model, "data": data})
        self.kernel.client.shell_channel.send(message)
        return self._follow(message["header"]["msg_id"])

    def click(self, label):
        return self._send(self._find(label), {"method": "custom", "content": {"event": "click"}})

    def choose(self, *options):
        for option in options:
            model = next(
                key for key, state in self.models.items() if option in state.get("_options_labels", ())
            )
            index = self.models[model]["_options_labels"].index(option)
            self._send(model, {"method": "update", "state": {"index": index}})

    def force(self):
        self._send(self._find("Force"), {"method": "update", "state": {"value": True}})

    def run(self):
        """The nodes whose functions were called."""
        return re.findall(r"^ran (\w+)", self.click("Run").text, re.MULTILINE)

    @property
    def text(self):
        return "\n".join(str(state.get("value")) for state in self.models.values())

    @property
    def states(self):
        return dict(re.findall(r'data-node="(\w+)" data-state="(\w+)"', self.text))


@pytest.fixture
def panel(kernel):
    kernel.run_all(*CELLS)
    return Panel(kernel)


def test_run_runs_the_chosen_slice_and_the_picture_follows(panel):
    assert set(panel.states.values()) == {"stale"}
    panel.choose("second")
    assert "2 chosen" in panel.text
    assert panel.run() == ["first", "second"]
    assert "1/2  second" in panel.history
    assert panel.states == {"first": "fresh", "second": "fresh", "third": "stale"}
    assert panel.run() == []
    panel.force()
    panel.choose("only this")
    assert panel.run() == ["second"]
    panel.choose("from here")
    assert panel.run() == ["second", "third"]
    panel.choose("early")
    assert "No node matches" in panel.text
    assert panel.click("Run").error.startswith("DefinitionError")
    panel.choose("up to here")
    assert panel.run() == ["first"]


def test_a_failure_shows_its_error_and_the_next_run_resumes(kernel, panel):
    kernel.run("%%node -> two\ndef second(one):\n    return one / 0", "c2")
    assert panel.click("Run").error.startswith("ZeroDivisionError")
    assert panel.states == {"first": "fresh", "second": "failed", "third": "blocked"}
    assert not any(state.get("disabled") for state in panel.models.values())
    kernel.run(CELLS[1], "c2")
    assert panel.run() == ["second", "third"]


def test_an_interrupted_run_leaves_the_panel_usable(kernel, panel):
    kernel.run("%%node -> two\ndef second(one):\n    raise KeyboardInterrupt", "c2")
    reply = panel.click("Run")
    assert "Interrupted" in reply.text
    assert not reply.error
    kernel.run(CELLS[1], "c2")
    assert panel.run() == ["second", "third"]


def test_refresh_finds_new_nodes_and_run_keeps_variables_current(kernel):
    panel = Panel(kernel)
    assert "No node yet" in panel.text
    kernel.run_all(CELLS[0], "%%node -> double\ndouble = one * 2", "%%node\ndef lost(absent):\n    return 1")
    kernel.run(CELLS[0].replace("return 1", "return 5"), "c1")
    panel.click("Refresh")
    assert panel.states == {"first": "stale", "double": "waiting", "lost": "stale"}
    assert "<code>absent</code>, which nothing provides" in panel.text
    panel.choose("double")
    assert panel.run() == ["first"]
    assert kernel.value("double") == 10


def test_plot_is_inline_and_falls_back_without_graphviz(project, kernel):
    kernel.run_all(*CELLS)
    before = project.files()
    assert 'data-node="second"' in kernel.run("%pipeline plot").shown("text/html")[0]
    assert project.files() == before
    kernel.run("%pipeline plot -o graph.svg")
    assert project.read("graph.svg").startswith("<svg")
    kernel.run("import sys; sys.modules['pygraphviz'] = None")
    reply = kernel.run("%pipeline plot")
    assert "second" in reply.shown("text/vnd.mermaid")[0]
    assert 'pip install "pipeline-magic[plot]"' in reply.text
    panel = Panel(kernel)
    assert "<table" in panel.text
    assert panel.run() == ["first", "second", "third"]
