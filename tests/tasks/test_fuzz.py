"""Damaged files give a result or our own error, with its place."""

import copy
import json
import random

import pytest
import yaml

from pipeline_magic.errors import DefinitionError
from pipeline_magic.tasks import sql_text

PIPELINE = """
meta: {extract_upstream: true, product_default_class: {SQLScript: SQLRelation}, import_tasks_from: null}
clients: {SQLScript: lib.database, SQLDump: {dotted_path: lib.database}}
executor: serial
tasks:
  - source: a.py
    product: {nb: "{{out}}/a.ipynb", data: a.csv}
    params: {n: "{{model.depth}}", made: "lib::database", resources_: {file: a.py}}
    nb_product_key: [nb]
    kernelspec_name: python3
    static_analysis: disable
  - {source: lib.fit, name: fit-, product: "[[n]].txt", grid: [{n: [1, 2]}], on_finish: lib.database}
  - {source: b.ipynb, class: NotebookRunner, product: b.html, upstream: [fit-*]}
  - {source: c.sql, product: [s, t, table], product_class: SQLRelation, client: lib.database, chunksize: 5}
"""
ENV = "out: results\nmodel: {depth: 3}\npath: {data: ~/data}\nmeta: {import_from: null}"
CELL = {"cell_type": "code", "metadata": {"tags": ["parameters"]}, "source": ["upstream = ['a']"]}
FILES = {
    "pipeline.yaml": PIPELINE,
    "env.yaml": ENV,
    "a.py": '# %% tags=["parameters"]\nupstream = None\n\n# %% [markdown]\n# Text\n\n# %%\nimport lib\n',
    "b.ipynb": json.dumps({"cells": [CELL], "metadata": {"kernelspec": {"language": "python"}}}),
    "c.sql": "CREATE TABLE {{product}} AS SELECT 'a;' FROM {{upstream['a']}}; -- {% if 1 %}x{% endif %}",
}
VALUES = [
    *(None, True, 0, -1, 1.5, "", " ", ".", "/", "*", "a", "a.b", "a..b", "x" * 300, "a\0b", "a\nb", "é"),
    *("{{", "{{out.x}}", "{{1/0}}", "{{model}}", "[[", "[[n.x.y]]", "lib::fit", "lib.", "os.getcwd"),
    *("(1, 2)", "{1}", "b'x'", "...", "builtins.dict", "params:a", "parameters", "a@b", "a,b", "table"),
    *([], [[]], [None], [1, "table"], ["", "view"], [{}], {}, {1: 2}, {None: None}, {"a": {"b": []}}),
]
PIECES = [*"{}[]:,-'\"#%&*!|>\\\n\t\0 (", "{{", "}}", "{%", "# %%", "<<: ", "? ", "!!set ", "upstream = "]


def with_another_value(generator, text):
    document = yaml.safe_load(text)
    holders = [document]
    for holder in holders:  # grows as it goes
        inside = holder.values() if isinstance(holder, dict) else holder
        holders += [each for each in inside if each and isinstance(each, dict | list)]
    holder = generator.choice(holders)
    key = generator.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = copy.deepcopy(generator.choice(VALUES))
    return json.dumps(document) if text.startswith("{") else yaml.safe_dump(document)


def with_other_characters(generator, text):
    at = generator.randrange(len(text))
    return text[:at] + generator.choice(PIECES) + text[at + generator.randrange(4) :]


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_project_is_read_or_refused(project):
    project.write("lib.py", "def fit(product, n): ...\ndef database(): return 'sqlite://'")
    for name, text in FILES.items():
        project.write(name, text)
    generator, context, refused = random.Random(0), project.context(), 0
    assert len(context.pipelines["tasks"].nodes) == 5
    for _ in range(ROUNDS := 300):
        name = generator.choice([*FILES, *["pipeline.yaml"] * 5])
        is_value = name.endswith((".yaml", ".ipynb")) and generator.random() < 0.75
        text = (with_another_value if is_value else with_other_characters)(generator, FILES[name])
        (project / name).write_text(text)
        try:
            for node in context.pipelines["tasks"].nodes:
                list(node.func.parts())
        except DefinitionError as error:
            refused += 1
            assert all(".yaml" in problem for problem in error.problems), text
        project.write(name, FILES[name])
    assert 0 < refused < ROUNDS


def test_any_text_splits_into_statements_that_are_parts_of_it():
    generator = random.Random(0)
    pieces = [*"';\"`[]\n ", "--", "/*", "*/", "$$", "e'", "SELECT 1", "CREATE TRIGGER t BEGIN", "END", "é"]
    for _ in range(2000):
        sql = "".join(generator.choices(pieces, k=generator.randrange(10)))
        assert all(statement in sql for _, statement in sql_text.sqlite_statements(sql))
        assert all(isinstance(name, str) for name in sql_text.names_in(sql))
