"""From scores to each target's subgraph: its edges, its size, and what the model makes of it."""

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Solution
from gnnexplainer.methods.growth import grow, priorities
from gnnexplainer.methods.search import search
from gnnexplainer.methods.segments import EVERY_SIZE, TIE, ladder, peak
from gnnexplainer.methods.trials import evaluate, judge
from gnnexplainer.problem import Problem

SHOWN = 12  # an automatic size exceeds this only to keep the prediction
FEW = 4  # nor this, unless a clear drop ends it
LARGEST = 2000  # no automatic size exceeds this
FAINT = 0.03  # a drop between scores below this is no drop to speak of
CLEAR = 1.5  # scores that fall by this factor mark the end of a subgraph
BANDS = [EVERY_SIZE, 100, 400]  # sizes between these are evaluated together
NEGLIGIBLE = 1e-4  # a subgraph is not filled up with edges below this score


def choose(problem: Problem, goal: Goal, scores: np.ndarray, size: int | None, searches: bool) -> Solution:
    """The subgraphs of at most `size` edges, or else the smallest that show what stands out and hold."""
    owner, count = problem.slots.owner, problem.slots.count
    limit, everyone = max(size or 0, EVERY_SIZE), np.ones(count, dtype=bool)
    nested = _Nested(problem, goal, *priorities(problem, goal, scores))
    nested.grow(everyone, limit)
    most = np.minimum(nested.reach, size or limit)
    worthy = (scores > NEGLIGIBLE) & (nested.ranks < most[owner])
    wanted = peak(nested.ranks[worthy] + 1, owner[worthy], count)
    if size is None:
        drops = nested.drops()
        ends = drops * ((drops >= CLEAR) | (np.arange(SHOWN + 1) <= FEW))
        wanted = np.minimum(wanted, SHOWN - _first_best(ends[:, ::-1]))
    nested.measure(everyone, wanted)
    found = nested.smallest_holding(wanted, most)
    if size is None:
        # Where more edges are needed to hold, the subgraph goes on to the next clear drop.
        later = nested.holding(wanted, most, SHOWN + 1) * drops.clip(min=CLEAR)
        found = np.where((found > wanted) & later.any(1), _first_best(later), found)

    if searches and (found < 0).any():
        shorter = nested.largest_holding(most)
        found = np.where((found < 0) & (4 * shorter >= 3 * wanted), shorter, found)
        better = search(problem, goal, nested.ranks, nested.pieces, (found < 0) & (most > 0), most)
        sizes = np.bincount(owner[better], minlength=count)
        if (mended := sizes > 0).any():
            nested.grow(mended, limit, better)
            nested.measure(mended, sizes)
            found = np.where(mended, nested.smallest_holding(np.minimum(wanted, sizes), sizes), found)
        found = np.where((found < 0) & ~mended, shorter, found)

    # A label that the whole graph does not give either is not worth a large subgraph.
    failed = (found < 0) & (most == limit)
    if size is None and failed.any() and (failed := failed & goal.holds(goal.full).cpu().numpy()).any():
        nested.grow(failed, LARGEST)
        nested.measure(failed, wanted)
        found = np.where(failed, nested.smallest_holding(wanted, nested.reach), found)

    # Only a subgraph that holds is worth several pieces.
    if (failed := (found < 0) & (peak(nested.pieces, owner, count) > 0)).any():
        nested.scores[failed[owner] & (nested.pieces > 0)] = 0
        nested.pieces[failed[owner]] = 0
        nested.grow(failed, limit)
        nested.measure(failed, np.minimum(wanted, nested.reach))

    found = np.where(found < 0, np.minimum(wanted, nested.reach), found)
    removed = goal.value(problem.hard(nested.ranks >= found[owner])).cpu().numpy()
    length = np.minimum(nested.reach, np.maximum(found, limit)) + 1
    return Solution(
        scores, nested.ranks, found, nested.values, length, removed, nested.holds[everyone, found]
    )


def _first_best(table: np.ndarray) -> np.ndarray:
    """The first column with each row's largest value, or one tied with it."""
    return (table >= (1 - 10 * TIE) * table.max(1, keepdims=True)).argmax(1)


