"""Many real deletions at once, on a problem cut down to the edges in question."""

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.problem import Problem

# A problem with fewer slots than this costs little more than the call, so it is evaluated in copies.
SMALL = 1500


def evaluate(problem: Problem, slots: np.ndarray, targets: np.ndarray, keep: np.ndarray) -> Tensor:
    """The outputs [R * len(targets), C] with only `slots[keep[r]]` left, for each row r of `keep`.

    `targets` are sorted and distinct, and `slots` are sorted and belong to them.
    """
    rows, count = len(keep), len(targets)
    copies = min(max(SMALL // (len(slots) + count), 1), rows) if problem.path == "sliced" else 1
    owner = targets.searchsorted(problem.slots.owner[slots]) + count * np.arange(copies)[:, None]
    small = problem.restrict(np.tile(slots, copies), owner.ravel(), np.tile(targets, copies))
    padded = np.concatenate([keep, keep[: -rows % copies]])
    outputs = [small.hard(padded[row : row + copies].ravel()) for row in range(0, rows, copies)]
    return torch.cat(outputs)[: rows * count]


def judge(goal: Goal, targets: np.ndarray, outputs: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The value, whether it holds, and the support, each [R, len(targets)], of `evaluate`'s outputs."""
    goal = goal.take(np.tile(targets, len(outputs) // len(targets)))
    readings = goal.value(outputs), goal.holds(outputs), goal.support(outputs)
    value, holds, support = (reading.cpu().numpy().reshape(-1, len(targets)) for reading in readings)
    return value, holds, support
