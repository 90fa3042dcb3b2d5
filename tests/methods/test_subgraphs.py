"""The subgraph is connected, small, checked, and found even where the best scores fail."""

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.nn as G
from hypothesis import given
from hypothesis import strategies as st

import gnnexplainer as gx
from gnnexplainer.methods.growth import grow
from gnnexplainer.methods.segments import best_first
from gnnexplainer.methods.subgraph import choose
from gnnexplainer.problem import Slots
from tests.engine.truth import Net, assert_checks_are_real, random_graph, real_output
from tests.methods.known import above, gather, graph, kept, star, summing


def random_model(task):
    def run(layers, data):
        h = layers[0](data.x, data.edge_index)
        if task == "links":
            return h[data.edge_label_index[0]] * h[data.edge_label_index[1]]
        return G.global_add_pool(h, data.batch) if task == "graphs" else h

    return Net(run, G.GraphSAGE(4, 8, 2, 3))


@given(
    st.integers(0, 999),
    st.integers(0, 50),
    st.sampled_from(["nodes", "links", "graphs"]),
    st.sampled_from([None, 1, 3, 20]),
    st.sampled_from(["gnnexplainer", "grad", "distance", "random"]),
)
def test_every_size_on_the_curve_is_connected_and_really_evaluated(seed, edges, task, size, method):
    torch.manual_seed(seed)
    model, data = random_model(task), random_graph(14, edges, seed=seed, loops=True)
    data = [data] if task == "graphs" else data
    targets = {"nodes": [0, 1, 2], "links": [(0, 1), (2, 3)], "graphs": [0]}[task]
    found = gx.explain(
        model, data, **{task: targets}, size=size, method=method, features=False, output="multiclass"
    )
    assert_checks_are_real(model, data, found)
    for e in found:
        assert e.size <= (size or edges) and 0 <= e.scores.min(initial=0) <= e.scores.max(initial=0) <= 1
        for count in np.isfinite(e.curve).nonzero()[0]:
            shape = nx.Graph([*e.pairs(count).tolist(), *[(e.anchors[0], end) for end in e.anchors]])
            assert len(e.pairs(count)) == count and (not len(shape) or nx.is_connected(shape))
            output = real_output(model, data, task, e.target, e.edges[e.ranks < count])
            assert e.curve[count] == pytest.approx(float(output.softmax(0)[e.label].detach()), abs=1e-5)
            assert count != e.size or e.check.ok == (output.argmax() == e.label)


@given(st.integers(0, 999))
def test_the_best_edge_that_touches_the_subgraph_joins_next(seed):
    draw = np.random.default_rng(seed)
    owner, ends = np.sort(draw.integers(3, size=50)), draw.integers(15, size=(2, 50))
    scores = draw.permutation(50) / 50
    ranks, reach = grow(Slots(3, owner, np.arange(50), ends, np.arange(3)[:, None]), scores, 0 * owner, 12)
    for target in range(3):
        reached, order = {target}, []
        free = set((owner == target).nonzero()[0])
        while len(order) < 12 and (touching := [slot for slot in free if reached & set(ends[:, slot])]):
            order.append(max(touching, key=scores.__getitem__))
            reached |= set(ends[:, order[-1]])
            free.remove(order[-1])
        assert reach[target] == len(order) and ranks[order].tolist() == list(range(len(order)))
        assert sorted(ranks[owner == target]) == list(range((owner == target).sum()))


def test_rounding_noise_does_not_reorder_tied_scores():
    scores = np.repeat([0.25, 1.0, 0.5], 20) * (1 - 1e-6 * np.random.default_rng(0).random(60))
    assert best_first(scores, np.zeros(60, dtype=int)).tolist() == [*range(20, 60), *range(20)]


def test_a_given_size_is_not_padded_with_idle_edges():
    (e,) = gx.explain(summing(above(7)), star([0, 5, 0, 4, 0, 0]), nodes=[0], size=5)
    assert kept(e) == {(0, 2), (0, 4)}


def test_a_size_too_small_to_hold_says_so():
    (e,) = gx.explain(summing(above(7)), star([3, 3, 3]), nodes=[0], size=2)
    assert e.size == 2 and not e.check.ok and e.check.kept < 0.5 < e.check.full


def test_an_automatic_size_shows_why_where_no_edge_is_needed():
    (e,) = gx.explain(summing(above(-1)), star([0.01, 2, 0.02, 2, 0.01]), nodes=[0])
    assert e.curve[0] > 0.5 and kept(e) == {(0, 2), (0, 4)}


def test_an_automatic_size_grows_as_far_as_the_prediction_needs():
    model, data = summing(above(149.5)), star([1.0] * 400)
    found = gx.explain(model, data, nodes=[0])
    assert found[0].check.ok and 150 <= found[0].size <= 150 * 1.25
    assert_checks_are_real(model, data, found)


@pytest.mark.parametrize("searches", [True, False])
def test_the_search_mends_a_ranking_that_misleads(searches):
    (chunk,) = gx.Explainer(summing(above(5)), star([1, 1, 3, 1, 3, 1])).chunks(nodes=[0])
    leaves = chunk.problem.slots.ends.max(0)
    solution = choose(chunk.problem, chunk.goal, (1 / leaves).astype(np.float32), 2, searches)
    assert solution.ok[0] == searches
    assert set(leaves[solution.ranks < 2]) == ({3, 5} if searches else {1, 2})


