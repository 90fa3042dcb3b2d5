"""The other methods give what their definitions say."""

import networkx as nx
import pytest
import torch
import torch_geometric.nn as G

import gnnexplainer as gx
from gnnexplainer.methods import METHODS
from tests.methods.known import above, by_leaf, graph, kept, star, summing


def test_grad_is_the_size_of_the_gradient():
    data = star([1.0, -4.0, 2.0, 0.0])
    data.x = torch.cat([data.x, data.x * 0], 1)
    model = summing(lambda x: above(-3)(x[:, :1] - 0.25 * x[:, 1:]))
    (e,) = gx.explain(model, data, nodes=[0], method="grad")
    assert by_leaf(e.edge_mask(), data).tolist() == [0.25, 1, 0.5, 0]
    assert e.feature_scores.tolist() == [1, 0.25]


def test_paper_keeps_the_edges_and_features_that_the_prediction_needs():
    data = star([0.0, 5.0, -1.0, 4.0])
    data.x = torch.cat([data.x, torch.ones(5, 1)], 1)
    (e,) = gx.explain(summing(above(7)), data, nodes=[0], method="paper", size=2)
    scores = by_leaf(e.edge_mask(), data)
    assert kept(e) == {(0, 2), (0, 4)} and scores[[1, 3]].min() > 0.9 and scores[2] < 0.1
    assert e.feature_scores[0] == 1 and e.feature_scores[1] < 0.1


def test_attention_is_the_layers_own_averaged_over_heads():
    model, data = G.GATConv(1, 2, heads=3, concat=False, add_self_loops=False), star([1.0, -4.0, 2.0])
    data.edge_index = data.edge_index[:, data.edge_index[1] == 0]
    weights = model(data.x, data.edge_index, return_attention_weights=True)[1][1].mean(1).detach()
    (e,) = gx.explain(model, data, nodes=[0], method="attention")
    torch.testing.assert_close(e.edge_mask(), weights)
    assert e.feature_scores is None


def test_attention_needs_a_model_that_has_some():
    with pytest.raises(ValueError, match="attention"):
        gx.explain(summing(above(0)), star([1.0]), nodes=[0], method="attention")


def test_distance_falls_with_each_hop():
    data = graph(nx.path_graph(6), torch.ones(6, 1))
    (e,) = gx.explain(summing(above(0), hops=3), data, nodes=[0], method="distance")
    outward = data.edge_index[0] < data.edge_index[1]
    assert e.edge_mask()[outward].tolist() == pytest.approx([1, 1 / 3, 1 / 5, 0, 0])


def test_random_scores_are_uniform_and_follow_the_seed():
    model, data = summing(above(0)), star([1.0] * 2000)
    runs = [
        by_leaf(gx.explain(model, data, nodes=[0], method="random", seed=s)[0].edge_mask(), data)
        for s in (0, 1)
    ]
    assert (runs[0].sort().values - torch.linspace(0, 1, 2000)).abs().max() < 0.04
    assert torch.corrcoef(torch.stack(runs))[0, 1].abs() < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_same_alone_and_in_any_edge_order(method):
    model, data = G.GAT(4, 8, 2, 3), graph(nx.gnm_random_graph(20, 30, seed=0), torch.randn(21, 4))
    order, options = torch.randperm(60), {"method": method, "steps": 12}
    found = gx.explain(model, data, nodes=range(21), **options)
    for node in (3, 11, 20):
        (e,) = gx.explain(model, (data.x, data.edge_index[:, order]), nodes=[node], **options)
        torch.testing.assert_close(e.edge_mask(), found[node].edge_mask()[order], atol=1e-4, rtol=0)
        assert kept(e) == kept(found[node]) and e.top_features == found[node].top_features
