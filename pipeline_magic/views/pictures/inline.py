"""A picture within a notebook. Without Graphviz, the nearest thing that the front end can show."""

from collections.abc import Collection

from pipeline_magic.engine.events import Status
from pipeline_magic.project.overview import Overview
from pipeline_magic.views.pictures import images, mermaid
from pipeline_magic.views.pictures.diagram import Diagram
from pipeline_magic.views.pictures.graphviz import INSTALL, NoGraphviz
from pipeline_magic.views.reports import status_table
from pipeline_magic.views.table import Table

_HINT = f"For the full picture, run `%{INSTALL}`."


def bundle(overview: Overview) -> dict[str, str]:
    """By MIME type, for the front end to choose from."""
    diagram, table = Diagram(overview), _table(overview)
    try:
        return {"text/plain": table.text(), "text/html": images.fragment(diagram)}
    except NoGraphviz:
        table.footer.append(_HINT)
        if mermaid.is_oversized(diagram):
            return {"text/plain": table.text(), "text/html": table.html()}
        return {"text/plain": table.text(), "text/vnd.mermaid": mermaid.flowchart(diagram)}


def markup(overview: Overview, most_height: int) -> str:
    try:
        return images.fragment(Diagram(overview), most_height)
    except NoGraphviz:
        table = _table(overview)
        table.footer.append(_HINT)
        return table.html()


def emphasis(diagram: Diagram, scope: str, chosen: Collection[str], running: Collection[str] = ()) -> str:
    """Styles for a picture within the class `scope`: all but the chosen nodes fade, and running ones glow."""
    nodes = {box.name: box.id for box in diagram.boxes if box.kind == "node"}
    kept = {nodes[name] for name in chosen}
    rules = []
    if len(kept) < len(nodes):
        arrows = [(a.id, b.id) for a, b in diagram.arrows if a.id in kept or b.id in kept]
        shown = [f"[data-box={each}]" for each in kept.union(*arrows)]
        shown += [f"[data-arrow~={each}]" for each in kept]
        rules.append(f":is([data-box],[data-arrow]):not({','.join(shown) or 'svg'}) {{opacity:.3}}")
    for name in nodes.keys() & running:
        rules.append(f"[data-box={nodes[name]}] path {{fill:#cfe4ff;stroke:#1976d2;stroke-width:4}}")
    return f"<style>{''.join(f'.{scope} {rule}' for rule in rules)}</style>"


def _table(overview: Overview) -> Table:
    return status_table(Status([overview.reports[node.name] for node in overview.nodes]))
