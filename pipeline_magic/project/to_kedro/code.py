"""A module that imports pipeline_magic, as one that imports Kedro instead."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from pipeline_magic.errors import refuse
from pipeline_magic.project.rewriting import Located, Source
from pipeline_magic.project.to_kedro.hooks import hook_methods
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import FUNCTIONS, chain_of

_OURS = "pipeline_magic"
_HOMES = {
    **dict.fromkeys(["node", "Node", "pipeline", "Pipeline"], "kedro.pipeline"),
    **dict.fromkeys(["AbstractDataset", "DataCatalog", "MemoryDataset"], "kedro.io"),
    **dict.fromkeys(["SequentialRunner", "ThreadRunner", "ParallelRunner"], "kedro.runner"),
    **dict.fromkeys(["AbstractVersionedDataset", "Version", "DatasetError"], "kedro.io"),
    **dict.fromkeys(["DatasetNotFoundError", "DatasetAlreadyExistsError"], "kedro.io"),
    **dict.fromkeys(["VersionNotFoundError", "get_filepath_str", "get_protocol_and_path"], "kedro.io.core"),
    "hook_impl": "kedro.framework.hooks",
}
_OLD_HOOK_ARGUMENTS = {"session_id": "run_id", "feed_dict": "parameters"}
#: Kedro reuses nothing, so it needs no word on what to watch.
_ONLY_FOR_REUSE = ("always", "reads")
_NODE_OPTIONS = ("func", "inputs", "outputs", "name", "tags", "namespace", "confirms", None)
_NAME = re.compile(r"[\w.-]+")
_DYNAMIC = object()


def translated(text: str, label: str, package: str) -> str:
    """Raises DefinitionError with all that Kedro cannot express."""
    if _OURS not in text and ".decorate(" not in text:
        return text
    source = Source(text, label)
    refuse(_Translator(source, package).faults())
    return source.text


def wiring_faults(name: str, has_datasets: bool, words: list[str]) -> Iterator[str]:
    """`words` are the node's name and tags."""
    if not has_datasets:
        yield f"Kedro has no node without inputs and outputs, as `{name}` is. Give it one of either."
    for word in words:
        if not _NAME.fullmatch(word):
            yield f"Kedro takes only letters, digits, _, - and . in names and tags. Rename `{word}`."


