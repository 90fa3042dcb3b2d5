"""The result of `prototypes`, and its views."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from statistics import fmean
from typing import Any

import networkx as nx
import numpy as np

from gnnexplainer.explanation import Explanation, Explanations
from gnnexplainer.layout import EdgeType, Layout

SHOWN_EDGES = 12


@dataclass(frozen=True, eq=False)
class Node:
    """A node of a prototype, standing for the members' nodes that map onto it."""

    type: str
    name: str  # its category, such as "N", or its type; "" if nodes have neither
    target: bool  # whether it is the explained node, or an end of the explained link
    support: float  # the share of the members that have it
    features: np.ndarray | None  # [d]: the mean of real features, the commonest value of integer ones


@dataclass(frozen=True)
class Edge:
    """An edge of a prototype. An undirected one is listed once."""

    ends: tuple[int, int]  # positions in `Prototype.nodes`
    relation: EdgeType
    directed: bool
    support: float  # the share of the members that have it


@dataclass(frozen=True, eq=False, repr=False)
class Prototype:
    """The subgraph that a group of one class's explanations have in common."""

    label: int  # the class or output column
    coverage: float  # the members' share of that class's explanations
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    members: Explanations  # the closest to the prototype first
    positions: tuple[int, ...]  # where each member stood in the input
    mappings: tuple[Mapping[Any, int], ...]  # for each member: its node (3, or ("paper", 3)) -> ours
    reference: Explanation  # the member that the others were aligned to
    occurrence: Mapping[int, float]  # for each class: the share of its explanations that hold every edge
    features: tuple[tuple[str, float], ...]  # the features that matter to the members: name, mean score
    class_features: tuple[tuple[str, float], ...]  # the same for the whole class

    @property
    def layout(self) -> Layout:
        """The reference's graph, for its names."""
        return self.reference.layout

    @property
    def value(self) -> float:
        """The members' mean probability of the class; for a regressor, their mean value."""
        return fmean(member.check.full for member in self.members)

    @property
    def holds(self) -> float:
        """The share of the members whose own subgraph alone keeps their prediction."""
        return fmean(member.check.ok for member in self.members)

    @property
    def title(self) -> str:
        """The class and the coverage in words, such as "class mutagen: 41% (205 of 500)"."""
        count = len(self.members)
        return f"{self._class(self.label)}: {self.coverage:.0%} ({count} of {round(count / self.coverage)})"

    def to_networkx(self) -> nx.Graph:
        """The prototype on nodes 0 to n - 1, with the fields of `Node` and `Edge` as attributes.

        It is directed if any edge is, and a multigraph if two edges join the same nodes.
        """
        directed = any(edge.directed for edge in self.edges)
        arcs = [(edge.ends, edge) for edge in self.edges]
        if directed:
            arcs += [((v, u), edge) for (u, v), edge in arcs if not edge.directed and u != v]
        parallel = len({ends if directed else frozenset(ends) for ends, _ in arcs}) < len(arcs)
        kind = [[nx.Graph, nx.MultiGraph], [nx.DiGraph, nx.MultiDiGraph]][directed][parallel]
        graph = kind(label=self.label, coverage=self.coverage)
        graph.add_nodes_from((number, dict(vars(node))) for number, node in enumerate(self.nodes))
        for ends, edge in arcs:
            graph.add_edge(*ends, relation=edge.relation, directed=edge.directed, support=edge.support)
        return graph

    def plot(self, ax: Any = None) -> Any:
        """Draw the prototype, on Matplotlib axes if given, and return the figure."""
        return import_module("gnnexplainer.plots").prototype(self, ax)

    def _repr_html_(self) -> str:
        return Prototypes([self])._repr_html_()

    def __repr__(self) -> str:
        shown = [self._edge(edge) for edge in self.edges[:SHOWN_EDGES]]
        shown += ["..."] * (len(self.edges) > SHOWN_EDGES)
        lines = [f"Prototype of {self.title}.", f"  Edges ({len(self.edges)}): {', '.join(shown) or 'none'}"]
        if self.features:
            lines.append(f"  Features: {', '.join(name for name, _ in self.features)}")
        if self.reference.output == "regression":
            lines.append(f"  Mean value: {self.value:.4g}")
        if self.edges and len(self.occurrence) > 1:
            shares = sorted(self.occurrence.items(), key=lambda item: (item[0] != self.label, -item[1]))
            listed = ", ".join(f"{share:.0%} for {self._class(label)}" for label, share in shares[:4])
            lines.append(f"  Explanations that contain it: {listed}")
        lines.append(f"  The explanation holds for {self.holds:.0%} of the members.")
        return "\n".join(lines)

    def _class(self, label: int) -> str:
        word = "output" if self.reference.output == "regression" else "class"
        return f"{word} {self.layout.class_name(label)}"

    def _edge(self, edge: Edge) -> str:
        u, v = (self._node(end) for end in edge.ends)
        return f"{u} {'->' if edge.directed else '-'} {v}"

    def _node(self, number: int) -> str:
        node = self.nodes[number]
        return (f"{node.name}:{number}" if node.name else str(number)) + "*" * node.target


class Prototypes(list[Prototype]):
    """Prototypes by class, and within a class the most common first."""

    def _repr_html_(self) -> str:
        return import_module("gnnexplainer.plots.notebook").prototypes(self)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))
