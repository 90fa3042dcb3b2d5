"""The objective of Ying et al. (2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.problem import Problem


@dataclass(frozen=True)
class Penalties:
    """The weights of the paper's three penalties, each a number or one for each slot."""

    size: Tensor | float
    entropy: Tensor | float
    laplacian: Tensor | float

    def __call__(self, mask: Tensor, differs: Tensor) -> Tensor:
        """Each slot's penalty [S]."""
        inner = mask.clamp(1e-6, 1 - 1e-6)
        entropy = -inner * inner.log() - (1 - inner) * (1 - inner).log()
        return self.size * mask + self.entropy * entropy + self.laplacian * mask * differs


def disagreement(problem: Problem) -> Tensor:
    """[S]: whether the model predicts different classes for a slot's two ends."""
    classes = problem.node_classes(problem.slots.ends.ravel())
    if classes is None:
        return torch.zeros(len(problem.slots), dtype=torch.bool)
    source, destination = classes.reshape(2, -1)
    return torch.from_numpy((source != destination) & (source >= 0) & (destination >= 0))


def importance(gain: Tensor, goal: Goal) -> Tensor:
    """What speaks against a class counts for less than what speaks for it. A regressor has no sides."""
    return torch.maximum(gain, gain * (-1.0 if goal.output == "regression" else -0.2))
