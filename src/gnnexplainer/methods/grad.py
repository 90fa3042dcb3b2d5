"""The paper's GRAD baseline: the size of the gradient on the whole graph."""

from typing import Any

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.features import feature_scores
from gnnexplainer.methods.gradients import edge_gradient, edges_matter, full_mask, gradient
from gnnexplainer.methods.marginal import FeatureView
from gnnexplainer.methods.segments import relative
from gnnexplainer.problem import Problem

# The gradient of the log-odds is the loss's up to a factor for each target, and does not underflow.


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """The absolute gradient for each edge's weight."""
    slope = edge_gradient(problem, goal.margin, full_mask(problem))
    return relative((slope.abs() * edges_matter(problem, goal, slope.abs())).cpu().numpy(), problem.slots)


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """The absolute gradient for each feature, summed over the subgraph's nodes or edges."""
    view = FeatureView(problem, options.seed)
    values = [matrix.values.detach().requires_grad_() for matrix in view.smooth]
    slopes = gradient(goal.margin(view.run(view.smooth, values)), values) if values else []
    gains = [matrix.rows.sum(slope.abs().float()) for matrix, slope in zip(view.smooth, slopes, strict=True)]
    return feature_scores(view, goal, gains)
