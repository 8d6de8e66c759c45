"""What code does that no fingerprint can hold, as far as its text shows."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable

from pipeline_magic.source.scope import Chain
from pipeline_magic.source.strings import called_name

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

CLOCKS = frozenset({"now", "today", "utcnow"})
_DATE_PARSERS = {"Timestamp", "to_datetime", "datetime64", "Period", "date_range", "period_range"}
_FROM_EPOCH = {"fromtimestamp", "utcfromtimestamp", "localtime", "gmtime", "ctime", *_DATE_PARSERS}
# How many arguments `time`'s functions take when they default to the present.
_PRESENT = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_DRAWING = {"plot", "hist", "boxplot", "savefig", "subplots"}
_RANDOM = {"random", "sample", "shuffle", "rvs"}
# These draw from a global generator unless they are given one.
_RANDOM_PACKAGES = {"sklearn", "imblearn", "torch", "keras", "tensorflow"}
_SEEDERS = {"seed", "manual_seed", "set_seed", "seed_everything", "set_random_seed"}
_SIGNS = {
    ASKS_THE_DATE: CLOCKS,
    DRAWS: _DRAWING,
    USES_RANDOM: _RANDOM,
    SETS_OPTIONS: {"set_option", "options", "set_config", "seterr"},
    QUERIES: {"query", "eval"},
    READS_DOCSTRINGS: {"__doc__", "getdoc"},
    LISTS_SUBCLASSES: {"__subclasses__"},
}
_BUILTINS = {
    "input": ASKS_THE_USER,
    "globals": LOOKS_UP_NAMES,
    "eval": LOOKS_UP_NAMES,
    "exec": LOOKS_UP_NAMES,
}
# Clients that connect from native code, or keep connections open, where no audit event tells.
_CLIENTS = {"psycopg", "psycopg2", "pyodbc", "MySQLdb", "oracledb", "connectorx", "grpc", "pycurl", "pyspark"}
_CONNECTORS = ("connect", "create_engine", "read_sql", "read_database", "read_gbq")


def in_syntax(nodes: Collection[ast.AST]) -> frozenset[str]:
    found: set[str] = set()
    timed = (node for node in nodes if isinstance(node, ast.Assign) and _is_epoch(node.value))
    moments = {target.id for node in timed for target in node.targets if isinstance(target, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Call) and _asks_the_date(node, moments):
            found.add(ASKS_THE_DATE)
        elif isinstance(node, ast.Attribute):
            found |= in_names([node.attr]) - {ASKS_THE_DATE}
    return frozenset(found)


def in_names(names: Collection[str]) -> frozenset[str]:
    return frozenset(habit for habit, signs in _SIGNS.items() if not signs.isdisjoint(names))


def looked_up_first(nodes: Iterable[ast.AST]) -> frozenset[str]:
    """The names that code asks for an earlier answer, as one asks a cache: `key in name`, `name is None`."""
    asked: list[ast.AST] = []
    for node in nodes:
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[subject]):
                asked.append(subject)
            case ast.Compare(left=subject, ops=[ast.Is() | ast.IsNot()]):
                asked.append(subject)
            case ast.If(test=ast.UnaryOp(operand=subject)) | ast.Attribute(value=subject, attr="get"):
                asked.append(subject)
            case ast.Try(body=[ast.Return(value=ast.Subscript(value=subject))]):
                asked.append(subject)
    return frozenset(node.id for node in asked if isinstance(node, ast.Name))


def names_the_present(texts: Iterable[str]) -> bool:
    """pandas and NumPy read the clock when they parse one of these."""
    return any(text.lower() in CLOCKS for text in texts)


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


def of_library(chain: Chain) -> Iterable[str]:
    """`chain` starts at the library's real name, whatever the code calls it."""
    package, name = chain[0].lstrip("_"), chain[-1]
    if package == "builtins" and name in _BUILTINS:
        yield _BUILTINS[name]
    if chain[:2] == ("sys", "modules"):
        yield LOOKS_UP_NAMES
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
    if name in _SIGNS[SETS_OPTIONS]:
        yield SETS_OPTIONS
    if name in _SEEDERS:
        yield SEEDS
