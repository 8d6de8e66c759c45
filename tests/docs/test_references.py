"""What the manual points to is there, and what is there is in the manual."""

import re
import tomllib

import click
import pytest

from pipeline_magic.catalog.entries import TYPES
from pipeline_magic.cli import tree
from tests.docs.manual import FENCED, PAGES
from tests.harness import REPO


def prose(path):
    return FENCED.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    found = re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`]*`", "", prose(path)))
    return [link for link in found if "://" not in link]


def resolves(link, path):
    file, _, anchor = link.partition("#")
    target = path.parent / file if file else path
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert [link for link in links(PAGES[page]) if not resolves(link, PAGES[page])] == []


def test_the_readme_lists_every_page():
    assert set(PAGES.values()) - {REPO / link for link in links(PAGES["README"])} == {PAGES["README"]}


def test_the_readme_lists_every_extra_for_users():
    extras = tomllib.loads((REPO / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    listed = re.findall(r"^\| `(\w+)` \|", prose(PAGES["README"]), re.MULTILINE)
    assert set(listed) == extras.keys() - {"test", "lint"}


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`(\w+/[\w/.]*)`", prose(PAGES["architecture"]))
    assert [
        name for name in named if not any((REPO / top / name).exists() for top in ("", "pipeline_magic"))
    ] == []


def test_every_dataset_type_is_listed():
    assert [name for name in TYPES if f"`{name}`" not in prose(PAGES["catalog"])] == []


def flags(command):
    inner = command.commands.values() if isinstance(command, click.Group) else ()
    own = [param.opts for param in command.params if isinstance(param, click.Option) and not param.hidden]
    return own + [spellings for each in inner for spellings in flags(each)]


def test_every_flag_is_in_the_manual():
    written = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(map(prose, PAGES.values()))))
    assert [spellings for spellings in flags(tree) if written.isdisjoint(spellings)] == []
