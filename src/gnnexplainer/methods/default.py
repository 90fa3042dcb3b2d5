"""The default method: the paper's objective, from a better start and in few, large steps.

An edge's *gain* is the likelihood's gradient, averaged over all masks seen so far, and its *price* is
the penalties' gradient. At an optimum the two balance, so each step sets the mask from their ratio.
"""

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.draws import GOLDEN
from gnnexplainer.methods.gradients import edge_gradient, full_mask
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.objective import Penalties, disagreement
from gnnexplainer.methods.segments import Segments, starts
from gnnexplainer.methods.trials import evidence_gradients
from gnnexplainer.problem import Problem

STEPS = 13
UNSURE = 0.07  # a label this far from probability 1 is in full doubt

# Pairs give a setting for a sure prediction and for one in doubt, where the likelihood counts for more.
AGAINST = 0.4, 0.0  # the share of its gain that an edge gets for speaking against the label
SMOOTHING = 0.65, 0.2  # how far a gain moves to those of the edges next to it
LAPLACIAN = 45.0, 1.0  # the price of an edge beyond a change of class, in prices of another edge
ENTROPY = 0.02
BARGAIN = 4.0  # the best edge gains this many times its price

FADED = 0.2  # what is left of an edge that a mask leaves out, so that it still has a gradient
KEPT, REMOVED = 0.15, 0.9  # the weights of the masked graph and of its complement, against the start's
FLOOR = 0.004  # an edge that moves the output scores at least this, or as much as it moves it


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """Each slot's ratio of gain to price, as a share of its target's best."""
    steps, mask = options.steps or STEPS, full_mask(problem)
    descents = steps // 4
    targets = Segments(problem.slots.owner, problem.slots.count, mask.device)
    graph = Neighbourhoods(problem.slots)
    doubt = targets.spread(_doubt(goal)).to(mask)
    against, smoothing = (sure + (unsure - sure) * doubt for sure, unsure in (AGAINST, SMOOTHING))
    penalties = Penalties(1.0, ENTROPY, LAPLACIAN[0] * (LAPLACIAN[1] / LAPLACIAN[0]) ** doubt - 1)
    differs = torch.as_tensor(_beyond(problem, goal, graph)).to(mask)
    smooth = graph.smoother(smoothing)
    if goal.output == "regression":
        against = torch.ones_like(mask)

    # The start: all edges fade together, through levels that the seed shifts a little.
    levels = np.linspace(1, 0, steps - descents, endpoint=False)
    levels -= levels[-1] * (options.seed * GOLDEN % 1) / 3
    slopes = evidence_gradients(problem, goal, mask.new_tensor(levels)[:, None].expand(-1, len(mask)))
    weights = mask.new_tensor(levels**1.4 / (levels**1.4).sum())[:, None]
    gain = (torch.maximum(slopes, -against * slopes) * weights).sum(0)
    influence = targets.relative((slopes.abs() * mask.new_tensor(levels**4)[:, None]).sum(0))

    def ratio(mask: Tensor) -> Tensor:
        return targets.relative(smooth(targets.relative(gain)) / penalties.price(mask, differs))

    # The descent: the mask must keep the prediction, and its complement must lose it.
    mask = mask / 2
    for step in range(descents):
        mask = (BARGAIN * ratio(mask)).clamp(max=1)
        shown, weight = (mask, 3 * KEPT / 2) if step % 3 == 1 else (1 - mask, 3 * REMOVED / 4)
        slope = edge_gradient(problem, goal.evidence, FADED + (1 - FADED) * shown)
        gain += torch.maximum(slope, -against * slope) * (weight / descents)

    # Edges that speak against the label rank below its reasons, but above the edges that do nothing.
    floor = _lowest_third(influence, targets, problem) * doubt + FLOOR
    scores = torch.maximum(ratio(mask), torch.minimum(influence, floor * (1 + influence / 100)))
    return scores.float().cpu().numpy()


def _doubt(goal: Goal) -> Tensor:
    """[T]: from 0 for a certain label to 1."""
    if goal.output == "regression":
        return torch.ones_like(goal.scale)
    return ((-goal.evidence(goal.full)).sigmoid() / UNSURE).clamp(max=1).nan_to_num(1.0)


def _beyond(problem: Problem, goal: Goal, graph: Neighbourhoods) -> np.ndarray:
    """[S]: the slots that a connected subgraph can reach only across a change of predicted class.

    A target has none if it needs them: if its other slots alone lose the prediction.
    """
    differs = disagreement(problem)
    if not differs.any():
        return differs
    part = connected_components(graph.adjacency(~differs), directed=False)[1]
    beyond = differs | ~np.isin(part, part[graph.anchors], kind="table")[graph.ends[0]]
    return beyond & goal.holds(problem.hard(~beyond)).cpu().numpy()[problem.slots.owner]


def _lowest_third(values: Tensor, targets: Segments, problem: Problem) -> Tensor:
    """[S]: the value in [0, 1] that a third of the same target's values lie below."""
    owner = problem.slots.owner
    bounds = starts(owner, targets.count)
    ordered = np.sort(2.0 * owner + values.cpu().numpy())
    return values.new_tensor(ordered[(bounds[:-1] + np.diff(bounds) // 3)[owner]] - 2.0 * owner)
