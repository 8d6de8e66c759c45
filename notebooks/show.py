"""Run a notebook in a real kernel and print its text output, leaving its file as it is."""

import os
import sys
from pathlib import Path

import nbclient
import nbformat

path = Path(sys.argv[1])
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
for cell in nbclient.execute(nbformat.read(path, 4), cwd=str(path.parent)).cells:
    for output in cell.get("outputs", ()):
        if text := (output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip():
            print(text, end="\n\n")
