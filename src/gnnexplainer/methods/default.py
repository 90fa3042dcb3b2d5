"""The default method: the objective of `objective.py`, from a better start and in few, large steps.

An edge's *gain* is the likelihood's gradient, averaged over all masks seen so far, and its *price* is
the penalties' gradient. At an optimum the two balance, so each step sets the mask from their ratio.
"""

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.draws import GOLDEN
from gnnexplainer.methods.gradients import edge_gradient, edges_matter, full_mask
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.objective import Penalties, disagreement
from gnnexplainer.methods.segments import Segments, starts
from gnnexplainer.methods.smoothing import smoother
from gnnexplainer.methods.trials import evidence_gradients
from gnnexplainer.problem import Problem

STEPS = 13  # a quarter of them descend, and the others make the start

# log P is flat where P is near 1, and there the penalties decide; in doubt, the likelihood does.
# A pair is a setting's value for a certain label, and for one whose probability is below 1 - UNSURE.
UNSURE = 0.07
AGAINST = 0.7, 0.0  # the share of its gain that an edge gets for speaking against the label
SMOOTHING = 0.65, 0.1  # how far a gain moves towards those of the edges next to it, in each round
LAPLACIAN = 100.0, 1.0  # the price of an edge beyond a change of class, where another edge's is 1
ENTROPY = 0.02

BARGAIN = 3.0  # an edge is wholly in the mask down to a ratio this many times below the best
LEFT = 0.2  # of an edge that a mask leaves out, so that it still has a gradient
KEPT, REMOVED = 0.225, 0.675  # the weights of steps on the mask and on its complement; the start's is 1
REASONS = 11  # the best edges for the label, which an edge against it does not outrank
FLOOR = 0.004  # an edge that moves a certain prediction scores this, or as much as it moves it


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """Each slot's ratio of gain to price, as a share of its target's best."""
    steps, whole = options.steps or STEPS, full_mask(problem)
    descents = steps // 4
    targets = Segments(problem.slots.owner, problem.slots.count, whole.device)
    graph = Neighbourhoods(problem.slots)
    doubt = targets.spread(_doubt(problem, goal)).to(whole)
    against = whole if goal.output == "regression" else _blend(AGAINST, doubt)
    smooth = smoother(graph, targets, _blend(SMOOTHING, doubt))
    penalties = Penalties(1.0, ENTROPY, LAPLACIAN[0] * (LAPLACIAN[1] / LAPLACIAN[0]) ** doubt**4 - 1)
    differs = whole.new_tensor(_beyond(problem, goal, graph))

    # The start: all edges fade together, through levels that the seed shifts a little.
    even = np.linspace(1, 0, steps - descents, endpoint=False)[:, None]
    levels = whole.new_tensor(even - even[-1] * (options.seed * GOLDEN % 1) / 3)
    slopes = evidence_gradients(problem, goal, levels.expand(-1, len(whole)))
    matter = edges_matter(problem, goal, slopes.abs().amax(0))
    gain = (torch.maximum(slopes, -against * slopes) * levels**1.5).sum(0) / (levels**1.5).sum()
    influence = targets.relative((slopes.abs() * levels**4).sum(0))

    def ratio(mask: Tensor) -> Tensor:
        return targets.relative(smooth(gain) / penalties.price(mask, differs))

    # The descent: the mask must keep the prediction, and its complement must lose it.
    mask = whole / 2
    for step in range(descents):
        mask = (BARGAIN * ratio(mask)).clamp(max=1)
        shown, weight = (mask, KEPT) if step % 3 == 1 else (1 - mask, REMOVED)
        slope = edge_gradient(problem, goal.evidence, LEFT + (1 - LEFT) * shown)
        gain += torch.maximum(slope, -against * slope) * (weight / descents)

    results = ratio(mask) * matter, influence * matter, doubt
    return _with_floor(problem, *(one.float().cpu().numpy() for one in results))


def _doubt(problem: Problem, goal: Goal) -> Tensor:
    """[T]: from 0 for a certain label to 1. A graph has no anchor, so it leans more on the penalties."""
    doubt = ((-goal.evidence(goal.full)).sigmoid() / UNSURE).clamp(max=1).nan_to_num(1.0)
    if goal.output == "regression":
        return torch.ones_like(doubt)
    return doubt if problem.slots.anchors.size else doubt / 2


def _blend(pair: tuple[float, float], doubt: Tensor) -> Tensor:
    return pair[0] + (pair[1] - pair[0]) * doubt


def _beyond(problem: Problem, goal: Goal, graph: Neighbourhoods) -> np.ndarray:
    """[S]: the slots that a connected subgraph can reach only across a change of predicted class.

    A target has none unless most of its edges lead to its own class, and those slots can go without
    losing the prediction.
    """
    differs, owner, count = disagreement(problem), problem.slots.owner, problem.slots.count
    if not differs.any():
        return differs
    own = (graph.ends == graph.anchors[owner, 0]).any(0)
    alike = np.bincount(owner[own], np.where(differs[own], -1, 1), count) > 0
    if not (differs & alike[owner]).any():
        return np.zeros_like(differs)
    part = graph.components(~differs)
    beyond = alike[owner] & (differs | (part[graph.ends[0]] != part[graph.anchors[owner, 0]]))
    return beyond & goal.holds(problem.hard(~beyond)).cpu().numpy()[owner]


def _with_floor(problem: Problem, scores: np.ndarray, influence: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Lifts the edges that move the output but are no reason for it above those that do nothing.

    They come after the `REASONS`, and before the third of the edges that have the least influence.
    """
    owner, bounds = problem.slots.owner, starts(problem.slots.owner, problem.slots.count)

    def nth_lowest(values: np.ndarray, n: np.ndarray) -> np.ndarray:
        return np.sort(2.0 * owner + values)[(bounds[:-1] + n)[owner]] - 2.0 * owner

    counts = np.diff(bounds)
    after_reasons = 0.9 * nth_lowest(scores, (counts - 1 - REASONS).clip(min=0))
    floor = doubt * np.maximum(nth_lowest(influence, counts // 3), after_reasons) + (1 - doubt) * FLOOR
    return np.maximum(scores, np.minimum(influence, floor * (1 + influence / 100))).astype(np.float32)
