"""The graph that a problem's slots form, with a separate copy of the nodes for each target."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gnnexplainer.problem import Slots


class Neighbourhoods:
    """`ends` [2, S] and `anchors` [T, a] in the copies' own numbers, and each copy's `owner`."""

    def __init__(self, slots: Slots) -> None:
        span = max(slots.ends.max(initial=0), slots.anchors.max(initial=0)) + 1
        anchors = np.arange(slots.count)[:, None] * span + slots.anchors
        keys = np.concatenate([(slots.owner * span + slots.ends).ravel(), anchors.ravel()])
        nodes, number = np.unique(keys, return_inverse=True)
        self.ends = number[: 2 * len(slots)].reshape(2, -1)
        self.anchors = number[2 * len(slots) :].reshape(anchors.shape)
        self.owner = nodes // span

    def degrees(self) -> np.ndarray:
        """How many slots end at each node."""
        return np.bincount(self.ends.ravel(), minlength=len(self.owner))

    def adjacency(self, slots: np.ndarray | slice = slice(None)) -> csr_array:
        """The matrix of some of the slots, in one direction."""
        source, destination = self.ends[:, slots].astype(np.int32)
        return csr_array((np.ones(len(source)), (source, destination)), shape=(len(self.owner),) * 2)

    def components(self, slots: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each node's connected component in the graph of some of the slots."""
        return connected_components(self.adjacency(slots), directed=False)[1]

    def smoother(self, share: Tensor, rounds: int) -> Callable[[Tensor], Tensor]:
        """What moves values [S] by `share` [S], on a log scale, to the mean at their poorer end."""
        source, destination = torch.as_tensor(self.ends, device=share.device)
        degrees = share.new_tensor(self.degrees().clip(min=1))

        def smooth(values: Tensor) -> Tensor:
            for _ in range(rounds):
                sums = (
                    torch.zeros_like(degrees).index_add_(0, source, values).index_add_(0, destination, values)
                )
                means = sums.div_(degrees).add_(1e-20).log_()
                around = torch.minimum(means.index_select(0, source), means.index_select(0, destination))
                values = (values + 1e-20).log_().lerp_(around, share).exp_()
            return values

        return smooth