class _Translator:
    def __init__(self, source: Source, package: str) -> None:
        self._source = source
        self._homes = _HOMES | {"find_pipelines": f"{package}.discovery"}
        #: Our names, by what this module calls them. The package itself is "".
        self._bound: dict[str, str] = {}

    def faults(self) -> Iterator[str]:
        """Edits the source as it goes."""
        nodes = list(ast.walk(self._source.tree))
        found: list[tuple[Located, str]] = []
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and _is_ours(node.module or "") and not node.level:
                found += ((node, fault) for fault in self._from_import(node))
            elif isinstance(node, ast.Import) and any(_is_ours(alias.name) for alias in node.names):
                found += ((node, fault) for fault in self._import(node, nodes))
        for node in nodes:
            if isinstance(node, ast.Call):
                found += ((node, fault) for fault in self._call(node))
            elif isinstance(node, ast.ClassDef):
                found += ((node, fault) for fault in self._class(node))
        for node, fault in sorted(found, key=lambda each: each[0].lineno):
            yield f"{self._source.place(node)}: {fault}"

    def _meaning(self, node: ast.expr) -> str | None:
        head, *rest = chain_of(node) or ("",)
        if self._bound.get(head) == "":
            return rest[0] if len(rest) == 1 else None
        return None if rest else self._bound.get(head)

    def _replace(self, node: ast.stmt, statements: list[str]) -> None:
        start = self._source.span(node)[0]
        before = self._source.data[start - node.col_offset : start].decode()
        self._source.replace(node, ("; " if before.strip() else f"\n{before}").join(statements) or "pass")

    def _from_import(self, node: ast.ImportFrom) -> Iterator[str]:
        groups: dict[str, list[str]] = defaultdict(list)
        for alias in node.names:
            name, local = alias.name.replace("DataSet", "Dataset"), alias.asname or alias.name
            if name in self._homes:
                groups[self._homes[name]].append(name if local == name else f"{name} as {local}")
                self._bound[local] = name
            else:
                yield _absent(f"{node.module}.{alias.name}")
        self._replace(node, [f"from {home} import {', '.join(names)}" for home, names in groups.items()])

    def _import(self, node: ast.Import, nodes: list[ast.AST]) -> Iterator[str]:
        modules = [ast.unparse(alias) for alias in node.names if not _is_ours(alias.name)]
        for alias in (alias for alias in node.names if _is_ours(alias.name)):
            if alias.name != _OURS:
                yield _absent(alias.name)
                continue
            local = alias.asname or _OURS
            is_first = local not in self._bound
            self._bound[local] = ""
            for use in nodes:
                if isinstance(use, ast.Attribute) and chain_of(use.value) == (local,):
                    if use.attr not in self._homes:
                        yield _absent(f"{_OURS}.{use.attr}")
                        continue
                    modules.append(self._homes[use.attr])
                    if is_first:
                        self._source.replace(use.value, self._homes[use.attr])
        self._replace(node, [f"import {module}" for module in dict.fromkeys(modules)])

    def _call(self, call: ast.Call) -> Iterator[str]:
        meaning = self._meaning(call.func)
        if meaning in ("node", "Node"):
            yield from self._node(call)
        elif meaning in ("pipeline", "Pipeline"):
            yield from self._pipeline(call)
        elif called_name(call) == "decorate" and isinstance(call.func, ast.Attribute):
            # Other libraries have methods of this name.
            if self._bound or re.search("pipe|node", ast.unparse(call.func.value), re.IGNORECASE):
                yield "Kedro 1 has no `.decorate()`. Put the decorators on the functions."

    def _node(self, call: ast.Call) -> Iterator[str]:
        given = dict(zip(_NODE_OPTIONS[:3], call.args, strict=False)) | {
            k.arg: k.value for k in call.keywords
        }
        values = {key: _literal(value) for key, value in given.items()}
        name = values["name"] if isinstance(values.get("name"), str) else ast.unparse(given.get("func", call))
        for keyword in call.keywords:
            if keyword.arg in _ONLY_FOR_REUSE or (keyword.arg == "retries" and values["retries"] == 0):
                self._drop(call, keyword)
            elif keyword.arg not in _NODE_OPTIONS:
                yield f"a Kedro node has no `{keyword.arg}`. Remove it from `{name}`."
        for wiring in (given.get("inputs"), given.get("outputs")):
            if isinstance(wiring, ast.Tuple):
                start, end = self._source.span(wiring)
                self._source.splice(start, start + 1, "[")
                self._source.splice(end - 1, end, "]")
        tags = values.get("tags")
        words = [values.get("name"), *(tags if isinstance(tags, list | tuple | set) else [tags])]
        has_datasets = any(values.get(side, _DYNAMIC) for side in ("inputs", "outputs"))
        yield from wiring_faults(str(name), has_datasets, [word for word in words if isinstance(word, str)])

    def _drop(self, call: ast.Call, keyword: ast.keyword) -> None:
        start, end = self._source.span(keyword)
        arguments: list[Located] = [*call.args, *call.keywords]
        ends = [stop for each in arguments if (stop := self._source.span(each)[1]) <= start]
        # From the comma before it: a bracket around the argument before that is no part of its span.
        comma = self._source.data.find(b",", max(ends), start) if ends else start
        closing = re.match(rb"" if ends else rb"\s*,\s*", self._source.data[end:])
        self._source.splice(comma, end + (closing.end() if closing else 0), "")

    def _pipeline(self, call: ast.Call) -> Iterator[str]:
        keywords = {keyword.arg: keyword for keyword in call.keywords}
        if "name" in keywords and "tags" in keywords:
            yield "a Kedro pipeline has no `name`. Add it to `tags`."
        for old, new in (("name", "tags"), ("pipe", "nodes")):
            if old in keywords:
                start = self._source.span(keywords[old])[0]
                self._source.splice(start, start + len(old), new)
        if not call.args and keywords.keys().isdisjoint(["nodes", "pipe", None]):
            start = self._source.data.index(b"(", self._source.span(call.func)[1])
            self._source.splice(start, start + 1, "([], " if keywords else "([]")

    def _class(self, node: ast.ClassDef) -> Iterator[str]:
        methods = {each.name for each in node.body if isinstance(each, FUNCTIONS)}
        for hook in hook_methods(node):
            for name in (argument.arg for argument in hook.args.args):
                is_gone = name == "run_id" and hook.name == "after_catalog_created"
                if is_gone or name in _OLD_HOOK_ARGUMENTS:
                    remedy = "Remove it" if is_gone else f"Use `{_OLD_HOOK_ARGUMENTS[name]}`"
                    yield f"Kedro 1 gives the hook `{node.name}.{hook.name}` no `{name}`. {remedy}."
        bases = set(map(self._meaning, node.bases))
        if bases & {"AbstractDataset", "AbstractVersionedDataset"} and "_describe" not in methods:
            yield f"Kedro wants a dataset to describe itself. Give `{node.name}` a `_describe(self) -> dict`."


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _OURS


def _absent(name: str) -> str:
    remedy = "Import names one by one" if name.endswith("*") else "Remove it, or write your own"
    return f"Kedro has nothing like `{name}`. {remedy}."


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except ValueError, TypeError:
        return _DYNAMIC
