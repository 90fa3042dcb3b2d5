"""Answers of this library's methods and of PyG's explainer in one form, so that one protocol judges all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.utils import to_undirected

import gnnexplainer as gx
from gnnexplainer.benchmarks import peer

PYG = "pyg"


@dataclass(frozen=True)
class Answer:
    """One explanation on a homogeneous graph."""

    scores: Tensor  # [E]
    subgraph: Tensor  # columns of edge_index
    top_features: list[int]


def answers(
    method: str,
    model: nn.Module,
    data: Any,
    targets: Sequence[int],
    *,
    size: int | None = None,
    features: bool = False,
    seed: int = 0,
    **options: Any,
) -> list[Answer]:
    """Explains nodes of a graph, or graphs of a list. `options` go to `explain`.

    PyG's subgraph is its `size` best undirected edges, by the mean of their two scores.
    """
    task = "graphs" if isinstance(data, list) else "nodes"
    if method != PYG:
        options |= {task: list(targets), "method": method, "size": size, "features": features, "seed": seed}
        found = gx.explain(model, data, progress=False, **options)
        return [Answer(e.edge_mask(), e.subgraph, e.top_features) for e in found]
    explainer = peer.explainer(model, task, features=features)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return [_from_pyg(peer.whole(data, task, target).explain(explainer), size) for target in targets]


def undirected(edge_index: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each undirected edge's ends [2, U], and the mean [U] of a value over its directions."""
    ends, means = to_undirected(edge_index, values.double(), reduce="mean")
    once = ends[0] <= ends[1]
    return ends[:, once], means[once]


def _from_pyg(found: Any, size: int | None) -> Answer:
    ends, means = undirected(found.edge_index, found.edge_mask)
    best = ends[:, means.argsort(descending=True, stable=True)[:size]]
    (low, high), nodes = found.edge_index.sort(dim=0).values, len(found.x)
    subgraph = torch.isin(low * nodes + high, best[0] * nodes + best[1]).nonzero()[:, 0]
    order = found.node_mask[0].argsort(descending=True).tolist() if "node_mask" in found else []
    return Answer(found.edge_mask, subgraph, order)
