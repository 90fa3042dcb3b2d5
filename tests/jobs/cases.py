"""Small jobs that any process can build alike. As a script, it runs one slowly into a checkpoint."""

import sys
import time
from dataclasses import fields

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GATConv, GCNConv, GraphSAGE, global_mean_pool, to_hetero
from torch_geometric.utils import to_undirected

import gnnexplainer as gx
from gnnexplainer.engine import engine
from gnnexplainer.jobs import job, running

# Many blocks of several chunks, each saved or sent back at once.
SMALL = [(job, "BLOCK", 16), (engine, "MOST_TARGETS", 5), (running, "LONGEST_TURN", 0.0)]


class Net(nn.Module):
    def __init__(self, task):
        super().__init__()
        self.task, self.first, self.second = task, GCNConv(4, 8), GATConv(8, 3)

    def forward(self, x, edge_index, batch=None, edge_label_index=None):
        out = self.second(self.first(x, edge_index).relu(), edge_index)
        if self.task == "general":
            return out - out.std(0).sort().values
        if self.task == "links":
            return (out[edge_label_index[0]] * out[edge_label_index[1]]).sum(-1)
        return global_mean_pool(out, batch) if self.task == "graphs" else out


def graph(nodes):
    data = Data(x=torch.randn(nodes, 4), edge_index=to_undirected(torch.randint(nodes, (2, 2 * nodes))))
    data.node_names = [f"n{number}" for number in range(nodes)]
    return data


def case(task):
    """A model, its data and the targets."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if task == "graphs":
            return Net(task), [graph(5 + number % 4) for number in range(20)], {"graphs": range(19, -1, -1)}
        if task == "typed":
            data = HeteroData({"a": {"x": torch.randn(20, 4)}, "b": {"x": torch.randn(9, 4)}})
            data["a", "to", "b"].edge_index = pairs = torch.randint(9, (2, 30))
            data["b", "rev_to", "a"].edge_index = pairs.flip(0)
            return to_hetero(GraphSAGE(4, 3, 1), data.metadata()), data, {"nodes": ("a", range(20))}
        targets = {
            "nodes": {"nodes": range(40)},
            "general": {"nodes": range(4), "features": False},
            "links": {"links": [(node, node + 7) for node in range(20)]},
        }
        return Net(task), graph(40), targets[task]


def assert_identical(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        for name in (field.name for field in fields(one) if field.name != "layout"):
            np.testing.assert_equal(getattr(one, name), getattr(other, name), err_msg=name)
        for name in ("node_counts", "edge_counts", "node_names"):
            assert getattr(one.layout, name) == getattr(other.layout, name)
        for name in ("x", "edge_index"):
            torch.testing.assert_close(getattr(one.layout, name), getattr(other.layout, name), rtol=0, atol=0)


if __name__ == "__main__":
    for setting in SMALL:
        setattr(*setting)
    solve, calls = job.solve, iter(range(99))
    # The parent kills this process while it hangs in its third chunk, in the middle of a block.
    job.solve = lambda *args: time.sleep(600) if next(calls) == 2 else solve(*args)
    model, data, targets = case("nodes")
    gx.explain(model, data, **targets, checkpoint=sys.argv[1])
