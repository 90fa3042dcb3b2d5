"""The default method finds reasons that are known, for every kind of task and output."""

import networkx as nx
import pytest
import torch
import torch_geometric.nn as G

import gnnexplainer as gx
from gnnexplainer.methods.objective import Penalties
from tests.engine.truth import Net, assert_checks_are_real
from tests.methods.known import above, by_leaf, gather, graph, kept, star, summing

LEAVES = [0.0, 5.0, 0.1, -1.0, 4.0, 0.0, 0.2]
REASONS = {(0, 2), (0, 5)}


@pytest.mark.parametrize("scale", [1e-3, 1, 100, 1e6])
def test_the_reasons_are_found_however_sure_the_model_is(scale):
    data = star(LEAVES)
    (e,) = gx.explain(summing(above(7, scale)), data, nodes=[0])
    scores = by_leaf(e.edge_mask(), data)
    assert kept(e) == REASONS and e.check.ok
    assert scores[1] == 1 and scores[4] > scores[[2, 3, 6]].max()
    assert scores[[0, 5]].tolist() == [0, 0]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_precision(dtype):
    data = star(LEAVES)
    data.x = data.x.to(dtype)
    (e,) = gx.explain(summing(above(7)), data, nodes=[0])
    assert kept(e) == REASONS and e.check.ok and e.top_features == [0]


@pytest.mark.parametrize(
    ("head", "output", "label"),
    [
        (lambda x: x - 7, "binary", None),
        (lambda x: 7 - x, "binary", None),
        (lambda x: torch.cat([x * 0 + 9, x - 7], 1), "multilabel", 1),
        (lambda x: torch.cat([x * 0 + 9, 7 - x], 1), "multilabel", 1),
    ],
)
def test_a_logit_is_explained_on_the_side_that_it_is_on(head, output, label):
    (e,) = gx.explain(summing(head), star(LEAVES), nodes=[0], output=output, label=label)
    assert kept(e) == REASONS and e.check.ok


def test_a_named_label_gets_what_speaks_for_it():
    (e,) = gx.explain(summing(above(7)), star(LEAVES), nodes=[0], label=0)
    assert (e.label, e.predicted, kept(e)) == (0, 1, {(0, 4)})


@pytest.mark.parametrize("unit", [1e-3, 1e4, -1])
def test_a_regressor_is_explained_alike_in_any_unit(unit):
    data = star([0.0, 5.0, 0.1, -3.0, 4.0])
    one, other = (
        gx.explain(summing(lambda x, u=u: x * u), data, nodes=[0], output="regression")[0] for u in (1, unit)
    )
    assert kept(one) == kept(other) == {(0, 2), (0, 4), (0, 5)}
    assert by_leaf(one.edge_mask(), data).argsort(descending=True).tolist() == [1, 4, 3, 2, 0]
    torch.testing.assert_close(one.edge_mask(), other.edge_mask())


def test_where_effects_add_up_an_edge_against_the_label_ranks_between_its_reasons_and_idle_edges():
    data = star([2.0, 1.5, 1.0, -3.0, 0.01, 0.02, 0.0])
    (e,) = gx.explain(summing(above(1)), data, nodes=[0])
    scores = by_leaf(e.edge_mask(), data)
    assert scores[:3].min() > scores[3] > scores[[4, 6]].max()


def test_a_strong_edge_against_the_label_outranks_faint_reasons():
    data = star([3.0, -2.0, *[0.001] * 20])
    scores = by_leaf(gx.explain(summing(above(0)), data, nodes=[0])[0].edge_mask(), data)
    assert scores[0] > scores[1] > 2 * scores[2:].max()


@pytest.mark.parametrize("scale", [0.01, 100])
def test_how_sure_the_model_is_does_not_change_the_scores(scale):
    data = graph(nx.wheel_graph(9), torch.randn(9, 1))
    one, other = (
        gx.explain(summing(lambda x, s=s: above(-2, s)(x.sin()), hops=2), data, nodes=[1])[0]
        for s in (1, scale)
    )
    torch.testing.assert_close(one.edge_mask(), other.edge_mask(), atol=1e-4, rtol=0)


def test_a_decisive_edge_to_a_hub_of_another_class_ranks_first():
    shape = nx.star_graph(4)
    shape.add_edges_from((1, leaf) for leaf in range(5, 60))
    x = torch.zeros(60, 1)
    x[1] = 1
    (e,) = gx.explain(summing(above(0.1, 200), hops=1, how="mean"), graph(shape, x), nodes=[0], size=1)
    assert kept(e) == {(0, 1)} and e.scores[e.ranks == 0].min() == 1


