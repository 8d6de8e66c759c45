import pytest

from pipeline_magic.engine.events import NodeReport, RunResult
from pipeline_magic.views.reports import duration, run_table


def test_the_summary_gives_each_nodes_time_and_share_and_the_time_saved():
    result = RunResult(
        [
            NodeReport("load", "reused", recorded_seconds=90),
            NodeReport("fit", "ran", ["parameter depth changed"], 3.0),
            NodeReport("score", "ran", ["input `model` changed"], 1.0),
        ],
        seconds=4.0,
    )

    assert run_table(result).text().split("\n") == [
        "node   state      time  share  why",
        "load   = reused",
        "fit    ✓ ran     3.0 s    75%  parameter depth changed",
        "score  ✓ ran     1.0 s    25%  input `model` changed",
        "2 ran, 1 reused in 4.0 s. Reuse saved 1 min 30 s.",
    ]


def test_names_and_errors_stay_text():
    hostile = "<script>alert(1)</script>\x1b[2J"
    table = run_table(RunResult([NodeReport(hostile, "failed", [hostile], 1.0, error=ValueError())]))

    assert "<script>" not in table.html()
    assert "&lt;script&gt;" in table.html()
    assert "\x1b" not in table.text()


def test_a_long_summary_keeps_the_failure_in_view():
    nodes = [NodeReport(f"n{n}", "ran", seconds=1.0) for n in range(500)]
    nodes.append(NodeReport("culprit", "failed", ["it raised"], 0.1, error=ValueError()))

    lines = run_table(RunResult(nodes)).text().split("\n")

    assert len(lines) < 50
    assert any(line.startswith("culprit") for line in lines)


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.0002, "<1 ms"), (0.9996, "1.0 s"), (59.97, "1 min 0 s"), (7260, "2 h 1 min")]
)
def test_durations_round_into_the_next_unit(seconds, text):
    assert duration(seconds) == text
