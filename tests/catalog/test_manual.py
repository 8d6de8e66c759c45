"""The examples in docs/catalog.md and docs/configuration.md."""

import re

from tests.harness import REPO


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPO / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_entries_and_files_make_a_sound_catalog(project):
    for block in blocks("configuration.md", "yaml"):
        project.write(block.partition("\n")[0].removeprefix("# "), block)
    project.write("conf/base/catalog_more.yml", "\n".join(blocks("catalog.md", "yaml")))
    project.write("data/returns-2024.csv", "a;b\n1;2")
    context = project.context()
    catalog = context.config.catalog

    assert [fault for name in [*catalog, "any_csv"] for fault in catalog.faults(name)] == []
    assert context.catalog.load("returns").b.tolist() == [2]


def test_the_dataset_class_saves_and_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("catalog.md", "python"), {"__name__": "manual"})
    assert (tmp_path / "names.txt").read_text() == "Ada\nGrace"
