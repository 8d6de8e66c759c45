"""Workers that are told apart, so that a death has a name and a node goes to where its input was made."""

import os
from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from typing import Any

from pipeline_magic.engine.remote.messages import Errand

_POOL_SIZES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"),
)


def worker_environment(share: int) -> dict[str, str]:
    """Sizes of native thread pools, unless the user set them, and figures without a window."""
    return {name: os.environ.get(name, str(share)) for name in _POOL_SIZES} | {"MPLBACKEND": "agg"}


class Lanes[Lane: Hashable]:
    """The node that each worker was last given."""

    def __init__(self) -> None:
        self.last: dict[Lane, tuple[str, Future[Any]]] = {}
        self.run = ""

    def give(self, lane: Lane, errand: Errand, future: Future[Any]) -> None:
        self.last[lane], self.run = (errand.node, future), errand.run

    def idle(self, lanes: Iterable[Lane], errand: Errand) -> Lane | None:
        free = [lane for lane in lanes if lane not in self.last or self.last[lane][1].done()]
        near = [lane for lane in free if lane in self.last and self.last[lane][0] in errand.parents]
        return next(iter(near or free), None)

    def busy(self) -> list[Lane]:
        return [lane for lane, (_, future) in self.last.items() if not future.done()]
