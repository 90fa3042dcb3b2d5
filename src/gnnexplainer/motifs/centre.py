"""Fit one centre to weighted shapes, by element-wise medians and changes of a single edge."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from gnnexplainer.motifs.alignment import Alignment, align, extra_edges
from gnnexplainer.motifs.canonical import Arc
from gnnexplainer.motifs.shape import Shape, listed

REACH = 0.33  # the greatest distance from a member to its centre: one edge is no member of two
EDITS = 4  # the most changes of one edge that are tried in a round
ROUNDS = 8
RESTARTS = 2
DIGITS = 9  # sums are compared at this precision, so that equal ones tie


def distance(common: np.ndarray, total: np.ndarray, free: int = 0) -> np.ndarray:
    """The share of two shapes' `total` edges that they do not have in `common`, `free` of them forgiven."""
    return np.where(common > 0, (total - 2 * common - free).clip(0) / total.clip(1), 1.0)


def misfit(common: np.ndarray, total: np.ndarray) -> np.ndarray:
    """From 0 for a shape within one edge of a centre to 1 for one that the centre does not describe."""
    return np.where(distance(common, total) <= REACH, distance(common, total, free=1) / REACH, 1.0)


class Sample:
    """Weighted shapes, which remember their alignment to each centre tried."""

    def __init__(self, counts: Mapping[Shape, float]) -> None:
        self.shapes = list(counts)
        self.weights = np.array(list(counts.values())) / sum(counts.values())
        self.sizes = np.array([len(shape.edges) for shape in self.shapes])
        self._alignments: dict[Shape, Alignment] = {}

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of values [S, ...]."""
        return (self.weights @ values).round(DIGITS)

    def alignment(self, centre: Shape) -> Alignment:
        """The centre placed in each shape."""
        if centre not in self._alignments:
            self._alignments[centre] = align(centre, self.shapes)
        return self._alignments[centre]

    def overlap(self, centre: Shape) -> tuple[np.ndarray, np.ndarray]:
        """For each shape [S]: the edges that it has in common with the centre, and their total."""
        return self.alignment(centre).common, self.sizes + len(centre.edges)


def fitted(centre: Shape, sample: Sample, others: np.ndarray | None = None) -> Shape:
    """Edit a centre for as long as that lowers the mean squared distance to it.

    Given each shape's misfit [S] to `others`, the aim is first of all to lower the misfit that is left.
    The element-wise median alone gets stuck on a symmetric motif: rings that each lack another edge
    all align as the same path.
    """
    fit = _Fit(sample, others)
    return min(map(fit.descend, [centre, *fit.restarts(centre)]), key=fit.cost)


def completed(centre: Shape, sample: Sample) -> Shape:
    """The centre with the edges that most shapes have by far, which a few distant ones may have kept out."""
    for _ in range(ROUNDS):
        extra, has = extra_edges(centre, sample.shapes, sample.alignment(centre).images[:, :1])
        if not (common := list(compress(extra, sample.mean(has) >= 0.75))):
            break
        centre = _extended(centre, centre.edges, common[:1])
    return centre


class _Fit:
    def __init__(self, sample: Sample, others: np.ndarray | None) -> None:
        self.sample = sample
        self.others = others
        self.edge = (
            max(1.0, 2 * float(sample.mean(sample.sizes))) ** -2
        )  # about what one unmatched edge costs

    def descend(self, centre: Shape) -> Shape:
        for _ in range(ROUNDS):
            best = min([centre, *self.median(centre), *self.edits(centre)], key=self.cost)
            if best == centre:
                break
            centre = best
        return centre

    def restarts(self, centre: Shape) -> list[Shape]:
        """Shapes that lead where single edits do not.

        From a common shape one edge away, a centre with one edge moved is a single step. And no edit
        changes the targets' colours, so the commonest shape is tried if its targets differ.
        """
        shapes, (common, total) = self.sample.shapes, self.sample.overlap(centre)
        weights = self.sample.weights * (distance(common, total) <= REACH)
        rows = np.flatnonzero((total - 2 * common == 1) & (weights > 0.1 * weights.sum()))
        found = [shapes[row] for row in sorted(rows, key=lambda row: -weights[row])[:RESTARTS]]
        top = shapes[self.sample.weights.argmax()]
        if self.others is None and top.colours[: top.pins] != centre.colours[: centre.pins]:
            found.append(top)
        return found

    def costs(self, common: np.ndarray, total: np.ndarray) -> np.ndarray:
        """The cost [k] of centres, from their overlaps [S, k]."""
        squares = distance(common, total) ** 2
        if self.others is None:
            return self.sample.mean(squares)
        own, others = misfit(common, total), self.others[:, None]
        return self.sample.mean(np.minimum(own, others) + np.where(own < others, squares, 0))

    def cost(self, centre: Shape) -> float:
        """Among equally near centres, the likeliest is the one that gives the shapes in the most ways."""
        common, total = self.sample.overlap(centre)
        likelihood = self.sample.mean(np.log(self.sample.alignment(centre).ways))
        return float(self.costs(common[:, None], total[:, None])[0] - 0.15 * self.edge * likelihood)

    def median(self, centre: Shape) -> list[Shape]:
        """The element-wise median of the shapes within reach, if it differs from the centre."""
        sample, alignment = self.sample, self.sample.alignment(centre)
        near = (distance(*sample.overlap(centre)) <= REACH)[:, None]
        half = sample.mean(near) / 2
        kept = list(compress(centre.edges, sample.mean(alignment.matched[:, 0] & near) >= half))
        extra, has = extra_edges(centre, sample.shapes, alignment.images[:, :1])
        gained = list(compress(extra, sample.mean(has & near) > half))
        return [_extended(centre, kept, gained)] if gained or len(kept) < len(centre.edges) else []

    def edits(self, centre: Shape) -> list[Shape]:
        """The most promising centres with one edge less or more."""
        alignment, count = self.sample.alignment(centre), len(centre.edges)
        common, total = (column[:, None] for column in self.sample.overlap(centre))
        # A shape loses a deleted edge if all its best alignments have it, and gains an added one if any has.
        extra, has = extra_edges(centre, self.sample.shapes, alignment.images)
        change = np.hstack([-alignment.matched.all(1).astype(int), has])
        costs = self.costs(common + change, total + np.repeat([-1, 1], [count, len(extra)]))
        bound = min(self.costs(common, total)[0], costs.min(initial=np.inf) + self.edge / 4)
        found: dict[Shape, None] = {}
        for at in np.argsort(costs, kind="stable")[: min(4 * EDITS, (costs < bound).sum())]:
            if len(found) < EDITS:
                kept = centre.edges[:at] + centre.edges[at + 1 :]
                found[_extended(centre, kept, [extra[at - count]] if at >= count else [])] = None
        return list(found)


def _extended(centre: Shape, kept: Sequence[Arc], extra: Sequence[Arc]) -> Shape:
    """Some of the centre's edges, and some from `extra_edges`, each with a new node if it needs one."""
    edges, colours = list(kept), list[int]()
    for u, v, kind in extra:
        new = len(centre.colours) + len(colours)
        colours += [-1 - end for end in (u, v) if end < 0]
        edges.append(listed(new if u < 0 else u, new if v < 0 else v, kind))
    return centre.rebuilt(edges, tuple(colours))
