import random
from functools import partial

import pytest

from pipeline_magic.errors import DefinitionError
from pipeline_magic.graph import Pipeline, node, pipeline


def step(*values):
    return values


def names(pipe):
    return [member.name for member in pipe.nodes]


CLEAN = node(step, "raw", "table", name="clean", tags="prep")
TRAIN = node(step, ["table", "params:rate"], "model", name="train", tags="ml")
SCORE = node(step, ["model", "table"], "scores", name="score", tags=["ml", "report"])
PLOT = node(step, "table", "chart", name="plot", tags="report")
SHOP = pipeline([SCORE, TRAIN, PLOT, CLEAN])


def test_producers_come_first_and_otherwise_the_order_is_as_defined():
    assert names(SHOP) == ["clean", "train", "score", "plot"]


def test_inputs_and_outputs_are_the_loose_ends():
    assert SHOP.inputs() == {"raw", "params:rate"}
    assert SHOP.outputs() == {"scores", "chart"}
    assert SHOP.datasets() == SHOP.all_inputs() | SHOP.all_outputs()


def test_pipelines_combine_as_sets():
    one, other = pipeline([CLEAN, TRAIN]), pipeline([TRAIN, SCORE])
    for union in (one + other, one | other, sum([one, other]), pipeline([one, TRAIN, other])):
        assert names(union) == ["clean", "train", "score"]
    assert (names(one - other), names(one & other)) == (["clean"], ["train"])


def test_a_pipeline_made_twice_adds_up_to_itself():
    def create():
        return pipeline([node(lambda x: x, "a", "b"), node(partial(step, 1), "b", "c")])

    assert len((create() + create()).nodes) == 2


def test_a_bare_function_is_not_a_node():
    with pytest.raises(DefinitionError, match=r"Wrap it in node\(\)"):
        pipeline([step])


@pytest.mark.parametrize(
    "tagged",
    [
        pipeline([CLEAN], tags="new"),
        pipeline(pipe=[CLEAN], tags=["new"]),
        Pipeline([CLEAN], name="new"),
        Pipeline([CLEAN]).tag("new"),
        Pipeline([CLEAN]) + Pipeline([CLEAN.tag("new")]),
    ],
)
def test_a_pipelines_tags_join_its_nodes(tagged):
    assert [member.tags for member in tagged.nodes] == [{"prep", "new"}]


@pytest.mark.parametrize(
    ("method", "flag", "values", "selected"),
    [
        ("only_nodes", "node_names", ["plot", "clean"], "clean plot"),
        ("only_nodes_with_tags", "tags", ["prep", "ml"], "clean train score"),
        ("from_nodes", "from_nodes", ["train"], "train score"),
        ("to_nodes", "to_nodes", ["score"], "clean train score"),
        ("from_inputs", "from_inputs", ["params:rate"], "train score"),
        ("to_outputs", "to_outputs", ["chart", "model"], "clean train plot"),
    ],
)
def test_each_slice_selects_what_kedros_does(method, flag, values, selected):
    assert names(getattr(SHOP, method)(*values)) == names(SHOP.filter(**{flag: values})) == selected.split()


def test_slices_by_dataset_can_stop_at_its_neighbours():
    assert names(SHOP.only_nodes_with_inputs("raw")) == ["clean"]
    assert names(SHOP.only_nodes_with_outputs("scores")) == ["score"]


def test_different_flags_intersect():
    assert names(SHOP.filter(tags="report", from_nodes="train")) == ["score"]
    with pytest.raises(DefinitionError, match="holds no node"):
        SHOP.filter(tags="prep", from_nodes="train")


def test_every_misspelt_name_of_a_slice_is_reported_with_the_nearest():
    with pytest.raises(DefinitionError) as error:
        SHOP.filter(tags="reprot", to_nodes="trian", to_outputs="chrat")
    nearest = [problem.rpartition("mean ")[2] for problem in error.value.problems]
    assert nearest == ["`report`?", "`train`?", "`chart`?"]


