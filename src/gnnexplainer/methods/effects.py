"""Whether an edge speaks for the label or against it."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.gradients import edge_gradient, full_mask
from gnnexplainer.problem import Problem

DELETED = 24  # the first ranks, whose effect is measured by real deletion


def effects(problem: Problem, goal: Goal, ranks: np.ndarray) -> np.ndarray:
    """[S]: how far the margin falls when one edge is deleted; for later ranks, the gradient's estimate."""
    if not len(ranks):
        return np.zeros(0, dtype=np.float32)
    found = edge_gradient(problem, goal.margin, full_mask(problem)).float().cpu().numpy()
    whole = goal.margin(problem.hard(np.ones(len(ranks), dtype=bool)))
    for rank in range(min(DELETED, ranks.max() + 1)):
        fall = (whole - goal.margin(problem.hard(ranks != rank))).nan_to_num(0.0).cpu().numpy()
        found[ranks == rank] = fall[problem.slots.owner[ranks == rank]]
    return found
