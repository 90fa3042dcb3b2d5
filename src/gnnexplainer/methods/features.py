"""The paper's feature mask: X = Z + (X_S - Z) * F, with Z drawn from the data and sum(F) <= K_F."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.gradients import gradient, working_dtype
from gnnexplainer.methods.marginal import FeatureView
from gnnexplainer.methods.swaps import swap_gains
from gnnexplainer.problem import Problem

# In three quarters of the steps, F fades from 1 to 0. The rest spend sum(F) <= K_F on the best features.
STEPS = 16
WIDE, WIDE_STEPS = 128, 4  # with more features than this, a step is dear and a draw varies less
FAVOUR = 0.5  # a value that speaks for the label gains up to this share, and one against it loses it
NOISE = 0.05  # a feature with less than this share of the best one's effect scores 0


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
    """[T, d] for each smooth matrix: the typical size of the gradient for F, summed over its steps.

    That gradient is (X - Z) times the gradient for X. The typical size of X - Z is known, and using
    it in place of each draw's removes most of their noise.
    """
    matrices = view.smooth
    steps = WIDE_STEPS if sum(matrix.width for matrix in matrices) > WIDE else STEPS
    fading = np.linspace(1, 0, steps - steps // 4) ** 2
    offsets, distances = zip(*(matrix.offsets(dtype) for matrix in matrices), strict=True)
    gains = [offset.new_zeros(view.count, offset.shape[1]) for offset in offsets]
    if not any(distance.any() for distance in distances):
        return gains
    favour = 0.0 if goal.output == "regression" else FAVOUR
    draws = [matrix.draws(steps) for matrix in matrices]
    for step in range(steps):
        values = []
        for matrix, rows, gain in zip(matrices, draws, gains, strict=True):
            other = matrix.sample.index_select(0, rows[step])
            if step < len(fading):
                other.lerp_(matrix.values, float(fading[step]))
            else:
                mask = (gain * (budget / gain.sum(1, keepdim=True).clamp(min=1e-30))).clamp(max=1)
                other.lerp_(matrix.values, matrix.rows.spread(mask.to(other.dtype)))
            values.append(other.requires_grad_())
        slopes = gradient(goal.evidence(view.run(matrices, values)), values)
        for matrix, slope, offset, distance, gain in zip(
            matrices, slopes, offsets, distances, gains, strict=True
        ):
            gain += matrix.rows.sum((slope.abs() * distance).addcmul_(slope, offset, value=favour))
    return [gain / steps for gain in gains]
