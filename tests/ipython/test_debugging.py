"""Failures, the debugger, interrupts, and a module's node as a cell."""

import pytest

FAILING = "%%node rows -> share\ndef divide(rows):\n    count = len(rows) - 2\n    return 1 / count"


def debug(kernel, *commands):
    request = kernel.send("%debug", allow_stdin=True)
    for command in [*commands, "quit"]:
        kernel.client.get_stdin_msg(timeout=120)
        kernel.client.input(command)
    return kernel.collect(request).text


def test_a_failure_shows_the_users_lines_and_the_debugger_lands_there(kernel):
    kernel.run("%%node -> rows\nrows = ['x', 'y']")
    kernel.run(FAILING)
    for call in ("%pipeline run", "context.run()", "context.compute('share')", "%%node -> z\nz = share"):
        failure = kernel.run(call, fails=True)
        assert failure.error.startswith("ZeroDivisionError")
        assert "----> 4     return 1 / count" in failure.text
        assert "Fix `divide`" in failure.text
        assert "pipeline_magic/" not in failure.text
        assert "site-packages" not in failure.text
    assert "(['x', 'y'], 0)" in debug(kernel, "p rows, count")
    kernel.run("import inspect")
    assert kernel.value("inspect.getsource(divide)").strip() == FAILING.partition("\n")[2]

    kernel.run(FAILING.replace("- 2", "- 1"))
    assert kernel.value("context.run().ran") == ["divide", "z"]
    failure = kernel.run("%%node -> third\nindex = 2\nthird = rows[index]", fails=True)
    assert "----> 3     third = rows[index]" in failure.text
    assert "(['x', 'y'], 2)" in debug(kernel, "p rows, index")
    function = "context.pipelines['__default__'].only_nodes('third').nodes[0].func"
    assert "third = rows[index]" in kernel.value(f"inspect.getsource({function})")


def test_the_bar_is_live_and_an_interrupt_keeps_finished_nodes(kernel, project):
    kernel.run("import os, time")
    kernel.run("%%node\ndef quick(): return 1")
    kernel.run(
        "%%node\ndef slow(quick):\n    print('waiting', flush=True)\n    time.sleep(PAUSE)\n    return 2"
    )
    kernel.run("PAUSE = 150")
    request, bars = kernel.send("%pipeline run"), []
    while "waiting" not in (content := kernel.client.get_iopub_msg(timeout=120)["content"]).get("text", ""):
        assert "ename" not in content
        bars.append(content.get("data", {}).get("text/html", ""))
    assert '<progress max="2" value="1"' in "".join(bars)
    kernel.manager.interrupt_kernel()
    while (answer := kernel.client.get_shell_msg(timeout=120))["parent_header"]["msg_id"] != request:
        pass
    assert answer["content"]["ename"] == "KeyboardInterrupt"
    kernel.run("PAUSE = 0")
    assert kernel.value("context.run().ran, os.getcwd()") == (["slow"], str(project.root))


@pytest.fixture
def modular(project):
    project.write("conf/base/parameters.yml", "bonus: 1")
    project.write("src/shop/rates.py", "LOW = 2\nHIGH = 3")
    project.write("src/shop/pipelines/sales/__init__.py", "from .steps import create_pipeline")
    project.write(
        "src/shop/pipelines/sales/steps.py",
        """
        from functools import partial
        from math import (
            floor,
        )

        from pipeline_magic import Pipeline, node, pipeline

        from ...rates import (
            HIGH,
            LOW,
        )

        def _scaled(number):
            # Both rates apply.
            return floor(number * LOW * HIGH)

        def unrelated():
            return [1, 2]

        def price(costs, bonus):
            return [_scaled(cost) + bonus for cost in costs]

        def ends(values, pad):
            return {"first": values[0] + pad, "last": values[-1] + pad}

        def create_pipeline():
            count = node(len_of, "prices", "count")
            return Pipeline([
                node(unrelated, None, "costs"),
                node(price, {"costs": "costs", "bonus": "params:bonus"}, "prices", tags="money"),
                node(partial(ends, pad=1), "prices", {"first": "low", "last": "high"}),
                node(lambda prices: sum(prices), "prices", "total", name="add-up"),
                node(len_of, "costs", "cost_count"),
                node(len_of, "prices", "price_count"),
                node(len, "prices", "size"),
                pipeline([count], inputs="prices", namespace="eu"),
            ])

        def len_of(values):
            return len(values)
        """,
    )


def test_edit_gives_a_cell_that_runs_and_overrides_the_modules_node(modular, kernel):
    def cell_of(node):
        return kernel.run(f"%pipeline edit '{node}'").payloads[0]["text"]

    cell = cell_of("price")
    assert "# Both rates apply." in cell
    assert "unrelated" not in cell
    assert kernel.run(cell, "edit").shown("text/plain")[-1] == "[7, 13]"
    kernel.run(cell.replace("+ bonus", "- bonus"), "edit")
    assert kernel.value("context.compute('total')") == 16
    assert "price" in kernel.value("context.run(tags='money', force=True).ran")
    assert "already in this notebook" in kernel.run("%pipeline edit price", fails=True).error
    kernel.run("pass", "other", deleted=["edit"])
    assert kernel.value("context.compute('total')") == 20

    makers = "context.pipelines['__default__'].producers"
    for output, value in {"high": 14, "total": 20, "eu.count": 2, "cost_count": 2}.items():
        kernel.run(cell_of(kernel.value(f"{makers}[{output!r}][0].name")), "edit")
        assert kernel.value(f"bool({makers}[{output!r}][0].origin), context.compute({output!r})") == (
            True,
            value,
        )
    assert "Edit its module" in kernel.run("%pipeline edit len", fails=True).error
    assert "Did you mean `price`?" in kernel.run("%pipeline edit prise", fails=True).error