class _Nested:
    """Each target's connected subgraphs of 0, 1, 2, ... edges, and what the model makes of each alone."""

    def __init__(self, problem: Problem, goal: Goal, scores: np.ndarray, pieces: np.ndarray) -> None:
        self.problem, self.goal, slots = problem, goal, problem.slots
        self.scores, self.pieces = scores, pieces
        self.ranks = np.zeros(len(slots), dtype=np.int64)
        self.reach = np.zeros(slots.count, dtype=np.int64)  # the largest size grown
        self.values = np.full((slots.count, EVERY_SIZE + 1), np.nan)  # by size; NaN where not measured
        self.holds = np.zeros(self.values.shape, dtype=bool)

    def grow(self, chosen: np.ndarray, limit: int, first: np.ndarray | None = None) -> None:
        """Ranks the edges of the `chosen` [T] (boolean) targets anew, the connected `first` [S] ahead."""
        slots = self.problem.slots
        own = chosen[slots.owner].nonzero()[0]
        part = slots.take(own, (chosen.cumsum() - 1)[slots.owner[own]], chosen.nonzero()[0])
        scores = self.scores[own] if first is None else (self.scores[own] + 2 * first[own]) / 3
        self.ranks[own], self.reach[chosen] = grow(part, scores, self.pieces[own], limit)

    def measure(self, chosen: np.ndarray, extra: np.ndarray) -> None:
        """Evaluates the `chosen` targets anew, on the ladder of sizes and at their `extra` [T] size."""
        owner, targets, reach = self.problem.slots.owner, chosen.nonzero()[0], self.reach * chosen
        sizes = np.minimum(np.array(ladder(reach.max()))[:, None], reach)
        if extra[chosen].max() > EVERY_SIZE:
            sizes = np.vstack([sizes, extra])
        if (missing := reach.max() + 1 - self.values.shape[1]) > 0:
            self.values = np.hstack([self.values, np.full((len(chosen), missing), np.nan)])
            self.holds = np.hstack([self.holds, np.zeros((len(chosen), missing), dtype=bool)])
        self.values[targets], self.holds[targets] = np.nan, False
        # Each band of sizes costs only its own edges, and only for the targets that reach it.
        band, reached = np.searchsorted(BANDS, sizes.max(1)), np.full(len(chosen), -1)
        for number in np.unique(band):
            part = sizes[band == number]
            top = part.max(0)
            own = chosen & ((top > reached) | (extra > EVERY_SIZE))
            slots, targets, reached = (
                ((self.ranks < top[owner]) & own[owner]).nonzero()[0],
                own.nonzero()[0],
                top,
            )
            if len(targets):
                outputs = evaluate(self.problem, slots, targets, self.ranks[slots] < part[:, owner[slots]])
                at = targets, part[:, targets]
                self.values[at], self.holds[at], _ = judge(self.goal, targets, outputs)

    def drops(self) -> np.ndarray:
        """[T, SHOWN + 1]: by what factor the scores fall after each size."""
        owner = self.problem.slots.owner
        near = (self.ranks < self.reach[owner]).nonzero()[0]
        table = np.zeros((len(self.reach), EVERY_SIZE))
        table[owner[near], self.ranks[near]] = self.scores[near]
        ahead = np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1] + FAINT  # the best from each rank on
        # One weak edge may connect a strong one, but a run of them is padding.
        second_weakest = np.sort(np.where(np.tri(SHOWN, dtype=bool), table[:, None, :SHOWN], 1))[:, :, 1]
        before = np.minimum(ahead[:, :SHOWN], second_weakest + FAINT)
        drops = np.hstack([np.zeros((len(table), 1)), before / ahead[:, 1 : SHOWN + 1]])
        # Running out of edges is no steeper than any clear drop.
        return np.where(np.arange(SHOWN + 1) == self.reach[:, None], drops.clip(max=CLEAR), drops)

    def holding(self, low: np.ndarray | int, high: np.ndarray, columns: int | None = None) -> np.ndarray:
        """[T, sizes]: the sizes from `low` to `high` that hold."""
        holds = self.holds[:, :columns]
        sizes = np.arange(holds.shape[1])[:, None]
        return holds & ((sizes >= low) & (sizes <= high)).T

    def smallest_holding(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """[T]: the smallest size from `low` to `high` that holds, or -1."""
        holds = self.holding(low, high)
        return np.where(holds.any(1), holds.argmax(1), -1)

    def largest_holding(self, high: np.ndarray) -> np.ndarray:
        """[T]: the largest size from 1 to `high` that holds, or -1."""
        holds = self.holding(1, high)
        return np.where(holds, np.arange(holds.shape[1]), -1).max(1)
