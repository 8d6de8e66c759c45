"""A catalog as Kedro 1 spells it."""

import re

import yaml

from pipeline_magic.catalog.entries import TYPES, type_name

#: What our types take and those of kedro-datasets do not.
_LACKS = {
    "json.JSONDataset": {"load_args"},
    "yaml.YAMLDataset": {"load_args"},
    "text.TextDataset": {"load_args", "save_args"},
    "partitions.PartitionedDataset": {"save_args"},
    "matplotlib.MatplotlibDataset": {"load_args"},
    "plotly.HTMLDataset": {"load_args"},
}
_OLD_PACKAGE = re.compile(r"^(kedro_datasets|kedro\.extras\.datasets|kedro\.contrib\.io|kedro\.io)\.")
#: Those that Kedro had while it wrote `DataSet`. Any other first word is someone's own module.
_GROUPS = (
    *("api", "biosequence", "dask", "databricks", "email", "geopandas", "holoviews", "networkx", "pandas"),
    *("pillow", "plotly", "polars", "redis", "snowflake", "spark", "svmlight", "tensorflow", "video"),
)


class Respelling:
    """`text` is valid YAML. Comments, anchors and layout stay as they are."""

    def __init__(self, text: str, label: str, package: str) -> None:
        self._text, self._label, self._package = text, label, package
        #: Each older spelling that was found, with today's.
        self.today: dict[str, str] = {}
        self.faults: list[str] = []
        self._edits: dict[tuple[int, int], str] = {}
        top = yaml.compose(text, yaml.SafeLoader)
        for key, entry in top.value if isinstance(top, yaml.MappingNode) else ():
            self._entry(key.value, entry)

    @property
    def text(self) -> str:
        text = self._text
        for (start, end), new in sorted(self._edits.items(), reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def _entry(self, name: str, entry: yaml.Node) -> None:
        pairs = {str(key.value).lower(): (key, value) for key, value in _pairs(entry)}
        written = pairs["type"][1].value if "type" in pairs else None
        kind = type_name(written) if isinstance(written, str) else None
        # The arguments of the user's own class keep their case. An anchor may have no type.
        is_ours = kind in TYPES or (kind is None and name.startswith("_"))
        for word, (key, value) in pairs.items():
            place = f"{self._label}, line {key.start_mark.line + 1}"
            if word == "type" or (is_ours and kind):
                self._respell(key, word)
            if word in ("type", "dataset") and isinstance(value, yaml.ScalarNode):
                self._respell(value, self._type(value.value))
                if self._type(value.value).startswith("pipeline_magic."):
                    self.faults.append(f"{place}: Kedro has no type `{value.value}`. Use one of its own.")
            elif word == "dataset":
                self._entry(name, value)
            elif word in _LACKS.get(kind or "", ()):
                self.faults.append(
                    f"{place}: Kedro's {kind} takes no `{word}`. Remove it from `{name}`."
                    + " An encoding goes in `fs_args: {open_args_load: {encoding: ...}}`."
                    * any(inner.value == "encoding" for inner, _ in _pairs(value))
                )
            elif word in ("load_args", "save_args") and is_ours:
                self._respell(key, word)
                for inner, _ in _pairs(value):
                    self._respell(inner, str(inner.value).lower())
            elif word == "layer" and isinstance(value, yaml.ScalarNode):
                if "metadata" in pairs:
                    self.faults.append(f"{place}: Kedro 1 has no `layer`. Move it into `metadata`.")
                self.today["layer"] = "metadata"
                layer = self._text[value.start_mark.index : value.end_mark.index]
                self._edits[key.start_mark.index, value.end_mark.index] = (
                    f"metadata: {{kedro-viz: {{layer: {layer}}}}}"
                )

    def _type(self, written: str) -> str:
        if written.startswith(f"{self._package}.") or "${" in written:
            return written
        today = type_name(written)
        short = _OLD_PACKAGE.sub("", written).replace("DataSet", "Dataset")
        if short in ("CachedDataset", "IncrementalDataset"):
            today = short.replace("Incremental", "partitions.Incremental")
        elif today not in TYPES and (_OLD_PACKAGE.match(written) or short.partition(".")[0] in _GROUPS):
            today = short
        is_current = written.startswith(("kedro_datasets.", "kedro.io.")) and written.endswith(f".{today}")
        return written if is_current else today

    def _respell(self, node: yaml.Node, new: str) -> None:
        if isinstance(node, yaml.ScalarNode) and node.value != new:
            # The span takes in quotes and an anchor.
            start = self._text.rfind(node.value, node.start_mark.index, node.end_mark.index)
            if start >= 0:
                self.today[node.value] = self._edits[start, start + len(node.value)] = new


def _pairs(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    """With those of `<<: *anchor` first."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    merges = [value for key, value in pairs if key.value == "<<"]
    bases = [b for each in merges for b in (each.value if isinstance(each, yaml.SequenceNode) else [each])]
    return [pair for base in bases for pair in _pairs(base)] + [p for p in pairs if p[0].value != "<<"]
