"""What `prototypes` recovers, from built explanations and from trained models, and how its time grows."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import networkx as nx
import numpy as np
import torch
from networkx.algorithms.isomorphism import GraphMatcher, categorical_node_match

import gnnexplainer as gx
from gnnexplainer.benchmarks.source import Source
from gnnexplainer.explanation import Check, Explanation
from gnnexplainer.layout import EDGE, NODE, Layout
from gnnexplainer.motifs import Prototype

Scores = dict[str, float]


def _molecule(graph: nx.Graph, atoms: str) -> nx.Graph:
    nx.set_node_attributes(graph, dict(enumerate(atoms)), "name")
    return graph


MOTIFS = {
    "house": nx.house_graph(),
    "five-cycle": nx.cycle_graph(5),
    "six-cycle": nx.cycle_graph(6),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3)),
}

# For each data set: the model, the class to look at (None: all), the targets, the motif.
CASES: dict[str, tuple[str, int | None, range, nx.Graph | None]] = {
    "Benzene": ("gin-3x32", 1, range(500), _molecule(nx.cycle_graph(6), "CCCCCC")),
    "Mutagenicity": ("gin-3x32", 0, range(1000), _molecule(nx.star_graph(2), "NOO")),
    "BA-Shapes": ("paper", None, range(300, 700), MOTIFS["house"]),
    "Tree-Cycles": ("paper", 1, range(511, 871), MOTIFS["six-cycle"]),
    "Tree-Grid": ("paper", 1, range(511, 1231), MOTIFS["grid"]),
    "REDDIT-BINARY": ("paper", None, range(0, 2000, 10), None),
}
SIZES = {"BA-Shapes": 6, "Tree-Cycles": 6, "Tree-Grid": 12, "REDDIT-BINARY": 30}  # tried besides the default


def built(graph: nx.Graph, random: np.random.Generator, *, label: int = 0) -> Explanation:
    """An explanation whose subgraph is all of `graph`, with nodes and edges numbered at random.

    A node's attribute "x" is its features, and "pin" (0, or 0 and 1) makes it a target.
    """
    nodes = [list(graph)[at] for at in random.permutation(len(graph))]
    number = {node: at for at, node in enumerate(nodes)}
    pairs = np.array([(number[u], number[v]) for u, v in graph.edges()], dtype=np.int32).reshape(-1, 2)
    ends, ranks = random.permutation(pairs).T, np.arange(len(pairs), dtype=np.int32)
    if not graph.is_directed():
        ends, ranks = np.concatenate([ends, ends[::-1]], axis=1), np.tile(ranks, 2)
    columns = random.permutation(len(ranks))
    pins, x = nx.get_node_attributes(graph, "pin"), nx.get_node_attributes(graph, "x")
    anchors = tuple(number[node] for node in sorted(pins, key=pins.__getitem__))
    features = {NODE: torch.from_numpy(np.array([x[node] for node in nodes]))} if x else {}
    return Explanation(
        Layout({NODE: len(nodes)}, {EDGE: len(ranks)}, x=features, node_names={NODE: nodes}),
        task="graph" if not anchors else "node" if len(anchors) == 1 else "link",
        target=anchors[0] if len(anchors) == 1 else anchors or 0,
        anchors=anchors,
        label=label,
        predicted=label,
        output="multiclass",
        method="built",
        path="sliced",
        edges=np.arange(len(ranks)),
        ends=ends[:, columns],
        scores=np.ones(len(ranks), dtype=np.float32),
        ranks=ranks[columns],
        size=len(pairs),
        curve=np.ones(len(pairs) + 1),
        check=Check(full=1.0, kept=1.0, removed=0.0, ok=True),
        embedding=np.array([len(graph), len(pairs)], dtype=np.float32),
    )


def noisy(motif: nx.Graph, random: np.random.Generator) -> nx.Graph:
    """A copy with one edge missing or one added, at random."""
    copy = motif.copy()
    if random.random() < 0.5:
        copy.remove_edge(*list(motif.edges)[random.integers(len(motif.edges))])
    else:
        absent = sorted(nx.non_edges(motif))
        copy.add_edge(*absent[random.integers(len(absent))])
    return copy


def recovery(*names: str, trials: int = 20, **options: Any) -> Scores:
    """The share of trials in which the motifs come back "exact" and in order, and the first's "coverage".

    One motif is given as 50 noisy copies, and two as 70 and 30.
    """
    exact, coverage = [], []
    for trial in range(trials):
        random, counts = np.random.default_rng(trial), [50] if len(names) == 1 else [70, 30]
        motifs = [MOTIFS[name] for name, count in zip(names, counts, strict=True) for _ in range(count)]
        found = gx.prototypes([built(noisy(motif, random), random) for motif in motifs], **options)
        same = (nx.is_isomorphic(p.to_networkx(), MOTIFS[n]) for p, n in zip(found, names, strict=True))
        exact.append(len(found) == len(names) and all(same))
        coverage.append(found[0].coverage)
    return {"exact": float(np.mean(exact)), "coverage": float(np.mean(coverage))}


def scaling(count: int, *, classes: int = 2, clock: Callable[[], float] = time.perf_counter) -> Scores:
    """The "seconds" for `count` random connected explanations of 10 edges, with 16 real features a node."""
    random, explanations = np.random.default_rng(0), []
    for number in range(count):
        graph = nx.random_labeled_tree(int(random.integers(7, 12)), seed=number)
        graph.add_edges_from(random.permutation(sorted(nx.non_edges(graph)))[: 11 - len(graph)].tolist())
        nx.set_node_attributes(graph, dict(enumerate(random.normal(size=(len(graph), 16)))), "x")
        explanations.append(built(graph, random, label=number % classes))
    start = clock()
    gx.prototypes(explanations)
    return {"seconds": clock() - start}


def trained(source: Source, name: str, *, seed: int = 0, **options: Any) -> list[Prototype]:
    """The prototypes of one of `CASES`, from a trained model. Further options go to `explain`."""
    architecture, _, targets, _ = CASES[name]
    data, model = source.data(name), source.model(name, architecture, seed)
    asked: dict[str, Any] = {"graphs" if isinstance(data, Sequence) else "nodes": targets}
    return gx.prototypes(gx.explain(model, data, **asked, **options))


def showing(found: Sequence[Prototype], name: str) -> Iterator[tuple[int, Scores]]:
    """For each class of interest: the "rank" of the first prototype with the whole motif (0 if there is
    none), the "coverage" of all that have it, and the "edges" of the leading one.

    With no known motif: the leading one's "coverage", its "edges" and the degree of its largest "hub".
    """
    _, wanted, _, motif = CASES[name]
    for label in sorted({p.label for p in found if wanted in (None, p.label)}):
        own = [p for p in found if p.label == label]
        edges = len(own[0].edges)
        if motif:
            ranks = [rank for rank, p in enumerate(own, 1) if contains(p, motif)]
            coverage = sum((own[rank - 1].coverage for rank in ranks), 0.0)
            yield label, {"rank": min(ranks, default=0), "coverage": coverage, "edges": edges}
        else:
            hub = max((degree for _, degree in own[0].to_networkx().degree), default=0)
            yield label, {"coverage": own[0].coverage, "edges": edges, "hub": hub}


def contains(prototype: Prototype, motif: nx.Graph) -> bool:
    """Whether a prototype has every edge of a motif, with the same names if the motif has any."""
    names = categorical_node_match("name", None) if nx.get_node_attributes(motif, "name") else None
    return GraphMatcher(prototype.to_networkx(), motif, node_match=names).subgraph_is_monomorphic()


def rows(source: Source) -> Iterator[tuple[str, Scores]]:
    """Every measurement, with its name."""
    for names in [*([name] for name in MOTIFS), ["house", "six-cycle"], ["grid", "house"]]:
        yield f"noisy copies: {' and '.join(names)}", recovery(*names)
    for count in 1000, 10_000:
        yield f"{count:,} explanations", scaling(count)
    for name in filter(source.has, CASES):
        for size in [None, SIZES[name]] if name in SIZES else [None]:
            for label, scores in showing(trained(source, name, size=size), name):
                yield f"{name}, class {label}" + (f", size={size}" if size else ""), scores
