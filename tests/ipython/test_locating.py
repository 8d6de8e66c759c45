"""Which notebook a kernel runs: its tags, its name, and its place among the project's pipelines."""

from tests.harness import LOAD, Tagged

CLEAN = "def clean():\n    return 1"
SHOW = "print(sorted(context.pipelines), context.run().ran)"


def test_tags_come_from_the_one_notebook_whose_cells_are_running(project):
    project.notebook("notebooks/other.ipynb", LOAD, "x = 2", CLEAN, Tagged("def extra(): return 2"))
    project.write("notebooks/damaged.ipynb", "{")
    project.notebook("notebooks/sales.ipynb", LOAD, "x = 1", Tagged(CLEAN), "def extra(): return 2", SHOW)
    assert "['__default__', 'sales'] ['clean']" in project.execute("notebooks/sales.ipynb")[-1].text


def test_notebooks_that_disagree_about_a_tag_are_named(project):
    project.notebook("a.ipynb", LOAD, Tagged(CLEAN))
    project.notebook("b.ipynb", LOAD, CLEAN)
    error = project.execute("a.ipynb", allow_errors=True)[-1].error
    assert "ambiguous" in error
    assert "a.ipynb and b.ipynb" in error


def test_a_kernel_in_the_root_finds_its_notebook_in_notebooks(project, kernel):
    project.notebook("notebooks/01 sales.ipynb", LOAD, Tagged(CLEAN))
    kernel.run("context.pipelines")
    kernel.run(CLEAN)
    assert "'nb_01_sales'] ['clean']" in kernel.run(SHOW).text


def test_a_renamed_notebook_is_known_by_its_cells(project, start_kernel):
    cells = [LOAD, Tagged(CLEAN)]
    untitled = project.notebook("Untitled.ipynb", *cells)
    kernel = start_kernel(project.root, "Untitled.ipynb")
    kernel.run_all(*cells)
    assert "Untitled" in kernel.value("list(context.pipelines)")
    untitled.rename(project / "sales.ipynb")
    assert "sales" in kernel.value("list(context.pipelines)")
    project.notebook("Untitled.ipynb")
    assert "sales" in kernel.value("list(context.pipelines)")


def test_live_cells_replace_their_own_module_and_join_the_others(project, start_kernel):
    cells = [
        LOAD,
        "%%params\nrate: 2",
        "%%node params:rate -> a\ndef clean(r): return r",
        "%%node -> old\nold = 0",
    ]
    project.notebook("notebooks/first.ipynb", *cells)
    project.notebook(
        "notebooks/second.ipynb", LOAD, "%%node a -> b --name clean_b\ndef clean(a): return a * 10"
    )
    project.cli("convert", "--all")
    kernel = start_kernel(project / "notebooks", "first.ipynb")
    kernel.run_all(*cells[:3])
    kernel.run("%%params\nrate: 3", "c2")
    assert kernel.value("context.run().ran, catalog.load('b')") == (["clean", "clean_b"], 30)
    assert "Save it" in kernel.run("%pipeline convert --all").text


def test_two_notebooks_may_each_define_clean(project, start_kernel):
    cells = {name: [LOAD, f"%%node -> {name}_rows\ndef clean(): return {name!r}"] for name in ("a", "b")}
    for name in cells:
        project.notebook(f"{name}.ipynb", *cells[name])
    kernels = {name: start_kernel(project.root, f"{name}.ipynb") for name in cells}
    for ran in (["clean"], []):
        for name, kernel in kernels.items():
            kernel.run_all(*cells[name])
            assert kernel.value(f"context.run().ran, catalog.load('{name}_rows')") == (ran, name)


def test_the_notebook_is_found_among_copies_and_files_that_cannot_be_read(project, start_kernel):
    project.write("torn.ipynb", "{")
    kernel = start_kernel(project.root)
    assert "torn.ipynb is not a valid notebook" in kernel.run(LOAD).text + kernel.run("k = 0").text
    injected = "# Parameters\nk = 1"
    path = project.notebook("2024 données.ipynb", LOAD, "k = 0", Tagged(CLEAN.replace("\n", "\r\n")))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    # As papermill writes it while it runs the notebook.
    project.notebook("out.ipynb", LOAD, "k = 0", injected, Tagged(CLEAN))
    project.edit(
        "out.ipynb", '"kernelspec"', '"papermill": {"input_path": "a", "output_path": "b"}, "kernelspec"'
    )
    assert kernel.run(injected).text == ""
    kernel.run("context.pipelines")
    kernel.run(CLEAN)
    assert "['__default__', 'nb_2024_donnees'] ['clean']" in kernel.run(SHOW).text
