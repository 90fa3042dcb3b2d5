"""Features are scored against draws from the data."""

import networkx as nx
import pytest
import torch

import gnnexplainer as gx
from tests.engine.truth import Net
from tests.methods.known import above, gather, graph, summing

RING = nx.cycle_graph(60)


def mostly_ones(width, column):
    """Random bits, but `column` is 1 everywhere except around node 0."""
    x = torch.randint(2, (60, width)).float()
    x[:, column] = 1
    x[[0, 1, 59], column] = 0
    return graph(RING, x)


@pytest.mark.parametrize("width", [6, 300])
@pytest.mark.parametrize("kind", ["float", "integer", "numpy"])
def test_a_decisive_zero_ranks_first_and_unused_features_score_zero(width, kind):
    def run(_, data):
        total = gather(1 - 4 * data.x[:, 3:4] + 2 * data.x[:, 1:2], data.edge_index)
        return above(0)(torch.from_numpy(total.numpy() * 1) if kind == "numpy" else total)

    data = mostly_ones(width, 3)
    data.x = data.x.long() if kind == "integer" else data.x
    (e,) = gx.explain(Net(run), data, nodes=[0])
    assert e.top_features == [3, 1] and e.feature_scores[3] == 1 and e.feature_scores.count_nonzero() == 2


def test_a_value_that_matters_for_being_the_mean():
    x = torch.randn(60, 4)
    x[[1, 59], 2] = 0
    model = Net(lambda _, d: above(0)(gather(1 - 3 * d.x[:, 2:3] ** 2 + 0.2 * d.x[:, :1], d.edge_index)))
    assert gx.explain(model, graph(RING, x), nodes=[0])[0].top_features == [2, 0]


def test_an_id_is_only_ever_replaced_by_another_id():
    table = torch.full((101,), torch.nan)
    table[[0, 100]] = torch.tensor([2.0, -2.0])
    model = Net(lambda _, d: above(0)(gather(table[d.x[:, 2], None], d.edge_index)))
    data = mostly_ones(4, 2)
    data.x = data.x.long() * 100
    assert gx.explain(model, data, nodes=[0])[0].top_features == [2]


def test_edge_features_are_scored():
    def run(_, data):
        messages = data.x[data.edge_index[0], :1] * data.edge_attr[:, 1:2]
        return above(0)(torch.zeros(60, 1).index_add(0, data.edge_index[1], messages))

    data = graph(RING, torch.rand(60, 2))
    data.edge_attr = torch.rand(120, 3)
    (e,) = gx.explain(Net(run), data, nodes=[0])
    assert e.top_edge_features == [1] and e.top_features == [0]


def test_a_constant_feature_explains_nothing():
    (e,) = gx.explain(summing(above(0)), graph(RING, torch.full((60, 3), 0.1)), nodes=[0])
    assert e.top_features == [] and not e.feature_scores.any()


def test_the_ranking_follows_the_weights_whatever_a_columns_unit():
    weights, units = torch.tensor([1.0, 27.0, 0.0, 9.0, 3.0]), torch.tensor([1e3, 1e-3, 1.0, 1.0, 50.0])
    x = (torch.arange(60)[:, None] % 2 * 2 - 1) * units
    model = summing(lambda h: above(0)(h @ (weights / units)[:, None]))
    assert gx.explain(model, graph(RING, x), nodes=[0], num_features=3)[0].top_features == [1, 3, 4]


@pytest.mark.parametrize("method", ["gnnexplainer", "paper", "grad", "random"])
def test_edges_are_the_same_without_features(method):
    model, data = summing(torch.nn.Linear(4, 3), hops=2), graph(nx.wheel_graph(9), torch.randn(9, 4))
    with_, without = (
        gx.explain(model, data, nodes=[2], method=method, features=on, steps=8)[0] for on in (True, False)
    )
    assert torch.equal(with_.edge_mask(), without.edge_mask()) and torch.equal(
        with_.subgraph, without.subgraph
    )
    assert without.feature_scores is None and with_.feature_scores.max() == pytest.approx(1, abs=0.5)


def test_features_of_slight_effect_are_not_named_beside_an_edge_feature_that_decides():
    def run(_, data):
        messages = data.edge_attr[:, :1] + 0.01 * data.x[data.edge_index[0]].sum(1, keepdim=True)
        return above(0)(torch.zeros(60, 1).index_add(0, data.edge_index[1], messages))

    data = graph(RING, torch.rand(60, 3))
    data.edge_attr = torch.rand(120, 2)
    (e,) = gx.explain(Net(run), data, nodes=[0])
    assert e.top_edge_features == [0] and e.top_features == [] and not e.feature_scores.any()
