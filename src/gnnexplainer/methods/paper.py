"""GNNExplainer with the settings of its authors' code."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.draws import slot_keys, uniform
from gnnexplainer.methods.features import feature_scores
from gnnexplainer.methods.gradients import gradient, working_dtype
from gnnexplainer.methods.marginal import FeatureView
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.objective import Penalties, disagreement
from gnnexplainer.problem import Problem

STEPS = 100
LEARNING_RATE = 0.1


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """The mask after Adam, from random logits for the two directions of each edge."""
    slots, full = problem.slots, problem.full
    nodes = np.bincount(Neighbourhoods(slots).owner, minlength=slots.count)[slots.owner]
    noise = ndtri(uniform(slot_keys(slots, options.seed), np.arange(2)[:, None]))
    logits = full.new_tensor(1 + noise * np.sqrt(2 / nodes), dtype=working_dtype(problem))
    # The authors sum over both directions, and average two of the terms over a dense n x n matrix.
    dense = logits.new_tensor(2 / nodes**2)
    penalties = Penalties(size=2 * 0.005, entropy=dense, laplacian=dense)
    differs = logits.new_tensor(disagreement(problem))

    def loss() -> Tensor:
        mask = logits.sigmoid().mean(0)
        return (
            penalties.cost(mask, differs).sum() - goal.log_likelihood(problem.soft(mask.to(full.dtype))).sum()
        )

    _minimise(loss, [logits], options.steps or STEPS)
    return logits.detach().sigmoid().mean(0).float().cpu().numpy()


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """The mask F after Adam, for the features X * F and a penalty on F's mean."""
    view = FeatureView(problem, options.seed)
    dtype = working_dtype(problem)
    logits = [problem.full.new_zeros(view.count, matrix.width, dtype=dtype) for matrix in view.smooth]

    def loss() -> Tensor:
        masks = [one.sigmoid() for one in logits]
        values = [
            matrix.values * matrix.rows.spread(mask).to(matrix.values.dtype)
            for matrix, mask in zip(view.smooth, masks, strict=True)
        ]
        return (torch.cat(masks, 1).mean(1) - goal.log_likelihood(view.run(view.smooth, values))).sum()

    if logits:
        _minimise(loss, logits, options.steps or STEPS)
    return feature_scores(view, goal, [one.detach().sigmoid() for one in logits])


def _minimise(loss: Callable[[], Tensor], logits: list[Tensor], steps: int) -> None:
    optimiser = torch.optim.Adam([one.requires_grad_() for one in logits], lr=LEARNING_RATE)
    for _ in range(steps):
        for one, slope in zip(logits, gradient(loss(), logits), strict=True):
            one.grad = slope
        optimiser.step()
