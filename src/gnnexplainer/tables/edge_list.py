"""A graph from a table of edges and, if there is one, a table of nodes."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnexplainer.tables.files import USUAL_HEADERS, Dialect, Rows, is_usual_header, read_table
from gnnexplainer.tables.source import Collection, Keys, Source
from gnnexplainer.tables.table import Table, is_empty, numbered, positions

log = logging.getLogger(__name__)

TOTALS = ("total", "totals", "grand total", "sum")


def read_edge_list(edges_path: Path, nodes_path: Path | None, dialect: Dialect, keys: Keys) -> Source:
    """The ids are the nodes' first column and the ends the edges' first two, unless others are named."""
    if nodes_path is None:
        edges, cells = _read_edges(edges_path, dialect, keys.ends, None)
        coded = pc.dictionary_encode(cells)
        order = pc.sort_indices(coded.dictionary).to_numpy()
        ids, ends = coded.dictionary.take(order), order.argsort()[coded.indices.to_numpy()]
        nodes = numbered(edges_path, "node", len(ids), {})
    else:
        nodes = read_table(nodes_path, dialect)
        if not len(nodes):
            raise ValueError(f"{nodes_path} has no rows of data.")
        if keys.id is None and [name.casefold() for name in nodes.columns][:2] == ["", "id"]:
            nodes = nodes.without([""])  # The row numbers that pandas writes.
        id_column = nodes.find(keys.id) if keys.id else next(iter(nodes.columns))
        ids = nodes.ids(id_column)
        nodes = nodes.without([id_column, ""])
        edges, cells = _read_edges(edges_path, dialect, keys.ends, ids)
        ends = positions(cells, ids)
        if (unknown := ends.reshape(2, -1) < 0).any():
            shown = pc.if_else(unknown[0], cells[: len(edges)], cells[len(edges) :])
            problem = f"is not an id in column {id_column!r} of {nodes_path}."
            remedy = "Add the node or delete the edge. (--id and --ends name other columns.)"
            edges.require(~(unknown[0] | unknown[1]), f"{problem} {remedy}", shown)
        if ids[-1].as_py().casefold().rstrip(":") in TOTALS and not (ends == len(ids) - 1).any():
            log.warning("%s: this looks like a row of totals, but is read as a node.", nodes.where(-1))
    source = Source("tables", nodes, ids, edges, ends.reshape(2, -1))
    return _grouped(source, nodes.find(keys.graph_column)) if keys.graph_column else source


def _read_edges(
    path: Path, dialect: Dialect, end_columns: list[str] | None, ids: pa.Array | None
) -> tuple[Table, pa.Array]:
    """The edges' attributes, and the ids of all first ends followed by those of all second ends."""

    def has_header(rows: Rows) -> bool:
        first = list(rows[0][:2])
        if end_columns or not first[0] or is_usual_header(first):
            return True
        if ids is None:
            below = {cell for row in rows[1:] for cell in row[:2]}
            is_edge = all(map(str.isdigit, first)) or bool(below.intersection(first))
        else:
            is_edge = bool((positions(first, ids) >= 0).any())
        if is_edge:
            log.warning("%s has no header: its first row is read as an edge.", path)
        return not is_edge

    table = read_table(path, dialect, has_header)
    if len(table.columns) > 2:
        table = table.without([""])  # The row numbers that pandas writes.
    names = [table.find(name) for name in end_columns] if end_columns else list(table.columns)[:2]
    if len(names) < 2:
        raise ValueError(f"{path} needs two columns for the edges' ends, separated by commas, say.")
    for usual in USUAL_HEADERS:
        named = [name for name in map(table.lookup, usual) if name]
        if len(named) == 2 and named != names and not end_columns:
            log.warning("%s: the ends are %r and %r. For %r and %r, pass --ends.", path, *names, *named)
    sides = [table.text(name) for name in names]
    table.require(~(is_empty(sides[0]) | is_empty(sides[1])), "an end of the edge is missing.")
    return table.without(names), pa.concat_arrays(sides)


def _grouped(source: Source, column: str) -> Source:
    """The collection in which a column of the nodes names each node's graph."""
    nodes = source.nodes
    cells = nodes.text(column)
    nodes.require(~is_empty(cells), f"the graph in column {column!r} is missing.")
    coded = pc.dictionary_encode(cells)
    of_node = coded.indices.to_numpy().astype(np.int64)
    nodes = nodes.without([column])
    first_nodes = nodes.take(np.unique(of_node, return_index=True)[1])
    return replace(source, nodes=nodes, graphs=Collection(first_nodes, coded.dictionary, of_node))
