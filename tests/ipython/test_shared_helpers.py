from tests.harness import LOAD

CELLS = [
    LOAD,
    "%%node -> numbers\nnumbers = [1, 2, 3]",
    """
    %%node -> doubled
    def twice(x):
        return 2 * x

    def scaled(x):
        return x * len(numbers)

    def step(x):
        return x + 1

    doubled = [step(scaled(twice(n))) for n in numbers]
    """,
    """
    %%node -> total
    def step(x):
        return x + 100

    total = step(twice(sum(doubled)))
    """,
]


def test_a_statement_cells_own_helper_serves_later_cells_unless_it_needs_the_cell(project, start_kernel):
    project.notebook("work.ipynb", *CELLS)
    kernel = start_kernel(project.root, "work.ipynb")
    kernel.run_all(*CELLS)
    assert kernel.value("doubled, total, twice(4)") == ([7, 13, 19], 178, 8)
    assert "stays inside" in kernel.run("scaled(1)", fails=True).text

    project.cli("convert", "--all")
    assert project.run().reused == ["numbers", "doubled", "total"]

    kernel.restart()
    kernel.run_all(*CELLS[:2], CELLS[2].replace("2 * x", "3 * x"), CELLS[3])
    assert kernel.value("doubled, total") == ([10, 19, 28], 271)


def test_only_the_last_seed_counts_where_cells_have_no_ids(project, start_kernel):
    kernel = start_kernel(project.root)
    for source in (LOAD, "import random", "%%node\nrandom.seed(1)", "%%node -> x\nx = random.random()"):
        kernel.run(source)
    first = kernel.value("x")

    kernel.run("%%node\nrandom.seed(2)")
    assert kernel.value("context.compute('x')") != first
    kernel.run("%%node\nrandom.seed(1)  # again")

    assert kernel.value("context.run().reused") == ["x"]
    assert kernel.value("x") == first


def test_an_output_named_after_its_function_is_read_by_listing_it(project, start_kernel):
    kernel = start_kernel(project.root)
    kernel.run_all(LOAD, "%%node\ndef words():\n    return 'a b'")

    confused = kernel.run("%%node -> parts\nparts = words.split()", "c3", fails=True)
    assert "list that: `%%node words -> parts`" in confused.text

    kernel.run("%%node words -> parts\nparts = words.split()", "c3")
    assert kernel.value("parts, context.run().reused") == (["a", "b"], ["words", "parts"])
