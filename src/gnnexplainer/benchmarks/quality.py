"""The quality protocols. Each function scores one method on one data set with one model.

`method` is one of `explain`'s, or "pyg". `seed` trains the model, `architecture` replaces the protocol's
model, `every` takes each nth target alone, and further options go to `explain`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.utils import k_hop_subgraph, to_scipy_sparse_matrix

from gnnexplainer import metrics, models
from gnnexplainer.benchmarks import peer
from gnnexplainer.benchmarks.answers import PYG, Answer, answers, undirected
from gnnexplainer.benchmarks.source import Source

Scores = dict[str, float]

# Each set's targets, and the number of undirected edges in its motif.
PLANTED = {
    "BA-Shapes": (range(400, 700, 5), 6),
    "BA-Community": (range(400, 700, 5), 6),
    "Tree-Cycles": (range(511, 871, 6), 6),
    "Tree-Grid": (range(511, 800), 12),
}
GRAPH_SETS = ("Mutagenicity", "Benzene", "BA-2motifs")
CITATION_SETS = ("Cora", "CiteSeer")


def planted(
    source: Source,
    name: str,
    method: str = "gnnexplainer",
    *,
    seed: int = 0,
    architecture: str | None = None,
    every: int = 1,
    **options: Any,
) -> Scores:
    """How well the edges of a node's own motif are found within its induced 3-hop subgraph.

    Returns the pooled "auc", the "precision" of the best scores at the motif's size, the share of
    predictions that the subgraph of that size alone "keeps", and the model's test "accuracy".
    """
    data, (targets, size) = source.data(name), PLANTED[name]
    model = source.model(name, architecture or _paper_model(method), seed)
    nodes = targets[::every]
    found = answers(method, model, data, nodes, **{"size": size, **options})
    true_edges = to_scipy_sparse_matrix(data.edge_index[:, data.edge_truth], num_nodes=data.num_nodes)
    motif = torch.from_numpy(connected_components(true_edges)[1])
    scores, truths, precisions = [], [], []
    for node, answer in zip(nodes, found, strict=True):
        near = k_hop_subgraph(node, 3, data.edge_index, num_nodes=data.num_nodes)[3]
        edges = data.edge_index[:, near]
        scores.append(answer.scores[near])
        truths.append(data.edge_truth[near] & (motif[edges[0]] == motif[node]))
        score, true = (undirected(edges, values)[1] for values in (scores[-1], truths[-1]))
        precisions.append(metrics.precision_at_k(score, true * (score > 0), size))  # no lucky zeros
    return {
        "auc": metrics.auc(torch.cat(scores), torch.cat(truths)),
        "precision": float(np.mean(precisions)),
        "keeps": _keeps(model, data, nodes, found),
        "accuracy": models.accuracy(model, data),
    }


def graph_motifs(
    source: Source,
    name: str,
    method: str = "gnnexplainer",
    *,
    seed: int = 0,
    architecture: str | None = None,
    every: int = 1,
    **options: Any,
) -> Scores:
    """The pooled "auc" over 200 graphs that have a truth, and the model's test "accuracy".

    They are Mutagenicity's first such mutagens, Benzene's first positives, and every fifth of BA-2motifs.
    `seed` also goes to the explainer.
    """
    data = source.data(name)
    if "edge_truth" not in data[0]:
        raise ValueError(f"{name} has no truth here: put {name}_edge_gt.txt beside its other text files.")
    if name == "BA-2motifs":
        graphs, default = data[::5], "checkpoint" if source.folder else "gin-3x32"
    else:
        label = 0 if name == "Mutagenicity" else 1
        graphs, default = [g for g in data if g.y == label and g.edge_truth.any()][:200], "gin-3x32"
    graphs, model = graphs[::every], source.model(name, architecture or default, seed)
    found = answers(method, model, graphs, range(len(graphs)), seed=seed, **options)
    scores, truth = torch.cat([a.scores for a in found]), torch.cat([g.edge_truth for g in graphs])
    return {"auc": metrics.auc(scores, truth), "accuracy": models.accuracy(model, data)}


def faithfulness(
    source: Source,
    name: str,
    method: str = "gnnexplainer",
    *,
    seed: int = 0,
    architecture: str | None = None,
    every: int = 1,
    **options: Any,
) -> Scores:
    """GNNShap's protocol on the first 100 test nodes, each with its directed 2-hop graph cut out.

    Returns the mean absolute change of the predicted class's probability on deleting the lowest 30% of
    the edges ("minus") and the top 10 ("plus"). The model is fixed, so `seed` goes to the explainer.
    """
    data, model = source.data(name), source.model(name, architecture or "checkpoint")
    nodes = data.test_mask.nonzero()[:100:every, 0].tolist()
    calls = [peer.cropped(data, "nodes", node, 2) for node in nodes]
    options = {"seed": seed, "undirected": False, **options}
    changes = []
    for call, scores in zip(calls, _scores_of_cutouts(method, model, calls, options), strict=True):
        order = scores.argsort(descending=True, stable=True)
        full = call.output(model).softmax(0)
        kept = [order[: len(order) - int(0.3 * len(order))], order[10:]]
        after = torch.stack([_output_on(model, call, edges).softmax(0) for edges in kept])
        changes.append((after - full)[:, full.argmax()].abs())
    minus, plus = torch.stack(changes).mean(0).tolist()
    return {"minus": minus, "plus": plus}


def stability(
    source: Source,
    name: str = "BA-Shapes",
    method: str = "gnnexplainer",
    *,
    seed: int = 0,
    architecture: str | None = None,
    every: int = 1,
    **options: Any,
) -> Scores:
    """The mean Jaccard "overlap" of the best scores, at the motif's size, between two explainer seeds."""
    data, (targets, size) = source.data(name), PLANTED[name]
    model = source.model(name, architecture or _paper_model(method), seed)
    runs = [answers(method, model, data, targets[::every], seed=run, **options) for run in (0, 1)]
    overlaps = []
    for pair in zip(*runs, strict=True):
        first, second = (_best(data.edge_index, answer.scores, size) for answer in pair)
        overlaps.append(len(first & second) / len(first | second))
    return {"overlap": float(np.mean(overlaps))}


