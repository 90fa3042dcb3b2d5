"""Agreement of explanations with a known truth, and with each other. These need no model."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import torch

from gnnexplainer.explanation import Explanation


def auc(found: Any, truth: Any, *, among: Any = None) -> float:
    """The area under the ROC curve of the edge scores, pooled over the explanations.

    Args:
        found: explanations, one explanation, or scores [E] from anywhere.
        truth: a boolean mask [E] (a dict by edge type on a heterogeneous graph), or a list with a mask
            for each explanation.
        among: the edges that count, given like `truth`; by default all. On a large graph, pass the
            target's neighbourhood, since far edges are all too easy to rank.
    """
    hits, misses = _counts_by_score(found, truth, among)
    if not misses.any():
        raise ValueError("AUC needs an edge that is not true, but the truth marks every edge that counts.")
    return float((misses * (hits.cumsum() - hits / 2)).sum() / (hits.sum() * misses.sum()))


def average_precision(found: Any, truth: Any, *, among: Any = None) -> float:
    """The mean precision at the true edges' scores, pooled over the explanations. Arguments as for `auc`."""
    hits, misses = _counts_by_score(found, truth, among)
    return float((hits * hits.cumsum() / (hits + misses).cumsum()).sum() / hits.sum())


def precision_at_k(found: Any, truth: Any, k: int) -> float:
    """The share of true edges among the k best scores, averaged over the explanations.

    An explanation's undirected edge counts once. Equal scores share the last places evenly, and places
    that an explanation cannot fill count as wrong. `found` and `truth` are as for `auc`.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    items = _items(found)
    shares = []
    for item, mask in zip(items, _masks(truth, items, "truth"), strict=True):
        if isinstance(item, Explanation):
            _, first, unit = np.unique(item.ranks, return_index=True, return_inverse=True)
            scores, true = item.scores[first], np.bincount(unit, mask[item.edges], len(first)) > 0
        else:
            scores, true = item, mask
        hits, misses = _tally(scores, true, ~true)
        tied = hits + misses
        places = np.clip(k - (tied.cumsum() - tied), 0, tied)
        shares.append((places * hits / tied).sum() / k)
    return float(np.mean(shares))


def stability(runs: Sequence[Sequence[Explanation]], *, size: int | None = None) -> np.ndarray:
    """Each target's Jaccard overlap [T] between its subgraphs, averaged over all pairs of runs.

    `runs` holds the results of `explain` for the same targets under several seeds. With `size`, the
    first that many edges are compared. Two empty subgraphs agree.
    """
    if len(runs) < 2 or any(isinstance(run, Explanation) for run in runs):
        raise ValueError("stability needs a list of two or more results of explain, each with its own seed.")
    if any([e.target for e in run] != [e.target for e in runs[0]] for run in runs):
        raise ValueError("The runs explain different targets: ask for the same ones, in the same order.")
    overlaps = []
    for versions in zip(*runs, strict=True):
        subgraphs = [_subgraph(e, e.size if size is None else size) for e in versions]
        overlaps.append(
            np.mean([len(a & b) / len(a | b) if a | b else 1 for a, b in combinations(subgraphs, 2)])
        )
    return np.array(overlaps)


def _subgraph(explanation: Explanation, size: int) -> set[int]:
    """The first ranks, each named by its lowest edge number."""
    ranks, first = np.unique(explanation.ranks, return_index=True)
    return set(explanation.edges[first[ranks < size]].tolist())


def _counts_by_score(found: Any, truth: Any, among: Any) -> tuple[np.ndarray, np.ndarray]:
    """How many true and other edges have each score, from the highest score down."""
    items = _items(found)
    truths = _masks(truth, items, "truth")
    amongs = _masks(among, items, "among") if among is not None else [None] * len(items)
    rows = []
    for item, true, counted in zip(items, truths, amongs, strict=True):
        edges, scores = (item.edges, item.scores) if isinstance(item, Explanation) else (slice(None), item)
        hit, miss = (true, ~true) if counted is None else (true & counted, ~true & counted)
        # The edges without a score enter as one row, so that memory follows the explanations' size.
        unscored = [0, np.count_nonzero(hit) - hit[edges].sum(), np.count_nonzero(miss) - miss[edges].sum()]
        rows += [np.stack([scores, hit[edges], miss[edges]]), np.array(unscored)[:, None]]
    hits, misses = _tally(*np.concatenate(rows, axis=1))
    if not hits.any():
        raise ValueError("The truth marks none of the edges that count.")
    return hits, misses


def _tally(scores: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, level = np.unique(-scores, return_inverse=True)
    hits, misses = np.bincount(level, hits), np.bincount(level, misses)
    return hits[hits + misses > 0], misses[hits + misses > 0]


def _items(found: Any) -> list[Any]:
    """Explanations as a list; plain scores as a list of one array."""
    items = [found] if isinstance(found, Explanation) else found
    if not len(items):
        raise ValueError("There are no explanations or scores to judge.")
    if isinstance(items, Sequence) and isinstance(items[0], Explanation):
        return list(items)
    scores = _array(found).astype(np.float64)
    if scores.ndim != 1 or np.isnan(scores).any():
        raise ValueError("Scores must be one number for each edge, without NaN.")
    return [scores]


def _masks(masks: Any, items: list[Any], name: str) -> list[np.ndarray]:
    """A flat boolean mask for each item, from one mask or from a list of them."""
    if isinstance(masks, list | tuple) and masks and (isinstance(masks[0], Mapping) or _array(masks[0]).ndim):
        if len(masks) != len(items):
            raise ValueError(f"{name} has {len(masks)} masks for {len(items)} explanations.")
        flat = [_flat(mask, item) for mask, item in zip(masks, items, strict=True)]
    else:
        flat = [_flat(masks, items[0])] * len(items)
    for mask, item in zip(flat, items, strict=True):
        edges = sum(item.layout.edge_counts.values()) if isinstance(item, Explanation) else len(item)
        if mask.shape != (edges,):
            raise ValueError(
                f"{name} must have one boolean for each of {edges} edges, not shape {mask.shape}."
            )
    return flat


def _flat(mask: Any, item: Any) -> np.ndarray:
    if not isinstance(mask, Mapping):
        return _array(mask).astype(bool, copy=False)
    counts = item.layout.edge_counts if isinstance(item, Explanation) else {}
    if unknown := [kind for kind in mask if kind not in counts]:
        raise ValueError(f"The explanation has no edge type {unknown[0]}.")
    return np.concatenate([_array(mask.get(kind, np.zeros(count))) != 0 for kind, count in counts.items()])


def _array(values: Any) -> np.ndarray:
    return values.detach().cpu().numpy() if torch.is_tensor(values) else np.asarray(values)
