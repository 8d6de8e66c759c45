"""Matplotlib figures belong to the node that drew them, in a kernel and outside one alike."""

import base64
import functools
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from pipeline_magic.store.records import Shown

Keep = Callable[[Shown], None]
_WIDGET = "application/vnd.jupyter.widget-view+json"
_WINDOWLESS = (
    "agg",
    "pdf",
    "svg",
    "ps",
    "cairo",
    "pgf",
    "inline",
    "module://matplotlib_inline.backend_inline",
)


class Screen:
    """Where rich output goes. This one has no display: it keeps figures for a notebook to show later."""

    def recording(self, keep: Keep) -> AbstractContextManager[None]:
        """Pass whatever is displayed meanwhile to `keep`."""
        return nullcontext()

    def show(self, display: dict[str, Any]) -> None:
        """What a node displayed in a worker."""

    def figure(self, figure: Any, keep: Keep) -> None:
        file = io.BytesIO()
        figure.savefig(file, format="png", bbox_inches="tight")
        bundle = {"image/png": base64.b64encode(file.getvalue()).decode(), "text/plain": repr(figure)}
        keep(("display", {"data": bundle, "metadata": {}}))


@contextmanager
def recording_displays(shell: Any, keep: Keep, show: bool = True) -> Iterator[None]:
    """Pass what an IPython shell displays to `keep`."""
    publisher = shell.display_pub
    original, patched = publisher.publish, "publish" in vars(publisher)

    def publish(data: dict[str, Any], metadata: Any = None, **options: Any) -> None:
        if show:
            original(data, metadata, **options)
        # Widgets and progress bars mean nothing once their run is over.
        if _WIDGET not in data and not (options.get("transient") or {}).get("display_id"):
            keep(("display", {"data": _storable(data), "metadata": _storable(metadata or {})}))

    publisher.publish = publish
    try:
        yield
    finally:
        if patched:
            publisher.publish = original
        else:
            del publisher.publish


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if isinstance(value, str | int | float | None) else str(value)


@contextmanager
def own_figures(screen: Screen, keep: Keep) -> Iterator[None]:
    """`plt.show()` and the node's end show its figures and close them, as a notebook cell's would."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    earlier = set(pyplot.get_fignums()) if pyplot else set()
    original = pyplot and pyplot.show

    def flush(show: bool = True) -> bool:
        plt: Any = sys.modules.get("matplotlib.pyplot")
        numbers = [number for number in plt.get_fignums() if number not in earlier] if plt else []
        if not numbers or plt.get_backend().lower() not in _WINDOWLESS:
            return False
        for figure in map(plt.figure, numbers):
            plt.close(figure)
            if show and (figure.axes or figure.images or figure.texts):
                screen.figure(figure, keep)
        return True

    def show(*args: Any, **kwargs: Any) -> None:
        if not flush():
            original(*args, **kwargs)

    if pyplot:
        pyplot.show = functools.wraps(original)(show)
    try:
        yield
        flush()
    finally:
        flush(show=False)
        if pyplot:
            pyplot.show = original
