"""A run that is there to be killed."""

import os

from pipeline_magic.project.context import load_context
from pipeline_magic.project.request import Request


def run(root, flags, started):
    os.setsid()
    started.send(None)
    load_context(root).attempt(Request.of(**flags), lambda event: None)
