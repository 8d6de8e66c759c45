"""`%pipeline panel`: run controls in ipywidgets, for front ends that have no side panel."""

import html
import uuid
from collections.abc import Callable, Iterable

import ipywidgets as widgets

from pipeline_magic.engine.events import Event, NodeReport, Notice, RunResult
from pipeline_magic.errors import DefinitionError, PipelineMagicError
from pipeline_magic.graph import Pipeline
from pipeline_magic.ipython import display
from pipeline_magic.ipython.session import Session
from pipeline_magic.project.overview import Overview
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.project.request import Request
from pipeline_magic.views.pictures import inline
from pipeline_magic.views.pictures.diagram import Diagram
from pipeline_magic.views.progress import Progress
from pipeline_magic.views.reports import headline
from pipeline_magic.views.table import LOOKS, marked_up

_REACHES = {"up to here": "to_nodes", "only this": "nodes", "from here": "from_nodes"}
_PICTURE_HEIGHT = 720
_MOST_REDRAWS = 200


class Chooser:
    """The slice to run."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._pipeline, self._tag, self._node = (_menu(name) for name in ("Pipeline", "Tag", "Node"))
        self._reach = widgets.Dropdown(options=list(_REACHES), layout={"width": "auto", "display": "none"})
        self._node.observe(self._show_reach, "value")
        self._force = widgets.Checkbox(
            description="Force", indent=False, layout={"width": "auto", "margin": "2px 12px"}
        )
        self.controls = [self._pipeline, self._tag, self._node, self._reach, self._force]
        for menu in (self._pipeline, self._tag, self._node, self._reach):
            menu.observe(lambda _: changed(), "value")

    def _show_reach(self, _: object) -> None:
        self._reach.layout.display = None if self._node.value else "none"

    def offer(self, overview: Overview) -> None:
        _offer(self._pipeline, "default", overview.pipelines.keys() - {DEFAULT})
        _offer(self._tag, "any", {tag for node in overview.nodes for tag in node.tags})
        _offer(self._node, "all", (node.name for node in overview.nodes))

    @property
    def pipeline(self) -> str:
        return self._pipeline.value or DEFAULT

    def request(self) -> Request:
        def chosen(menu: widgets.Dropdown) -> list[str]:
            return [menu.value] if menu.value else []

        request = Request(chosen(self._pipeline), tags=chosen(self._tag), force=self._force.value)
        getattr(request, _REACHES[self._reach.value]).extend(chosen(self._node))
        return request


class Controls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._overview = Overview()
        self._diagram = Diagram(self._overview)
        self._chosen: set[str] = set()
        self._scope = f"pipeline-magic-{uuid.uuid4().hex}"
        self._chooser = Chooser(self._emphasise)
        self._buttons = [
            self._button("Run", self._run, icon="play", button_style="primary"),
            self._button("Refresh", self._refresh, icon="refresh"),
        ]
        self._bar = widgets.IntProgress(layout={"width": "140px", "display": "none"})
        self._line, self._problems = widgets.HTML(), widgets.HTML()
        self._picture = widgets.HTML(layout={"max_width": "99%"})
        # Apart from the picture, so that a change sends a few rules and keeps the scroll position.
        self._styles = widgets.HTML(layout={"display": "none"})
        self._output = widgets.Output(layout={"flex": "1 1 420px", "min_width": "0"})
        top = widgets.HBox([*self._buttons, *self._chooser.controls], layout={"flex_flow": "row wrap"})
        status = widgets.HBox([self._bar, self._line])
        body = widgets.HBox([self._picture, self._output], layout={"flex_flow": "row wrap"})
        self.view = widgets.VBox([top, status, self._problems, body, self._styles])
        self.view.add_class(self._scope)
        self._refresh()

    def _button(self, label: str, action: Callable[[], None], **looks: str) -> widgets.Button:
        def act() -> None:
            __tracebackhide__ = True
            self._output.clear_output()
            for each in self._buttons:
                each.disabled = True
            try:
                with self._output:  # which also shows any exception
                    action()
            finally:
                for each in self._buttons:
                    each.disabled = False

        button = widgets.Button(description=label, layout={"width": "auto"}, **looks)
        button.on_click(lambda _: self._session.panel.between_cells(act))
        return button

    def _refresh(self, troubled: Iterable[NodeReport] = ()) -> None:
        """`troubled` are the nodes that a run just left failed or blocked, which a survey calls stale."""
        try:
            overview = self._session.context.overview()
        except DefinitionError as error:
            overview = Overview(problems=list(error.problems))
        overview.reports |= {report.name: report for report in troubled}
        self._overview, self._diagram = overview, Diagram(overview)
        self._bar.layout.display = "none"
        self._problems.value = "".join(
            f'<div style="color:{LOOKS["failed"].css}">{marked_up(each)}</div>' for each in overview.problems
        )
        self._picture.value = inline.markup(overview, _PICTURE_HEIGHT) if overview.nodes else ""
        self._chooser.offer(overview)
        self._emphasise()

    def _emphasise(self) -> None:
        """Fade what is outside the slice, and say how much is left."""
        overview, request = self._overview, self._chooser.request()
        members = overview.pipelines.get(self._chooser.pipeline, set())
        whole = Pipeline(node for node in overview.nodes if node.name in members)
        try:
            names = {node.name for node in request.sliced(whole).nodes}
            line = self._diagram.caption + f". {len(names)} chosen." * (len(names) < len(overview.nodes))
        except PipelineMagicError:
            names, line = set(), "No node matches all of these choices."
        self._chosen = names
        self._line.value = line if overview.nodes else "No node yet. Run a %%node cell, then Refresh."
        self._styles.value = inline.emphasis(self._diagram, self._scope, names)

    def _run(self) -> None:
        __tracebackhide__ = True
        context = self._session.context
        progress = _Progress(self._advance)
        # The session's own bar stays quiet, since not every front end updates a display inside a widget.
        shared = self._session.listener(n.name for each in context.pipelines.values() for n in each.nodes)

        def listen(event: Event) -> None:
            shared(event)
            if not isinstance(event, Notice):  # which the session has printed
                progress(event)

        try:
            error = context.attempt(self._chooser.request(), listen).error
        except KeyboardInterrupt:
            display.show_lines(["Interrupted."])
            return
        finally:
            result = progress.result
            self._refresh(report for report in result or () if report.state in ("failed", "blocked"))
            if result:
                self._line.value = html.escape(headline(result))
        if error:
            raise error

    def _advance(self, progress: Progress) -> None:
        self._bar.max, self._bar.value, self._bar.layout.display = progress.total, len(progress.done), None
        self._line.value = html.escape(
            f"{len(progress.done)}/{progress.total}  {', '.join(progress.running)}"
        )
        self._styles.value = inline.emphasis(self._diagram, self._scope, self._chosen, progress.running)


class _Progress(Progress):
    def __init__(self, advance: Callable[[Progress], None]) -> None:
        super().__init__()
        self._advance = advance
        self.result: RunResult | None = None

    def draw(self) -> None:
        # Thousands of quick nodes would flood the front end.
        if len(self.done) % (self.total // _MOST_REDRAWS + 1) == 0:
            self._advance(self)

    def finish(self, result: RunResult) -> None:
        self.result = result
        display.show_table(self.summary(result))


def _menu(description: str) -> widgets.Dropdown:
    layout = {"width": "auto", "max_width": "280px", "margin": "2px 2px 2px 12px"}
    return widgets.Dropdown(description=description, layout=layout, style={"description_width": "initial"})


def _offer(menu: widgets.Dropdown, everything: str, names: Iterable[str]) -> None:
    """The choice stays, if it still exists."""
    chosen, names = menu.value, sorted(names)
    options = ((f"({everything})", ""), *((name, name) for name in names))
    if options != menu.options:
        menu.options = options
        menu.value = chosen if chosen in names else ""
