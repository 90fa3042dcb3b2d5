"""What every reader gives: a graph, or a collection of graphs, whose columns are not yet encoded."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from gnnexplainer.tables.table import Table

Kind = Literal["tables", "graphml", "npz", "smiles", "tu"]


@dataclass(frozen=True)
class Keys:
    """The columns that say what a row is, where they are not the usual ones."""

    id: str | None = None
    ends: list[str] | None = None
    graph_column: str | None = None
    smiles_column: str | None = None


@dataclass(frozen=True, eq=False)
class Collection:
    """How the nodes fall into graphs."""

    table: Table  # a row for each graph
    ids: pa.Array
    of_node: np.ndarray  # [n] each node's graph
    smiles: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """The tables hold the attributes alone: no ids and no ends."""

    kind: Kind
    nodes: Table
    node_ids: pa.Array
    edges: Table
    ends: np.ndarray  # [2, m] int64 rows of `nodes`
    graphs: Collection | None = None
    label: str | None = None  # the column that the format itself marks as the label
    categorical: frozenset[str] = frozenset()  # columns of numbers that the format marks as categories

    def __post_init__(self) -> None:
        if not len(self.nodes):
            raise ValueError(f"{self.nodes.origin} has no rows of data.")
        if self.graphs:
            first, second = self.graphs.of_node[self.ends]
            self.edges.require(first == second, "the edge joins two different graphs.")


def counting(count: int, start: int) -> pa.Array:
    """Ids for things that a file merely counts."""
    return pa.array(np.arange(start, start + count)).cast(pa.large_string())


def node_rows(edges: Table, ends: np.ndarray, count: int, start: int) -> np.ndarray:
    """Ends [2, m] from node numbers that count from `start`."""
    known = np.logical_and(*((ends >= start) & (ends < start + count)))
    edges.require(known, f"an end is not one of the nodes {start} to {start + count - 1}.")
    return ends.astype(np.int64) - start