def test_a_graphs_subgraph_is_in_the_component_that_matters_most():
    def run(_, data):
        return above(5)(G.global_add_pool(gather(data.x, data.edge_index), data.batch))

    shape = nx.disjoint_union(nx.path_graph(2), nx.cycle_graph(8))
    (e,) = gx.explain(Net(run), [graph(shape, [[1.2]] * 2 + [[1.0]] * 8)], graphs=[0])
    assert e.check.ok and e.pairs().min() >= 2


@pytest.mark.parametrize(("threshold", "in_pair"), [(10, True), (25, False)])
def test_a_small_component_is_chosen_only_if_it_holds(threshold, in_pair):
    def run(_, data):
        return above(threshold)(G.global_add_pool(gather(data.x, data.edge_index), data.batch))

    shape = nx.disjoint_union(nx.path_graph(2), nx.cycle_graph(14))
    (e,) = gx.explain(Net(run), [graph(shape, [[10.0]] * 2 + [[1.0]] * 14)], graphs=[0])
    assert e.check.ok and (kept(e) == {(0, 1)}) == in_pair


@pytest.mark.parametrize("size", [None, 2, 3])
def test_a_reason_in_each_of_two_components_gets_a_piece_in_each(size):
    def run(_, data):
        bonds = G.global_add_pool(data.x * gather(data.x, data.edge_index), data.batch)
        return above(2)(bonds.prod(1, keepdim=True))

    x = torch.zeros(10, 2)
    x[:2, 0] = x[4:6, 1] = 1
    salt = [graph(nx.disjoint_union_all(map(nx.path_graph, (4, 4, 2))), x)]
    found = gx.explain(Net(run), salt, graphs=[0], size=size)
    assert kept(found[0]) == {(0, 1), (4, 5)} and found[0].check.ok
    assert sorted(found[0].top_features) == [0, 1]
    assert_checks_are_real(Net(run), salt, found)


def pooled(head):
    """`head` of the sum of all messages in a graph."""
    return Net(lambda _, data: head(G.global_add_pool(gather(data.x, data.edge_index), data.batch)))


def test_pieces_that_do_not_hold_either_give_way_to_one_component():
    shape = nx.disjoint_union(nx.path_graph(2), nx.cycle_graph(8))
    graphs = [graph(shape, [[2.0]] * 2 + [[1.0]] * 8)]
    found = gx.explain(pooled(above(18.5)), graphs, graphs=[0], size=3)
    assert not found[0].check.ok and found[0].size == 3 and found[0].pairs().min() >= 2
    assert_checks_are_real(pooled(above(18.5)), graphs, found)


def test_a_stray_component_is_not_chosen_for_holding_as_no_edge_would():
    shape = nx.disjoint_union(nx.path_graph(2), nx.cycle_graph(200))
    (e,) = gx.explain(pooled(above(-1.5)), [graph(shape, [[0.2]] * 2 + [[0.01]] * 200)], graphs=[0])
    assert e.check.ok and e.pairs().min() >= 2


def test_an_automatic_size_stays_small_where_nothing_stands_out():
    (chunk,) = gx.Explainer(summing(above(-1)), star([1.0] * 20)).chunks(nodes=[0])
    scores = np.float32([1, *np.linspace(0.8, 0.7, 9), *[0.5] * 10])
    solution = choose(chunk.problem, chunk.goal, scores, None, True)
    assert solution.size[0] == 1 and solution.ok[0]


@pytest.mark.parametrize(("way", "size"), [([0.06], 3), ([0.06] * 5, 1)])
def test_an_automatic_size_takes_one_weak_edge_to_reach_a_fair_one_but_no_run_of_them(way, size):
    scores = np.float32([1, *way, 0.45, 0.02])
    path = graph(nx.path_graph(len(scores) + 1), torch.ones(len(scores) + 1, 1))
    (chunk,) = gx.Explainer(pooled(above(-1)), [path]).chunks(graphs=[0])
    assert choose(chunk.problem, chunk.goal, scores, None, True).size[0] == size


def test_a_model_that_only_counts_gets_the_edges_that_it_counts():
    x = torch.zeros(40, 1)
    x[[5, 11]] = 1
    model = summing(lambda h: above(0.5, 4)((h > 1.5).float()), hops=2)
    (e,) = gx.explain(model, graph(nx.balanced_tree(3, 3), x), nodes=[0])
    assert e.check.ok and kept(e) == {(0, 1), (1, 5), (0, 3), (3, 11)}


@pytest.mark.parametrize("size", [None, 3])
def test_a_subgraph_on_which_the_model_gives_nan_is_not_chosen(size):
    def run(_, data):
        total = gather(data.x, data.edge_index)
        return above(1)(total[:, :1] + 0 * (total[:, 1:] - 0.01).sqrt())

    data = graph(nx.star_graph(6), [[0, 1], [5, 0], [4, 0], [1, 0], [0.9, 0], [0.8, 0], [0.5, 1]])
    (e,) = gx.explain(Net(run), data, nodes=[0], size=size, signed=True)
    assert e.check.ok and (0, 6) in kept(e) and e.edge_mask().isfinite().all()
    c = gx.counterfactual(Net(run), data, nodes=[0])[0]
    assert not c.found or np.isfinite(c.after)
