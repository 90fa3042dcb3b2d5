"""Estimates what each edge does from real deletions, for a model that gives no usable gradient."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

MOST_DELETIONS = 96
MOST_HOPS = 6


def edge_effects(
    evaluate: Callable[[np.ndarray], Tensor], ends: np.ndarray, anchors: np.ndarray
) -> tuple[Tensor, Tensor]:
    """The outputs [C] with all S edges, and each edge's mean effect [S, C] on them.

    `evaluate` gives the outputs with only some edges left. With few edges, each is deleted from the
    whole and from a random order's prefix; with many, a linear model is fitted to random deletions.
    """
    count = ends.shape[1]
    whole = evaluate(np.ones(count, dtype=bool))
    near = _reach(evaluate, whole, ends, anchors).nonzero()[0]
    effects = whole.new_zeros(count, len(whole))
    if not len(near):
        return whole, effects
    draws = np.random.default_rng(0)
    if 2 * len(near) <= MOST_DELETIONS:
        order = draws.permutation(len(near))
        samples = np.concatenate([~np.eye(len(near), dtype=bool), order < np.arange(len(near))[:, None]])
    else:
        samples = draws.random((MOST_DELETIONS, len(near))) < np.linspace(0.5, 0.95, MOST_DELETIONS)[:, None]
    keeps = np.zeros((len(samples), count), dtype=bool)
    keeps[:, near] = samples
    losses = (whole - torch.stack([evaluate(keep) for keep in keeps])).nan_to_num(0, 0, 0).double().cpu()
    gone = torch.from_numpy(~samples).double()
    # A sample that deletes little says most about the graph as it is.
    weight = gone.sum(1, keepdim=True).clamp(min=1).rsqrt()
    gone, losses = gone * weight, losses * weight
    fitted = gone.T @ torch.linalg.solve(gone @ gone.T + 1e-2 * torch.eye(len(gone)), losses)
    effects[near] = fitted.to(effects)
    return whole, effects


def _reach(
    evaluate: Callable[[np.ndarray], Tensor], whole: Tensor, ends: np.ndarray, anchors: np.ndarray
) -> np.ndarray:
    """The edges of the fewest hops around the anchors that give the whole graph's outputs."""
    reached = np.zeros(int(max(ends.max(initial=0), anchors.max(initial=0))) + 1, dtype=bool)
    reached[anchors] = True
    for _ in range(MOST_HOPS if len(anchors) else 0):
        near = reached[ends].any(0)
        if near.all() or torch.allclose(
            evaluate(near), whole, rtol=1e-5, atol=1e-6 * float(whole.abs().max())
        ):
            return near
        reached[ends[:, near]] = True
    return np.ones(ends.shape[1], dtype=bool)
