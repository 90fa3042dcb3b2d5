"""Scores for features without a gradient: put other real values in a column and see what changes."""

import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.marginal import FeatureView, Marginal

GROUPS = 24  # columns, or groups of columns, tried in one round
SURVIVORS = 6  # groups whose columns go on to the next round
EVALUATIONS, PLAIN = 48, 8  # the most evaluations, and draws, spent on plain draws of single columns
TRIES = 16  # draws among which a value other than the present one is looked for


@torch.no_grad()
def swap_gains(view: FeatureView, goal: Goal, matrix: Marginal) -> Tensor:
    """[T, d]: how far the prediction moves, on average, when a column is drawn from the data.

    A wide matrix is first narrowed down by swapping groups of columns; the others score 0.
    """
    base = goal.margin(view.run([], []))
    gains = base.new_zeros(view.count, matrix.width)
    if not len(matrix.values):
        return gains

    def loss(columns: Tensor, others: Tensor) -> Tensor:
        swapped = matrix.rows.spread(torch.zeros_like(gains, dtype=torch.bool).scatter_(1, columns, True))
        change = base - goal.margin(view.run([matrix], [torch.where(swapped, others, matrix.values)]))
        return change.nan_to_num(0.0, 0.0, 0.0).abs()

    draws = matrix.draws(TRIES)
    others, chance = _other_values(matrix, draws)
    columns = torch.arange(matrix.width, device=base.device).expand(view.count, -1)
    while columns.shape[1] > GROUPS:
        padded = torch.cat([columns, columns[:, : -columns.shape[1] % GROUPS]], 1)
        groups = padded.view(view.count, GROUPS, -1)
        losses = torch.stack([loss(group, others) for group in groups.unbind(1)], 1)
        best = losses.argsort(dim=1, descending=True, stable=True)[:, :SURVIVORS]
        columns = groups.take_along_dim(best[:, :, None], 1).flatten(1)

    def single_losses(others: Tensor) -> Tensor:
        losses = torch.stack([loss(column, others) for column in columns.split(1, 1)], 1)
        return torch.zeros_like(gains).scatter_(1, columns, losses)

    # Changing every value at once can cancel out, so plain draws have their say too.
    rows = matrix.rows.sum(gains.new_ones(len(chance), 1)).clamp(min=1)
    forced = single_losses(others) * matrix.rows.sum(chance.to(gains)) / rows
    plain = draws[: min(EVALUATIONS // columns.shape[1], PLAIN)]
    return (forced + sum(single_losses(matrix.sample[rows]) for rows in plain) / len(plain)) / 2


def _other_values(matrix: Marginal, draws: Tensor) -> tuple[Tensor, Tensor]:
    """Real values [P, d] that differ from the present ones, and how often a draw differs.

    A draw that changes nothing would waste an evaluation, so it is counted and not tried.
    """
    others, differing = matrix.values, torch.zeros_like(matrix.values, dtype=torch.uint8)
    for rows in draws:
        drawn = matrix.sample[rows]
        differs = drawn != matrix.values
        others = torch.where(differs, drawn, others)
        differing += differs
    return others, differing / len(draws)
