"""The paper's feature mask: X = Z + (X_S - Z) * F, with Z drawn from the data and sum(F) <= K_F."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.gradients import gradient, working_dtype
from gnnexplainer.methods.marginal import FeatureView, importance
from gnnexplainer.methods.swaps import swap_gains
from gnnexplainer.problem import Problem

FADE = (0.7, 0.4, 0.1)  # after a step at F = 1, all of F falls through these values
BUDGETED = 2  # and then sum(F) <= K_F is spent on the features that have gained most
NOISE = 1e-4  # a score below this is 0


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """What each feature adds to the prediction over a draw from the data, as a share of the best one's."""
    view = FeatureView(problem, options.seed)
    gains = _mask_gains(view, goal, options.num_features, working_dtype(problem)) if view.smooth else []
    return feature_scores(view, goal, gains)


def feature_scores(view: FeatureView, goal: Goal, gains: list[Tensor]) -> dict[Any, np.ndarray]:
    """Scores by kind, from the gains [T, d] of the smooth matrices and from swaps in the others."""
    gains = [*gains, *(swap_gains(view, goal, matrix) for matrix in view.discrete)]
    if not gains:
        return {}
    best = torch.stack([gain.amax(1, keepdim=True) for gain in gains]).amax(0).clamp(min=1e-30)
    return {
        matrix.kind: torch.threshold(gain / best, NOISE, 0).float().cpu().numpy()
        for matrix, gain in zip(view.smooth + view.discrete, gains, strict=True)
    }


def _mask_gains(view: FeatureView, goal: Goal, budget: int, dtype: torch.dtype) -> list[Tensor]:
    """The mean gradient for F, along a path from all features to the best `budget`."""
    matrices, steps = view.smooth, len(FADE) + BUDGETED

    def slopes(values: list[Tensor]) -> list[Tensor]:
        values = [value.detach().requires_grad_() for value in values]
        return [slope.to(dtype) for slope in gradient(goal.evidence(view.run(matrices, values)), values)]

    # Measured from one row, so that a constant column gives exactly 0.
    offsets = [
        (m.values - m.sample[:1]).to(dtype) - (m.sample - m.sample[:1]).to(dtype).mean(0) for m in matrices
    ]
    draws = [matrix.draws(steps) for matrix in matrices]
    before = slopes([matrix.values for matrix in matrices])
    totals = [offset * slope for offset, slope in zip(offsets, before, strict=True)]

    def gains() -> list[Tensor]:
        sums = (matrix.rows.sum(total) for matrix, total in zip(matrices, totals, strict=True))
        return [importance(total / (steps + 1), goal) for total in sums]

    for step in range(steps):
        gaps = [
            m.sample.index_select(0, rows[step]).sub_(m.values)
            for m, rows in zip(matrices, draws, strict=True)
        ]
        if step < len(FADE):
            values = [m.values.add(gap, alpha=1 - FADE[step]) for m, gap in zip(matrices, gaps, strict=True)]
        else:
            masks = [budget * gain / gain.sum(1, keepdim=True).clamp(min=1e-30) for gain in gains()]
            values = [
                m.values.addcmul(gap, m.rows.spread((1 - mask.clamp(max=1)).to(gap.dtype)))
                for m, gap, mask in zip(matrices, gaps, masks, strict=True)
            ]
        now = slopes(values)
        # The gradient for F is (X - Z) * now. Adding (Z - mean Z) * before, whose mean is 0, cancels
        # most of the noise of drawing Z.
        for total, offset, gap, old, new in zip(totals, offsets, gaps, before, now, strict=True):
            total.addcmul_(offset, old).addcmul_(gap, old - new)
        before = now
    return gains()
