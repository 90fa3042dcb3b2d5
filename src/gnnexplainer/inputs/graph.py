"""One graph, or a batch of them, with its nodes and edges in flat numbers."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.inputs import validate
from gnnexplainer.inputs.adjacency import MATRICES, entries, only
from gnnexplainer.inputs.stores import as_rows, describe, feature_key, store_of
from gnnexplainer.inputs.units import Units, tie
from gnnexplainer.layout import EDGE, NODE, EdgeType, Layout
from gnnexplainer.sets import lookup

_NOT_EDGE_ATTRIBUTES = {
    "x",
    "y",
    "pos",
    "batch",
    "ptr",
    "edge_index",
    "edge_label",
    "edge_label_index",
    *MATRICES,
}
# Attributes that tell parallel edges apart.
_EDGE_MARKS = ("edge_attr", "edge_weight", "edge_type", "edge_time", "time")


class Carrier(NamedTuple):
    """A tensor through which the model sees edges."""

    tensor: Tensor
    units: Tensor  # of each column or entry; -1 where an entry is no edge
    is_matrix: bool


class Graph:
    """The data that the model is called on. In a batch, `parts` are the layouts of its graphs."""

    def __init__(self, data: Any, undirected: bool | None, parts: Sequence[Layout] = ()) -> None:
        self.data, self.layout, self.parts = data, describe(data), parts
        self._undirected = undirected
        starts = self.layout.edge_starts
        self.spans = {
            kind: slice(starts[kind], starts[kind] + n) for kind, n in self.layout.edge_counts.items()
        }
        self.edge_count = sum(self.layout.edge_counts.values())
        self._validate()

    @cached_property
    def ends(self) -> np.ndarray:
        """[2, E]: each edge's flat nodes."""
        starts, pairs = self.layout.node_starts, []
        for kind, index in self.layout.edge_index.items():
            offset = np.array([[starts[kind[0]]], [starts[kind[2]]]])
            pairs.append(index.long().cpu().numpy() + offset if offset.any() else index.long().cpu().numpy())
        return pairs[0] if len(pairs) == 1 else np.concatenate([np.empty((2, 0), np.int64), *pairs], axis=1)

    @cached_property
    def units(self) -> Units:
        part = self._nodes_in_parts[0] if self.parts else None
        return tie(self.ends, self.spans, part, self._undirected, self._signature)

    @property
    def unit_count(self) -> int:
        return len(self.units.starts) - 1

    @cached_property
    def edge_types(self) -> np.ndarray | None:
        """[E]: the numbers in a homogeneous graph's `edge_type`."""
        types = None if self.layout.hetero else self.data.get("edge_type")
        return types.long().cpu().numpy() if isinstance(types, Tensor) and types.dim() == 1 else None

    def own_nodes(self, flat: np.ndarray) -> np.ndarray:
        """Nodes as the graph that they belong to numbers them."""
        return self._nodes_in_parts[1][flat] if self.parts else flat

    def own_edges(self, flat: np.ndarray) -> np.ndarray:
        """Edges as the graph that they belong to numbers them."""
        return self._edges_in_parts[1][flat] if self.parts else flat

    def features(self) -> dict[Any, Tensor]:
        """Each node type's `x` and each edge type's `edge_attr`, as rows."""
        attributes = {kind: as_rows(store_of(self.data, kind).get("edge_attr")) for kind in self.spans}
        return {**self.layout.x, **{kind: rows for kind, rows in attributes.items() if rows is not None}}

    def pool(self, kind: Any) -> Tensor:
        """A kind's feature rows, in an order that the order of the edges does not change."""
        rows = self.features()[kind]
        if isinstance(kind, str):
            return rows
        edges, span = self.units.edges, self.spans[kind]
        return rows[edges[(edges >= span.start) & (edges < span.stop)] - span.start]

    def with_links(self, kind: EdgeType, pairs: Sequence[Any]) -> "Graph":
        """The same graph, with these pairs as its `edge_label_index`.

        Other `edge_label...` attributes keep the rows of these pairs, or go if a pair is not among theirs.
        """
        self.units  # noqa: B018 (computed once, for all copies)
        graph = copy.copy(self)
        graph.data = copy.copy(self.data)
        device = next(iter(self.layout.edge_index.values())).device
        for store in graph.data.stores:
            store.pop("edge_label_index", None)
        store, stored = store_of(graph.data, kind), store_of(self.data, kind).get("edge_label_index")
        attributes = [
            key for key, value in store.items() if key.startswith("edge_label") and torch.is_tensor(value)
        ]
        if attributes and stored is not None:
            known = stored.long().cpu().numpy()
            rows = lookup((known[0] << 31) + known[1], 1 << 62)(np.array(pairs) @ [1 << 31, 1])
            for key in attributes:
                store[key] = (
                    store[key][rows] if rows.min() >= 0 and len(store[key]) == known.shape[1] else None
                )
        store["edge_label_index"] = torch.tensor(pairs, device=device).t().contiguous()
        return graph

    def edited(self, keep: np.ndarray | None = None, features: Mapping[Any, Tensor] | None = None) -> Any:
        """A copy of the data with other features, and with only the edges `keep` [E]."""
        data = copy.copy(self.data)
        for kind, rows in (features or {}).items():
            store, key = store_of(data, kind), feature_key(kind)
            store[key] = rows.reshape(store[key].shape).to(store[key].dtype)
        if keep is None:
            return data
        for kind, span in self.spans.items():
            store = store_of(data, kind)
            chosen = torch.from_numpy(keep[span].nonzero()[0]).to(self.layout.edge_index[kind].device)
            for key in self._edge_attributes[kind]:
                store[key] = store[key].index_select(0, chosen)
            if "edge_index" in store:
                store["edge_index"] = store["edge_index"].index_select(1, chosen)
            for key, edges in self._matrix_edges[kind].items():
                store[key] = only(
                    store[key], torch.from_numpy(np.append(keep, True)[edges]).to(chosen.device)
                )
        return data

    def cropped(self, edges: np.ndarray, anchors: np.ndarray) -> tuple[Any, np.ndarray]:
        """A copy with only some edges, their nodes and the `anchors`, and those anchors' numbers in it.

        It costs what is left, not what is cut away. Adjacency matrices are not cropped.
        """
        data, edges = copy.copy(self.data), np.sort(edges)
        nodes = np.union1d(self.ends[:, edges], anchors)
        bounds = np.searchsorted(nodes, [*self.layout.node_starts.values(), np.iinfo(np.int64).max])
        renumbered = np.arange(len(nodes)) - np.repeat(bounds[:-1], np.diff(bounds))
        for place, (kind, start) in enumerate(self.layout.node_starts.items()):
            store, rows = store_of(data, kind), nodes[bounds[place] : bounds[place + 1]] - start
            others = {"edge_index", *self._edge_attributes.get(EDGE, ())}
            for key, value in store.to_dict().items():
                if (
                    isinstance(value, Tensor)
                    and value.shape[:1] == (self.layout.node_counts[kind],)
                    and key not in others
                ):
                    store[key] = value[rows]
            store.num_nodes = len(rows)
        for relation, span in self.spans.items():
            store, own = store_of(data, relation), edges[(edges >= span.start) & (edges < span.stop)]
            for key in self._edge_attributes[relation]:
                store[key] = store[key][own - span.start]
            index = torch.from_numpy(renumbered[np.searchsorted(nodes, self.ends[:, own])])
            store.edge_index = index.to(self.layout.edge_index[relation])
        return data, renumbered[np.searchsorted(nodes, anchors)]

    @property
    def can_be_cropped(self) -> bool:
        sparse = any(
            isinstance(value, Tensor) and value.layout != torch.strided
            for store in self.data.stores
            for value in store.values()
        )
        return not (self.parts or sparse or any(self._matrix_edges.values()))

    @property
    def has_diagonal(self) -> bool:
        """Whether the edges are a matrix in which every node has a loop that can be deleted."""
        if self.layout.hetero or not self._matrix_edges[EDGE]:
            return False
        loops = (self.ends[0] == self.ends[1]).nonzero()[0]
        deletable = all(np.isin(loops, edges).all() for edges in self._matrix_edges[EDGE].values())
        return deletable and len(np.unique(self.ends[0, loops])) == self.layout.node_counts[NODE]

    def keep_diagonal(self) -> None:
        """From now on, no deletion touches the loops of the matrix."""
        for edges in self._matrix_edges[EDGE].values():
            edges[self.ends[0, edges] == self.ends[1, edges]] = -1

    def carriers(self, data: Any, keep: np.ndarray | None) -> Iterator[Carrier]:
        """The tensors of `self.edited(keep)` that hold edges."""
        for kind, span in self.spans.items():
            store = store_of(data, kind)
            numbered = {
                "edge_index": np.arange(span.start, span.stop, dtype=np.int32),
                **self._matrix_edges[kind],
            }
            for key, edges in numbered.items():
                if key in store:
                    left = edges if keep is None else edges[np.append(keep, True)[edges]]
                    units = torch.from_numpy(np.append(self.units.of_edge, np.int32(-1))[left])
                    yield Carrier(store[key], units.to(store[key].device), key in MATRICES)

    def edge_attributes(self, data: Any) -> list[Tensor]:
        """The tensors of an edited copy that have a row for each edge, `edge_index` aside."""
        return [store_of(data, kind)[key] for kind, keys in self._edge_attributes.items() for key in keys]

    @cached_property
    def _edge_attributes(self) -> dict[EdgeType, list[str]]:
        """The attributes that lose a row when an edge is deleted. Where sizes coincide, the name decides."""
        others = set() if self.layout.hetero else {self.layout.node_counts[NODE], len(self.parts) or -1}
        return {
            kind: [
                key
                for key, value in store_of(self.data, kind).items()
                if isinstance(value, Tensor)
                and value.shape[:1] == (count,)
                and key not in _NOT_EDGE_ATTRIBUTES
                and (count not in others or "edge" in key or key in ("weight", "pseudo"))
            ]
            for kind, count in self.layout.edge_counts.items()
        }

    @cached_property
    def _matrix_edges(self) -> dict[EdgeType, dict[str, np.ndarray]]:
        """For each adjacency matrix, the flat edge of each entry."""
        found: dict[EdgeType, dict[str, np.ndarray]] = {kind: {} for kind in self.spans}
        for kind, span in self.spans.items():
            store = store_of(self.data, kind)
            for key in (key for key in MATRICES if key in store):
                source, destination = self.layout.edge_index[kind].long().cpu().numpy()
                row, col = (part.cpu().numpy() for part in entries(store[key])[:2])
                own, wanted = (
                    (source << 32) + destination,
                    (col << 32) + row if MATRICES[key] else (row << 32) + col,
                )
                order = np.append(np.argsort(own), -1)
                at = order[np.searchsorted(own[order[:-1]], wanted)]
                edges = np.where(np.append(own, -1)[at] == wanted, at + span.start, -1)
                found[kind][key] = (
                    np.arange(span.start, span.stop) if np.array_equal(own, wanted) else edges
                ).astype(np.int32)
        return found

    @cached_property
    def _nodes_in_parts(self) -> tuple[np.ndarray, np.ndarray]:
        return _in_parts(
            [[(p.node_starts[k], p.node_counts[k]) for p in self.parts] for k in self.layout.node_counts]
        )

    @cached_property
    def _edges_in_parts(self) -> tuple[np.ndarray, np.ndarray]:
        return _in_parts([[(p.edge_starts[k], p.edge_counts[k]) for p in self.parts] for k in self.spans])

    def _signature(self) -> np.ndarray | None:
        marks = np.zeros(self.edge_count)
        for kind, span in self.spans.items():
            for place, key in enumerate(_EDGE_MARKS):
                if (
                    key in self._edge_attributes[kind]
                    and (rows := as_rows(store_of(self.data, kind)[key])) is not None
                ):
                    mix = 1 + np.random.default_rng(place).random(rows.shape[1])
                    marks[span] += (rows.double().cpu().numpy() * mix).sum(1)
        return marks if marks.any() else None

    def _validate(self) -> None:
        counts = self.layout.node_counts
        for kind, count in counts.items():
            where = f" of {kind!r}" if self.layout.hetero else ""
            validate.check_numbers(store_of(self.data, kind), "x", count, "node", where)
        for relation, index in self.layout.edge_index.items():
            where = f" of {relation!r}" if self.layout.hetero else ""
            for end in {relation[0], relation[2]} - set(counts):
                raise ValueError(
                    f"The edges{where} end at {end!r} nodes, which the graph lacks. Set their num_nodes."
                )
            validate.check_edge_index(index, counts[relation[0]], counts[relation[2]], where)
            for key in ("edge_attr", "edge_weight", "edge_type"):
                validate.check_numbers(store_of(self.data, relation), key, index.shape[1], "edge", where)
        if len(self.parts) > 1 and (self._nodes_in_parts[0][self.ends] != self._edges_in_parts[0]).any():
            raise ValueError("An edge_index names a node that its graph does not have.")


def _in_parts(blocks: list[list[tuple[int, int]]]) -> tuple[np.ndarray, np.ndarray]:
    """From each type's (start, count) in each graph: each item's graph, and its flat number there."""
    start, count = np.array(blocks, dtype=np.int64).reshape(-1, 2).T
    part = np.repeat(np.tile(np.arange(len(blocks[0])), len(blocks)), count)
    return part, np.arange(count.sum()) + np.repeat(start - count.cumsum() + count, count)
