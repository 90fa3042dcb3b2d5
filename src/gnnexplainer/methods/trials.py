"""Many masks at once. A small problem costs little more than the call, so it is evaluated in copies."""

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.gradients import edge_gradient
from gnnexplainer.problem import Problem

SMALL = 4000  # copies are made up to this many slots in all
WORTH_COPYING = 4  # making fewer copies of a whole problem costs more than it saves


def evaluate(problem: Problem, slots: np.ndarray, targets: np.ndarray, keep: np.ndarray) -> Tensor:
    """The outputs [R * len(targets), C] with only `slots[keep[r]]` left, for each row r of `keep`.

    `targets` are sorted and distinct, and `slots` are sorted and belong to them.
    """
    rows = len(keep)
    copies = _copies(problem, len(slots) + 10 * len(targets), rows)
    small = _copied(problem, slots, targets, copies)
    padded = np.concatenate([keep, keep[: -rows % copies]])
    outputs = [small.hard(padded[row : row + copies].ravel()) for row in range(0, rows, copies)]
    return torch.cat(outputs)[: rows * len(targets)]


def judge(goal: Goal, targets: np.ndarray, outputs: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The value, whether it holds, and the support, each [R, len(targets)], of `evaluate`'s outputs."""
    goal = goal.take(np.tile(targets, len(outputs) // len(targets)))
    readings = goal.value(outputs), goal.holds(outputs), goal.support(outputs)
    value, holds, support = (reading.cpu().numpy().reshape(-1, len(targets)) for reading in readings)
    return value, holds, support


def evidence_gradients(problem: Problem, goal: Goal, masks: Tensor) -> Tensor:
    """[R, S]: the gradient of the goal's evidence at each of the masks [R, S]."""
    slots, rows = problem.slots, len(masks)
    copies = _copies(problem, len(slots) + 10 * slots.count, rows)
    if copies >= WORTH_COPYING:
        targets = np.arange(slots.count)
        problem = _copied(problem, np.arange(len(slots)), targets, copies)
        goal = goal.take(np.tile(targets, copies))
        masks = torch.cat([masks, masks[: -rows % copies]]).view(-1, copies * len(slots))
    return torch.stack([edge_gradient(problem, goal.evidence, mask) for mask in masks]).view(-1, len(slots))[
        :rows
    ]


def _copies(problem: Problem, size: int, rows: int) -> int:
    """How many of `rows` masks to evaluate in one call."""
    calls = -(-rows // max(SMALL // size, 1)) if problem.path == "sliced" else rows
    return -(-rows // calls)


def _copied(problem: Problem, slots: np.ndarray, targets: np.ndarray, copies: int) -> Problem:
    owner = targets.searchsorted(problem.slots.owner[slots]) + len(targets) * np.arange(copies)[:, None]
    return problem.restrict(np.tile(slots, copies), owner.ravel(), np.tile(targets, copies))
