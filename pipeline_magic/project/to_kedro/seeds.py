"""The seeds that each node gets in our runs, written down so that a Kedro hook can give the same."""

import ast
import importlib
import re
from collections.abc import Iterator
from types import ModuleType

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.code import CodeFingerprints
from pipeline_magic.fingerprint.seeds import UNSEEDED, derived_seed, origin
from pipeline_magic.graph import Node
from pipeline_magic.notebook.export import Export
from pipeline_magic.project import modules
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.registry import importing
from pipeline_magic.project.rewriting import Source
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import own_nodes

TABLE = "NODE_SEEDS"
_SEEDING = re.compile(r"(^|_)seed|default_rng|^(Random|RandomState|Generator)$")


def seeding_calls(source: Source) -> Iterator[str]:
    """The places where a module seeds a generator as it is imported."""
    for node in own_nodes(source.tree.body):
        if isinstance(node, ast.Call) and _SEEDING.search(called_name(node)) and (node.args or node.keywords):
            yield f"{source.place(node)}: `{ast.unparse(node)}`"


def seed_table(layout: Layout, export: Export) -> str:
    """Text to end the module with. Seeds derive from values, so a module that may seed is imported."""
    text = export.module or ""
    source = Source(text, export.document.label)
    calls = [node for node in own_nodes(source.tree.body) if isinstance(node, ast.Call)]
    through_helper = calls and re.search(r"seed\w*\(|default_rng\(|Random(State)?\(", text)
    if not (through_helper or any(seeding_calls(source))):
        return ""
    name = layout.module_of(export.document.name)
    modules.activate(layout.root)
    modules.refresh()
    file = layout.unexported_file(export.document.name, export.document.path)
    with modules.substituted({name: (file, text)}):
        with importing(layout):
            module = importlib.import_module(name)
            nodes = module.create_pipeline().nodes
        code = CodeFingerprints()
        seeds = {node.name: list(_seeds(node, module, code, source.label)) for node in nodes}
    rows = "".join(f'    "{node}": [{", ".join(pairs)}],\n' for node, pairs in seeds.items() if pairs)
    comment = "# seeding.py gives each node these seeds, in place of those set above."
    return f"\n\n{comment}\n{TABLE} = {{\n{rows}}}\n" if rows else ""


def _seeds(node: Node, module: ModuleType, code: CodeFingerprints, label: str) -> Iterator[str]:
    reach = code.of(node.func)
    generators = {id(each): each for piece in reach.pieces for each in piece.generators}
    for generator in generators.values():
        if (source := origin(generator)) != UNSEEDED:
            name = next((name for name, value in vars(module).items() if value is generator), None)
            if name is None:
                raise DefinitionError(
                    f"{label}: the node `{node.name}` draws from a seeded generator that has no name in the "
                    "notebook, so Kedro could not seed it for that node. Make the generator in the node."
                )
            yield f"({name}, {derived_seed(source, node.name)})"
    if reach.seed is not None:
        yield f"(None, {derived_seed(reach.seed, node.name)})"
