"""Laplacian smoothing of edge gains: an edge among strong edges beats one that leads into idle ones."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.segments import Segments

ROUNDS = 4
LIFT, DEAD_END_LIFT = 4.0, 2.0  # the most by which smoothing multiplies a gain
TINY = 1e-20


def smoother(graph: Neighbourhoods, targets: Segments, share: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from gains [S] to smooth ones in [0, 1]. The best edge stays the best, and 0 stays 0.

    Each round moves a gain by `share` [S], on a log scale, to the mean gain at the poorer of its ends.
    """
    source, destination = torch.as_tensor(graph.ends, device=share.device)
    counts = graph.degrees().clip(min=1)
    degrees = share.new_tensor(counts)
    lift = share.new_tensor(np.where(counts[graph.ends].min(0) > 1, LIFT, DEAD_END_LIFT))

    def smooth(gains: Tensor) -> Tensor:
        values = own = targets.relative(gains)
        for _ in range(ROUNDS):
            sums = torch.zeros_like(degrees).index_add_(0, source, values).index_add_(0, destination, values)
            means = sums.div_(degrees).add_(TINY).log_()
            poorer = torch.minimum(means.index_select(0, source), means.index_select(0, destination))
            values = (values + TINY).log_().lerp_(poorer, share).exp_()
        return (0.9 * targets.relative(values)).clamp(own.square().square(), lift * own)

    return smooth
