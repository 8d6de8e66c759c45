"""What code does that no fingerprint can hold, as far as its text shows."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import cache

from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import Chain

# Each of these is also the sentence that says why a node always runs.
ASKS_THE_DATE = "it asks for the date or time"
CONNECTS = "it opens a connection"
STARTS_A_PROGRAM = "it starts a program"
ASKS_THE_USER = "it asks for typed input"
LOOKS_UP_NAMES = "it finds code by name, with globals(), eval or exec"
LISTS_SUBCLASSES = "it finds code with __subclasses__()"
SETS_A_VARIABLE = "it sets an environment variable; do that in setup"
ALWAYS_RUN = (ASKS_THE_DATE, CONNECTS, STARTS_A_PROGRAM, ASKS_THE_USER, LOOKS_UP_NAMES, LISTS_SUBCLASSES)

DRAWS = "it draws"
USES_RANDOM = "it uses random numbers"
SEEDS = "it seeds a generator"
PARSES_DATES = "it parses dates"
SETS_OPTIONS = "it sets a library's options"
QUERIES = "it evaluates a query"
READS_DOCSTRINGS = "it reads docstrings"
USES_LOCAL_TIME = "it uses the local time zone"

CLOCKS = frozenset({"now", "today", "utcnow"})
SQL_CLOCK = re.compile(r"\b(now|today|getdate)\(\)|\bcurrent_(date|timestamp)\b|'now'", re.IGNORECASE)
_DATE_PARSERS = {"Timestamp", "to_datetime", "datetime64", "Period", "date_range", "period_range"}
_FROM_EPOCH = {"fromtimestamp", "utcfromtimestamp", "localtime", "gmtime", "ctime", *_DATE_PARSERS}
# How many arguments `time`'s functions take when they default to the present.
_PRESENT = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_DRAWING = {"plot", "hist", "boxplot", "savefig", "subplots"}
_RANDOM = {"random", "sample", "shuffle", "rvs"}
# These draw from a global generator unless they are given one.
_RANDOM_PACKAGES = {"sklearn", "imblearn", "torch", "keras", "tensorflow"}
SEEDERS = {"seed", "manual_seed", "set_seed", "seed_everything", "set_random_seed"}
_SIGNS = {
    ASKS_THE_DATE: CLOCKS,
    DRAWS: _DRAWING,
    USES_RANDOM: _RANDOM,
    SETS_OPTIONS: {"set_option", "options", "set_config", "seterr", "set_printoptions"},
    QUERIES: {"query", "eval"},
    READS_DOCSTRINGS: {"__doc__", "getdoc"},
    USES_LOCAL_TIME: {"fromtimestamp", "astimezone", "localtime", "mktime"},
    LISTS_SUBCLASSES: {"__subclasses__"},
}
_BUILTINS = {
    "input": ASKS_THE_USER,
    "globals": LOOKS_UP_NAMES,
    "eval": LOOKS_UP_NAMES,
    "exec": LOOKS_UP_NAMES,
    "__import__": LOOKS_UP_NAMES,
}
# These look for the caller's variables by the names in a text.
_EVALUATORS = {"duckdb", "pandasql", "patsy", "formulaic", "statsmodels"}
_ATTACHES = re.compile(r"\s*attach\s+(database\s+)?['\"?]", re.IGNORECASE)
# Clients that connect from native code, or keep connections open, where no audit event tells.
_CLIENTS = {"psycopg", "psycopg2", "pyodbc", "MySQLdb", "oracledb", "connectorx", "grpc", "pycurl", "pyspark"}
_TELLING = {ast.Assign, ast.Call, ast.Attribute, ast.Constant}
_CONNECTORS = ("connect", "create_engine", "read_sql", "read_database", "read_gbq")


def in_syntax(nodes: Collection[ast.AST]) -> frozenset[str]:
    found: set[str] = set()
    attributes: set[str] = set()
    nodes = [node for node in nodes if type(node) in _TELLING]
    timed = (node for node in nodes if isinstance(node, ast.Assign) and _is_epoch(node.value))
    moments = {target.id for node in timed for target in node.targets if isinstance(target, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Call) and _asks_the_date(node, moments):
            found.add(ASKS_THE_DATE)
        elif isinstance(node, ast.Attribute):
            attributes.add(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _ATTACHES.match(node.value):
            found.add(CONNECTS)  # a database in memory opens the file from native code
    return frozenset(found | (in_names(attributes) - {ASKS_THE_DATE}) if attributes else found)


def in_names(names: Collection[str]) -> frozenset[str]:
    return frozenset(habit for habit, signs in _SIGNS.items() if not signs.isdisjoint(names))


def names_the_present(texts: Iterable[str]) -> bool:
    """pandas and NumPy read the clock when they parse one of these."""
    return any(text.lower() in CLOCKS for text in texts)


def queries_the_present(texts: Iterable[str]) -> bool:
    return any("select" in text.lower() and SQL_CLOCK.search(text) for text in texts)


def _is_epoch(node: ast.AST) -> bool:
    """`time.time()`, or that moved by a fixed span. The difference of two is a duration."""
    if isinstance(node, ast.BinOp):
        return _is_epoch(node.left) and not any(isinstance(part, ast.Name) for part in ast.walk(node.right))
    return isinstance(node, ast.Call) and called_name(node) in ("time", "time_ns") and not node.args


def _asks_the_date(call: ast.Call, moments: set[str]) -> bool:
    """`moments` are the variables that hold `time.time()`."""
    name = called_name(call)
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    if isinstance(call.func, ast.Attribute) and name in CLOCKS:
        return True
    if name in _DATE_PARSERS and any(
        isinstance(argument, ast.Constant) and str(argument.value).lower() in CLOCKS for argument in arguments
    ):
        return True
    if name in _FROM_EPOCH and any(
        _is_epoch(inner) or (isinstance(inner, ast.Name) and inner.id in moments)
        for argument in arguments
        for inner in ast.walk(argument)
    ):
        return True
    # `moment.strftime(format)` and `moment.ctime()` format a date that they were given.
    owner = getattr(getattr(call.func, "value", None), "id", None)
    of_time = isinstance(call.func, ast.Name) or owner in ("time", "_time", "tm", "t_")
    return of_time and _PRESENT.get(name) == len(arguments)


@cache
def of_library(chain: Chain) -> frozenset[str]:
    """`chain` starts at the library's real name, whatever the code calls it."""
    return frozenset(_of_library(chain))


