"""Nodes that use real libraries are reused, and still notice edits. Cases are as in test_code_edits."""

import pytest

from tests.fingerprint.test_code_driver import MODES, Story, both_ways
from tests.fingerprint.test_code_edits import OWN, check_edit, tell

EDITS = {
    "vectorize": ("helper `h` changed", """
        import numpy as np
        @np.vectorize
        def h(x): return <<1|2>>
        def f(): return int(h([0])[0])
    """),
    "frompyfunc": ("helper `h` changed", """
        import numpy as np
        h = np.frompyfunc(lambda x: <<1|2>>, 1, 1)
        def f(): return h(0)
    """),
    "global_frame": ("global `T` changed", """
        import pandas as pd
        T = pd.DataFrame({"a": pd.Categorical(["x"]), "k": [<<1|2>>]})
        T["t"] = pd.to_datetime(["2020"], utc=True)
        def f(): return int(T.groupby("a", observed=True).k.sum().loc["x"] + 0 * T.loc[0, "t"].year)
    """),
    "query": ("global `LIMIT` changed", """
        import pandas as pd
        LIMIT = <<1|2>>
        def f(): return len(pd.DataFrame({"a": [0, 1]}).query("a < @LIMIT"))
    """),
    "query_in_a_constant": ("global `LIMIT` changed", """
        import pandas as pd
        LIMIT, RULES = <<1|2>>, {"small": "a < @LIMIT"}
        def f(): return len(pd.DataFrame({"a": [0, 1]}).query(RULES["small"]))
    """),
    "accessor": (None, """
        import pandas as pd
        import shop.@a
        def f(): return pd.DataFrame().magic.k()
        # file: @a
        import pandas as pd
        if "magic" in vars(pd.DataFrame): del pd.DataFrame.magic
        @pd.api.extensions.register_dataframe_accessor("magic")
        class Magic:
            def __init__(self, frame): pass
            def k(self): return <<1|2>>
    """),
    "sparse_matrix": ("global `M` changed", """
        from scipy import sparse
        M = sparse.csr_matrix(([<<1|2>>], [0], [0, 1]))
        def f(): return int(M.max())
    """),
    "long_seed": ("global `rng` changed", """
        import numpy as np
        SEED = <<122807528840384100672342137672332424406|122807528840384100672342137672332424407>>
        rng = np.random.default_rng(SEED)
        def f(): return rng.bit_generator.seed_seq.entropy % 10 - 5
    """),
    "unseeded_generator": (OWN, """
        import numpy as np
        rng = np.random.default_rng()
        def f(): return <<1|2>> + int(rng.random()) + int(np.random.rand())
    """),
    "own_estimator": ("class `Scale` changed", """
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.linear_model import LinearRegression
        from sklearn.pipeline import make_pipeline
        class Scale(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None, sample_weight=None): return self
            def transform(self, X): return [[x / <<1|2>>] for x, in X]
        def f(): return round(make_pipeline(Scale(), LinearRegression()).fit([[0], [1]], [0, 1])[-1].coef_[0])
    """),
    "global_estimator": ("global `MODEL` changed", """
        from sklearn.base import clone
        from sklearn.ensemble import RandomForestRegressor
        MODEL = RandomForestRegressor(<<1|2>>, n_jobs=2)
        def f(): return len(clone(MODEL).fit([[0], [1]], [0, 1]).estimators_)
    """),
    "figure": (OWN, """
        import matplotlib.pyplot as plt
        import seaborn as sns
        def f():
            figure, axes = plt.subplots()
            sns.scatterplot(x=[0] * <<1|2>>, y=0, ax=axes)
            plt.close(figure)
            return len(axes.collections[0].get_offsets())
    """),
    "colormap": ("helper `COLORS` changed", """
        from matplotlib.colors import ListedColormap
        COLORS = ListedColormap([(<<0.25|0.5>>, 0, 0)])
        def f(): return int(4 * COLORS(0)[0])
    """),
    "polars_expression": ("global `E` changed", """
        import polars as pl
        E = pl.col("a") + <<1|2>>
        def f(): return pl.DataFrame({"a": [0]}).select(E).item()
    """),
}  # fmt: skip

POLARS_FUNCTION = """
    import polars as pl
    def h(x): return <<1|2>>
    E = pl.col("a").map_elements(h, return_dtype=pl.Int64)
    def f(): return pl.DataFrame({"a": [0]}).select(E).item()
"""


@pytest.fixture(scope="module", params=MODES)
def seen(request, tmp_path_factory):
    sources = {name: source for name, (_, source) in EDITS.items()} | {"udf": POLARS_FUNCTION}
    return tell(tmp_path_factory.mktemp("libraries"), request.param, sources)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reruns_the_node_and_undoing_it_is_free(seen, name):
    check_edit(seen, name, EDITS[name][0])


def test_a_function_hidden_in_a_polars_expression_is_never_stale(seen):
    assert [each.values["udf"] for each in seen] == [1, 1, 2, 1]


@both_ways
def test_a_new_version_of_a_library_or_its_requirement_reruns_its_users(
    project, mode, tmp_path, put_on_path, monkeypatch
):
    site = tmp_path / "site-packages"

    def install(name, version, requires=""):
        (site / f"{name}.dist-info").mkdir(parents=True, exist_ok=True)
        (site / f"{name}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
        (site / f"{name}.py").write_text("K = 1")

    install("toplib", "1.0", "Requires-Dist: baselib>=1\nRequires-Dist: extralib; extra == 'all'\n")
    install("baselib", "1.0")
    install("extralib", "1.0")
    put_on_path(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    story = Story(project, mode)
    source = "def f():\n    import toplib\n    return toplib.K\ndef g(): return 2"
    story.module("one", source, "f, None, 'a'", "g, None, 'b'")
    story.run()
    install("extralib", "2.0")
    assert story.run().why == {}
    install("baselib", "1.10")
    assert story.run().why == {"f": ["baselib went from 1.0 to 1.10"]}
    install("toplib", "2.0.1", "Requires-Dist: baselib\n")
    after = story.run()
    assert (after.why, after.values) == ({"f": ["toplib went from 1.0 to 2.0.1"]}, {"a": 1, "b": 2})
