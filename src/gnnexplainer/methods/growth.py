"""From scores to an order of the edges in which every beginning is a connected subgraph."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.segments import TIE, best_first, peak, places, starts
from gnnexplainer.problem import Problem, Slots

# Up to this size edges join one at a time; then in waves that grow with the subgraph.
ONE_BY_ONE = 32


def priorities(problem: Problem, goal: Goal, scores: np.ndarray) -> np.ndarray:
    """The scores to grow by. For a graph, those of one component, and 0 in the others.

    It is the component with the most score or, if that alone loses the prediction, the largest.
    """
    slots, owner = problem.slots, problem.slots.owner
    if slots.anchors.size or not len(slots):
        return scores
    graph = Neighbourhoods(slots)
    part = graph.components()[graph.ends[0]]

    def heaviest(weights: np.ndarray) -> np.ndarray:
        weight = np.bincount(part, weights)[part]
        best = weight >= (1 - TIE) * peak(weight, owner, slots.count)[owner]
        return part == peak(part[best], owner[best], slots.count)[owner]

    home, largest = heaviest(scores**2), heaviest(np.ones(len(slots)))
    if (home != largest).any():
        home = np.where(goal.holds(problem.hard(home)).cpu().numpy()[owner], home, largest)
    return np.where(home, scores.clip(min=1e-6), 0)


def grow(slots: Slots, scores: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Ranks [S], and how many [T] of each target's first ranks are connected, up to `limit`.

    The subgraph starts at the anchors (a graph's at its best edge), and the best edge that touches
    it joins next. The edges left over follow by score.
    """
    order = best_first(scores, slots.owner)
    owner, count = slots.owner, slots.count
    graph = Neighbourhoods(slots)
    source, destination = graph.ends[:, order]
    reached = np.zeros(len(graph.owner), dtype=bool)
    reached[graph.anchors if graph.anchors.size else source[places(owner, count) == 0]] = True

    free = np.ones(len(slots), dtype=bool)
    waves = [np.empty(0, dtype=np.int64)]
    for wave in range(limit):
        frontier = ((reached[source] | reached[destination]) & free).nonzero()[0]
        if not len(frontier):
            break
        width = int(1.1 ** min(max(wave - ONE_BY_ONE, 0), 200))
        owners = owner[frontier]
        joining = np.concatenate([frontier[:width], frontier[width:][owners[width:] != owners[:-width]]])
        reached[source[joining]] = reached[destination[joining]] = True
        free[joining] = False
        waves.append(joining)

    sequence = np.concatenate([*waves, free.nonzero()[0]])
    sequence = sequence[np.argsort(owner[sequence], kind="stable")]
    ranks = np.empty(len(slots), dtype=np.int64)
    ranks[order[sequence]] = places(owner, count)
    return ranks, np.minimum(np.diff(starts(owner[~free], count)), limit)
