"""Find the few shapes that stand for a class's explanations.

Centres are added for as long as each describes enough that the others do not. Then each moves to the
middle of the shapes that are nearest to it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from gnnexplainer.motifs.centre import REACH, Sample, completed, distance, fitted, misfit
from gnnexplainer.motifs.shape import Shape

MIN_GAIN = 0.03  # a centre must describe this share of the class that no other describes
CENTRES = 5  # this many are sought even if fewer are asked for, so that none is a blend of the others
SAMPLE = 200  # centres are chosen on at most this many different shapes
SEEDS = 3  # each centre's start is sought among this many promising ones, and as many evenly spaced
FIT_SAMPLE = 48  # and this many decide the edits of one centre

Counts = Mapping[Shape, float]


def grouped(counts: Counts, limit: int, start: Shape | None = None) -> dict[Shape, list[Shape]]:
    """At least one and at most `limit` centres, each with its shapes. The first grows from `start`."""
    empty = [shape for shape in counts if not shape.edges]
    rest = {shape: count for shape, count in counts.items() if shape.edges}
    enough = MIN_GAIN * sum(counts.values())
    groups = {}
    if sum(counts[shape] for shape in empty) >= enough:
        groups[max(empty, key=counts.__getitem__)] = empty
    if rest:
        search = _Search(_thinned(rest, SAMPLE), enough / sum(rest.values()))
        centres = search.centres(max(limit, CENTRES), start if start in rest else None)
        groups |= _assigned(centres, Sample(rest))
    common_first = sorted(groups, key=lambda centre: -sum(counts[shape] for shape in groups[centre]))
    return {centre: groups[centre] for centre in common_first[:limit]}


def middle(counts: Counts, start: Shape) -> Shape:
    """The one centre of all the shapes, reached from `start`."""
    sample = Sample(_thinned(counts, FIT_SAMPLE))
    return completed(fitted(start, sample), sample) if start.edges else start


def _assigned(centres: Sequence[Shape], sample: Sample) -> dict[Shape, list[Shape]]:
    """Each shape goes to its nearest centre, if that is within reach."""
    distances = np.array([distance(*sample.overlap(centre)) for centre in centres])
    owners = np.where(distances.min(0) <= REACH, distances.argmin(0), -1)
    groups = {centre: list(compress(sample.shapes, owners == at)) for at, centre in enumerate(centres)}
    return {centre: shapes for centre, shapes in groups.items() if shapes}


class _Search:
    def __init__(self, counts: Counts, gain: float) -> None:
        self.counts = counts
        self.gain = gain
        self.sample = Sample(counts)
        self.guesses = _guessed_misfits(self.sample.shapes)
        self.seeds: dict[Shape, None] = {}

    def centres(self, limit: int, start: Shape | None) -> list[Shape]:
        centres = [self.covering(start or self.seed([]), [])]
        while len(centres) < limit and self.left(centres) >= self.gain:
            more = [*centres, self.covering(self.seed(centres), centres)]
            if self.left(more) > self.left(centres) - self.gain:
                break
            centres = self.settled(more)
        while len(centres) > 1:
            spare = range(start is not None, len(centres))
            fewer = self.settled(min((centres[:at] + centres[at + 1 :] for at in spare), key=self.left))
            if self.left(fewer) >= self.left(centres) + self.gain:
                break
            centres = fewer

        groups = _assigned(centres, self.sample)
        found = []
        for centre, shapes in groups.items():
            counts = {shape: self.counts[shape] for shape in shapes}
            found += _two_motifs(counts) or [middle(counts, centre)]
        return list(dict.fromkeys(found)) or [self.seed([])]

    def misfits(self, centres: Sequence[Shape]) -> np.ndarray:
        """Each shape's misfit [S] to the best of the centres."""
        each = [misfit(*self.sample.overlap(centre)) for centre in centres]
        return np.min([np.ones(len(self.counts)), *each], axis=0)

    def left(self, centres: Sequence[Shape]) -> float:
        """The share of the shapes that the centres leave undescribed."""
        return float(self.sample.mean(self.misfits(centres)))

    def seed(self, centres: Sequence[Shape]) -> Shape:
        """The shape that adds the most to the centres, among some of those that they describe badly."""
        misfits = self.misfits(centres)
        left = {
            shape: self.counts[shape] * share
            for shape, share in zip(self.counts, misfits, strict=True)
            if share
        }
        hopes = self.sample.mean((misfits[:, None] - self.guesses).clip(0))
        best_first = (self.sample.shapes[row] for row in np.argsort(-hopes, kind="stable"))
        untried = [shape for shape in best_first if shape in left and shape not in self.seeds]
        self.seeds |= dict.fromkeys([*untried[:SEEDS], *_thinned(left, SEEDS)])
        return min(self.seeds, key=lambda seed: self.left([*centres, seed]))

    def covering(self, centre: Shape, others: Sequence[Shape]) -> Shape:
        """The centre, edited to describe the most of what the others leave."""
        return fitted(centre, self.sample, self.misfits(others))

    def settled(self, centres: Sequence[Shape]) -> list[Shape]:
        """Each centre in turn makes room for the others."""
        centres = list(centres)
        for number, centre in enumerate(centres):
            centres[number] = self.covering(centre, centres[:number] + centres[number + 1 :])
        return centres


def _guessed_misfits(shapes: Sequence[Shape]) -> np.ndarray:
    """[S, S]: each shape's misfit to each other one, from the parts that they share and with no alignment."""
    common = np.array([[len(ours.parts & theirs.parts) for theirs in shapes] for ours in shapes])
    return misfit(common, np.add.outer(common.diagonal(), common.diagonal()))


def _two_motifs(group: Counts) -> list[Shape]:
    """The group's two shapes, if it is clearly a mix of two and not one motif with edges missing or added."""
    pair = sorted(group, key=lambda shape: -group[shape])[:2]
    if len(pair) < 2 or abs(len(pair[0].edges) - len(pair[1].edges)) > 1:
        return []
    first, second = (group[shape] / sum(group.values()) for shape in pair)
    return pair if first + second >= 0.9 and second >= 0.2 else []


def _thinned(counts: Counts, size: int) -> Counts:
    """At most `size` of the shapes, evenly spaced by weight, with weights that stand for the rest."""
    shapes = sorted(counts, key=lambda shape: (len(shape.edges), shape))
    if len(shapes) <= size:
        return {shape: counts[shape] for shape in shapes}
    totals = np.cumsum([counts[shape] for shape in shapes])
    picks = np.searchsorted(totals, (np.arange(size) + 0.5) / size * totals[-1])
    return Counter(shapes[pick] for pick in picks)
