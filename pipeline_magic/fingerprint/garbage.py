"""Python's collector, for steps that make many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 1_000_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """While code is parsed or data is loaded, the search for garbage would take much of the time."""
    before = gc.get_threshold()
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        if before[0] != _RARELY:  # or another thread, which may have ended first, puts it back
            gc.set_threshold(*before)


@contextmanager
def importing() -> Iterator[None]:
    """What imports make lasts, so it joins the oldest generation without being searched on the way."""
    # Thawing would also thaw what someone else froze.
    is_ours = gc.isenabled() and gc.get_threshold()[0] != _RARELY and not gc.get_freeze_count()
    if is_ours:
        gc.collect(1)  # young garbage must not grow old with them
    with collecting_rarely():
        yield
        if is_ours and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
