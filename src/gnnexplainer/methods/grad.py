"""The paper's GRAD baseline: the size of the gradient on the whole graph."""

from typing import Any

import numpy as np
import torch

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.features import FeatureView
from gnnexplainer.methods.gradients import gradient, working_dtype
from gnnexplainer.methods.segments import relative
from gnnexplainer.problem import Problem

# The gradient of the log-odds is the loss's up to a factor for each target, and does not underflow.


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """The absolute gradient for each edge's weight."""
    mask = problem.full.new_ones(len(problem.slots), dtype=working_dtype(problem), requires_grad=True)
    (slope,) = gradient(goal.margin(problem.soft(mask.to(problem.full.dtype))), [mask])
    return relative(slope.abs().cpu().numpy(), problem.slots)


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """The absolute gradient for each feature, summed over the subgraph's nodes or edges."""
    view = FeatureView(problem, goal, options.seed)
    found = {}
    if view.smooth:
        values = [block.values.detach().requires_grad_() for block in view.smooth]
        slopes = gradient(goal.margin(view.run(view.smooth, values)), values)
        for block, slope in zip(view.smooth, slopes, strict=True):
            found[block.kind] = view.rows[block.kind].sum(slope.abs().to(torch.float32))
    return view.finish(found)
