"""The graph that a problem's slots form, with a separate copy of the nodes for each target."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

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
