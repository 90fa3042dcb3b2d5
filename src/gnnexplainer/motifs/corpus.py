"""Explanations as shapes, in an order that depends on nothing but their content."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gnnexplainer.explanation import Explanation
from gnnexplainer.layout import EdgeType, Layout
from gnnexplainer.motifs.categories import Categories, category_columns, look_random
from gnnexplainer.motifs.features import Features
from gnnexplainer.motifs.shape import Shape, is_directed, listed

Columns = Sequence[int] | Mapping[str, Sequence[int]] | None
OTHER = 2  # the role of a node that is no target; a target, or a link's first end, has 0, the second end 1


class Colour(NamedTuple):
    """All that two nodes must share to be matched."""

    role: int
    type: str
    category: int


@dataclass(frozen=True, eq=False)
class Member:
    """One explanation. Its nodes are in the order of its shape's."""

    explanation: Explanation
    position: int  # in the input
    shape: Shape
    nodes: list[int]  # flat numbers
    rows: np.ndarray  # each node's row in its type's `Features`


class Corpus:
    """The members that some explanations become, and the meaning of their colours and kinds of edge."""

    def __init__(self, explanations: Sequence[Explanation], columns: Columns, max_edges: int) -> None:
        self.layout = explanations[0].layout
        self.relations: list[EdgeType] = sorted({r for e in explanations for r in e.layout.edge_counts})
        self._relation_numbers = {relation: number for number, relation in enumerate(self.relations)}
        subgraphs = [self._subgraph(explanation, max_edges) for explanation in explanations]
        self._read_features(subgraphs)
        self.categories = self._read_categories(subgraphs, columns)

        ordered = any(is_directed(kind) for subgraph in subgraphs for _, _, kind in subgraph.edges)
        colours = [list(self._colours(subgraph, ordered)) for subgraph in subgraphs]
        self.colours: list[Colour] = sorted({colour for row in colours for colour in row})
        self._colour_numbers = {colour: number for number, colour in enumerate(self.colours)}
        members = [self._member(at, *pair) for at, pair in enumerate(zip(subgraphs, colours, strict=True))]
        self.members = sorted(members, key=self._content)

    def category_name(self, colour: Colour) -> str:
        """A colour in words: its category, its type, both or nothing."""
        words = [colour.type] * self.layout.hetero
        if categories := self.categories.get(colour.type):
            names = [self.layout.feature_name(colour.type, column) for column in categories.columns]
            words.append(categories.name(colour.category, names))
        return " ".join(filter(None, words))

    def _subgraph(self, explanation: Explanation, max_edges: int) -> "_Subgraph":
        layout = explanation.layout
        units, directed = explanation.units(explanation.ranks < min(explanation.size, max_edges))
        pairs = explanation.ends[:, units].T.tolist()
        nodes = list(dict.fromkeys([*explanation.anchors, *(end for pair in pairs for end in pair)]))
        place = {node: number for number, node in enumerate(nodes)}
        if layout.hetero:
            relations = [self._relation_numbers[layout.edge(edge)[0]] for edge in explanation.edges[units]]
        else:
            relations = [self._relation_numbers[next(iter(layout.edge_counts))]] * len(units)
        edges = {
            listed(place[u], place[v], 2 * relation + one_way)
            for (u, v), relation, one_way in zip(pairs, relations, directed.tolist(), strict=True)
        }
        return _Subgraph(explanation, nodes, [layout.node(node) for node in nodes], sorted(edges), [])

    def _read_features(self, subgraphs: Sequence["_Subgraph"]) -> None:
        """Read each explained node's features once, and note its row in the subgraphs."""
        wanted: dict[str, dict[Layout, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        for subgraph in subgraphs:
            for kind, number in subgraph.typed:
                wanted[kind][subgraph.explanation.layout][number] = 0
        self.features: dict[str, Features] = {}
        for kind in sorted(wanted):
            row = 0
            for rows in wanted[kind].values():
                rows.update(zip(list(rows), range(row, row + len(rows)), strict=True))
                row += len(rows)
            if features := Features.read(kind, {layout: list(rows) for layout, rows in wanted[kind].items()}):
                self.features[kind] = features
        for subgraph in subgraphs:
            layout = subgraph.explanation.layout
            subgraph.rows = [wanted[kind][layout][number] for kind, number in subgraph.typed]

    def _read_categories(self, subgraphs: Sequence["_Subgraph"], columns: Columns) -> dict[str, Categories]:
        if columns is not None:
            return self._named_categories(columns)
        found = {}
        for kind, features in self.features.items():
            if chosen := category_columns(features):
                found[kind] = Categories.read(features.rows, chosen)
        seen: dict[str, list[tuple[Any, int]]] = {kind: [] for kind in found}
        for subgraph in subgraphs if found else ():
            codes = subgraph.codes(found)
            for node, other, around in subgraph.surroundings():
                if (kind := subgraph.typed[node][0]) in seen:
                    seen[kind].append(((around, codes[other]), codes[node]))
        return {kind: found[kind] for kind in found if not look_random(seen[kind])}

    def _named_categories(
        self, columns: Sequence[int] | Mapping[str, Sequence[int]]
    ) -> dict[str, Categories]:
        if not isinstance(columns, Mapping | Sequence):
            raise TypeError(f"categories is a list of feature columns, such as [0], not {columns!r}.")
        by_type = columns if isinstance(columns, Mapping) else dict.fromkeys(self.layout.x, columns)
        for kind, chosen in by_type.items():
            if kind not in self.layout.x:
                raise ValueError(
                    f"categories names {kind!r}; the types with features are {list(self.layout.x)}."
                )
            width = self.layout.x[kind].shape[1:].numel()
            if any(not isinstance(column, int | np.integer) or not 0 <= column < width for column in chosen):
                raise ValueError(f"categories must be feature columns from 0 to {width - 1}, not {chosen!r}.")
        if not by_type and len(columns):
            raise ValueError("categories names feature columns, but the nodes have no features.")
        return {
            kind: Categories.read(self.features[kind].rows, chosen)
            for kind, chosen in by_type.items()
            if len(chosen) and kind in self.features
        }

    def _colours(self, subgraph: "_Subgraph", ordered: bool) -> Iterator[Colour]:
        """Without directed edges, a link's two ends may change places."""
        for node, code in enumerate(subgraph.codes(self.categories)):
            yield Colour(node * ordered if node < subgraph.pins else OTHER, subgraph.typed[node][0], code)

    def _member(self, position: int, subgraph: "_Subgraph", colours: list[Colour]) -> Member:
        shape = Shape(tuple(self._colour_numbers[c] for c in colours), tuple(subgraph.edges), subgraph.pins)
        rows = np.array(subgraph.rows, dtype=np.int64)
        # Features decide first among nodes that the structure cannot tell apart, so that numbers never do.
        marks = self._feature_ranks(shape, rows)
        order = list(range(len(colours)))
        if len(set(zip(shape.colours, marks, strict=True))) > len(set(shape.colours)):
            order = shape.order(marks)
        order = [order[node] for node in shape.take(order).order()]
        nodes = [subgraph.nodes[node] for node in order]
        return Member(subgraph.explanation, position, shape.take(order), nodes, rows[order])

    def _feature_ranks(self, shape: Shape, rows: np.ndarray) -> list[int]:
        tables = [self.features.get(self.colours[colour].type) for colour in shape.colours]
        return [int(table.ranks[row]) if table else 0 for table, row in zip(tables, rows, strict=True)]

    def _content(self, member: Member) -> tuple[Any, ...]:
        """A key to sort by. The target's number only orders members that are otherwise the same."""
        ranks, explanation = self._feature_ranks(member.shape, member.rows), member.explanation
        return member.shape, ranks, explanation.embedding.tolist(), repr(explanation.target)


@dataclass
class _Subgraph:
    """An explanation's subgraph on nodes 0 to n - 1, the targets first."""

    explanation: Explanation
    nodes: list[int]  # flat numbers
    typed: list[tuple[str, int]]
    edges: list[tuple[int, int, int]]
    rows: list[int]

    @property
    def pins(self) -> int:
        return len(set(self.explanation.anchors))

    def codes(self, categories: Mapping[str, Categories]) -> list[int]:
        """Each node's category, 0 where its type has none."""
        return [
            int(categories[kind].codes[row]) if kind in categories else 0
            for (kind, _), row in zip(self.typed, self.rows, strict=True)
        ]

    def surroundings(self) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        """Each end of each edge, the other end, and what the structure says of the two."""
        degree, pins = Counter(end for edge in self.edges for end in edge[:2]), self.pins
        for u, v, kind in self.edges:
            for node, other, way in (u, v, 0), (v, u, is_directed(kind)):
                yield node, other, (kind, way, degree[node], degree[other], node < pins)
