"""Find the few shapes that stand for a class's explanations.

The distance between two shapes is the share of their edges that the best alignment leaves unmatched.
A centre is the median of the shapes near it. Centres are added for as long as they describe enough more.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from gnnexplainer.motifs.alignment import Alignment, align
from gnnexplainer.motifs.canonical import Arc
from gnnexplainer.motifs.shape import Shape, listed

REACH = 1 / 3  # the greatest distance from a member to its centre
MIN_GAIN = 0.03  # a centre must describe this share of the class that no other describes
SAMPLE = 256  # centres are fitted to at most this many different shapes
SEEDS = 24  # of which this many are tried as starting points
FIT_SAMPLE = 48  # and this many of a group decide an edit of its centre
EDITS = 8  # the deletions, and the additions, that are tried in one round
ROUNDS = 4

Counts = Mapping[Shape, float]


def distance(centre: Shape, shapes: Sequence[Shape], alignment: Alignment, free: int = 0) -> np.ndarray:
    """[S] from 0 for the same shape to 1 for no edge in common. `free` unmatched edges are forgiven."""
    common = alignment.matched.sum(1)
    total = np.array([len(shape.edges) for shape in shapes]) + len(centre.edges)
    apart = (total - 2 * common - free).clip(0) / total.clip(1)
    apart[common == 0] = [shape != centre for shape, count in zip(shapes, common, strict=True) if count == 0]
    return apart


def nearest(distances: np.ndarray) -> np.ndarray:
    """From distances [centres, S]: each shape's centre, or -1 if none is within reach."""
    return np.where(distances.min(0) <= REACH, distances.argmin(0), -1)


def find_centres(counts: Counts, limit: int, start: Shape | None = None) -> list[Shape]:
    """At least one and at most `limit` centres, the first grown from `start` if that is given."""
    sample = _Sample(_thinned(counts, SAMPLE))
    seeds = list(_thinned(sample.counts, SEEDS))
    centres: list[Shape] = []
    while seeds and len(centres) < limit:
        seed = max(seeds, key=lambda seed: sample.described([*centres, seed]))
        if start is not None and not centres:
            seed = start
        else:
            seeds.remove(seed)
        grown = sample.settled([*centres, seed])
        if centres and sample.described(grown) < sample.described(centres) + MIN_GAIN:
            break
        centres = grown
    for centre in centres[int(start is not None) :]:
        others = [other for other in centres if other != centre]
        if others and sample.described(centres) < sample.described(others) + MIN_GAIN:
            centres = others
    for number, group in enumerate(sample.groups(centres)):
        if len(centres) < limit and (pair := _two_motifs(group)):
            centres[number] = pair[0]
            centres.append(pair[1])
    return list(dict.fromkeys(centres))


def extra_edges(centre: Shape, counts: Counts, images: np.ndarray) -> Counter[Arc]:
    """How many shapes have each edge that the centre lacks and that touches it.

    An end that the centre lacks is numbered -1 - its colour.
    """
    extra: Counter[Arc] = Counter()
    for (shape, count), row in zip(counts.items(), images.tolist(), strict=True):
        place = [-1 - colour for colour in shape.colours]
        for node, image in enumerate(row):
            if image >= 0:
                place[image] = node
        edges = {listed(place[u], place[v], kind) for u, v, kind in shape.edges}
        extra.update(dict.fromkeys((e for e in edges.difference(centre.edges) if max(e[:2]) >= 0), count))
    return extra


class _Sample:
    """Shapes with their weights, which remember their distances to each centre tried."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.shapes = list(counts)
        self.weights = np.array(list(counts.values())) / sum(counts.values())
        self._alignments: dict[Shape, Alignment] = {}
        self._distances: dict[tuple[Shape, int], np.ndarray] = {}
        self._medians: dict[tuple[Shape, ...], Shape] = {}

    def alignment(self, centre: Shape) -> Alignment:
        if centre not in self._alignments:
            self._alignments[centre] = align(centre, self.shapes)
        return self._alignments[centre]

    def distance(self, centre: Shape, free: int = 0) -> np.ndarray:
        if (centre, free) not in self._distances:
            self._distances[centre, free] = distance(centre, self.shapes, self.alignment(centre), free)
        return self._distances[centre, free]

    def described(self, centres: Sequence[Shape]) -> float:
        """The share of the shapes near a centre. One within an edge of it counts fully, others less."""
        apart = np.min([self.distance(centre, free=1) for centre in centres], axis=0)
        return round(float(self.weights @ (1 - apart / REACH).clip(0)), 9)

    def groups(self, centres: Sequence[Shape]) -> list[Counts]:
        owners = nearest(np.array([self.distance(centre) for centre in centres]))
        return [
            {self.shapes[row]: self.counts[self.shapes[row]] for row in np.flatnonzero(owners == number)}
            for number in range(len(centres))
        ]

    def settled(self, centres: list[Shape]) -> list[Shape]:
        """Move each centre to the median of its group, regroup, and do so once more."""
        for _ in range(2):
            moved = []
            for centre, group in zip(centres, self.groups(centres), strict=True):
                if group and (centre, *group) not in self._medians:
                    median = _Sample(_thinned(group, FIT_SAMPLE)).median(centre)
                    self._medians[centre, *group] = self._medians[median, *group] = median
                moved += [self._medians[centre, *group]] if group else []
            centres = list(dict.fromkeys(moved))
        return centres

    def median(self, centre: Shape) -> Shape:
        """Edit a centre for as long as that lowers the mean squared distance to it.

        The element-wise median alone gets stuck on a symmetric motif: rings that each lack another
        edge all align as the same path.
        """
        for _ in range(ROUNDS):
            best = min([centre, *self.edits(centre)], key=self.cost)
            if best == centre:
                break
            centre = best
        return centre

    def cost(self, centre: Shape) -> float:
        return round(float(self.weights @ self.distance(centre) ** 2), 9)

    def edits(self, centre: Shape) -> list[Shape]:
        """The element-wise median, and the centre with one doubtful edge less or one likely edge more."""
        alignment = self.alignment(centre)
        support = (self.weights @ alignment.matched).round(9)
        extra = extra_edges(centre, dict(zip(self.shapes, self.weights, strict=True)), alignment.images)
        likely = sorted((-round(share, 9), edge) for edge, share in extra.items() if share >= 0.1)
        kept = [edge for edge, share in zip(centre.edges, support, strict=True) if share >= 0.5]
        edits = [_extended(centre, kept, [edge for share, edge in likely if -share > 0.5])]
        edits += [_extended(centre, centre.edges, [edge]) for _, edge in likely[:EDITS]]
        if support.min(initial=1) < 0.9:
            doubtful = np.argsort(support, kind="stable")[:EDITS]
            edits += [centre.rebuilt(centre.edges[:at] + centre.edges[at + 1 :]) for at in doubtful]
        return edits


def _extended(centre: Shape, kept: Sequence[Arc], extra: Sequence[Arc]) -> Shape:
    """Some of the centre's edges, and some from `extra_edges`, each with a new node if it needs one."""
    edges, colours = list(kept), []
    for u, v, kind in extra:
        new = len(centre.colours) + len(colours)
        colours += [-1 - end for end in (u, v) if end < 0]
        edges.append(listed(new if u < 0 else u, new if v < 0 else v, kind))
    return centre.rebuilt(edges, tuple(colours))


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
