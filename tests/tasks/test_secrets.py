"""A password in `env.yaml` reaches the task, and nothing that is shown or kept."""

import pytest

from pipeline_magic.errors import DefinitionError
from tests.harness import Project

SECRETS = ["pl4in-word", 'q"u\\ote5', "in-a-url", "from-the-shell", "90210777"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("secrets"))
    project.write(
        "env.yaml",
        r"""
        db: {password: pl4in-word, url: "postgresql://me:in-a-url@localhost/shop", pwd: 90210777}
        api_key: q"u\ote5
        """,
    )
    project.write(
        "pipeline.yaml",
        """
        - source: job.py
          product: {nb: out/job.ipynb, data: out/lengths.txt}
          params: &all
            given: ["{{db.password}}", "{{api_key}}", "{{db.url}}", "{{env.SHOP_TOKEN}}", "{{db.pwd}}"]
        - {source: bad.py, name: script, product: out/bad.ipynb, params: *all}
        - {source: steps.good, product: out/good.txt, params: *all}
        - {source: steps.fail, product: out/fail.txt, params: *all}
        - source: bad.sql
          product: out/bad.csv
          params: {word: "{{db.password}}"}
          client: {dotted_path: steps.database, word: "{{db.password}}"}
        - source: bad.sql
          name: no-client
          product: out/other.csv
          params: {word: x}
          client: {dotted_path: steps.refuse, <<: *all}
        """,
    )
    lengths = 'open(product["data"], "w").write(str([len(str(each)) for each in given]))'
    project.write("job.py", f"# %%\n{lengths}\nprint(*given)\ndisplay(given)")
    project.write("bad.py", "# %%\nraise ValueError(given)")
    project.write("bad.sql", 'SELECT * FROM "{{word}}"')
    project.write(
        "steps.py",
        """
        import logging
        def good(product, given): print(given), logging.warning("%s", given), product.write_text("made")
        def fail(product, given): raise ValueError(given)
        def database(word): return "sqlite://"
        def refuse(given): raise ValueError(given)
        """,
    )
    env = {"SHOP_TOKEN": "from-the-shell"}
    build = project.cli("build", "--json", "--keep-going", expect=1, env=env)
    project.edit("env.yaml", "90210777", "902107778")
    return project, build, project.cli("status", "--diff", env=env)


def test_the_task_gets_the_real_values(built):
    project, build, status = built
    assert (sorted(build.ran), len(build.names("failed"))) == (["good", "job"], 4)
    assert project.read("out/lengths.txt") == "[10, 8, 39, 14, 8]"
    assert "postgresql://me:***@localhost/shop" in project.read("out/job.ipynb")
    assert "parameter given changed" in status.out


@pytest.mark.parametrize("secret", SECRETS)
def test_it_is_in_no_message_product_or_stored_file(built, secret):
    project, build, status = built
    files = [file for name in ("out", ".pipeline-magic") for file in (project / name).rglob("*")]
    texts = {file.name: file.read_text("latin-1") for file in files if file.is_file()}
    assert "bad.partial.ipynb" in texts
    texts |= {"build": build.text, "status": status.text}
    bare = secret.replace("\\", "")
    assert [name for name, text in texts.items() if bare in text.replace("\\", "")] == []


def test_it_is_in_no_fault_of_the_definition(project):
    project.write("env.yaml", "password: pl4in-word")
    project.write("pipeline.yaml", "- {source: '{{password}}.py', product: a.csv}")
    with pytest.raises(DefinitionError, match=r"line 1: there is no file \*\*\*\.py"):
        project.context().status()
