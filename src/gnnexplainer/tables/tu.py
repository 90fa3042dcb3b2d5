"""A collection of graphs from a folder in the text format of the TU data sets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gnnexplainer.tables.cells import read_numbers
from gnnexplainer.tables.files import Dialect, read_table
from gnnexplainer.tables.source import Collection, Source, counting, node_rows
from gnnexplainer.tables.table import Table, numbered


def read_tu(folder: Path) -> Source:
    """Nodes and graphs keep the numbers that they have in the files, from 1."""
    found = sorted(folder.glob("*_A.txt")) or sorted(folder.glob("raw/*_A.txt"))
    if len(found) != 1:
        raise ValueError(f"{folder} holds {len(found)} files named NAME_A.txt, but a TU folder holds one.")
    stem = str(found[0]).removesuffix("A.txt")

    edges, ends = _integers(found[0], 2)
    nodes, (graph_numbers,) = _integers(Path(f"{stem}graph_indicator.txt"), 1)
    ends = node_rows(edges, ends, len(nodes), 1)
    numbers, of_node = np.unique(graph_numbers, return_inverse=True)
    nodes.require(graph_numbers == of_node + 1, "the graphs are not numbered 1, 2, 3, ... without a gap.")

    nodes, edges = _attributes(stem, "node", nodes), _attributes(stem, "edge", edges)
    graphs = _attributes(stem, "graph", numbered(folder, "graph", len(numbers), {}))
    label = next((name for name in ("graph label", "graph attribute") if name in graphs.columns), None)
    categorical = frozenset(n for table in (nodes, edges, graphs) for n in table.columns if "label" in n)
    collection = Collection(graphs, counting(len(numbers), 1), of_node)
    return Source("tu", nodes, counting(len(nodes), 1), edges, ends, collection, label, categorical)


def _integers(path: Path, width: int) -> tuple[Table, np.ndarray]:
    """A file's rows, and their whole numbers [width, rows]."""
    table = read_table(path, Dialect(header=False))
    if len(table.columns) != width:
        raise ValueError(f"{path} has {len(table.columns)} columns, not {width}.")
    values = np.stack([read_numbers(table, name, "Correct it.") for name in table.columns])
    table.require((values == values.round()).all(0), "a number is missing or not whole.")
    return table.without(table.columns), values.astype(np.int64)


def _attributes(stem: str, unit: str, table: Table) -> Table:
    """The table with the columns of the optional files, in the order that PyG gives them."""
    for what in ("attribute", "label"):
        path = Path(f"{stem}{unit}_{what}s.txt")
        if path.exists():
            more = read_table(path, Dialect(header=False))
            if len(more) != len(table):
                raise ValueError(f"{path} has {len(more):,} rows, but there are {len(table):,} {unit}s.")
            name = f"{unit} {what}" + (" {}" if len(more.columns) > 1 else "")
            columns = {name.format(number): cells for number, cells in more.columns.items()}
            origin = f"{table.origin} or {path.name}" if table.columns else more.origin
            table = replace(more, origin=origin, columns={**table.columns, **columns})
    return table
