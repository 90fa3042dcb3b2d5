"""Large graphs, for measuring time and memory."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnexplainer.datasets.splits import random_split

CLASSES = 4


def power_law(nodes: int, edges: int, *, features: int = 64, seed: int = 0) -> Data:
    """A simple undirected graph whose degrees follow a power law of exponent 3 (the Chung-Lu model).

    `edges` counts columns of `edge_index`, so each undirected edge twice. Features are Gaussian, and a
    node's class is the one of the first four features whose sum over its neighbours is largest.
    """
    if not 0 <= edges <= nodes * (nodes - 1) // 2 or edges % 2:
        raise ValueError(f"edges must be even and at most half of all pairs of {nodes} nodes, not {edges}.")
    rng = np.random.default_rng(seed)
    names = rng.permutation(nodes)
    keys = torch.empty(0, dtype=torch.long)
    while (missing := edges // 2 - len(keys)) > 0:
        u, v = names[(nodes * rng.random((2, missing + edges // 200)) ** 2).astype(np.int64)]
        drawn = (np.minimum(u, v) * nodes + np.maximum(u, v))[u != v]
        keys = torch.cat([keys, torch.from_numpy(drawn)]).unique()
    keys = keys[rng.permutation(len(keys))[: edges // 2]]
    return _task(torch.stack([keys // nodes, keys % nodes]), nodes, features, seed)


def star(neighbours: int, *, features: int = 64, seed: int = 0) -> Data:
    """Node 0 joined to all others, which form a ring. Features and classes are as in `power_law`."""
    if neighbours < 3:
        raise ValueError(f"A ring needs at least 3 neighbours, not {neighbours}.")
    ring = torch.arange(1, neighbours + 1)
    pairs = torch.stack([ring.repeat(2), torch.cat([torch.zeros_like(ring), ring.roll(1)])])
    return _task(pairs, neighbours + 1, features, seed)


def _task(pairs: Tensor, nodes: int, features: int, seed: int) -> Data:
    if features < 1:
        raise ValueError(f"features must be at least 1, not {features}.")
    edge_index = torch.cat([pairs, pairs.flip(0)], dim=1)
    x = torch.randn(nodes, features, generator=torch.Generator().manual_seed(seed))
    sums = [
        np.bincount(edge_index[1].numpy(), column.contiguous()[edge_index[0]].numpy(), nodes)
        for column in x.T[:CLASSES]
    ]
    y = torch.from_numpy(np.argmax(sums, axis=0))
    return Data(x=x, edge_index=edge_index, y=y, **random_split(nodes, seed))
