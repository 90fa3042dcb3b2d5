"""The graphs with planted motifs of Ying et al. (2019), and BA-2motifs of Luo et al. (2020).

Nodes are numbered as in the published instances: the base first, then motif after motif. `noise` is the
number of random edges added, as a share of all edges.
"""

from collections.abc import Callable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from gnnexplainer.datasets.splits import random_split

FEATURES = 10
HOUSE = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 0), (4, 0), (4, 1)])
HOUSE_ROLES = (1, 1, 2, 2, 3)
_HOUSE_CLASSES = ["base", "middle", "bottom", "top"]
CLASS_NAMES = {
    "BA-Shapes": _HOUSE_CLASSES,
    "BA-Community": [f"{role} {half}" for half in "AB" for role in _HOUSE_CLASSES],
    "Tree-Cycles": ["tree", "cycle"],
    "Tree-Grid": ["tree", "grid"],
    "BA-2motifs": ["cycle", "house"],
}


def ba_shapes(*, seed: int = 0, base: int = 300, motifs: int = 80, noise: float = 0.01) -> Data:
    """A Barabasi-Albert graph with five-node houses. A node's class is its place in a house."""
    graph = _houses(base, motifs, noise, np.random.default_rng(seed))
    return _node_task("BA-Shapes", graph, seed)


def ba_community(*, seed: int = 0, base: int = 300, motifs: int = 80, noise: float = 0.01) -> Data:
    """Two BA-Shapes graphs, joined at random. Of ten Gaussian features, columns 0 and 1 tell them apart."""
    rng = np.random.default_rng(seed)
    first, second = (_houses(base, motifs, noise, rng) for _ in range(2))
    half = len(first)
    graph = nx.disjoint_union(first, second)
    graph.add_edges_from((rng.integers(half, size=(half // 2, 2)) + np.array([0, half])).tolist())
    x = rng.normal(size=(2 * half, FEATURES))
    x[:, :2] = x[:, :2] * 0.5**0.5 + np.repeat([[-1], [1]], half, axis=0)
    data = _node_task("BA-Community", graph, seed)
    data.x = torch.tensor(x, dtype=torch.float32)
    data.y[half:] += len(_HOUSE_CLASSES)
    return data


def tree_cycles(*, seed: int = 0, height: int = 8, motifs: int = 60, noise: float = 0.01) -> Data:
    """A binary tree with six-node cycles. A node's class is whether it is in one."""
    return _tree_task("Tree-Cycles", nx.cycle_graph(6), height, motifs, noise, seed)


def tree_grid(*, seed: int = 0, height: int = 8, motifs: int = 80, noise: float = 0.01) -> Data:
    """A binary tree with 3 x 3 grids. A node's class is whether it is in one."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3))
    return _tree_task("Tree-Grid", grid, height, motifs, noise, seed)


def ba_2motifs(*, seed: int = 0, graphs: int = 1000) -> list[Data]:
    """Trees of 20 nodes, the first half with a five-node cycle (class 0) and the others with a house."""
    rng = np.random.default_rng(seed)
    masks = random_split(graphs, seed)
    collection = []
    for number in range(graphs):
        label = int(number >= graphs // 2)
        graph = nx.barabasi_albert_graph(20, 1, seed=rng)
        _plant(graph, HOUSE if label else nx.cycle_graph(5), (1,) * 5, 1, 0.0, rng)
        split = {name: mask[number : number + 1] for name, mask in masks.items()}
        collection.append(_data("BA-2motifs", graph, torch.tensor([label]), 0.1, split))
    return collection


GENERATORS: dict[str, Callable[..., Any]] = {
    "BA-Shapes": ba_shapes,
    "BA-Community": ba_community,
    "Tree-Cycles": tree_cycles,
    "Tree-Grid": tree_grid,
    "BA-2motifs": ba_2motifs,
}


def _houses(base: int, count: int, noise: float, rng: np.random.Generator) -> nx.Graph:
    graph = nx.barabasi_albert_graph(base, 5, seed=rng)
    _plant(graph, HOUSE, HOUSE_ROLES, count, noise, rng)
    return graph


def _tree_task(name: str, motif: nx.Graph, height: int, count: int, noise: float, seed: int) -> Data:
    graph = nx.balanced_tree(2, height)
    _plant(graph, motif, (1,) * len(motif), count, noise, np.random.default_rng(seed))
    return _node_task(name, graph, seed)


def _plant(
    graph: nx.Graph, motif: nx.Graph, roles: Sequence[int], count: int, noise: float, rng: np.random.Generator
) -> None:
    """Hangs copies of a motif by their first node on random nodes of the graph, and adds the noise."""
    if count < 0 or not 0 <= noise <= 1:
        raise ValueError(f"motifs must be 0 or more and noise from 0 to 1, not {count} and {noise}.")
    for host in rng.choice(len(graph), count, replace=count > len(graph)).tolist():
        start = len(graph)
        graph.add_nodes_from((start + node, {"role": role}) for node, role in enumerate(roles))
        graph.add_edges_from(((start + u, start + v) for u, v in motif.edges), truth=True)
        graph.add_edge(host, start)
    pairs = rng.integers(len(graph), size=(int(noise * graph.number_of_edges()), 2)).tolist()
    graph.add_edges_from((u, v) for u, v in pairs if u != v)


def _node_task(name: str, graph: nx.Graph, seed: int) -> Data:
    y = torch.tensor([role for _, role in sorted(graph.nodes(data="role", default=0))])
    return _data(name, graph, y, 1.0, random_split(len(graph), seed))


def _data(name: str, graph: nx.Graph, y: Tensor, feature: float, split: dict[str, Tensor]) -> Data:
    edges = torch.tensor(list(graph.edges(data="truth", default=False))).T
    edge_index, truth = to_undirected(edges[:2], edges[2], num_nodes=len(graph))
    x = torch.full((len(graph), FEATURES), feature)
    return Data(x=x, edge_index=edge_index, y=y, edge_truth=truth > 0, class_names=CLASS_NAMES[name], **split)
