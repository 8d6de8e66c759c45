"""Notebooks whose nodes record that they really ran."""

from playwright.sync_api import expect

from tests.harness import LOAD
from tests.panel.lab import choose_kernel

# Logging is the one trace that a node can leave without making it part of its result.
SETUP = f"""{LOAD}
import logging, os, time
logging.getLogger("ran").addHandler(logging.FileHandler("ran.log"))
def note(name):
    logging.getLogger("ran").warning(name)"""

#: A node's statement that holds it until the file `go` exists.
HOLD = "while not os.path.exists('go'): time.sleep(0.02)"


def step(name, inputs="", flags="", does="pass", value="1"):
    """A function node, whose output is its name in capitals."""
    header = f"%%node {inputs} -> {name.upper()} {flags}"
    return f"{header}\ndef {name}({inputs}):\n    note({name!r})\n    {does}\n    return {value}"


def statements(name, value):
    """A statement node, named like a `step`."""
    return f"%%node -> {name.upper()} --name {name}\nnote({name!r})\n{name.upper()} = {value}"


class Story:
    """An open notebook whose cells have run. Cell 0 is the setup."""

    def __init__(self, lab, project, *cells, name="story.ipynb", kernel="python3"):
        self.lab, self.project = lab, project
        self.path = project.notebook(name, SETUP, *cells)
        self._seen = 0
        lab.open(choose_kernel(self.path, kernel))
        lab.run_all()
        lab.expect_connection("ready")

    def ran(self):
        """The nodes that started since this was last asked, sorted."""
        names = self.project.read("ran.log").split()
        new, self._seen = names[self._seen :], len(names)
        return sorted(new)

    def finish(self):
        expect(self.lab.outcome).to_be_visible()
        return self.ran()

    def run(self, button="Run pipeline", on=None):
        """Press a run button, with the node `on` selected. Returns what ran."""
        if on:
            self.lab.select(on)
        self.lab.press(button)
        return self.finish()

    def release(self):
        self.project.write("go", "")
