"""Splits: of nodes, graphs or links into training, validation and test, and of a union into its graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import cumsum, index_to_mask, to_undirected

MASKS = ("train_mask", "val_mask", "test_mask")


def random_split(count: int, seed: int) -> dict[str, Tensor]:
    """The three masks over `count` items, at 80, 10 and 10%."""
    order = np.random.RandomState(seed).permutation(count)
    parts = np.split(order, [int(0.8 * count), int(0.9 * count)])
    return {name: index_to_mask(torch.tensor(part), count) for name, part in zip(MASKS, parts, strict=True)}


def hold_out_links(data: Data, *, seed: int = 0) -> Data:
    """A link task on an undirected graph.

    `edge_label_index` holds every edge once (`y` is 1) and as many random pairs (`y` is 0). Only the
    edges under `train_mask` stay in `edge_index`.
    """
    edges = data.edge_index[:, data.edge_index[0] < data.edge_index[1]]
    others = torch.randint(data.num_nodes, edges.shape, generator=torch.Generator().manual_seed(seed))
    pairs = torch.cat([edges, others], dim=1)
    y = (torch.arange(pairs.shape[1]) < edges.shape[1]).long()
    masks = random_split(len(y), seed)
    seen = to_undirected(pairs[:, masks["train_mask"] & (y == 1)], num_nodes=data.num_nodes)
    return Data(x=data.x, edge_index=seen, edge_label_index=pairs, y=y, **masks)


def separate(union: Mapping[str, Tensor], graph_id: Tensor, **shared: Any) -> list[Data]:
    """The graphs of a disjoint union whose nodes are sorted by graph.

    `x` is per node, the keys that start with "edge_" are per edge, and all others per graph.
    """
    nodes = torch.bincount(graph_id)
    owner, order = graph_id[union["edge_index"][0]].sort(stable=True)
    edges = torch.bincount(owner, minlength=len(nodes)).tolist()
    local = union["edge_index"][:, order] - cumsum(nodes)[owner]

    def parts(key: str) -> Any:
        if key == "edge_index":
            return [part.contiguous() for part in local.split(edges, dim=1)]
        if key.startswith("edge_"):
            return union[key][order].split(edges)
        return union[key].split(nodes.tolist() if key == "x" else 1)

    rows = zip(*map(parts, union), strict=True)
    return [Data(**dict(zip(union, row, strict=True)), **shared) for row in rows]
