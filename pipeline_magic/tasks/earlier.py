"""A task starts without its earlier products, and gets them back if it fails."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
lazy import shutil


@contextmanager
def set_aside(products: Sequence[Path]) -> Iterator[None]:
    """Otherwise a product that the task no longer writes would pass for new."""
    # Through a link, so that the link stays.
    places = {real: real.with_name(f".saving-{real.name}.earlier") for real in map(Path.resolve, products)}
    for product, aside in places.items():
        product.parent.mkdir(parents=True, exist_ok=True)
        if aside.exists():  # a killed run left it, and what it was writing may be cut short
            _remove(product)
        elif product.exists():
            os.replace(product, aside)
    try:
        yield
    except BaseException:
        for product, aside in places.items():
            _remove(product)
            if aside.exists():
                os.replace(aside, product)
        raise
    for aside in places.values():
        _remove(aside)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
