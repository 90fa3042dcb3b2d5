"""The objective of Ying et al. (2019). For each target, minimise over a mask m in [0, 1]:

    - log P(Y = label | edges weighted by m)      most mutual information with the prediction
    + size      * sum(m)                          few edges
    + entropy   * sum(H(m))                       each edge in or out
    + laplacian * sum(m * differs)                no edges between nodes that are predicted differently

The first term is `Goal.log_likelihood` of `Problem.soft`, and the others are `Penalties`.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.problem import Problem


@dataclass(frozen=True)
class Penalties:
    """The weights of the three penalties, each a number or one for each slot."""

    size: Tensor | float
    entropy: Tensor | float
    laplacian: Tensor | float

    def cost(self, mask: Tensor, differs: Tensor) -> Tensor:
        """[S]: each slot's share of the penalties."""
        inner = mask.clamp(1e-6, 1 - 1e-6)
        entropy = -inner * inner.log() - (1 - inner) * (1 - inner).log()
        return self.size * mask + self.entropy * entropy + self.laplacian * mask * differs

    def price(self, mask: Tensor, differs: Tensor) -> Tensor:
        """[S]: the derivative of `cost`, with the entropy's kept finite at 0 and 1."""
        return self.size - self.entropy * torch.logit(mask, eps=0.05) + self.laplacian * differs


def disagreement(problem: Problem) -> np.ndarray:
    """[S]: whether the model predicts different classes for a slot's two ends."""
    classes = problem.node_classes(problem.slots.ends.ravel())
    if classes is None:
        return np.zeros(len(problem.slots), dtype=bool)
    source, destination = classes.reshape(2, -1)
    return (source != destination) & (source >= 0) & (destination >= 0)
