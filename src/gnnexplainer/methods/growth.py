"""From scores to an order of the edges in which every beginning is a connected subgraph."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.segments import TIE, best_first, peak, places, starts
from gnnexplainer.problem import Problem, Slots

# Up to this size edges join one at a time; then in waves that grow with the subgraph.
ONE_BY_ONE = 32
SLIGHT = 0.1  # a component that adds less than this share of what all edges do is no reason


def priorities(problem: Problem, goal: Goal, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores [S] to grow by, and each slot's piece [S]: a graph's subgraph has one start in each piece.

    Piece 0 is the component with the most score if that alone is a reason for the prediction, and else the
    largest. Where that loses the prediction too, every other component is a further piece.
    """
    slots, owner = problem.slots, problem.slots.owner
    if slots.anchors.size or not len(slots):
        return scores, np.zeros_like(owner)
    graph = Neighbourhoods(slots)
    part = graph.components()[graph.ends[0]]

    def heaviest(weights: np.ndarray) -> np.ndarray:
        weight = np.bincount(part, weights)[part]
        best = weight >= (1 - TIE) * peak(weight, owner, slots.count)[owner]
        return part == peak(part[best], owner[best], slots.count)[owner]

    home, apart = heaviest(scores**2), np.zeros(len(slots), dtype=bool)
    if not home.all():
        alone = problem.hard(home)
        adds = goal.support(alone) - goal.support(goal.empty)
        reason = goal.holds(alone) & ~(goal.holds(goal.empty) & (adds < SLIGHT * goal.scale))
        home = np.where(reason.cpu().numpy()[owner], home, heaviest(np.ones(len(slots))))
        lost = goal.holds(goal.full) & ~goal.holds(problem.hard(home))
        apart = lost.cpu().numpy()[owner] & ~home
    return np.where(home | apart, scores.clip(min=1e-6), 0), (1 + part) * apart


def grow(slots: Slots, scores: np.ndarray, pieces: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Ranks [S], and how many [T] of each target's first ranks are connected, up to `limit`.

    The subgraph starts at the anchors (a graph's at the best edge of each of its `pieces` [S]), and the
    best edge that touches it joins next. The edges left over follow by score.
    """
    order = best_first(scores, slots.owner)
    owner, count = slots.owner, slots.count
    graph = Neighbourhoods(slots)
    source, destination = graph.ends[:, order]
    reached = np.zeros(len(graph.owner), dtype=bool)
    reached[graph.anchors] = True
    if not graph.anchors.size:
        reached[source[np.unique(owner + count * pieces[order], return_index=True)[1]]] = True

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
