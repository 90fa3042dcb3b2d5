from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gnnexplainer as gx
from gnnexplainer import datasets, models
from gnnexplainer.benchmarks import motifs
from gnnexplainer.benchmarks.motifs import MOTIFS, built, noisy
from gnnexplainer.layout import NODE
from tests import handmade

HOUSE, RING = MOTIFS["house"], MOTIFS["six-cycle"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def marked(graph, pins=(), x=None):
    graph = graph.copy()
    nx.set_node_attributes(graph, {node: number for number, node in enumerate(pins)}, "pin")
    if x is not None:
        nx.set_node_attributes(graph, dict(zip(graph, x, strict=True)), "x")
    return graph


def copies(graph, count, random, **options):
    return [built(graph, random, **options) for _ in range(count)]


def is_motif(prototype, graph):
    def same(ours, theirs):
        return ours["target"] == ("pin" in theirs)

    return nx.is_isomorphic(prototype.to_networkx(), graph, node_match=same)


def content(found):
    """All that prototypes say, but for the members' own numbers."""
    return [
        (p.label, p.coverage, p.edges, p.occurrence, p.features, repr(p), [vars(node) for node in p.nodes])
        for p in found
    ]


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize(
    "motif",
    [
        *MOTIFS.values(),
        nx.star_graph(5),
        marked(HOUSE, [4]),
        marked(RING, [0, 3]),
        nx.cycle_graph(5, nx.DiGraph),
    ],
)
def test_a_motif_comes_back_from_noisy_renumbered_copies(motif, single, random):
    (found,) = gx.prototypes([built(noisy(motif, random), random) for _ in range(50)], single=single)
    assert is_motif(found, motif)
    assert found.coverage == 1


@pytest.mark.parametrize("names", [("house", "six-cycle"), ("six-cycle", "house"), ("grid", "house")])
def test_both_motifs_of_a_noisy_mix_come_back(names):
    assert motifs.recovery(*names, trials=5) == {"exact": 1, "coverage": pytest.approx(0.7, abs=0.02)}


def test_two_clean_motifs_one_edge_apart_stay_apart(random):
    explanations = copies(MOTIFS["five-cycle"], 30, random) + copies(HOUSE, 70, random)
    first, second = gx.prototypes(explanations)
    assert is_motif(first, HOUSE) and is_motif(second, MOTIFS["five-cycle"])
    assert (first.coverage, sorted(second.positions)) == (0.7, list(range(30)))
    assert [p.coverage for p in gx.prototypes(explanations, limit=1)] == [0.7]
    assert [p.coverage for p in gx.prototypes(explanations, single=True)] == [1.0]


@pytest.mark.parametrize("motif", [marked(HOUSE, [2]), RING, nx.star_graph(4)])
def test_supports_are_what_the_mappings_show(motif, random):
    explanations = [built(noisy(motif, random), random) for _ in range(40)]
    (found,) = gx.prototypes(explanations)
    assert [explanations[at] for at in found.positions] == list(found.members)
    mapped = []
    for member, mapping in zip(found.members, found.mappings, strict=True):
        assert len(set(mapping.values())) == len(mapping)
        assert all(found.nodes[mapping[anchor]].target for anchor in member.anchors)
        mapped.append([{mapping.get(u), mapping.get(v)} for u, v in member.pairs().tolist()])
    for edge in found.edges:
        assert edge.support == np.mean([set(edge.ends) in edges for edges in mapped])
    for number, node in enumerate(found.nodes):
        assert node.support == np.mean([number in mapping.values() for mapping in found.mappings])


def test_targets_are_pinned_together(random):
    roof, floor = marked(HOUSE, [4]), marked(HOUSE, [0])
    first, second = gx.prototypes(copies(roof, 6, random) + copies(floor, 4, random))
    assert is_motif(first, roof) and is_motif(second, floor)


def test_a_links_ends_change_places_only_without_directed_edges(random):
    star = nx.star_graph(3)
    star.add_edge(3, 4)
    for graph, expected in (star, [1.0]), (nx.DiGraph(list(star.edges)), [0.5, 0.5]):
        found = gx.prototypes([built(marked(graph, ends), random) for ends in [(0, 4), (4, 0)] * 3])
        assert [p.coverage for p in found] == expected


def test_the_direction_of_edges_counts(random):
    out = nx.DiGraph([(0, 1), (0, 2), (0, 3)])
    first, second = gx.prototypes(copies(out, 6, random) + copies(out.reverse(), 4, random))
    assert is_motif(first, out) and is_motif(second, out.reverse())


def test_occurrence_counts_the_explanations_of_each_class_that_contain_it(random):
    explanations = copies(nx.cycle_graph(4), 5, random, label=2)
    explanations += copies(HOUSE, 3, random, label=0) + copies(RING, 9, random, label=0)
    ring, house, square = gx.prototypes(explanations)
    assert [p.label for p in (ring, house, square)] == [0, 0, 2]
    assert (ring.occurrence, square.occurrence) == ({0: 0.75, 2: 0}, {0: 0.25, 2: 1})
    assert "100% for class 2, 25% for class 0" in repr(square)


FEATURES = {
    "none": lambda random, count: None,
    "constant": lambda random, count: np.ones((count, 3)),
    "one-hot": lambda random, count: np.eye(3)[random.integers(3, size=count)],
    "integer": lambda random, count: random.integers(3, size=(count, 2)),
    "sparse": lambda random, count: (random.random((count, 500)) < 0.004).astype(np.float32),
    "real": lambda random, count: random.normal(size=(count, 4)),
}


@given(
    st.integers(0, 10**6), st.sampled_from(sorted(FEATURES)), st.integers(0, 2), st.booleans(), st.booleans()
)
def test_numbering_and_order_change_nothing(seed, features, pins, directed, single):
    random = np.random.default_rng(seed)
    graphs = []
    for _ in range(random.integers(1, 25)):
        graph = nx.gnm_random_graph(random.integers(2, 9), random.integers(10), random, directed)
        graphs.append(marked(graph, range(pins), FEATURES[features](random, len(graph))))
    results = []
    for _ in range(2):
        order = random.permutation(len(graphs)).tolist()
        found = gx.prototypes([built(graphs[at], random, label=at % 2) for at in order], single=single)
        results.append((content(found), [sorted(order[at] for at in p.positions) for p in found]))
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("features", FEATURES)
def test_features_that_mean_nothing_do_not_hide_a_motif(features, random):
    graphs = [marked(noisy(HOUSE, random), x=FEATURES[features](random, 5)) for _ in range(60)]
    (found,) = gx.prototypes([built(graph, random) for graph in graphs])
    assert is_motif(found, HOUSE) and found.coverage == 1


@pytest.mark.parametrize(
    ("encode", "names"),
    [
        (lambda kinds, random: np.eye(4)[kinds], ["C", "N", "O"]),
        (lambda kinds, random: np.c_[np.eye(4)[kinds][:, :3], random.normal(size=3)], ["C", "N", "O"]),
        (lambda kinds, random: np.c_[kinds, random.integers(9, size=(3, 3))], ["C=0", "C=1", "C=2"]),
    ],
)
def test_categories_tell_equal_structures_apart(encode, names, random):
    explanations = []
    for kinds in [[1, 2, 2]] * 7 + [[1, 0, 0]] * 3:
        e = built(marked(nx.star_graph(2), x=encode(kinds, random)), random)
        explanations.append(replace(e, layout=replace(e.layout, feature_names={NODE: "CNOS"})))
    first, second = gx.prototypes(explanations)
    assert sorted(node.name for node in first.nodes) == [names[1], names[2], names[2]]
    assert sorted(node.name for node in second.nodes) == [names[0], names[0], names[1]]
    assert [p.coverage for p in gx.prototypes(explanations, categories=[])] == [1]


def test_the_user_can_name_the_category_column(random):
    rows = [np.c_[random.normal(size=6), np.full(6, kind)] for kind in [0] * 7 + [5] * 3]
    explanations = [built(marked(RING, x=x), random) for x in rows]
    assert [p.coverage for p in gx.prototypes(explanations)] == [1]
    assert [p.nodes[0].name for p in gx.prototypes(explanations, categories=[1])] == [
        "feature 1=0",
        "feature 1=5",
    ]


@pytest.mark.parametrize("motif", [RING, nx.star_graph(5)])
def test_real_features_decide_where_the_structure_cannot(motif, random):
    truth = np.arange(6.0)[:, None]
    graphs = [marked(motif, x=truth + random.normal(scale=0.1, size=(6, 1))) for _ in range(40)]
    (found,) = gx.prototypes([built(graph, random) for graph in graphs])
    np.testing.assert_allclose(sorted(node.features for node in found.nodes), truth, atol=0.06)


def test_the_features_that_matter_to_a_group_and_to_its_class(random):
    def scored(graph, count, scores):
        return [replace(e, node_features={NODE: np.float32(scores)}) for e in copies(graph, count, random)]

    _, ring = gx.prototypes(scored(HOUSE, 3, [1, 0, 0]) + scored(RING, 1, [0, 0, 0.5]))
    assert ring.features == (("feature 2", 0.5),)
    assert ring.class_features == (("feature 0", 0.75), ("feature 2", 0.125))


def test_the_reference_is_nearest_to_the_mean_unless_it_is_named(random):
    explanations = [replace(built(HOUSE, random), embedding=np.float32([at])) for at in (0, 1, 4, 5, 9)]
    for single in False, True:
        assert gx.prototypes(explanations, single=single)[0].reference is explanations[2]
        assert (
            gx.prototypes(explanations, single=single, reference=explanations[4])[0].reference
            is explanations[4]
        )


def test_types_and_relations_are_kept():
    (found,) = gx.prototypes([replace(handmade.typed(), size=3) for _ in range(3)])
    assert sorted((node.type, node.target) for node in found.nodes) == [
        ("author", False),
        ("paper", False),
        ("paper", False),
        ("paper", True),
    ]
    assert sorted((edge.relation, edge.directed) for edge in found.edges) == [
        (handmade.WRITES, False),
        (handmade.WRITES, False),
        (handmade.CITES, True),
    ]
    assert all(
        tuple(found.nodes[end].type for end in edge.ends) == edge.relation[::2] for edge in found.edges
    )
    assert set(found.mappings[0]) == {("paper", 0), ("paper", 1), ("paper", 2), ("author", 0)}
    assert found.to_networkx().number_of_edges() == 5


def test_one_explanation_is_its_own_prototype(random):
    (found,) = gx.prototypes(built(marked(HOUSE, [4]), random))
    assert is_motif(found, marked(HOUSE, [4])) and {edge.support for edge in found.edges} == {1}


@pytest.mark.parametrize("pins", [(), (0,), (0, 1)])
def test_empty_explanations_are_a_group_of_their_own(pins, random):
    empty = copies(marked(nx.empty_graph(2), pins), 3, random)
    house, nothing = gx.prototypes(empty + copies(marked(HOUSE, pins), 7, random))
    assert (house.coverage, nothing.coverage, nothing.edges, len(nothing.nodes)) == (0.7, 0.3, (), len(pins))
    assert [p.edges for p in gx.prototypes(empty, single=True)] == [()]


def test_members_of_very_different_sizes(random):
    graphs = [HOUSE] * 10 + [nx.star_graph(3000)] * 4 + [nx.gnm_random_graph(80, 500, 0), nx.path_graph(2)]
    house, hub, *_ = gx.prototypes([built(graph, random) for graph in graphs])
    assert is_motif(house, HOUSE) and len(house.members) == 10
    assert is_motif(hub, nx.star_graph(64)) and len(hub.members) == 4


def test_bad_input_is_refused_with_its_cause(random):
    house, other = copies(marked(HOUSE, x=np.ones((5, 2))), 2, random)
    for error, cause, explanations, options in [
        (ValueError, "no explanations", [], {}),
        (TypeError, "result of explain or load, not int", [1], {}),
        (ValueError, "mix tasks", [house, built(marked(HOUSE, [0]), random)], {}),
        (ValueError, "different models", [house, replace(other, embedding=np.zeros(7))], {}),
        (ValueError, "different features", [house, built(marked(HOUSE, x=np.ones((5, 3))), random)], {}),
        (ValueError, "limit", [house], {"limit": 0}),
        (ValueError, "one of the explanations", [house], {"reference": other}),
        (ValueError, "two references", [house, other], {"reference": [house, other]}),
        (TypeError, r"as in found\[3\]", [house], {"reference": 0}),
        (ValueError, "from 0 to 1", [house], {"categories": [2]}),
        (ValueError, "types with features", [house], {"categories": {"atom": [0]}}),
        (TypeError, "list of feature columns", [house], {"categories": 0}),
    ]:
        with pytest.raises(error, match=cause):
            gx.prototypes(explanations, **options)


def test_a_regressors_prototype_gives_its_mean_value():
    checks = [gx.Check(full=value, kept=value, removed=0, ok=value > 2) for value in (2.0, 5.0)]
    (found,) = gx.prototypes([handmade.plain(output="regression", label=0, check=check) for check in checks])
    assert (found.value, found.holds) == (3.5, 0.5)
    assert "output 0" in found.title and "Mean value: 3.5" in repr(found)


def test_a_trained_model_shows_the_house_also_from_a_file(tmp_path):
    data = datasets.ba_shapes(base=100, motifs=30)
    model = models.train("paper", data, steps=500)
    found = gx.explain(model, data, nodes=torch.nonzero(data.y > 0)[:, 0], size=6)
    found.save(tmp_path / "found")
    before = gx.prototypes(found)
    assert any(motifs.contains(p, HOUSE) and p.coverage > 0.5 for p in before)
    np.testing.assert_equal(content(gx.prototypes(gx.load(tmp_path / "found"))), content(before))


@pytest.mark.parametrize(("name", "worst"), [("Benzene", 1), ("Mutagenicity", 3)])
def test_trained_models_show_the_known_chemistry(name, worst, public_data):
    molecules = datasets.load(name, public_data)[:2000]
    model = models.train("gin-3x32", molecules, steps=600)
    found = gx.prototypes(gx.explain(model, molecules, graphs=range(400), features=False))
    ((_, scores),) = motifs.showing(found, name)
    assert 1 <= scores["rank"] <= worst


def test_a_target_of_another_category_is_pinned_all_the_same(random):
    graphs = [marked(RING, [0], np.eye(2)[[kind, 0, 0, 0, 0, 0]]) for kind in (0, 0, 0, 1)]
    (found,) = gx.prototypes([built(graph, random) for graph in graphs], single=True)
    assert [mapping[e.target] for e, mapping in zip(found.members, found.mappings, strict=True)] == [0] * 4
    assert sorted(edge.support for edge in found.edges) == [0.75, 0.75, 1, 1, 1, 1]


@given(st.integers(0, 10**6), st.integers(1, 2), st.booleans())
def test_only_targets_map_onto_targets(seed, pins, single):
    random = np.random.default_rng(seed)
    graphs = [marked(noisy(RING, random), range(pins), FEATURES["one-hot"](random, 6)) for _ in range(6)]
    for found in gx.prototypes([built(graph, random) for graph in graphs], single=single):
        for member, mapping in zip(found.members, found.mappings, strict=True):
            assert {own for own, node in mapping.items() if found.nodes[node].target} == set(member.anchors)
