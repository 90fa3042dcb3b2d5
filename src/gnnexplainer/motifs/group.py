"""Map each member of a group onto its centre, on structure and then on features, and take the median."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from gnnexplainer.motifs.alignment import Alignment, align
from gnnexplainer.motifs.corpus import Corpus, Member
from gnnexplainer.motifs.shape import Shape, listed

EVENNESS = 1e-9  # the weight of spreading gaps evenly, against that of like features


@dataclass(frozen=True)
class Group:
    """Members of one class around a centre with n nodes and m edges."""

    corpus: Corpus
    members: Sequence[Member]
    reference: Member
    centre: Shape

    def median(self) -> tuple[Shape, np.ndarray, np.ndarray]:
        """The centre's edges that at least half of the members have, as a shape.

        With it come each member's node for each of its nodes, or -1, and which of its edges each has.
        """
        centre, images = self.centre, self._images()
        matched = self._matched(images)
        common = matched.mean(0) >= 0.5
        edges = tuple(compress(centre.edges, common))
        nodes = sorted({*range(centre.pins), *(end for edge in edges for end in edge[:2])})
        images = images[:, nodes]
        for member, row in zip(self.members, images, strict=True):  # pin targets of another category too
            spare = (pin for pin in range(member.shape.pins) if pin not in row)
            for pin, image in zip(np.flatnonzero(row[: centre.pins] < 0), spare, strict=False):
                row[pin] = image
        return replace(centre, edges=edges).take(nodes), images, matched[:, common]

    def _images(self) -> np.ndarray:
        """Each member's node for each of the centre's [members, n]."""
        shapes = [member.shape for member in self.members]
        distinct = {shape: row for row, shape in enumerate(dict.fromkeys(shapes))}
        plain, rows = align(self.centre, list(distinct)), [distinct[shape] for shape in shapes]
        images = _spread(plain, rows)
        if likeness := self._likeness(images[self.members.index(self.reference)]):
            found = align(self.centre, shapes, likeness)
            as_good = found.common >= plain.common[rows]
            images[as_good] = found.images[as_good, 0]
        self._reassign_twins(images, likeness)
        return images

    def _matched(self, images: np.ndarray) -> np.ndarray:
        """Which of the centre's edges each member has [members, m]."""
        matched = np.zeros((len(images), len(self.centre.edges)), dtype=bool)
        for row, (member, to) in enumerate(zip(self.members, images.tolist(), strict=True)):
            own = set(member.shape.edges)
            matched[row] = [listed(to[u], to[v], kind) in own for u, v, kind in self.centre.edges]
        return matched

    def _likeness(self, images: np.ndarray) -> list[np.ndarray]:
        """For each member [n, its nodes]: how like its features are to those of the reference's `images`.

        The list is empty if the features say no more than the colours.
        """
        colours = np.concatenate([member.shape.colours for member in self.members])
        rows = np.concatenate([member.rows for member in self.members])
        likeness = np.zeros((len(images), len(rows)))
        for colour in set(self.centre.colours):
            table = self.corpus.features.get(self.corpus.colours[colour].type)
            ours = np.flatnonzero((np.array(self.centre.colours) == colour) & (images >= 0))
            theirs = rows[colours == colour]
            if table is None or not ours.size or np.ptp(table.ranks[theirs]) == 0:
                continue
            own, other = table.rows[self.reference.rows[images[ours]]].toarray(), table.rows[theirs]
            squares = ((own**2).sum(1)[:, None] + other.power(2).sum(1) - 2 * (other @ own.T).T).clip(1e-300)
            likeness[np.ix_(ours, colours == colour)] = np.exp(-squares / squares.mean())
        ends = np.cumsum([len(member.rows) for member in self.members])
        return np.split(likeness, ends[:-1], axis=1) if likeness.any() else []

    def _reassign_twins(self, images: np.ndarray, likeness: Sequence[np.ndarray]) -> None:
        """Among nodes with the same neighbours, such as a hub's leaves, find the best of all orders."""
        touches = [[node in edge[:2] for node in range(images.shape[1])] for edge in self.centre.edges]
        gaps = ~self._matched(images) @ np.array(touches, dtype=int).reshape(len(touches), images.shape[1])
        for twins in _twins(self.centre):
            gaps_so_far = np.zeros(len(twins))
            for row, own in enumerate(images[:, twins]):
                cost = EVENNESS * np.outer(gaps_so_far, gaps[row, twins])
                if likeness:
                    cost[:, own >= 0] -= likeness[row][np.ix_(twins, own[own >= 0])]
                order = linear_sum_assignment(cost)[1]
                images[row, twins] = own[order]
                gaps_so_far += gaps[row, twins][order]


def _spread(alignment: Alignment, rows: Sequence[int]) -> np.ndarray:
    """One of the equally good ways for each of `rows`, such that their gaps do not all fall on one edge."""
    gaps = np.zeros(alignment.matched.shape[2], dtype=np.int64)
    ways = []
    for row in rows:
        missing = ~alignment.matched[row]
        ways.append((missing @ gaps).argmin())
        gaps += missing[ways[-1]]
    return alignment.images[rows, ways]


def _twins(shape: Shape) -> list[list[int]]:
    """The sets of nodes that have the same colour and the same edges to the same neighbours."""
    found = defaultdict(list)
    for node, colour in enumerate(shape.colours):
        out = frozenset((v, kind) for u, v, kind in shape.arcs if u == node)
        into = frozenset((u, kind) for u, v, kind in shape.arcs if v == node)
        found[colour, out, into].append(node)
    return [nodes for nodes in found.values() if len(nodes) > 1]
