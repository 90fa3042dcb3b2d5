"""Gradients of the targets' outputs with respect to their edge masks."""

from collections.abc import Callable

import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.segments import Segments
from gnnexplainer.problem import Problem

ROUNDING = 100  # an effect below this many units in the last place of the outputs is noise


def working_dtype(problem: Problem) -> torch.dtype:
    """The model's precision, and at least single."""
    return torch.promote_types(problem.full.dtype, torch.float32)


def gradient(value: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    """The gradients of `value`'s sum, with 0 where it is not finite or an input has no influence."""
    if not value.requires_grad:
        return [torch.zeros_like(one) for one in inputs]
    found = torch.autograd.grad(value.sum(), inputs, materialize_grads=True)
    return [one.nan_to_num(0.0, 0.0, 0.0) for one in found]


def full_mask(problem: Problem) -> Tensor:
    """The mask [S] of the whole graph."""
    return problem.full.new_ones(len(problem.slots), dtype=working_dtype(problem))


def edge_gradient(problem: Problem, read: Callable[[Tensor], Tensor], mask: Tensor) -> Tensor:
    """[S]: the gradient at `mask` of what `read` makes of each target's outputs."""
    mask = mask.detach().requires_grad_()
    return gradient(read(problem.soft(mask.to(problem.full.dtype))), [mask])[0]


def edges_matter(problem: Problem, goal: Goal, effect: Tensor) -> Tensor:
    """[S]: false for a target on which no edge's `effect` [S], nor that of all together, is above noise."""
    targets = Segments(problem.slots.owner, problem.slots.count, effect.device)
    noise = ROUNDING * torch.finfo(effect.dtype).eps * goal.full.to(effect).nan_to_num(0, 0, 0).abs().amax(1)
    together = (goal.margin(goal.full) - goal.margin(goal.empty)).abs()
    return targets.spread(
        (targets.sum((effect > targets.spread(noise)).to(effect)) > 0) | ~(together <= noise)
    )
