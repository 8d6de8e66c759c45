"""The graph as a picture: one `Diagram`, written as Mermaid, or through Graphviz as PNG, SVG and HTML."""
