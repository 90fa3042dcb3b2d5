"""Explanations built by hand, for the tests of files, exports, plots and the report."""

from dataclasses import fields

import numpy as np
import torch

from gnnexplainer.explanation import Check, Explanation
from gnnexplainer.layout import EDGE, NODE, Layout

HOUSE = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 4), (3, 5), (5, 6), (5, 7)]  # and a tail
AWKWARD = ["<script>alert(1)</script>", "$x$", "=1+1", "$\\nonsense{$", "_hidden", "Zoë", "007", "NA"]
WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "rev_writes", "author")
CITES = ("paper", "cites", "paper")


def build(layout, edges, ends, ranks, *, size, anchors, **given):
    """An explanation whose scores fall with the rank and whose curve rises with the size."""
    ranks = np.asarray(ranks, dtype=np.int32)
    count = int(ranks.max(initial=-1)) + 1
    curve = np.linspace(0.2, 0.95, min(count, size + 3) + 1)
    values = {
        "task": ["graph", "node", "link"][len(anchors)],
        "target": anchors[0] if len(anchors) == 1 else anchors or 0,
        "label": 1,
        "predicted": 1,
        "output": "multiclass",
        "method": "gnnexplainer",
        "path": "sliced",
        "scores": np.where(ranks < size, 1 - ranks / (2 * size + 1), 0.3 / (1 + ranks)).astype(np.float32),
        "check": Check(full=0.97, kept=float(curve[size]), removed=0.125, ok=True),
        "curve": curve,
        "embedding": np.arange(3, dtype=np.float32),
    }
    edges, ends = np.asarray(edges, dtype=np.int64), np.asarray(ends, dtype=np.int32).reshape(2, -1)
    return Explanation(
        layout, anchors=anchors, edges=edges, ends=ends, ranks=ranks, size=size, **values | given
    )


def plain(pairs=HOUSE, *, size=6, anchors=(0,), directed=False, nodes=None, about=None, **given):
    """On a homogeneous graph whose `pairs` are given best first; `about` holds fields of the layout."""
    ends, ranks = np.array(pairs, dtype=np.int64).reshape(-1, 2).T, np.arange(len(pairs))
    if not directed:
        ends, ranks = np.concatenate([ends, ends[::-1]], axis=1), np.tile(ranks, 2)
    nodes = nodes or int(ends.max(initial=0)) + 1
    x = torch.arange(nodes * 3.0).view(nodes, 3)
    layout = Layout({NODE: nodes}, {EDGE: len(ranks)}, **{"x": {NODE: x}} | (about or {}))
    given = {"node_features": {NODE: np.array([0.25, 0.0, 0.75], dtype=np.float32)}} | given
    return build(layout, np.arange(len(ranks)), ends, ranks, size=size, anchors=anchors, **given)


def awkward(**given):
    """The house, with names that a page, a plot or a spreadsheet might take for code."""
    about = {"node_names": {NODE: AWKWARD}, "feature_names": {NODE: AWKWARD[:3]}, "class_names": AWKWARD[1:4]}
    return plain(about=about, **given)


def typed(**given):
    """Papers 0 to 3 and authors 0 to 2 (flat 4 to 6): tied `writes` edges, and directed `cites`."""
    layout = Layout(
        {"paper": 4, "author": 3},
        {WRITES: 3, WRITTEN: 3, CITES: 2},
        hetero=True,
        x={"paper": torch.eye(4)},
        node_names={"author": ["Ada", "Bo", "Cy"]},
        feature_names={"paper": ["graph", "query", "radio", "proof"]},
        edge_feature_names={CITES: ["year", "section"]},
        class_names=["databases", "networks"],
    )
    edges, ends = [0, 1, 3, 4, 6], [[4, 4, 0, 1, 2], [0, 1, 4, 4, 0]]
    given = {
        "target": ("paper", 0),
        "node_features": {"paper": np.array([0.5, 0, 1, 0], dtype=np.float32)},
        "edge_features": {CITES: np.array([0, 0.5], dtype=np.float32)},
    } | given
    return build(layout, edges, ends, [0, 2, 0, 2, 1], size=2, anchors=(0,), **given)


def molecule(**given):
    """Nitrobenzene, explained by its nitro group."""
    bonds = [(0, 1), (1, 2), (1, 3), (3, 4), (3, 8), (4, 5), (7, 8), (5, 6), (6, 7)]
    about = {
        "smiles": "O=[N+]([O-])c1ccccc1",
        "name": "nitrobenzene",
        "node_names": {NODE: list("ONOCCCCCC")},
    }
    return plain(bonds, size=3, anchors=(), about=about, **given)


def assert_same(ours, theirs):
    """Two explanations agree in every field, and in all that they can see of their graphs."""
    for name in {field.name for field in fields(Explanation)} - {"layout"}:
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert (ours.target, ours.anchors, repr(ours)) == (theirs.target, theirs.anchors, repr(theirs))
    for name in ["node_counts", "edge_counts", "hetero", "name", "smiles"]:
        assert getattr(ours.layout, name) == getattr(theirs.layout, name)
    for name in ["feature_names", "edge_feature_names", "class_names"]:
        np.testing.assert_equal(getattr(ours.layout, name), getattr(theirs.layout, name))
    for node in {*ours.ends.ravel().tolist(), *ours.anchors}:
        assert ours.layout.node_name(node) == theirs.layout.node_name(node)
        kind, number = ours.layout.node(node)
        if kind in theirs.layout.x:
            rows = [e.layout.features(kind, np.array([number])) for e in (ours, theirs)]
            np.testing.assert_array_equal(*rows)
