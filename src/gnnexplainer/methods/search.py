"""A search by real deletion for a subgraph that keeps the prediction, where the best-scored one fails."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.draws import slot_keys, uniform
from gnnexplainer.methods.growth import grow
from gnnexplainer.methods.trials import evaluate, judge
from gnnexplainer.problem import Problem

ROUNDS = 4
TRIALS = 12  # subgraphs tried in a round, from small changes to large ones
SPARE = 24  # the edges, beyond the subgraph's own, that may take their place


def search(
    problem: Problem, goal: Goal, ranks: np.ndarray, failed: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """[S]: for the `failed` targets, a connected subgraph of at most `size` [T] that holds, or nothing.

    Each round grows subgraphs from a shaken order of the edges, and takes the least shaken one that
    holds. If none does, the next round starts from the order that came closest.
    """
    owner, found = problem.slots.owner, np.zeros(len(ranks), dtype=bool)
    slots = (ranks < np.where(failed, size + SPARE, 0)[owner]).nonzero()[0]
    order = ranks[slots] / size[owner[slots]]
    closest = np.full(len(size), -np.inf)
    shake = np.geomspace(0.5, 4, TRIALS)[:, None]
    for round_ in range(ROUNDS):
        if not len(slots):
            break
        targets, local = np.unique(owner[slots], return_inverse=True)
        copies = local + len(targets) * np.arange(TRIALS)[:, None]
        trials = problem.slots.take(np.tile(slots, TRIALS), copies.ravel(), np.tile(targets, TRIALS))
        # The seed is fixed: which subgraph is found should not be a matter of luck.
        noise = uniform(
            slot_keys(problem.slots.take(slots, local, targets), round_), np.arange(TRIALS)[:, None]
        )
        shaken = order + shake * noise
        grown, reach = grow(trials, 1 / (1 + shaken.ravel()), size[targets].max())
        keep = grown.reshape(TRIALS, -1) < np.minimum(reach[copies], size[owner[slots]])
        _, holds, support = judge(goal, targets, evaluate(problem, slots, targets, keep))

        entry, done = np.arange(len(slots)), holds.any(0)[local]
        found[slots] = done & keep[holds.argmax(0)[local], entry]
        margin = 1e-3 * goal.scale.cpu().numpy()[targets]
        best = (support >= support.max(0) - margin).argmax(0)
        closer = support.max(0) > closest[targets] + margin
        closest[targets] = np.fmax(closest[targets], support.max(0))
        order = np.where(closer[local] & keep[best[local], entry], order / 4, order + closer[local] / 2)
        slots, order = slots[~done], order[~done]
    return found
