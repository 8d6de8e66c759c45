"""A project that is written for Kedro. Kedro itself loads it, and these modules adapt what it loaded.

Kedro is imported only once such a project is asked for its data or pipelines.
"""

import re

from pipeline_magic.project.layout import Layout

_IMPORTS = re.compile(rb"^[ \t]*(from|import) kedro(\.pipeline|\.framework\.project| import)\b", re.MULTILINE)
# Without Kedro, these would be ignored, and the project would get other parameters or data.
_SETTINGS = re.compile(
    rb"^[^#\n]*\b(CONF_SOURCE|CONTEXT_CLASS|DATA_CATALOG_CLASS|config_patterns|custom_resolvers"
    rb"|merge_strategy|CONFIG_LOADER_CLASS *= *(?! |OmegaConfigLoader))",
    re.MULTILINE,
)


def needs_kedro(layout: Layout) -> bool:
    """A project with `[tool.kedro]` may have had its import lines changed, and then it does not."""
    if layout.kedro_version is None:
        return False
    settings = layout.code / "settings.py"
    if layout.is_for_kedro and settings.is_file() and _SETTINGS.search(settings.read_bytes()):
        return True
    # The template's `__main__.py` imports Kedro, and only `python -m` runs it.
    return any(_IMPORTS.search(file.read_bytes()) for file in layout.modules() if file.name != "__main__.py")
