"""The command tree: parse, call, show. Commands import the engine only when they run."""

from pipeline_magic.cli.tree import main, tree

__all__ = ["main", "tree"]
