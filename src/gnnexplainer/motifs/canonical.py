"""An order of a small graph's nodes that does not depend on how they were numbered.

Colours are refined by their neighbours' colours. Where nodes still tie, one is singled out and
the refinement goes on; if the choice could matter, the one that gives the smallest edge list wins.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

Arc = tuple[int, int, int]  # source, destination, kind; an undirected edge is two arcs


def canonical_order(colours: Sequence[Any], arcs: Sequence[Arc]) -> list[int]:
    """The nodes by rising colour, in an order that gives isomorphic graphs the same edge list."""
    search = _Search(len(colours), arcs)
    places = search.best(search.refine(_ranks(colours)))
    return sorted(range(len(places)), key=places.__getitem__)


class _Search:
    def __init__(self, count: int, arcs: Sequence[Arc]) -> None:
        self.arcs = arcs
        between = defaultdict(set)
        for u, v, kind in arcs:
            between[u, v].add((kind, "loop" if u == v else "out"))
            between[v, u].add((kind, "in"))
        ways = _ranks([tuple(sorted(joins)) for joins in between.values()])
        self.around: list[list[tuple[int, int]]] = [[] for _ in range(count)]
        for (u, v), way in zip(between, ways, strict=True):
            self.around[u].append((way * count, v))
        self.core = core([{other for _, other in row} - {node} for node, row in enumerate(self.around)])

    def refine(self, colours: list[int]) -> list[int]:
        """Split the colours until nodes of one colour have neighbours of the same colours."""
        while (count := len(set(colours))) < len(colours):
            seen = [sorted([way + colours[other] for way, other in row]) for row in self.around]
            colours = _ranks([(own, *row) for own, row in zip(colours, seen, strict=True)])
            if len(set(colours)) == count:
                break
        return colours

    def best(self, colours: list[int]) -> list[int]:
        """Each node's place in the smallest of the orders that follow from these colours."""
        while (cell := self.tie(colours)) and cell[0] in self.core and not self.twins(cell):
            # Choices that lead to the same edge list are mirror images, and one of them is enough.
            choices = {}
            for node in cell:
                choice = self.single_out(colours, [node])
                choices[self.edge_list(self.first(choice))] = choice
            if len(choices) > 1:
                return min(map(self.best, choices.values()), key=self.edge_list)
            colours = choice
        return self.best(self.advance(colours, cell)) if cell else colours

    def first(self, colours: list[int]) -> list[int]:
        """Each node's place in any one order that follows from these colours."""
        while cell := self.tie(colours):
            colours = self.advance(colours, cell)
        return colours

    def tie(self, colours: list[int]) -> list[int]:
        """The nodes of one shared colour. Cycles come first: in what is left, ties are symmetries."""
        counts = Counter(colours)
        tied = [(node not in self.core, own) for node, own in enumerate(colours) if counts[own] > 1]
        chosen = min(tied, default=(False, -1))[1]
        return [node for node, own in enumerate(colours) if own == chosen]

    def twins(self, cell: list[int]) -> bool:
        """Whether the nodes have the very same neighbours, so that their order cannot matter."""
        return all(sorted(self.around[node]) == sorted(self.around[cell[0]]) for node in cell[1:])

    def advance(self, colours: list[int], cell: list[int]) -> list[int]:
        return self.single_out(colours, cell if self.twins(cell) else cell[:1])

    def single_out(self, colours: list[int], nodes: list[int]) -> list[int]:
        marks = {node: mark for mark, node in enumerate(nodes, 1)}
        return self.refine(_ranks([(own, marks.get(node, 0)) for node, own in enumerate(colours)]))

    def edge_list(self, places: list[int]) -> tuple[Arc, ...]:
        return tuple(sorted((places[u], places[v], kind) for u, v, kind in self.arcs))


def _ranks(values: Sequence[Any]) -> list[int]:
    rank = {value: number for number, value in enumerate(sorted(set(values)))}
    return [rank[value] for value in values]


def core(neighbours: list[set[int]]) -> set[int]:
    """The nodes that are left when leaves are taken off for as long as there are any."""
    left = set(range(len(neighbours)))
    while leaves := {node for node in left if len(neighbours[node] & left) < 2}:
        left -= leaves
    return left
