"""Describe a group of members as a `Prototype`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import mode

from gnnexplainer.explanation import Explanations
from gnnexplainer.motifs.alignment import align
from gnnexplainer.motifs.centre import distance
from gnnexplainer.motifs.corpus import Corpus, Member
from gnnexplainer.motifs.group import Group
from gnnexplainer.motifs.prototype import Edge, Node, Prototype
from gnnexplainer.motifs.shape import Shape, is_directed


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
