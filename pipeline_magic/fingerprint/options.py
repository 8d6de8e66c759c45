"""Libraries' global options count by value: any module or cell may have set them, in any way."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

type Options = dict[str, Any]

# These choose how a session shows things, and a kernel and a terminal choose differently.
_OF_THE_SESSION = ("display", "print_changed_only", "backend", "interactive")
_NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
_NUMPY_PRINTING = {"precision": 8, "threshold": 1000, "edgeitems": 3, "linewidth": 75, "suppress": False}


def _pandas(config: Any) -> tuple[Options, Options]:
    defaults = {key: option.defval for key, option in config._registered_options.items()}
    return dict(flattened(config._global_config)), defaults


def _decimal(module: Any) -> tuple[Options, Options]:
    now = module.getcontext()
    return {"prec": now.prec, "rounding": now.rounding}, {"prec": 28, "rounding": module.ROUND_HALF_EVEN}


#: By library: the module that holds its options, and what gives them with their defaults.
_READERS: dict[str, tuple[str, Callable[[Any], tuple[Options, Options]]]] = {
    "pandas": ("pandas._config.config", _pandas),
    "numpy": ("numpy", lambda np: (np.geterr() | np.get_printoptions(), _NUMPY_ERRORS | _NUMPY_PRINTING)),
    "scikit-learn": ("sklearn._config", lambda config: (config.get_config(), config._global_config)),
    "matplotlib": ("matplotlib", lambda mpl: (dict(dict.items(mpl.rcParams)), mpl.rcParamsDefault)),
    "decimal": ("decimal", _decimal),
}


def changed() -> Iterator[tuple[str, Options]]:
    """Each library with the options that are not at their defaults. One that is not imported has none."""
    for library, (module, read) in _READERS.items():
        try:
            now, defaults = read(sys.modules[module])
            found = {
                key: now[key]
                for key, default in sorted(dict.items(defaults))
                if not key.startswith(_OF_THE_SESSION) and now[key] != default
            }
        except AttributeError, KeyError:  # not imported, or a version that keeps them elsewhere
            continue
        if found:
            yield library, found


def flattened(options: Options, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """pandas nests its options."""
    for key, value in options.items():
        yield from flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
