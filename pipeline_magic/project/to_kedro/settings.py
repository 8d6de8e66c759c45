"""What Kedro's `settings.py` needs, for Kedro to load the project as we do."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    #: A word that shows that a hand-written file has this setting.
    sign: str
    imports: str
    assignment: str


def hooks(package: str, plugins: Iterable[str], seeded: bool) -> Iterator[Setting]:
    """`plugins` are expressions in `hooks.py`."""
    # Hooks are called last to first, so the seeds are set just before the node runs.
    homes = ({"SeedHooks()": "seeding"} if seeded else {}) | dict.fromkeys(plugins, "hooks")
    if homes:
        yield Setting(
            "SeedHooks" if seeded else "HOOKS",
            "\n".join(f"from {package}.{home} import {hook.rstrip('()')}" for hook, home in homes.items()),
            f"HOOKS = ({', '.join(homes)}{',' * (len(homes) == 1)})",
        )


def loader(package: str, respells: bool, reads_variables: bool, has_more_globals: bool) -> Iterator[Setting]:
    if respells:
        yield Setting(
            "RespellingLoader",
            f"from {package}.spellings import RespellingLoader",
            "CONFIG_LOADER_CLASS = RespellingLoader",
        )
    if reads_variables or has_more_globals:
        # Given arguments take the place of Kedro's defaults, the environments included.
        rows = ['"base_env": "base"', '"default_run_env": "local"']
        if reads_variables:
            rows.append('"custom_resolvers": {"oc.env": oc.env}')
        if has_more_globals:
            rows.append('"config_patterns": {"globals": ["globals*", "globals*/**", "**/globals*"]}')
        yield Setting(
            "oc.env" if reads_variables else "globals",
            "from omegaconf.resolvers import oc" if reads_variables else "",
            "CONFIG_LOADER_ARGS = {\n" + "".join(f"    {row},\n" for row in rows) + "}",
        )


def module_text(settings: Collection[Setting]) -> str:
    blocks = [
        '"""Kedro\'s settings for this project."""',
        "\n".join(sorted(each.imports for each in settings if each.imports)),
        "\n".join(each.assignment for each in settings),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
