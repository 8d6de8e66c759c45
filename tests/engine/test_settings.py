"""What a node leaves behind in the process, or takes from the clock, in ways that its inputs do not show."""

import pytest

from tests.engine.stories import one_process  # noqa: F401


def test_a_style_or_option_set_in_one_node_does_not_reach_the_next(story):
    story.nodes("""
        import matplotlib.pyplot as plt
        import pandas as pd

        def styled():
            plt.rcParams["lines.linewidth"] = 9
            pd.set_option("display.precision", 1)
            return plt.rcParams["lines.linewidth"], pd.get_option("display.precision")

        def plain(styled_out):
            return plt.rcParams["lines.linewidth"], pd.get_option("display.precision")
    """)

    story.settle()

    assert (story.value("styled"), story.value("plain")) == ((9, 1), (1.5, 6))


def test_a_seed_set_in_one_node_does_not_reach_the_next(story):
    story.nodes("""
        import random

        def first():
            random.seed(0)
            return random.random()

        def second(first_out):
            return random.random()
    """)
    drawn = set()
    for _ in range(2):
        story.go(force=True)
        drawn.add((story.value("first"), story.value("second")))

    assert [len(set(values)) for values in zip(*drawn, strict=True)] == [1, 2]


def test_a_node_that_sets_an_environment_variable_always_runs(story, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "")
    story.nodes("""
        import os

        def switch():
            os.environ["SHOP_MODE"] = "fast"
            return 1
    """)
    story.go()

    assert story.why() == {"switch": "it sets an environment variable; do that in setup"}


@pytest.mark.parametrize(
    ("arguments", "body", "always"),
    [
        ("", "return pd.Timestamp(END)", True),
        ("params_period", "return pd.to_datetime(params_period['end'])", True),
        ("", "then = time.time() - 3600; return datetime.fromtimestamp(then)", True),
        ("params_start", "return pd.Timestamp(params_start)", False),
        ("", "start = time.time(); took = time.time() - start; print(time.gmtime(took)); return 1", False),
    ],
)
def test_the_date_is_noticed_behind_a_constant_a_parameter_or_a_variable(story, arguments, body, always):
    story.write("conf/base/parameters.yml", "period: {end: today}\nstart: 2024-01-01")
    imports = "import time\nfrom datetime import datetime\nimport pandas as pd\nEND = 'today'"
    story.nodes(f"{imports}\ndef when({arguments}): {body}")
    story.go()

    assert story.why() == ({"when": "it asks for the date or time"} if always else {})
