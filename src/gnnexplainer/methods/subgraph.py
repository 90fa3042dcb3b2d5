"""From scores to each target's subgraph: its edges, its size, and what the model makes of it."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Solution
from gnnexplainer.methods.growth import grow
from gnnexplainer.methods.search import search
from gnnexplainer.methods.segments import EVERY_SIZE, TIE, ladder, peak
from gnnexplainer.methods.trials import evaluate, judge
from gnnexplainer.problem import Problem

SHOWN = 10  # an automatic size exceeds this only to keep the prediction
STRONG = 0.5 - 10 * TIE  # an automatic size takes in the edges with this score
NEGLIGIBLE = 1e-4  # a given size is not filled up with edges below this score


class Curves:
    """The goal's value, and whether it holds, on each target's first 0, 1, 2, ... ranks alone."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        self.values = np.full((problem.slots.count, 1), np.nan)
        self.holds = np.zeros(self.values.shape, dtype=bool)

    def measure(self, ranks: np.ndarray, sizes: np.ndarray, chosen: np.ndarray) -> None:
        """Measures the targets `chosen` [T] (boolean) anew, at their sizes [R, T], the last the largest."""
        owner, targets = self.problem.slots.owner, chosen.nonzero()[0]
        slots = (ranks < np.where(chosen, sizes[-1], 0)[owner]).nonzero()[0]
        outputs = evaluate(self.problem, slots, targets, ranks[slots] < sizes[:, owner[slots]])
        if (missing := sizes[-1, targets].max() + 1 - self.values.shape[1]) > 0:
            self.values = np.hstack([self.values, np.full((len(chosen), missing), np.nan)])
            self.holds = np.hstack([self.holds, np.zeros((len(chosen), missing), dtype=bool)])
        self.values[targets], self.holds[targets] = np.nan, False
        at = targets, sizes[:, targets]
        self.values[at], self.holds[at], _ = judge(self.goal, targets, outputs)

    def first_holding(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Each target's smallest size from `low` to `high` that holds, or -1."""
        sizes = np.arange(self.holds.shape[1])
        holds = self.holds & (sizes >= low[:, None]) & (sizes <= high[:, None])
        return np.where(holds.any(1), holds.argmax(1), -1)

    def last_holding(self, high: np.ndarray) -> np.ndarray:
        """Each target's largest size from 1 to `high` that holds, or -1."""
        sizes = np.arange(self.holds.shape[1])
        return np.where(self.holds & (sizes >= 1) & (sizes <= high[:, None]), sizes, -1).max(1)


def choose(problem: Problem, goal: Goal, scores: np.ndarray, size: int | None, searches: bool) -> Solution:
    """The subgraphs of at most `size` edges, or as small as shows the strong edges and holds."""
    slots, curves = problem.slots, Curves(problem, goal)
    limit = max(size or 0, EVERY_SIZE)
    ranks, reach = grow(slots, scores, limit)
    most = reach if size is None else np.minimum(reach, size)
    worthy = scores > (STRONG if size is None else NEGLIGIBLE)
    worthy &= ranks < (np.minimum(most, SHOWN) if size is None else most)[slots.owner]
    least = peak(ranks[worthy] + 1, slots.owner[worthy], slots.count)
    curves.measure(ranks, _sizes(reach, least), np.ones(slots.count, dtype=bool))
    found = curves.first_holding(least, most)

    if searches:
        shorter = curves.last_holding(most)
        found = np.where((found < 0) & (4 * shorter >= 3 * least), shorter, found)
        if (failed := (found < 0) & (most > 0)).any():
            better = search(problem, goal, ranks, failed, most if size else np.minimum(most, SHOWN))
            sizes = np.bincount(slots.owner[better], minlength=slots.count)
            if (mended := sizes > 0).any():
                new_ranks, new_reach = grow(slots, (scores + 2 * better) / 3, limit)
                ranks, reach = (
                    np.where(mended[slots.owner], new_ranks, ranks),
                    np.where(mended, new_reach, reach),
                )
                curves.measure(ranks, _sizes(reach, sizes), mended)
            found = np.where(mended, sizes, np.where(failed, shorter, found))

    if size is None and (failed := (found < 0) & (reach == limit)).any():
        ranks = np.where(failed[slots.owner], (longer := grow(slots, scores, len(slots)))[0], ranks)
        curves.measure(ranks, _sizes(longer[1], least), failed)
        found = np.where(failed, curves.first_holding(least, longer[1]), found)

    found = np.where(found < 0, least, found)
    removed = goal.value(problem.hard(ranks >= found[slots.owner])).cpu().numpy()
    ok = curves.holds[np.arange(slots.count), found]
    return Solution(scores, ranks, found, curves.values, np.maximum(reach, found) + 1, removed, ok)


def _sizes(reach: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """The sizes [R, T] to measure: the ladder up to `reach`, and `extra`."""
    sizes = np.minimum(np.array(ladder(reach.max()))[:, None], reach)
    return np.vstack([extra, sizes]) if extra.max() > EVERY_SIZE else sizes