def test_a_namespace_prefixes_names_datasets_and_parameters():
    moved = pipeline([TRAIN, node(step, "parameters", "log")], namespace="eu")
    assert names(moved) == ["eu.train", "eu.step"]
    assert moved.datasets() == {"eu.table", "params:eu.rate", "eu.model", "parameters", "eu.log"}


def test_listed_names_stay_out_of_the_namespace_or_are_renamed():
    moved = pipeline(
        SHOP, namespace="eu", inputs="raw", outputs={"chart": "map"}, parameters={"rate": "pace"}
    )
    assert (moved.inputs(), moved.outputs()) == ({"raw", "params:pace"}, {"map", "eu.scores"})


def test_a_namespace_can_leave_datasets_alone():
    moved = pipeline([CLEAN], namespace="eu", prefix_datasets_with_namespace=False)
    assert (names(moved), moved.datasets()) == (["eu.clean"], {"raw", "table"})


def test_a_namespace_slice_takes_nested_ones_but_not_longer_names():
    nested = pipeline(pipeline([CLEAN], namespace="fr"), namespace="eu")
    both = nested + pipeline([CLEAN], namespace="europe")
    assert names(both.filter(node_namespaces="eu")) == ["eu.fr.clean"]
    assert names(both.only_nodes_with_namespaces(["eu.fr"])) == ["eu.fr.clean"]


def test_every_wrong_remapping_is_reported():
    with pytest.raises(DefinitionError) as error:
        pipeline(SHOP, inputs=["table", "params:rate", "rwa"], outputs="raw", parameters="rat")
    assert len(error.value.problems) == 5


def test_one_function_used_twice_gets_distinct_names_in_any_order():
    first, second = node(step, "a", "b"), node(step, "b", "c")
    for pipe in (pipeline([first, second]), pipeline([second]) + pipeline([first])):
        assert names(pipe) == ["step__b", "step__c"]
        assert names(pipe.only_nodes("step__c")) == ["step__c"]


def test_a_chain_of_ten_thousand_nodes_meets_no_recursion_limit():
    chain = pipeline([node(step, f"d{n}", f"d{n + 1}", name=f"n{n}") for n in reversed(range(10_000))])
    order = [f"n{n}" for n in range(10_000)]
    assert names(chain) == names(chain.to_outputs("d10000")) == names(chain.from_nodes("n0")) == order


def test_order_and_slices_agree_with_reachability_on_random_graphs():
    rng = random.Random(1)
    for _ in range(50):
        reads, above = {}, {}
        for name in map(str, range(rng.randint(1, 12))):
            reads[name] = [earlier for earlier in above if rng.random() < 0.25]
            above[name] = {name}.union(*(above[parent] for parent in reads[name]))
        nodes = [node(step, [f"d{n}" for n in reads[name]], f"d{name}", name=name) for name in reads]
        pipe = pipeline(rng.sample(nodes, len(nodes)))
        start, end = rng.choices(list(reads), k=2)
        below = {name for name in above if start in above[name]}
        for part, expected in [
            (pipe, set(reads)),
            (pipe.to_nodes(end), above[end]),
            (pipe.to_outputs(f"d{end}"), above[end]),
            (pipe.from_nodes(start), below),
            (pipe.from_inputs(f"d{start}"), below - {start}),
            (pipe.from_nodes(start) & pipe.to_nodes(end), below & above[end]),
        ]:
            order = names(part)
            assert sorted(order) == sorted(expected)
            assert all(set(reads[name]).isdisjoint(order[index:]) for index, name in enumerate(order))


def test_unnamed_nodes_with_the_same_datasets_still_get_distinct_names():
    both = Pipeline([node(lambda x: print(x), "a", None), node(lambda x: len(x), "a", None)])

    assert [each.name for each in both.nodes] == ["lambda__a", "lambda__a__2"]


def test_nodes_that_differ_only_in_a_keyword_default_are_both_kept():
    both = Pipeline(node(lambda x, *, k=k: print(x, k), "a", None) for k in (1, 2))

    assert len(both.nodes) == 2
