"""A small coloured graph, with all that names its nodes left behind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from gnnexplainer.motifs.canonical import Arc, canonical_order, core


def is_directed(kind: Any) -> Any:
    """An edge's kind is twice its relation's number, plus 1 if it runs one way only."""
    return kind % 2 == 1


def listed(u: int, v: int, kind: int) -> Arc:
    """An edge as a shape lists it: an undirected one has its lower end first."""
    return (u, v, kind) if u <= v or is_directed(kind) else (v, u, kind)


@dataclass(frozen=True, order=True)
class Shape:
    """Only nodes of one colour can be matched, and only edges of one kind.

    Shapes made by `canonical` are equal exactly if they are isomorphic.
    """

    colours: tuple[int, ...]
    edges: tuple[Arc, ...]  # sorted
    pins: int  # the first nodes are the targets, and have the lowest colours

    @cached_property
    def arcs(self) -> list[Arc]:
        """The edges, the undirected ones in both directions."""
        return [*self.edges, *((v, u, kind) for u, v, kind in self.edges if u != v and not is_directed(kind))]

    @cached_property
    def arc_array(self) -> np.ndarray:
        """The arcs [a, 3]."""
        return np.array(self.arcs, dtype=np.int64).reshape(-1, 3)

    @cached_property
    def rings(self) -> list[int]:
        """For each node, the length of the shortest cycle through it, or 0 if there is none."""
        neighbours: list[set[int]] = [set() for _ in self.colours]
        for u, v, _ in self.edges:
            neighbours[u].add(v)
            neighbours[v].add(u)
        inside = core([own - {node} for node, own in enumerate(neighbours)])
        neighbours = [own & inside - {node} for node, own in enumerate(neighbours)]
        return [_ring(neighbours, node) if node in inside else 0 for node in range(len(neighbours))]

    @cached_property
    def parts(self) -> frozenset[tuple[Any, int]]:
        """Its nodes by colour and least degree, and its arcs by colours and kind, each with a running count.

        A shape has all the parts of any shape inside it.
        """
        degrees = Counter(end for edge in self.edges for end in edge[:2])
        counts = Counter[Any]((self.colours[u], self.colours[v], kind) for u, v, kind in self.arcs)
        counts.update((self.colours[node], least) for node in degrees for least in range(degrees[node]))
        return frozenset((part, number) for part, count in counts.items() for number in range(count))

    def order(self, marks: Sequence[Any] | None = None) -> list[int]:
        """The nodes in canonical order; `marks` tell nodes of one colour apart."""
        colours = self.colours if marks is None else list(zip(self.colours, marks, strict=True))
        return canonical_order(colours, self.arcs)

    def take(self, nodes: Sequence[int]) -> "Shape":
        """The shape on some of the nodes, in their order. The targets must come first."""
        place = {node: number for number, node in enumerate(nodes)}
        edges = [listed(place[u], place[v], kind) for u, v, kind in self.edges if u in place and v in place]
        return Shape(tuple(self.colours[node] for node in nodes), tuple(sorted(edges)), self.pins)

    def canonical(self) -> "Shape":
        """The one shape that stands for all renumberings of this one."""
        return self.take(self.order())

    def rebuilt(self, edges: Iterable[Arc], colours: tuple[int, ...] = ()) -> "Shape":
        """The canonical shape with other edges and further nodes, cut down to one connected part.

        That is the part with the targets; where there are none, the one with the most edges.
        """
        shape = Shape(self.colours + colours, tuple(edges), self.pins)
        graph = nx.Graph([edge[:2] for edge in shape.edges])
        graph.add_nodes_from(range(self.pins))
        parts = sorted(sorted(part) for part in nx.connected_components(graph))
        if self.pins:
            nodes = sorted(node for part in parts if part[0] < self.pins for node in part)
        else:
            nodes = max(parts, key=lambda part: sum(degree for _, degree in graph.degree(part)), default=[])
        return shape.take(nodes).canonical()


def _ring(neighbours: Sequence[set[int]], start: int) -> int:
    """Walk outwards from each neighbour of `start` until two of the walks meet."""
    reached = {node: (node, 1) for node in neighbours[start]}
    queue, lengths = list(reached), list[int]()
    for node in queue:
        branch, depth = reached[node]
        if lengths and 2 * depth + 1 >= min(lengths):
            break
        for other in neighbours[node] - {start}:
            if other not in reached:
                reached[other] = branch, depth + 1
                queue.append(other)
            elif reached[other][0] != branch:
                lengths.append(depth + reached[other][1] + 1)
    return min(lengths, default=0)
