"""A search by real deletion for a subgraph that keeps the prediction, where the best-scored one fails."""

import numpy as np
from scipy.special import softmax

from gnnexplainer.goal import Goal
from gnnexplainer.methods.draws import slot_keys, uniform
from gnnexplainer.methods.growth import grow
from gnnexplainer.methods.trials import evaluate, judge
from gnnexplainer.problem import Problem

ROUNDS = 4
SHAKES = np.geomspace(0.5, 4, 12)[:, None]  # the noise of each trial in a round, in lengths of the subgraph
SPARE = 24  # the edges, beyond the subgraph's own, that may take their place


def search(
    problem: Problem, goal: Goal, ranks: np.ndarray, pieces: np.ndarray, failed: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """[S]: for the `failed` targets, a connected subgraph of at most `size` [T] that holds, or nothing.

    Each round grows subgraphs from a shaken order of the edges, and takes the least shaken one that
    holds. If none does, the next round puts first the edges of those that came closest.
    """
    owner, found, trials = problem.slots.owner, np.zeros(len(ranks), dtype=bool), np.arange(len(SHAKES))
    slots = (ranks < np.where(failed, size + SPARE, 0)[owner]).nonzero()[0]
    order = ranks[slots] / size[owner[slots]]
    for round_ in range(ROUNDS):
        if not len(slots):
            break
        targets, local = np.unique(owner[slots], return_inverse=True)
        # The user's seed stays out of it: equal scores give equal subgraphs.
        noise = uniform(slot_keys(problem.slots.take(slots, local, targets), round_), trials[:, None])
        copy = local + len(targets) * trials[:, None]
        copies = problem.slots.take(np.tile(slots, len(trials)), copy.ravel(), np.tile(targets, len(trials)))
        shaken = 1 / (1 + order + SHAKES * noise).ravel()
        grown, reach = grow(copies, shaken, np.tile(pieces[slots], len(trials)), size[targets].max())
        keep = grown.reshape(copy.shape) < np.minimum(reach[copy], size[owner[slots]])
        _, holds, support = judge(goal, targets, evaluate(problem, slots, targets, keep))

        done = holds[:, local].any(0)
        found[slots] = done & keep[holds.argmax(0)[local], np.arange(len(slots))]
        support = (
            np.nan_to_num(support / goal.scale.cpu().numpy()[targets], nan=-np.inf)
            .clip(-1e6, 1e6)
            .astype(float)
        )
        weights = softmax(3 * support / (support.std(0) + 1e-2), axis=0)
        slots, order = slots[~done], (weights[:, local] * ~keep).sum(0)[~done] / 2
    return found
