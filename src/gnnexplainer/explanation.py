"""The results of `explain`, and their views."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import torch

from gnnexplainer.layout import EdgeType, Layout

# Pictures, exports and files import this module, and load only when a method below asks for them.
if TYPE_CHECKING:
    import pathlib

    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from gnnexplainer.motifs import Prototype

Task = Literal["node", "link", "graph"]
Output = Literal["multiclass", "binary", "multilabel", "regression"]
Path = Literal["sliced", "general", "deletions"]


@dataclass(frozen=True)
class Check:
    """The class's probability (a regressor's value) with edges really deleted and features as they are."""

    full: float  # on the whole graph
    kept: float  # on the subgraph alone
    removed: float  # on the graph without the subgraph
    ok: bool  # whether the subgraph alone keeps the prediction


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why the model gave one target its label.

    The arrays of length m describe the scored edges, in flat numbers (see `Layout`), sorted by
    edge number. Every other edge scores 0. On a heterogeneous graph the views are dicts by type.
    """

    layout: Layout
    task: Task
    target: Any  # 3, (0, 5) or a graph's number; with types ("paper", 3) or (edge type, (0, 5))
    anchors: tuple[int, ...]  # the node, the link's two ends, or nothing for a graph
    label: int  # the class or output column explained
    predicted: int  # the one that the model predicts on the whole graph
    output: Output
    method: str
    path: Path  # how the model was evaluated
    edges: np.ndarray  # [m] int64
    ends: np.ndarray  # [2, m] int32
    scores: np.ndarray  # [m] float32 in [0, 1]
    ranks: np.ndarray  # [m] int32, from 0: when an edge joins the growing subgraph; tied edges share one
    size: int  # the subgraph is the edges with ranks < size
    curve: np.ndarray  # [k + 1], k >= size: `check.kept` at each size from 0 to k; NaN where unmeasured
    check: Check
    embedding: np.ndarray  # [h] float32: what the model's last layer saw of the target
    node_features: Mapping[str, np.ndarray] = field(default_factory=dict)  # [d] scores by type
    edge_features: Mapping[EdgeType, np.ndarray] = field(default_factory=dict)  # likewise
    num_features: int = 5
    spreads: np.ndarray | None = None  # [m] float32: each score's standard deviation over seeds
    effects: np.ndarray | None = None  # [m] float32: above 0 where an edge speaks for the label
    edge_types: np.ndarray | None = None  # [m] int64: from `edge_type`, if a homogeneous graph has one

    def edge_mask(self) -> Any:
        """Scores [E] in [0, 1], in the order of the user's `edge_index`."""
        return self._per_edge(self.scores)

    def edge_spread(self) -> Any:
        """Each score's standard deviation [E] over seeds. Needs `explain(..., repeats=n)`."""
        if self.spreads is None:
            raise ValueError("This explanation has no spread over seeds: pass repeats=5 to explain.")
        return self._per_edge(self.spreads)

    def edge_effect(self) -> Any:
        """[E]: positive where an edge speaks for the label, negative where against. Needs `signed=True`."""
        if self.effects is None:
            raise ValueError("This explanation has no signs: pass signed=True to explain.")
        return self._per_edge(self.effects)

    def node_mask(self) -> Any:
        """Scores [N] in [0, 1]: that of a node's best edge, and 1 for the target's own nodes."""
        flat = np.zeros(sum(self.layout.node_counts.values()), dtype=np.float32)
        for side in self.ends:
            np.maximum.at(flat, side, self.scores)
        flat[list(self.anchors)] = 1
        return self._split(flat, self.layout.node_counts)

    @property
    def subgraph(self) -> Any:
        """The kept edges: columns of the user's `edge_index`, both directions of an undirected edge."""
        kept = torch.from_numpy(self.edges[self.ranks < self.size])
        counts = self.layout.edge_counts
        return self.layout.public(
            {
                kind: kept[(kept >= start) & (kept < start + counts[kind])] - start
                for kind, start in self.layout.edge_starts.items()
            }
        )

    @property
    def feature_scores(self) -> Any:
        """Scores [d] in [0, 1] of the node features, or None if features were not explained."""
        return self._by_type(self.node_features, torch.tensor)

    @property
    def top_features(self) -> Any:
        """The columns of at most `num_features` node features that matter, best first."""
        return self._by_type(self.node_features, self._top) or []

    @property
    def edge_feature_scores(self) -> Any:
        """Scores [d] in [0, 1] of the columns of `edge_attr`, or None."""
        return self._by_type(self.edge_features, torch.tensor)

    @property
    def top_edge_features(self) -> Any:
        """The columns of at most `num_features` edge features that matter, best first."""
        return self._by_type(self.edge_features, self._top) or []

    def named_features(self) -> list[tuple[str, float]]:
        """The top node features of all types, best first, each as its name and score."""
        return self._named(self.node_features)

    def named_edge_features(self) -> list[tuple[str, float]]:
        """The top edge features of all relations, best first, each as its name and score."""
        return self._named(self.edge_features)

    def feature_label(self, kind: str | EdgeType, column: int) -> str:
        """A node or edge feature's name, after its type or relation if the graph has types."""
        if isinstance(kind, str):
            owner, name = kind, self.layout.feature_name(kind, column)
        else:
            names = self.layout.edge_feature_names
            owner, name = kind[1], str(names[kind][column]) if kind in names else f"edge feature {column}"
        return f"{owner}: {name}" if self.layout.hetero else name

    def units(self, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One scored edge for each rank `among` [m] (boolean), by rank, and whether it is directed.

        An edge is undirected if it is tied to its reverse. Within one node type, a relation tied to
        another one ("cites" to "rev_cites") still says which end is which, and counts as directed.
        """
        inside = np.flatnonzero(among)
        _, first, unit = np.unique(self.ranks[inside], return_index=True, return_inverse=True)
        source, destination = self.ends[:, inside]
        reverse = source == destination[first][unit]
        if self.layout.hetero:
            kinds = list(self.layout.edge_starts)
            relation = (
                np.searchsorted(list(self.layout.edge_starts.values()), self.edges[inside], "right") - 1
            )
            reverse &= np.array([k[0] != k[2] for k in kinds], bool)[relation] | (
                relation == relation[first][unit]
            )
        directed = np.ones(len(first), dtype=bool)
        directed[unit[reverse]] = False
        return inside[first], directed

    def pairs(self, size: int | None = None) -> np.ndarray:
        """The ends [size, 2] of the subgraph's edges in flat numbers, by rank, an undirected edge once."""
        ranks, first = np.unique(self.ranks, return_index=True)
        return self.ends[:, first[ranks < (self.size if size is None else size)]].T

    def relation(self, place: int) -> EdgeType | int:
        """The edge type of `edges[place]`, or its number in `edge_type`."""
        return (
            self.layout.edge(self.edges[place])[0] if self.edge_types is None else int(self.edge_types[place])
        )

    def relations(self) -> dict[EdgeType | int, float]:
        """Each relation's share of the subgraph's score, the largest first."""
        totals: dict[Any, float] = dict.fromkeys(
            self.layout.edge_counts if self.edge_types is None else (), 0.0
        )
        for place in np.flatnonzero(self.ranks < self.size).tolist():
            totals[self.relation(place)] = totals.get(self.relation(place), 0.0) + float(self.scores[place])
        whole = sum(totals.values()) or 1.0
        return {kind: totals[kind] / whole for kind in sorted(totals, key=lambda kind: -totals[kind])}

    @property
    def name(self) -> str:
        """The user's name for the target, else its number."""
        if self.task == "graph":
            return str(self.layout.name or self.target)
        return " - ".join(self.layout.node_name(node) for node in self.anchors)

    @property
    def title(self) -> str:
        """The target in words, such as "node 3"."""
        return f"{self.task} {self.name}"

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Figure":
        """Draw the subgraph in its surroundings. The options are those of `plots.explanation`."""
        from gnnexplainer import plots

        return plots.explanation(self, ax, **options)

    def to_networkx(self, size: int | None = None) -> "nx.Graph":
        """The subgraph, or the best `size` edges: a Graph if all are undirected, else a DiGraph.

        Parallel edges make it a multigraph. Nodes are the user's numbers, or (type, number), and carry
        `name` and `target`; edges carry `score` and `rank`. Types add `type` and `relation`.
        """
        from gnnexplainer import exports

        return exports.to_networkx(self, size)

    def to_pyg(self, data: Any = None) -> Any:
        """A PyG `Explanation` or `HeteroExplanation` on the CPU, for PyG's thresholds and plots.

        `node_mask` is [N, d], each node's score times each feature's, or [N, 1] without features.
        A saved explanation lacks the whole graph: pass it as `data` to fill in `x` and `edge_index`.
        """
        from gnnexplainer import exports

        return exports.to_pyg(self, data)

    def _repr_html_(self) -> str:
        from gnnexplainer.plots import notebook

        return notebook.explanation(self)

    def __repr__(self) -> str:
        check, name = self.check, self.layout.node_name
        if self.output == "regression":
            claim = f"output {self.layout.class_name(self.label)} is {check.full:.4g}"
            kept, removed = f"{check.kept:.4g}", f"{check.removed:.4g}"
        else:
            claim = f"class {self.layout.class_name(self.label)} has probability {check.full:.2f}"
            kept, removed = f"{check.kept:.2f}", f"{check.removed:.2f}"
        places, directed = self.units(self.ranks < min(self.size, 12))
        arrows = ["->" if one_way else "-" for one_way in directed]
        shown = [
            f"{name(u)} {arrow} {name(v)}"
            for (u, v), arrow in zip(self.ends[:, places].T, arrows, strict=True)
        ]
        shown += ["..."] * (self.size > 12)
        lines = [f"{self.title[0].upper()}{self.title[1:]}: {claim}."]
        lines.append(f"  Edges ({self.size}): {', '.join(shown) or 'none'}")
        for title, features in (
            ("Features", self.named_features()),
            ("Edge features", self.named_edge_features()),
        ):
            lines += [f"  {title}: {', '.join(feature for feature, _ in features)}"] * bool(features)
        verdict = "holds" if check.ok else "does NOT hold"
        lines.append(f"  The explanation {verdict}: these edges alone give {kept}; without them, {removed}.")
        return "\n".join(lines)

    def _top(self, scores: np.ndarray) -> list[int]:
        (matter,) = (scores > 0).nonzero()
        return matter[(-scores[matter]).argsort(kind="stable")[: self.num_features]].tolist()

    def _named(self, by_type: Mapping[Any, np.ndarray]) -> list[tuple[str, float]]:
        named = [
            (self.feature_label(kind, column), float(scores[column]))
            for kind, scores in by_type.items()
            for column in self._top(scores)
        ]
        return sorted(named, key=lambda pair: -pair[1])[: self.num_features]

    def _by_type(self, scores: Mapping[Any, np.ndarray], view: Any) -> Any:
        return self.layout.public({kind: view(row) for kind, row in scores.items()}) if scores else None

    def _per_edge(self, values: np.ndarray) -> Any:
        flat = np.zeros(sum(self.layout.edge_counts.values()), dtype=np.float32)
        flat[self.edges] = values
        return self._split(flat, self.layout.edge_counts)

    def _split(self, flat: np.ndarray, counts: Mapping[Any, int]) -> Any:
        parts = torch.from_numpy(flat).split(list(counts.values()))
        return self.layout.public(dict(zip(counts, parts, strict=True)))


class Explanations(Sequence[Explanation]):
    """One explanation for each target, in the order asked."""

    def __init__(self, items: Iterable[Explanation]) -> None:
        self._items = tuple(items)

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Explanations": ...
    def __getitem__(self, index: Any) -> "Explanation | Explanations":
        """One explanation, or those of a slice, a list of places or a mask."""
        if isinstance(index, slice):
            return Explanations(self._items[index])
        if np.ndim(index) == 0:
            return self._items[index]
        return Explanations(self._items[place] for place in np.arange(len(self))[list(np.asarray(index))])

    def __add__(self, other: Iterable[Explanation]) -> "Explanations":
        return Explanations([*self, *other])

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, atomically, that `gnnexplainer.load` reads without the model or the graph."""
        from gnnexplainer.storage import save

        save(self, path)

    def report(self, path: str | PathLike[str], prototypes: "Sequence[Prototype] | None" = None) -> None:
        """Write one interactive HTML page that works offline.

        It shows `prototypes`: by default those of these explanations, and none for an empty list.
        """
        from gnnexplainer.report import write_report

        write_report(self, path, prototypes)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each target: its name, label, size, check and top features."""
        from gnnexplainer import exports

        return exports.to_dataframe(self)

    def write_tables(self, folder: str | PathLike[str]) -> "list[pathlib.Path]":
        """Write targets.csv, edges.csv and features.csv, safe for spreadsheets, and return their paths."""
        from gnnexplainer import exports

        return exports.write_tables(self, folder)

    def _repr_html_(self) -> str:
        from gnnexplainer.plots import notebook

        return notebook.explanations(self)

    def __repr__(self) -> str:
        held = sum(e.check.ok for e in self)
        lines = [f"{len(self)} explained; the subgraph alone keeps the prediction for {held}."]
        lines += [repr(e) for e in self._items[:3]] + [f"... and {len(self) - 3} more"] * (len(self) > 3)
        return "\n".join(lines)
