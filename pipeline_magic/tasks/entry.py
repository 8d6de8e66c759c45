"""One entry under `tasks`, checked, as the task or the grid of tasks that it stands for."""

import inspect
import keyword
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from pipeline_magic.errors import DefinitionError, quoted, suggest
from pipeline_magic.signatures import signature_of
from pipeline_magic.tasks import calls, sql_text, upstream
from pipeline_magic.tasks.document import Section
from pipeline_magic.tasks.grid import Variant, variants
from pipeline_magic.tasks.settings import PRODUCT_CLASSES, RELATION_CLASSES, TASK_CLASSES, Settings, choice
from pipeline_magic.tasks.task import Call, Product, Products, Relation, Task, by_key

_Kind = Literal["script", "function", "sql"]
_KINDS: dict[str, _Kind] = {**dict.fromkeys([".py", ".ipynb", ".R", ".r", ".Rmd"], "script"), ".sql": "sql"}
_CLASSES = {"script": TASK_CLASSES[:2], "function": TASK_CLASSES[2:3], "sql": TASK_CLASSES[3:]}
_KEYS = ["source", "name", "product", "params", "upstream", "grid", "on_finish", "class"]
_KEYS += ["client", "product_class", "product_client"]
_OWN_KEYS = {
    "script": ["nb_product_key", "kernelspec_name", "static_analysis"],
    "function": [],
    "sql": ["chunksize"],
}
_HOOK_ARGUMENTS = ("product", "upstream", "params", "task", "client")
REMEDIES = {
    "on_render": "Move its checks into the task, or into a task's `on_finish`.",
    "on_failure": "Remove it, and act on the exit status of `build`.",
    "serializer": "Have the function write to `product`, or make it a node.",
    "unserializer": "Have the function read from `upstream`, or make it a node.",
}


