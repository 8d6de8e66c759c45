"""Variables that libraries look up by name, from a string in the calling code."""

import ast
import re
from collections.abc import Iterator

_PANDAS = re.compile(r"@([^\W\d]\w*)")  # df.query("price > @limit")
_SQL = re.compile(r"\b(?:from|join)\s+([^\W\d]\w*)", re.IGNORECASE)  # duckdb.sql("select * from orders")
_FORMULA = re.compile(r"(?<![.\w])([^\W\d]\w*)\s*[(.]")  # ols("y ~ np.log(x) + scale(z)")
_TERM = re.compile(r"\w+\([^()]*")  # outside a call, a formula's names are columns

_PATTERNS = {
    "query": (_PANDAS, _SQL),
    "eval": (_PANDAS,),
    "sql": (_SQL,),
    "execute": (_SQL,),
    "sqldf": (_SQL,),
}


def called_name(call: ast.Call) -> str:
    """`f` for both `f()` and `a.b().f()`."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def marked_names(text: str) -> list[str]:
    """What may be variables, if the text is a pandas query, SQL or a model's formula."""
    terms = _TERM.findall(text) if "~" in text else []
    return _PANDAS.findall(text) + _SQL.findall(text) + re.findall(r"[^\W\d]\w*", " ".join(terms))


def names_in_strings(call: ast.Call) -> Iterator[str]:
    for argument in [*call.args[:1], *(keyword.value for keyword in call.keywords[:1])]:
        for part in argument.values if isinstance(argument, ast.JoinedStr) else [argument]:
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                for pattern in _PATTERNS.get(called_name(call), (_FORMULA,) * ("~" in part.value)):
                    yield from pattern.findall(part.value)
