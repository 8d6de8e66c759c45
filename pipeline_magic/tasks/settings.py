"""`meta` and `clients`: what holds for every task of `pipeline.yaml`."""

from collections.abc import Collection
from pathlib import Path

from pipeline_magic.errors import quoted
from pipeline_magic.tasks.calls import read_call
from pipeline_magic.tasks.document import Section
from pipeline_magic.tasks.task import Call

TASK_CLASSES = ("NotebookRunner", "ScriptRunner", "PythonCallable", "SQLScript", "SQLDump")
RELATION_CLASSES = ("SQLRelation", "PostgresRelation", "SQLiteRelation", "GenericSQLRelation")
PRODUCT_CLASSES = ("File", *RELATION_CLASSES)

_META = ["extract_upstream", "product_default_class", "product_relative_to_source", "import_tasks_from"]
#: Keys that may only be false, each with what to do instead.
_SWITCHED_OFF = {
    "extract_product": "Give each task its `product` here.",
    "jupyter_hot_reload": "Remove it: the extension reads pipeline.yaml whenever it is loaded.",
    "jupyter_functions_as_notebooks": "Remove it.",
}


class Settings:
    def __init__(self, top: Section, root: Path) -> None:
        self.root = root
        self.extract_upstream, self.relative_to_source = True, False
        self.imported: Path | None = None
        self.product_classes: dict[str, str | None] = {}
        self.clients: dict[str, Call | None] = {}
        with top.checking():
            self._read_meta(top.mapping("meta"))
        with top.checking():
            clients = top.mapping("clients")
            remedies = {"File": "Remove it, and copy products to remote storage in `on_finish`."}
            clients.allow(["SQLScript", "SQLDump", *RELATION_CLASSES], remedies)
            for key in clients.values:
                self.clients[key] = Call("")  # its tasks are not at fault if it is
                with top.checking():
                    self.clients[key] = read_call(clients, key, root)

    def _read_meta(self, meta: Section) -> None:
        meta.allow([*_META, *_SWITCHED_OFF], {"source_loader": "Give each `source` its whole path."})
        for key, remedy in _SWITCHED_OFF.items():
            if meta.values.get(key):
                meta.fault(key, f"`{key}: true` is not supported. {remedy}")
        self.extract_upstream = meta.get("extract_upstream", bool, "true or false", True)
        self.relative_to_source = meta.get("product_relative_to_source", bool, "true or false", False)
        self.imported = meta.file_at("import_tasks_from", self.root)
        defaults = meta.mapping("product_default_class")
        defaults.allow(TASK_CLASSES)
        self.product_classes = {key: choice(defaults, key, PRODUCT_CLASSES) for key in defaults.values}


def choice(section: Section, key: str, known: Collection[str]) -> str | None:
    value = section.values.get(key)
    if value is not None and value not in known:
        raise section.error(key, f"`{key}: {value}` is not supported. Remove it, or use {quoted(known)}.")
    return None if value is None else str(value)
