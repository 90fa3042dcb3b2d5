"""Describe a group of members as a `Prototype`."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import mode

from gnnexplainer.explanation import Explanations
from gnnexplainer.motifs.alignment import Alignment, align
from gnnexplainer.motifs.corpus import Corpus, Member
from gnnexplainer.motifs.grouping import distance, extra_edges
from gnnexplainer.motifs.prototype import Edge, Node, Prototype
from gnnexplainer.motifs.shape import Shape, is_directed, listed


@dataclass(frozen=True)
class Group:
    """Members of one class around a centre."""

    corpus: Corpus
    members: Sequence[Member]
    reference: Member
    centre: Shape

    def filled(self) -> "Group":
        """The group with every edge added that most members have between the centre's nodes."""
        counts = Counter(member.shape for member in self.members)
        extra = extra_edges(self.centre, counts, align(self.centre, list(counts)).images)
        common = [e for e, count in extra.items() if min(e[:2]) >= 0 and 2 * count > len(self.members)]
        centre = replace(self.centre, edges=tuple(sorted([*self.centre.edges, *common])))
        return replace(self, centre=centre.canonical())

    def median(self) -> tuple[Shape, Alignment]:
        """The centre's edges that at least half of the members have, and where each member has them."""
        centre, alignment = self.centre, self._align()
        common = alignment.matched.mean(0) >= 0.5
        edges = tuple(edge for edge, kept in zip(centre.edges, common, strict=True) if kept)
        nodes = sorted({*range(centre.pins), *(end for edge in edges for end in edge[:2])})
        shape = replace(centre, edges=edges).take(nodes)
        return shape, Alignment(alignment.images[:, nodes], alignment.matched[:, common])

    def _align(self) -> Alignment:
        shapes = [member.shape for member in self.members]
        distinct = {shape: row for row, shape in enumerate(dict.fromkeys(shapes))}
        found, rows = align(self.centre, list(distinct)), [distinct[shape] for shape in shapes]
        images, matched = found.images[rows], found.matched[rows]
        if likeness := self._likeness(images[self.members.index(self.reference)]):
            found = align(self.centre, shapes, likeness)
            as_good = found.matched.sum(1) >= matched.sum(1)
            images[as_good], matched[as_good] = found.images[as_good], found.matched[as_good]
        elif not matched.all():
            _spread(self.centre, images, matched)
        for row, shape in zip(images, shapes, strict=True):  # a target of another category is still pinned
            unused = [pin for pin in range(shape.pins) if pin not in row]
            for pin, image in zip(np.flatnonzero(row[: self.centre.pins] < 0), unused, strict=False):
                row[pin] = image
        return Alignment(images, matched)

    def _likeness(self, images: np.ndarray) -> list[np.ndarray]:
        """How like each member's nodes are to the reference's; empty if features add nothing to colours."""
        colours = np.concatenate([member.shape.colours for member in self.members]).astype(np.int64)
        rows = np.concatenate([member.rows for member in self.members])
        likeness = np.zeros((len(images), len(rows)))
        for colour in set(self.centre.colours):
            table = self.corpus.features.get(self.corpus.colours[colour].type)
            ours = np.flatnonzero((np.array(self.centre.colours) == colour) & (images >= 0))
            theirs = rows[colours == colour]
            if table is None or not ours.size or np.ptp(table.ranks[theirs]) == 0:
                continue
            own, other = table.rows[self.reference.rows[images[ours]]].toarray(), table.rows[theirs]
            squares = (own**2).sum(1)[:, None] + other.power(2).sum(1) - 2 * (other @ own.T).T
            likeness[np.ix_(ours, colours == colour)] = np.exp(-squares / max(squares.mean(), 1e-300))
        ends = np.cumsum([len(member.rows) for member in self.members])
        return np.split(likeness, ends[:-1], axis=1) if likeness.any() else []


