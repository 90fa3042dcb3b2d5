"""Describe a group of members as a `Prototype`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import mode

from gnnexplainer.explanation import Explanations
from gnnexplainer.motifs.alignment import Alignment, align, extra_edges
from gnnexplainer.motifs.corpus import Corpus, Member
from gnnexplainer.motifs.centre import distance
from gnnexplainer.motifs.prototype import Edge, Node, Prototype
from gnnexplainer.motifs.shape import Shape, is_directed


@dataclass(frozen=True)
class Group:
    """Members of one class around a centre."""

    corpus: Corpus
    members: Sequence[Member]
    reference: Member
    centre: Shape

    def filled(self) -> "Group":
        """The group with every edge added that most members have between the centre's nodes."""
        images, _ = self._placed()
        extra, has = extra_edges(self.centre, [member.shape for member in self.members], images[:, None])
        common = [edge for edge in compress(extra, has.mean(0) > 0.5) if min(edge[:2]) >= 0]
        centre = replace(self.centre, edges=tuple(sorted([*self.centre.edges, *common])))
        return replace(self, centre=centre.canonical())

    def median(self) -> tuple[Shape, np.ndarray, np.ndarray]:
        """The centre's edges that at least half of the members have, and `_placed` for them."""
        centre, (images, matched) = self.centre, self._placed()
        common = matched.mean(0) >= 0.5
        edges = tuple(compress(centre.edges, common))
        nodes = sorted({*range(centre.pins), *(end for edge in edges for end in edge[:2])})
        return replace(centre, edges=edges).take(nodes), images[:, nodes], matched[:, common]

    def _placed(self) -> tuple[np.ndarray, np.ndarray]:
        """Each member's node for each of the centre's [members, n], and which edges it has [members, m]."""
        shapes = [member.shape for member in self.members]
        distinct = {shape: row for row, shape in enumerate(dict.fromkeys(shapes))}
        images, matched = _spread(align(self.centre, list(distinct)), [distinct[shape] for shape in shapes])
        if likeness := self._likeness(images[self.members.index(self.reference)]):
            found = align(self.centre, shapes, likeness)
            as_good = found.common >= matched.sum(1)
            images[as_good], matched[as_good] = found.images[as_good, 0], found.matched[as_good, 0]
        for row in np.flatnonzero((images[:, : self.centre.pins] < 0).any(1)):  # targets of another category
            pins = images[row, : min(self.centre.pins, shapes[row].pins)]
            pins[pins < 0] = np.setdiff1d(range(shapes[row].pins), images[row])[: (pins < 0).sum()]
        return images, matched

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
    shape, images, matched = group.median()
    sizes = np.array([len(member.shape.edges) for member in group.members])
    order = np.argsort(distance(matched.sum(1), sizes + len(shape.edges)), kind="stable")
    members, images = [group.members[row] for row in order], images[order]
    label = group.reference.explanation.label
    return Prototype(
        label=label,
        coverage=len(members) / len(classes[label]),
        nodes=tuple(_node(group.corpus, shape, node, members, at) for node, at in enumerate(images.T)),
        edges=tuple(
            _edge(group.corpus, shape, edge, float(support))
            for edge, support in zip(shape.edges, matched.mean(0), strict=True)
        ),
        members=Explanations(member.explanation for member in members),
        positions=tuple(member.position for member in members),
        mappings=tuple(_mapping(member, row) for member, row in zip(members, images.tolist(), strict=True)),
        reference=group.reference.explanation,
        occurrence=_occurrence(shape, classes),
        features=_top_features(group.members),
        class_features=_top_features(classes[label]),
    )


def _spread(alignment: Alignment, rows: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """One of the equally good ways for each of `rows`, such that their gaps do not all fall on one edge."""
    gaps = np.zeros(alignment.matched.shape[2], dtype=np.int64)
    ways = []
    for row in rows:
        missing = ~alignment.matched[row]
        ways.append((missing @ gaps).argmin())
        gaps += missing[ways[-1]]
    return alignment.images[rows, ways], alignment.matched[rows, ways]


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


def _occurrence(shape: Shape, classes: Mapping[int, Sequence[Member]]) -> dict[int, float]:
    """The share of each class's members that contain the whole shape."""
    distinct = {member.shape for members in classes.values() for member in members}
    possible = [other for other in distinct if shape.parts <= other.parts]
    whole = set(compress(possible, align(shape, possible).common == len(shape.edges)))
    return {label: fmean(member.shape in whole for member in members) for label, members in classes.items()}


def _top_features(members: Sequence[Member]) -> tuple[tuple[str, float], ...]:
    """The node features with the highest mean score."""
    totals: dict[str, Any] = defaultdict(float)
    for member in members:
        for kind, scores in member.explanation.node_features.items():
            totals[kind] += scores.astype(np.float64)
    means = {kind: totals[kind] / len(members) for kind in sorted(totals)}
    return tuple(replace(members[0].explanation, node_features=means).named_features())