def _of_library(chain: Chain) -> Iterable[str]:
    package, name = chain[0].lstrip("_"), chain[-1]
    if package == "builtins" and name in _BUILTINS:
        yield _BUILTINS[name]
    if chain[:2] in (("sys", "modules"), ("pydoc", "locate")):
        yield LOOKS_UP_NAMES
    if package in _EVALUATORS or (package, name) == ("polars", "sql"):
        yield QUERIES
    if "interpreters" in chain[:2] or "InterpreterPoolExecutor" in chain:
        yield STARTS_A_PROGRAM  # audit hooks belong to one interpreter
    if name == "getpass":
        yield ASKS_THE_USER
    if name in CLOCKS:
        yield ASKS_THE_DATE
    if package in _CLIENTS or (name.startswith(_CONNECTORS) and package not in ("sqlite3", "matplotlib")):
        if not name.startswith("connected"):
            yield CONNECTS
    if package in ("matplotlib", "seaborn"):
        yield DRAWS
    if "random" in chain or package in _RANDOM_PACKAGES:
        yield USES_RANDOM
    if name in _DATE_PARSERS:
        yield PARSES_DATES
    if name in _SIGNS[SETS_OPTIONS] or (package == "decimal" and name in ("getcontext", "setcontext")):
        yield SETS_OPTIONS
    if name in SEEDERS:
        yield SEEDS
