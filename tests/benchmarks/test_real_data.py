"""Trained models on public data: each check is what the model itself gives on the pruned graph."""

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import gnnexplainer as gx
from gnnexplainer import datasets, models


def assert_checks(e, probabilities, edge_index):
    """`probabilities(edge_index)` are those of the target's classes."""
    rest = torch.isin(torch.arange(edge_index.shape[1]), e.subgraph, invert=True)
    with torch.no_grad():
        full, kept, removed = (probabilities(edge_index[:, part]) for part in (slice(None), e.subgraph, rest))
    expected = [float(each[e.label]) for each in (full, kept, removed)]
    assert [e.check.full, e.check.kept, e.check.removed] == pytest.approx(expected, abs=1e-4)
    assert e.label == full.argmax() and e.check.ok == (kept.argmax() == e.label)


def test_all_of_coras_test_nodes(public_data):
    data, model = datasets.load("Cora", public_data), models.checkpoint("Cora", public_data)
    found = gx.explain(model, data, nodes=data.test_mask.nonzero()[:, 0].tolist())
    assert len(found) == 1000 and np.mean([e.check.ok for e in found]) > 0.95
    # The first layer's linear map sees no edge, so it is applied once and not 3,000 times.
    x, model.convs[0].lin = model.convs[0].lin(data.x).detach(), torch.nn.Identity()
    for e in found:
        assert_checks(e, lambda edges, e=e: model(x, edges)[e.target].softmax(0), data.edge_index)


def test_links_of_cora(public_data):
    task = datasets.hold_out_links(datasets.load("Cora", public_data))
    model, data = models.train("link-2x64", task, steps=25), Data(x=task.x, edge_index=task.edge_index)
    pairs = [tuple(pair) for pair in task.edge_label_index[:, task.test_mask].T[::100].tolist()]
    for e in gx.explain(model, data, links=pairs, output="binary"):

        def probabilities(edges, e=e):
            logit = model(data.x, edges, torch.tensor(e.target)[:, None])
            return torch.cat([-logit, logit]).sigmoid()

        assert_checks(e, probabilities, data.edge_index)


def test_500_molecules(public_data):
    graphs = datasets.load("Mutagenicity", public_data)
    model = models.train("gin-3x32", graphs, steps=300)
    assert models.accuracy(model, graphs) > 0.7
    found = gx.explain(model, graphs, graphs=range(500))
    for e, graph in zip(found, graphs[:500], strict=True):
        assert_checks(e, lambda edges, graph=graph: model(graph.x, edges)[0].softmax(0), graph.edge_index)
