"""The default method."""

import numpy as np
import torch

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.gradients import gradient, working_dtype
from gnnexplainer.methods.segments import relative
from gnnexplainer.problem import Problem


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """Each slot's score."""
    steps = options.steps or 12
    total = problem.full.new_zeros(len(problem.slots), dtype=working_dtype(problem))
    for step in range(steps):
        mask = torch.full_like(total, (step + 1) / steps, requires_grad=True)
        total += gradient(goal.evidence(problem.soft(mask.to(problem.full.dtype))), [mask])[0]
    against = 1.0 if goal.output == "regression" else 0.2
    return relative(torch.maximum(total, -against * total).cpu().numpy(), problem.slots)
