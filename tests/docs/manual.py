"""The manual's pages, and a reader who types in their examples.

| A fenced block | The reader |
|---|---|
| whose first line is a comment that starts with a file's name | writes that file |
| of other YAML, or of TOML | adds it to the last YAML file written, or makes it `pyproject.toml` |
| of Python with a magic on its first line | runs it as the next cell of a notebook, and saves that |
| of other Python | runs it as a script |
| of shell commands | runs `cd`, `pipeline-magic` and `kedro`, and has make check its targets |
| of JSON | parses it |

Installing is left to tests/test_install.py and tests/cli/test_new.py.
"""

import json
import re
import shlex
import subprocess
from contextlib import chdir

from tests.commands import call
from tests.harness import LOAD, REPO, Project

PAGES = {path.stem: path for path in [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE = re.compile(r"(?:#|--) ([\w/]+\.(?:py|ya?ml|sql|toml))\b")


def examples(page):
    """Each block's language and text."""
    return FENCED.findall(PAGES[page].read_text("utf-8"))


class Reader:
    def __init__(self, page, project, start_kernel):
        self.page, self.project, self._start_kernel = page, project, start_kernel
        self.notebook = "sales.ipynb"
        self.kernel = None
        #: What the scripts defined.
        self.names = {"__name__": "manual"}
        #: What each command gave, in order.
        self.finished = []
        self._cells = []
        self._yaml = None

    def follow(self):
        for language, text in examples(self.page):
            if named := _FILE.match(text):
                self.project.write(named[1], text)
                self._yaml = named[1] if language == "yaml" else self._yaml
            elif language == "yaml":
                self.project.write(self._yaml, f"{self.project.read(self._yaml)}\n{text}")
            elif language == "toml":
                self.project.write("pyproject.toml", text)
            elif language == "json":
                json.loads(text)
            elif language == "python" and text.startswith("%"):
                self.cell(text)
            elif language == "python":
                with chdir(self.project.root):
                    exec(compile(text, f"<{self.page}.md>", "exec"), self.names)
            elif language in ("sh", "bash"):
                for line in text.splitlines():
                    self._command(shlex.split(line, comments=True))
            else:
                assert language in ("", "text"), f"The reader cannot follow a block of {language}."

    def cell(self, text):
        if not self.kernel:
            path = self.project.notebook(self.notebook)
            self.kernel = self._start_kernel(path.parent, path.name)
            if not text.startswith(LOAD):
                self.cell(LOAD)
        self._cells.append(text)
        self.project.notebook(self.notebook, *self._cells)
        return self.kernel.run(text, f"c{len(self._cells)}")

    def _command(self, words):
        match words:
            case [] | ["pip" | "python", *_] | ["pipeline-magic", "install"]:
                pass
            case ["cd", folder]:
                self.project = Project((self.project / folder).resolve(), marked=False)
            case ["pipeline-magic", *arguments]:
                self.finished.append(call(self.project, *arguments))
            case ["kedro", *_]:
                self.finished.append(self.project.process("-m", *words))
            case ["make", *_]:
                subprocess.run([*words, "--dry-run"], cwd=REPO, check=True, capture_output=True)
            case _:
                raise AssertionError(f"The reader cannot run `{shlex.join(words)}`.")