class Entry:
    """Raises DefinitionError where nothing more can be checked, and notes other faults in the section."""

    def __init__(self, section: Section, settings: Settings, folder: Path) -> None:
        """A relative `source` starts at `folder`."""
        self._section, self._settings, self._root = section, settings, settings.root
        self._text = section.get("source", str, "a file's path or `module.function`", "")
        self._kind = _KINDS.get(Path(self._text).suffix, "function")
        self._source = Path(os.path.normpath(folder / self._text))
        self._function: Callable[..., Any] | None = None
        section.allow([*_KEYS, *_OWN_KEYS[self._kind]], REMEDIES)
        default = self._text.rpartition(".")[2] if self._kind == "function" else self._source.stem
        self.name = str(section.get("name", (str, int), "a text", default))

    def tasks(self) -> Iterator[Task]:
        section = self._section
        names: list[str] | None = None
        with section.checking():
            self._find_source()
            names = self._upstream()
        common: dict[str, Any] = {"function": self._text if self._kind == "function" else None}
        for key, read in {"on_finish": self._hook, "kernel": self._kernel, "chunksize": self._chunks}.items():
            with section.checking():
                common[key] = read()
        task_class = self._class()
        client = self._client(task_class)
        for variant in variants(section, self._params(), self._root):
            product = self._products(variant, task_class, client)
            if self._function and names is not None:
                self._check_arguments(self._function, variant, bool(names))
            yield Task(
                variant.task_name(self.name),
                section.place(),
                self._kind,
                self._source,
                product,
                dict.fromkeys(names or ()),
                variant.params,
                client=client,
                notebooks=self._notebooks(product) if task_class == "NotebookRunner" else (),
                **common,
            )

    def _find_source(self) -> None:
        section, text = self._section, self._text
        if self._kind != "function":
            if not os.path.isfile(self._source):
                near = suggest(self._source.name, [path.name for path in self._source.parent.glob("*")])
                raise section.error("source", f"there is no file {text}.{near or ' Create it.'}")
            return
        if not text:
            raise section.error(None, "this task has no `source`. Add a file's path or `module.function`.")
        if not calls.DOTTED.fullmatch(text) or os.path.isfile(self._source):
            raise section.error(
                "source", f"`{text}` is not supported. Use `module.function`, or a file: {', '.join(_KINDS)}."
            )
        self._function = self._load(text, "source")
        module = inspect.getmodule(inspect.unwrap(self._function))
        self._source = Path(getattr(module, "__file__", None) or self._source)

    def _load(self, path: str, key: str) -> Callable[..., Any]:
        try:
            return calls.load(path, self._root)
        except DefinitionError as error:
            raise self._section.error(key, str(error)) from None

    def _upstream(self) -> list[str]:
        listed = self._section.get("upstream", (str, int, list), "a list of task names")
        if listed is not None or not self._settings.extract_upstream:
            return list(map(str, listed if isinstance(listed, list) else [] if listed is None else [listed]))
        if self._function:
            return upstream.of_function(self._function)
        try:
            return (sql_text.upstream_names if self._kind == "sql" else upstream.of_script)(self._source)
        except (DefinitionError, OSError) as error:
            raise self._section.error("source", str(error)) from None

    def _class(self) -> str:
        if named := choice(self._section, "class", _CLASSES[self._kind]):
            return named
        is_dump = self._kind == "sql" and isinstance(self._section.values.get("product"), str)
        return "SQLDump" if is_dump else _CLASSES[self._kind][0]

    def _kernel(self) -> Any:
        choice(self._section, "static_analysis", ["disable"])
        return self._section.get("kernelspec_name", str, "a kernel's name")

    def _chunks(self) -> int | None:
        size = self._section.values.get("chunksize", Task.chunksize)
        if size is not None and (type(size) is not int or size < 1):
            raise self._section.error("chunksize", "`chunksize` takes a number of rows, or null.")
        return size

    def _hook(self) -> Call | None:
        if hook := calls.read_call(self._section, "on_finish", self._root):
            signature = signature_of(self._load(hook.path, "on_finish"))
            given = {name: None for name in _HOOK_ARGUMENTS if name in signature.parameters}
            try:
                signature.bind(**{**given, **hook.arguments})
            except TypeError as error:
                raise self._section.error(
                    "on_finish", f"`{hook.path}`: {error}. A hook may take {quoted(_HOOK_ARGUMENTS)}."
                ) from None
        return hook

    def _client(self, task_class: str) -> Call | None:
        own, of_product = (
            calls.read_call(self._section, key, self._root) for key in ("client", "product_client")
        )
        clients = self._settings.clients
        of_class = clients.get(self._product_class(task_class) or "")
        if self._kind != "sql":
            return of_product or own or of_class
        client = own or clients.get(task_class) or of_product or of_class
        if client is None:
            self._section.fault(
                None,
                f"task `{self.name}` has no database. Add `client: clients.get`, or `{task_class}: "
                "clients.get` under `clients`, where that function returns a database URL.",
            )
        return client

    def _params(self) -> dict[str, Any]:
        section = self._section.mapping("params")
        params = calls.computed(section, self._root)
        for name in params:
            if name in ("product", "upstream"):
                section.fault(name, f"the task is given `{name}` already. Rename this parameter.")
            elif self._kind == "script" and self._source.suffix == ".py":
                if not name.isidentifier() or keyword.iskeyword(name):
                    section.fault(name, f"`{name}` cannot be a variable's name. Rename this parameter.")
        if "resources_" in params:
            resources = section.mapping("resources_")
            params["resources_"] = {
                key: str(self._root / str(file)) for key, file in resources.values.items()
            }
            for key in (key for key, file in params["resources_"].items() if not os.path.isfile(file)):
                resources.fault(key, f"there is no file {resources.values[key]}. Check the path.")
        return params

    def _check_arguments(self, function: Callable[..., Any], variant: Variant, has_upstream: bool) -> None:
        given = ["product", *["upstream"] * has_upstream, *variant.params]
        try:
            signature_of(function).bind(**dict.fromkeys(given))
        except TypeError as error:
            lacks_upstream = "'upstream'" in str(error) and not has_upstream
            remedy = "List its `upstream` tasks here." if lacks_upstream else "Change it, or `params`."
            self._section.fault("source", f"`{self._text}` is called with {quoted(given)}: {error}. {remedy}")

    def _product_class(self, task_class: str) -> str | None:
        own = choice(self._section, "product_class", PRODUCT_CLASSES)
        return own or self._settings.product_classes.get(task_class)

    def _products(self, variant: Variant, task_class: str, client: Call | None) -> Products:
        section = self._section
        value = section.values.get("product")
        if not value:
            raise section.error(
                "product", f"task `{self.name}` has no `product`. Add the path that it writes."
            )
        made = {
            key: self._product(each, variant, client)
            for key, each in (value if isinstance(value, dict) else {None: value}).items()
        }
        named = self._product_class(task_class)
        wants_relation = task_class == "SQLScript" or (named in RELATION_CLASSES and task_class != "SQLDump")
        if wants_relation and not all(isinstance(each, Relation) for each in made.values()):
            raise section.error(
                "product", "this task's product is `[name, table]` or `[schema, name, view]`."
            )
        if task_class == "SQLDump" and getattr(made.get(None), "suffix", "") not in (".csv", ".parquet"):
            raise section.error(
                "product", "a query's product is one .csv or .parquet file, or `[name, table]`."
            )
        return made[None] if None in made else {str(key): each for key, each in made.items()}

    def _product(self, value: Any, variant: Variant, client: Call | None) -> Product:
        section = self._section
        if isinstance(value, str) and value and "://" not in value:
            start = self._source.parent if self._settings.relative_to_source else self._root
            return Path(os.path.normpath(start / os.path.expanduser(variant.file(value))))
        match value:
            case [*schema, str(name), "table" | "view" as kind] if len(schema) < 2:
                shared = (self._settings.clients.get(key) for key in (*RELATION_CLASSES, "SQLScript"))
                database = client or next(filter(None, shared), None)
                if database is None and self._kind != "sql":
                    section.fault("product", f"`{name}` has no database. Add `product_client: clients.get`.")
                return Relation(
                    str(schema[0]) if any(schema) else None, variant.relation(name), kind, database
                )
        raise section.error(
            "product", "a product is a local path, `[name, table]` or `[schema, name, view]`. Check this one."
        )

    def _notebooks(self, product: Products) -> tuple[Path, ...]:
        section, products = self._section, by_key(product)
        named = section.get("nb_product_key", (str, list), "a product's name, or a list of them")
        keys = named if isinstance(named, list) else [named or "nb"]
        if None in products:
            # Ploomber would export the notebook to these. Any other lone file is data.
            is_report = getattr(product, "suffix", "") in (".ipynb", ".html", ".pdf", ".md", ".tex", ".rst")
            keys = [None] * is_report
        elif not named and "nb" not in products:
            keys = []
        found = [products.get(None if key is None else str(key)) for key in keys]
        notebooks = tuple(p for p in found if isinstance(p, Path) and p.suffix in (".ipynb", ".html"))
        if len(notebooks) < len(found):
            raise section.error(
                "product",
                f"the executed notebook{''.join(f' `{key}`' for key in keys if key)} needs a product "
                "that ends in .ipynb or .html. If the script writes that file, add `class: ScriptRunner`.",
            )
        return notebooks
