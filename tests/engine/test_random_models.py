"""Random models on random, awkward graphs, held against real deletion."""

import torch
import torch_geometric.nn as G
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import Linear
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, degree, remove_self_loops, sort_edge_index

import gnnexplainer as gx
from tests.engine.stock import CONVOLUTIONS, D
from tests.engine.truth import Net, assert_checks_are_real, assert_masks_are_deletions

LAYERS = ["GCNConv", "SAGEConv", "GATConv", "GATv2Conv", "GINConv", "GINEConv", "TransformerConv", "ChebConv"]
LAYERS += [
    "APPNP",
    "RGCNConv",
    "EdgeConv",
    "ARMAConv",
    "GatedGraphConv",
    "NNConv",
    "ClusterGCNConv",
    "MFConv",
]


def neighbour_mean(h, index):
    total = torch.zeros_like(h).index_add(0, index[1], h[index[0]])
    return total / torch.bincount(index[1], minlength=len(h)).clamp(min=1)[:, None]


def inverse_degree(h, index):
    inverse = degree(index[0], len(h)).pow(-0.5)
    inverse[inverse == torch.inf] = 0
    return h * inverse.view(-1, 1)


STEPS = [
    lambda h, index: h.relu(),
    lambda h, index: h.t().contiguous().tanh().t(),
    lambda h, index: torch.cat(h.chunk(2, 1)[::-1], 1),
    lambda h, index: (
        h.view(-1, 2, 2).transpose(0, 1).reshape(-1, 2).softmax(1).view(2, -1, 2).transpose(0, 1).flatten(1)
    ),
    lambda h, index: h.scatter_reduce(0, index[1:].t().expand(-1, D), h[index[0]], "amin"),
    lambda h, index: h.scatter_reduce(0, index[1:].t().expand(-1, D), h[index[0]], "mean"),
    lambda h, index: neighbour_mean(h, sort_edge_index(index, num_nodes=len(h))),
    lambda h, index: neighbour_mean(
        h, add_self_loops(remove_self_loops(index)[0], num_nodes=len(h))[0].flip(0)
    ),
    lambda h, index: h - h.mean(0),
    inverse_degree,
]


@st.composite
def graphs(draw):
    """With loops, repeats and isolated nodes; often with as many nodes as edges, or as features."""
    nodes = draw(st.sampled_from([1, 2, D, D, 7, 11]))
    count = draw(st.sampled_from([0, 1, 2, D, nodes, nodes, 3 * nodes]))
    random = torch.Generator().manual_seed(draw(st.integers(0, 999)))
    index = torch.randint(nodes, (2, count), generator=random)
    attributes = {
        "edge_attr": torch.rand(count, 2, generator=random),
        "edge_weight": torch.rand(count, generator=random) + 0.5,
        "edge_type": torch.randint(2, (count,), generator=random),
    }
    if draw(st.booleans()):
        index = torch.cat([index, index.flip(0)], 1)
        attributes = {key: torch.cat([value, value]) for key, value in attributes.items()}
    return Data(x=torch.randn(nodes, D, generator=random), edge_index=index, **attributes)


@st.composite
def models(draw, task):
    names = draw(st.lists(st.sampled_from(LAYERS), min_size=1, max_size=2))
    steps = [draw(st.sampled_from(STEPS)) for _ in names]
    skip, pool = (
        draw(st.booleans()),
        draw(st.sampled_from([G.global_add_pool, G.global_mean_pool, G.global_max_pool])),
    )

    def run(layers, data):
        h = data.x
        for layer, step in zip(layers[1:], steps, strict=True):
            h = step(layer(data.clone().update({"x": h})), data.edge_index) + (h if skip else 0)
        if task == "links":
            return (h[data.edge_label_index[0]] * h[data.edge_label_index[1]]).sum(-1)
        return layers[0](pool(h, data.batch) if task == "graphs" else h)

    with torch.random.fork_rng():
        torch.manual_seed(draw(st.integers(0, 99)))
        return Net(run, Linear(D, D), *(CONVOLUTIONS[name][1]() for name in names))


@settings(max_examples=90)
@given(st.data(), st.sampled_from(["nodes", "links", "graphs"]), st.sampled_from([None, False, True]))
def test_masks_and_checks_equal_real_deletion(source, task, undirected):
    model, data = source.draw(models(task)), source.draw(graphs())
    last = data.num_nodes - 1
    targets = {task: {"nodes": [last, 0, last], "links": [(0, last), (last, last)], "graphs": [1, 0]}[task]}
    if task == "graphs":
        data = [data, source.draw(graphs())]
    assert_masks_are_deletions(model, data, 2e-5, rounds=2, undirected=undirected, **targets)
    assert_checks_are_real(model, data, gx.explain(model, data, **targets, undirected=undirected, steps=2))
