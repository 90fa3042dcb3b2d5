"""Small models whose reasons are known."""

import networkx as nx
import torch
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx, scatter

from tests.engine.truth import Net


def gather(x, edge_index, how="sum"):
    return scatter(x[edge_index[0]], edge_index[1], dim_size=len(x), reduce=how)


def graph(shape, x):
    """An undirected graph whose nodes are numbered as in `shape`."""
    ordered = nx.empty_graph(len(x))
    ordered.add_edges_from(shape.edges)
    return Data(x=torch.as_tensor(x, dtype=torch.float32), edge_index=from_networkx(ordered).edge_index)


def star(values):
    """Node 0, and a leaf for each value."""
    return graph(nx.star_graph(len(values)), [[0.0], *([value] for value in values)])


def summing(head, hops=1, how="sum"):
    """`head` of what reaches each node over exactly `hops` edges."""

    def run(_, data):
        x = data.x
        for _ in range(hops):
            x = gather(x, data.edge_index, how)
        return head(x)

    return Net(run)


def above(threshold, scale=1.0):
    """A head that gives class 1 where the first column exceeds the threshold."""
    return lambda x: scale * torch.stack([torch.zeros_like(x[:, 0]), x[:, 0] - threshold], 1)


def kept(explanation):
    """The subgraph as a set of sorted pairs."""
    return {tuple(sorted(pair)) for pair in explanation.pairs().tolist()}


def by_leaf(values, data):
    """A star's values for each edge, in the order of the leaves."""
    inward = data.edge_index[1] == 0
    return values[inward][data.edge_index[0, inward].argsort()]
