"""What a result needs to know of its graph: the numbering, the names and the node features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

EdgeType = tuple[str, str, str]
Key = TypeVar("Key")

# A homogeneous graph is a heterogeneous one with these types alone.
NODE = "node"
EDGE: EdgeType = (NODE, "to", NODE)


@dataclass(frozen=True, eq=False)
class Layout:
    """One graph's types and names, shared by all explanations on it.

    Inside the library, nodes and edges have *flat* numbers: the types follow one another in the
    order of `node_counts` and `edge_counts`. On a homogeneous graph they are the user's numbers.
    """

    node_counts: Mapping[str, int]
    edge_counts: Mapping[EdgeType, int]
    hetero: bool = False
    x: Mapping[str, Tensor] = field(default_factory=dict)  # [n, d], for each type that has features
    x_rows: Mapping[str, np.ndarray] = field(default_factory=dict)  # if x is partial: its nodes, sorted
    edge_index: Mapping[EdgeType, Tensor] = field(default_factory=dict)  # the user's; empty once loaded
    node_names: Mapping[str, Any] = field(default_factory=dict)  # each indexed by a node's number
    feature_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    edge_feature_names: Mapping[EdgeType, Sequence[str]] = field(default_factory=dict)
    class_names: Sequence[str] = ()
    name: str | None = None  # of the graph, in a collection of graphs
    smiles: str | None = None  # its atoms in the order of the nodes

    @cached_property
    def node_starts(self) -> dict[str, int]:
        """The flat number of each type's first node."""
        return _starts(self.node_counts)

    @cached_property
    def edge_starts(self) -> dict[EdgeType, int]:
        """The flat number of each type's first edge."""
        return _starts(self.edge_counts)

    def node(self, flat: int) -> tuple[str, int]:
        """A node's type, and its number within that type."""
        return _locate(self.node_starts, flat)

    def edge(self, flat: int) -> tuple[EdgeType, int]:
        """An edge's type, and its column in that type's `edge_index`."""
        return _locate(self.edge_starts, flat)

    def node_name(self, flat: int) -> str:
        """The user's name for a node, else its number. Names need not be unique."""
        kind, number = self.node(flat)
        if kind in self.node_names:
            return str(self.node_names[kind][number])
        return f"{kind} {number}" if self.hetero else str(number)

    def feature_name(self, kind: str, column: int) -> str:
        """The user's name for a feature of a node type, else its number."""
        return str(self.feature_names[kind][column]) if kind in self.feature_names else f"feature {column}"

    def class_name(self, label: int) -> str:
        """The user's name for a class or output column, else its number."""
        return str(self.class_names[label]) if label < len(self.class_names) else str(label)

    def features(self, kind: str, numbers: np.ndarray) -> np.ndarray:
        """The feature rows [len(numbers), d] of some nodes of one type."""
        rows = np.searchsorted(self.x_rows[kind], numbers) if kind in self.x_rows else numbers
        return self.x[kind][np.asarray(rows, dtype=np.int64)].double().cpu().numpy()

    def public(self, by_type: Mapping[Any, Any]) -> Any:
        """A result by type as users get it: a dict if the graph has types, else the one value."""
        return dict(by_type) if self.hetero else next(iter(by_type.values()), None)


def _starts(counts: Mapping[Key, int]) -> dict[Key, int]:
    return dict(zip(counts, accumulate(counts.values(), initial=0), strict=False))


def _locate(starts: Mapping[Key, int], flat: int) -> tuple[Key, int]:
    return next((kind, int(flat) - start) for kind, start in reversed(list(starts.items())) if start <= flat)
