"""A search for the fewest edges whose deletion changes a prediction."""

import numpy as np
import torch

from gnnexplainer.goal import Goal
from gnnexplainer.methods.gradients import edge_gradient, full_mask
from gnnexplainer.methods.segments import TIE, ladder, ranking, relative
from gnnexplainer.problem import Problem

TRIED = (32, 16, 8, 6, 6, 4, 4, 4, 4, 4)  # edges tried by real deletion in each round of the greedy search


def smallest_cuts(problem: Problem, goal: Goal, scores: np.ndarray, size: int | None) -> np.ndarray:
    """[S]: each target's smallest cut found, of at most `size` slots; nothing where none was found."""
    slots = problem.slots
    best = np.zeros(len(slots), dtype=bool)
    if not len(slots):
        return best
    cuts = _Cuts(problem, goal)
    at_anchor = (slots.ends[:, :, None] == slots.anchors[slots.owner]).any((0, 2))
    orders = [scores, (scores + 2 * at_anchor) / 3] if at_anchor.any() else [scores]
    fewest = np.full(slots.count, (size or len(slots)) + 1)
    for cut in [cuts.greedy(), *map(cuts.first_ranks, orders)]:
        cut = cuts.pruned(cut, scores)
        count = cuts.count(cut)
        better = (count > 0) & (count < fewest)
        best, fewest = np.where(better[slots.owner], cut, best), np.where(better, count, fewest)
    return best


class _Cuts:
    """Ways to find and shrink cuts [S]. Each cut returned changes its target's prediction, or is empty."""

    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem, self.goal, self.owner = problem, goal, problem.slots.owner
        self.held = goal.holds(goal.full)
        self.direction = torch.where(self.held, 1, -1)
        self.noise = TIE * goal.scale.cpu().numpy()

    def count(self, cut: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner[cut], minlength=self.problem.slots.count)

    def attempt(self, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each prediction changes, and how much still stands in the way."""
        outputs = self.problem.hard(~cut)
        support = self.goal.support(outputs) * self.direction
        changed = (self.goal.holds(outputs) != self.held) & ~outputs.isnan().any(1)
        return changed.cpu().numpy(), support.cpu().numpy()

    def greedy(self) -> np.ndarray:
        """Deletes one edge a round: the best by real deletion of those that the gradient suggests."""
        slots, owner = self.problem.slots, self.owner
        cut, done = np.zeros(len(slots), dtype=bool), np.zeros(slots.count, dtype=bool)
        for tried in TRIED:
            free = ~cut & ~done[owner]
            if not free.any():
                break
            mask = full_mask(self.problem).masked_fill(torch.as_tensor(cut, device=self.held.device), 0.01)
            slope = sum(edge_gradient(self.problem, self.goal.evidence, mask * level) for level in (1, 0.7))
            gain = torch.as_tensor(slope).cpu().numpy() * self.direction.cpu().numpy()[owner]
            ranks = ranking(np.where(free, (1 + relative(np.maximum(gain, -gain / 10), slots)) / 2, 0), slots)
            choice, lowest = np.zeros(slots.count, dtype=np.int64), np.full(slots.count, np.inf)
            for rank in range(min(tried, ranks[free].max() + 1)):
                extra = free & (ranks == rank)
                changed, support = self.attempt(cut | extra)
                better = (self.count(extra) > 0) & ~done & (changed | (support < lowest - self.noise))
                choice[better], lowest[better] = rank, support[better]
                done |= better & changed
                if done.all():
                    break
            cut |= free & (ranks == choice[owner])
        return cut & done[owner]

    def first_ranks(self, scores: np.ndarray) -> np.ndarray:
        """Deletes ever more of the best-scored edges, which finds cuts where no single edge matters."""
        ranks = ranking(scores, self.problem.slots)
        sizes = np.zeros(self.problem.slots.count, dtype=np.int64)
        for size in ladder(ranks.max() + 1)[1:]:
            sizes[(sizes == 0) & self.attempt(ranks < size)[0]] = size
            if sizes.all():
                break
        return ranks < sizes[self.owner]

    def pruned(self, cut: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Puts back the edges that the change does not need: the worst one by one, then in parts."""
        while cut.any():
            count = self.count(cut)
            from_last = count[self.owner] - 1 - ranking((scores + 2 * cut) / 3, self.problem.slots)
            parts = np.searchsorted(ladder(count.max()), from_last)
            smaller = cut
            for part in range(parts[cut].max() + 1):
                trial = smaller & (parts != part)
                smaller = np.where(self.attempt(trial)[0][self.owner], trial, smaller)
            if (smaller == cut).all():
                break
            cut = smaller
        return cut
