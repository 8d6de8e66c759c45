"""The command tree in the test's own process, which spares a start of Python for each call."""

import os
from contextlib import chdir
from unittest.mock import patch

from click.testing import CliRunner

from pipeline_magic.cli import tree
from pipeline_magic.cli.host import Host
from pipeline_magic.errors import DefinitionError, PipelineMagicError
from tests.harness import Finished


def call(project, *args, expect=0, typed=None):
    with chdir(project.root), patch.dict(os.environ):
        result = CliRunner().invoke(tree, list(map(str, args)), input=typed, obj=Host())
    error = result.exception
    if isinstance(error, PipelineMagicError):
        finished = Finished(2 if isinstance(error, DefinitionError) else 1, result.stdout, str(error))
    elif error and not isinstance(error, SystemExit):
        raise error
    else:
        finished = Finished(result.exit_code, result.stdout, result.stderr)
    assert finished.code == expect, finished.text
    return finished


def refusal(project, *args):
    """The message of a call that has to change nothing."""
    before = project.files()
    message = call(project, *args, expect=2).err
    assert project.files() == before
    return message