def informative_features(
    source: Source,
    name: str = "BA-Community",
    method: str = "gnnexplainer",
    *,
    seed: int = 0,
    architecture: str | None = None,
    every: int = 1,
    **options: Any,
) -> Scores:
    """The share of rightly classified house nodes (every seventh) that rank columns 0 and 1 "first"."""
    data, model = source.data(name), source.model(name, architecture or "paper", seed)
    right = model(data.x, data.edge_index).argmax(1) == data.y
    nodes = (right & (data.y % 4 > 0)).nonzero()[:: 7 * every, 0].tolist()
    found = answers(method, model, data, nodes, features=True, **options)
    return {"first": float(np.mean([set(answer.top_features[:2]) == {0, 1} for answer in found]))}


def _paper_model(method: str) -> str:
    return "paper-gat" if method == "attention" else "paper"


def _output_on(model: nn.Module, call: peer.Call, edges: Tensor) -> Tensor:
    """A node's output with all other edges really deleted."""
    return peer.Call(Data(x=call.graph.x, edge_index=call.graph.edge_index[:, edges]), call.index).output(
        model
    )


def _keeps(model: nn.Module, data: Data, nodes: Sequence[int], found: list[Answer]) -> float:
    predicted = model(data.x, data.edge_index).argmax(1)
    kept = [
        _output_on(model, peer.Call(data, node), answer.subgraph).argmax() == predicted[node]
        for node, answer in zip(nodes, found, strict=True)
    ]
    return float(np.mean(kept))


def _best(edge_index: Tensor, scores: Tensor, size: int) -> set[int]:
    return set(undirected(edge_index, scores)[1].argsort(descending=True, stable=True)[:size].tolist())


def _scores_of_cutouts(
    method: str, model: nn.Module, calls: list[Any], options: dict[str, Any]
) -> list[Tensor]:
    """PyG explains each graph by itself. Our methods get them side by side, which is the same but quicker."""
    if method == PYG:
        return [answers(PYG, model, call.graph, [call.index], **options)[0].scores for call in calls]
    union = Batch.from_data_list([call.graph for call in calls])
    nodes = [start + call.index for start, call in zip(union.ptr.tolist(), calls, strict=False)]
    found = answers(method, model, Data(x=union.x, edge_index=union.edge_index), nodes, **options)
    owner = union.batch[union.edge_index[0]]
    return [answer.scores[owner == i] for i, answer in enumerate(found)]
