"""The paper's ATT baseline: an edge's attention weight, averaged over layers and heads."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.problem import Problem


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """The weights as they are; a ValueError if the model has no attention."""
    return problem.attention().clip(0, 1).astype(np.float32)
