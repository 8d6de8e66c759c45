"""Tab completion of datasets, nodes and flags, in headers, `%pipeline` and `catalog.load(`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click
from IPython.core.completer import SimpleCompletion, context_matcher

from pipeline_magic.errors import PipelineMagicError
from pipeline_magic.ipython.session import Session
from pipeline_magic.notebook.header import FLAGS
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.project.request import Request

_HEADER = re.compile(r"\s*(%%node\s|#\s*\|\s*node\s*:)")
_MAGIC = re.compile(r"\s*%pipeline\s")
_CALL = re.compile(
    r"""(catalog\.(load|save|exists)|context\.compute)\(\s*(name=)?(?P<quote>["']?)[\w.:@-]*$"""
)
_WORD = re.compile(r"[\w.:@-]*$")
_KIND_OF_FLAG = {
    "node": ("--nodes", "--node", "-n", "--from-nodes", "--to-nodes", "edit", "accept"),
    "dataset": ("--from-inputs", "--to-outputs", "--load-versions"),
    "tag": ("--tags", "--tag", "-t"),
    "pipeline": ("--pipeline", "-p"),
    "namespace": ("--namespace", "--namespaces"),
    "parameter": ("--params",),
}


def matcher_for(session: Session, commands: click.Group) -> Any:
    def complete(context: Any) -> dict[str, Any]:
        line: str = context.text_until_cursor
        word = _WORD.search(line)[0]  # type: ignore[index]
        found: tuple[str, Iterable[str]] = ("", ())
        with suppress(PipelineMagicError):
            found = _candidates(session, commands, line, word)
        kind, names = found
        # IPython replaces its own token, which ends at a colon or starts with a quote.
        token: str = context.token
        matches = [token + name[len(word) :] for name in sorted(set(names)) if name.startswith(word)]
        return {
            "completions": [SimpleCompletion(text, type=kind) for text in matches],
            "suppress": bool(matches),
        }

    return context_matcher(identifier="pipeline_magic", priority=100)(complete)


def _candidates(session: Session, commands: click.Group, line: str, word: str) -> tuple[str, Iterable[str]]:
    if call := _CALL.search(line):
        names = _known(session, "dataset")
        return "dataset", names if call["quote"] else [f'"{name}"' for name in names]
    if not (_HEADER.match(line) or _MAGIC.match(line)):
        return "", ()
    words = re.split(r"[\s=]+", re.sub(r"\S*,\s*$", "", line.removesuffix(word)).strip(" ="))
    kind = next((kind for kind, flags in _KIND_OF_FLAG.items() if words[-1] in flags), None)
    if kind and not word.startswith("-"):
        return kind, _known(session, kind)
    if _HEADER.match(line):
        return ("flag", FLAGS) if word.startswith("-") else ("dataset", _known(session, "dataset"))
    command: click.Command = commands
    for name in words[1:]:
        command = command.commands.get(name, command) if isinstance(command, click.Group) else command
    if isinstance(command, click.Group):
        return "command", command.commands
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    return "flag", flags if word.startswith("-") else ()


def _known(session: Session, kind: str) -> list[str]:
    with session.context.snapshot(Request()) as now:
        nodes = [node for pipeline in now.pipelines.values() for node in pipeline.nodes]
        names = session.context.workspace(now).names()
        return {
            "node": [node.name for node in nodes],
            "dataset": [*names, *(name for node in nodes for name in node.outputs)],
            "tag": [tag for node in nodes for tag in node.tags],
            "pipeline": [name for name in now.pipelines if name != DEFAULT],
            "namespace": [node.namespace for node in nodes if node.namespace],
            "parameter": [name.removeprefix("params:") for name in names if name.startswith("params:")],
        }[kind]