def test_the_way_to_a_distant_reason_is_found():
    x = torch.zeros(40, 1)
    x[25] = 1
    (e,) = gx.explain(summing(above(0.5, 10), hops=3), graph(nx.balanced_tree(3, 3), x), nodes=[0])
    assert kept(e) == {(0, 2), (2, 8), (8, 25)}


def test_a_link_is_explained_from_both_ends():
    def decode(_, data):
        h = gather(data.x, data.edge_index)[:, 0]
        return h[data.edge_label_index[0]] * h[data.edge_label_index[1]] - 1

    data = graph(nx.Graph([(0, 2), (0, 3), (1, 4), (1, 5)]), [[0], [0], [2], [0], [0], [2]])
    (e,) = gx.explain(Net(decode), data, links=[(0, 1)], output="binary")
    assert kept(e) == {(0, 2), (1, 5)} and e.check.ok


def test_a_graph_is_explained_by_its_marked_bond():
    def run(_, data):
        return above(1, 5)(G.global_add_pool(data.x * gather(data.x, data.edge_index), data.batch))

    x = torch.zeros(12, 1)
    x[[1, 6, 7]] = 1
    graphs = [graph(nx.cycle_graph(12), x)]
    found = gx.explain(Net(run), graphs, graphs=[0])
    assert kept(found[0]) == {(6, 7)}
    assert_checks_are_real(Net(run), graphs, found)


def test_a_model_that_ignores_its_edges_gets_none():
    model = Net(lambda _, data: above(-1)(data.x + 0 * gather(data.x, data.edge_index)))
    (e,) = gx.explain(model, star(LEAVES), nodes=[0], size=4)
    assert e.size == 0 and e.check.ok and not e.edge_mask().any()


def test_a_gradient_that_is_not_finite_spoils_nothing():
    data = star(LEAVES)
    data.x = torch.cat([data.x, data.x * 0], 1)
    (e,) = gx.explain(summing(lambda x: above(7)(x[:, :1] + x[:, 1:].sqrt())), data, nodes=[0])
    assert e.edge_mask().isfinite().all() and e.feature_scores.isfinite().all() and e.check.ok


def test_a_model_without_a_gradient():
    model = summing(lambda x: above(7)(torch.from_numpy(x.numpy() * 1)))
    (e,) = gx.explain(model, star(LEAVES), nodes=[0])
    assert kept(e) == REASONS and e.top_features == [0]


@pytest.mark.parametrize("steps", [1, 2, 5, 40])
def test_any_number_of_steps(steps):
    assert kept(gx.explain(summing(above(7)), star(LEAVES), nodes=[0], steps=steps)[0]) == REASONS


def test_the_price_is_the_derivative_of_the_penalties():
    penalties, mask = Penalties(0.3, 0.7, 2.0), torch.linspace(0.1, 0.9, 9, requires_grad=True)
    differs = (torch.arange(9) % 2).float()
    (slope,) = torch.autograd.grad(penalties.cost(mask, differs).sum(), mask)
    torch.testing.assert_close(penalties.price(mask, differs), slope)


@pytest.mark.parametrize("leaves", [LEAVES, LEAVES * 6])
def test_effects_are_what_each_edge_adds_to_the_log_odds(leaves):
    data = star(leaves)
    (e,) = gx.explain(summing(above(7)), data, nodes=[0], signed=True)
    torch.testing.assert_close(by_leaf(e.edge_effect(), data), torch.tensor(leaves), atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["gnnexplainer", "random"])
def test_repeats_give_the_mean_and_spread_over_seeds(method):
    model, data = (
        summing(lambda x: above(0.5)(x.tanh()), hops=2),
        graph(nx.wheel_graph(8), torch.rand(8, 1) / 4),
    )
    runs = torch.stack(
        [gx.explain(model, data, nodes=[1], method=method, seed=s)[0].edge_mask() for s in (4, 5, 6)]
    )
    (e,) = gx.explain(model, data, nodes=[1], method=method, seed=4, repeats=3)
    torch.testing.assert_close(e.edge_mask(), runs.mean(0))
    torch.testing.assert_close(e.edge_spread(), runs.std(0))
    assert e.edge_spread().max() > 0


@pytest.mark.parametrize("method", ["gnnexplainer", "grad"])
def test_rounding_noise_is_not_blown_up_into_scores(method):
    data = graph(nx.barabasi_albert_graph(40, 3, seed=0), torch.ones(40, 4))
    found = gx.explain(G.GAT(4, 8, 2, 3), data, nodes=range(40), method=method)
    assert not any(e.size or e.edge_mask().any() for e in found)