def describe(group: Group, classes: Mapping[int, Sequence[Member]]) -> Prototype:
    """The prototype of a group, set against the members of all classes."""
    shape, alignment = group.median()
    apart = distance(shape, [member.shape for member in group.members], alignment)
    order = np.argsort(apart, kind="stable")
    members, images = [group.members[row] for row in order], alignment.images[order]
    label = group.reference.explanation.label
    return Prototype(
        label=label,
        coverage=len(members) / len(classes[label]),
        nodes=tuple(_node(group.corpus, shape, node, members, at) for node, at in enumerate(images.T)),
        edges=tuple(
            _edge(group.corpus, shape, edge, float(support))
            for edge, support in zip(shape.edges, alignment.matched.mean(0), strict=True)
        ),
        members=Explanations(member.explanation for member in members),
        positions=tuple(member.position for member in members),
        mappings=tuple(_mapping(member, row) for member, row in zip(members, images.tolist(), strict=True)),
        reference=group.reference.explanation,
        occurrence={other: _occurrence(shape, classes[other]) for other in classes},
        features=_top_features(group.members),
        class_features=_top_features(classes[label]),
    )


def _spread(centre: Shape, images: np.ndarray, matched: np.ndarray) -> None:
    """Turn members by the centre's symmetries so that their gaps do not all fall on one edge."""
    symmetries = centre.symmetries()
    number = {edge: at for at, edge in enumerate(centre.edges)}
    on_edges = np.array(
        [[number[listed(to[u], to[v], kind)] for u, v, kind in centre.edges] for to in symmetries.tolist()]
    )
    gaps = np.zeros(len(centre.edges), dtype=np.int64)
    for row in np.flatnonzero(~matched.all(1)):
        turned = matched[row][on_edges]
        best = (~turned @ gaps).argmin()
        images[row], matched[row] = images[row][symmetries[best]], turned[best]
        gaps += ~turned[best]


def _node(corpus: Corpus, shape: Shape, node: int, members: Sequence[Member], images: np.ndarray) -> Node:
    colour = corpus.colours[shape.colours[node]]
    rows = [
        member.rows[image]
        for member, image in zip(members, images.tolist(), strict=True)
        if image >= 0 and corpus.colours[member.shape.colours[image]].type == colour.type
    ]
    features = None
    if table := corpus.features.get(colour.type):
        own = table.rows[rows]
        features = mode(own.toarray()).mode if table.integer else own.mean(0)
    return Node(
        colour.type, corpus.category_name(colour), node < shape.pins, len(rows) / len(members), features
    )


def _edge(corpus: Corpus, shape: Shape, edge: tuple[int, int, int], support: float) -> Edge:
    u, v, kind = edge
    relation = corpus.relations[kind // 2]
    ends = (u, v) if corpus.colours[shape.colours[u]].type == relation[0] else (v, u)
    return Edge(ends, relation, is_directed(kind), support)


def _mapping(member: Member, images: list[int]) -> dict[Any, int]:
    layout = member.explanation.layout
    flat = {member.nodes[image]: node for node, image in enumerate(images) if image >= 0}
    return {layout.node(own): node for own, node in flat.items()} if layout.hetero else flat


def _occurrence(shape: Shape, members: Sequence[Member]) -> float:
    """The share of the members that contain the whole shape."""
    counts = Counter(member.shape for member in members)
    possible = [other for other in counts if shape.parts <= other.parts]
    whole = align(shape, possible).matched.all(1)
    return sum(counts[other] for other, has in zip(possible, whole, strict=True) if has) / len(members)


def _top_features(members: Sequence[Member]) -> tuple[tuple[str, float], ...]:
    """The node features with the highest mean score."""
    totals: dict[str, Any] = defaultdict(float)
    for member in members:
        for kind, scores in member.explanation.node_features.items():
            totals[kind] += scores.astype(np.float64)
    means = {kind: totals[kind] / len(members) for kind in sorted(totals)}
    return tuple(replace(members[0].explanation, node_features=means).named_features())
