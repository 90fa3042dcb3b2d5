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

# Where edges act together, as in a motif, one edge's gradient says little, and its neighbours' count too.
# A pair is a setting's value for such a target, and for one whose edges each add their own effect.
DRIFT = 0.15, 0.09  # how far the gains shift between edges during the fade, which tells the two apart
AGAINST = 0.7, 0.0  # the share of its gain that an edge gets for speaking against the label
SMOOTHING = 0.65, 0.1  # how far a gain moves towards those of the edges next to it, in each round
LAPLACIAN = 100.0  # the price of an edge beyond a change of class in a motif, where another edge's is 1
ENTROPY = 0.02

BARGAIN = 3.0  # an edge is wholly in the mask down to a ratio this many times below the best
LEFT = 0.15  # of an edge that a mask leaves out, so that it still has a gradient
KEPT, REMOVED = 0.25, 0.75  # the weights of steps on the mask and on its complement; the start's is 1
REASONS = 11  # the best edges for the label, which an edge against it does not outrank
LEAST = 0.03  # but for faint ones: it scores at least this share of its influence


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """Each slot's ratio of gain to price, as a share of its target's best."""
    steps, whole = options.steps or STEPS, full_mask(problem)
    descents = steps // 4
    targets = Segments(problem.slots.owner, problem.slots.count, whole.device)
    graph = Neighbourhoods(problem.slots)

    # The start: all edges fade together, through levels that the seed shifts a little.
    even = np.linspace(1, 0, steps - descents, endpoint=False)[:, None]
    levels = whole.new_tensor(even - even[-1] * (options.seed * GOLDEN % 1) / 3)
    slopes = evidence_gradients(problem, goal, levels.expand(-1, len(whole)))
    weights = levels[:, 0] ** 3 / (levels**3).sum()

    additive = _additivity(targets, slopes, weights)
    against = whole if goal.output == "regression" else _blend(AGAINST, additive)
    smooth = smoother(graph, targets, _blend(SMOOTHING, additive))
    penalties = Penalties(1.0, ENTROPY, LAPLACIAN * (1 - additive) ** 3)
    differs = whole.new_tensor(_beyond(problem, goal, graph))
    gain = (weights[:, None] * torch.maximum(slopes, -against * slopes)).sum(0)

    def ratio(mask: Tensor) -> Tensor:
        return targets.relative(smooth(gain) / penalties.price(mask, differs))

    # The descent: the mask must keep the prediction, and its complement must lose it.
    mask = whole / 2
    for step in range(descents):
        mask = (BARGAIN * ratio(mask)).clamp(max=1)
        shown, weight = (mask, KEPT) if step % 3 == 1 else (1 - mask, REMOVED)
        slope = edge_gradient(problem, goal.evidence, LEFT + (1 - LEFT) * shown)
        gain += torch.maximum(slope, -against * slope) * (weight / descents)

    matter = edges_matter(problem, goal, slopes.abs().amax(0))
    results = ratio(mask) * matter, targets.relative(slopes[0].abs()) * matter, additive
    return _with_floor(problem, *(one.float().cpu().numpy() for one in results))


def _additivity(targets: Segments, slopes: Tensor, weights: Tensor) -> Tensor:
    """[S]: 1 for a target whose edges keep their shares of the `slopes` [R, S] as they fade, down to 0."""
    shares = slopes.T / targets.spread(targets.sum(slopes.T.abs())).clamp(min=1e-30)
    usual = (shares * weights).sum(1, keepdim=True)
    drift = targets.sum(((shares - usual).abs() * weights).sum(1))
    return targets.spread(((drift - DRIFT[0]) / (DRIFT[1] - DRIFT[0])).clamp(0, 1))


def _blend(pair: tuple[float, float], additive: Tensor) -> Tensor:
    return pair[0] + (pair[1] - pair[0]) * additive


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


def _with_floor(
    problem: Problem, scores: np.ndarray, influence: np.ndarray, additive: np.ndarray
) -> np.ndarray:
    """Lifts the edges that move the output but are no reason for it above those that do nothing.

    They come after the `REASONS`, and before the third of the edges that have the least influence.
    """
    owner, bounds = problem.slots.owner, starts(problem.slots.owner, problem.slots.count)

    def nth_lowest(values: np.ndarray, n: np.ndarray) -> np.ndarray:
        return np.sort(2.0 * owner + values)[(bounds[:-1] + n)[owner]] - 2.0 * owner

    counts = np.diff(bounds)
    after_reasons = 0.9 * nth_lowest(scores, (counts - 1 - REASONS).clip(min=0))
    floor = additive * np.maximum(nth_lowest(influence, counts // 3), after_reasons)
    lifted = np.clip(floor * (1 + influence / 100), additive * LEAST * influence, influence)
    return np.maximum(scores, lifted).astype(np.float32)
