"""A graph from a GraphML file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import pyarrow as pa

from gnnexplainer.tables.limits import GRAPHML_GROWTH, require_memory_for_file
from gnnexplainer.tables.source import Source
from gnnexplainer.tables.table import Table, clean, numbered, quote

log = logging.getLogger(__name__)


def read_graphml(path: Path, directed: bool) -> Source:
    """The nodes' and edges' attributes are the columns."""
    require_memory_for_file(path, GRAPHML_GROWTH * path.stat().st_size)
    try:
        graph = nx.read_graphml(path, force_multigraph=True)
    except (ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as GraphML: {error}") from error
    if graph.is_directed() and not directed:
        log.warning("%s is a directed graph, but without --directed its edges count both ways.", path)
    if directed and not graph.is_directed():
        raise ValueError(f"{path} is an undirected graph, so it cannot be read as --directed.")

    row_of = {node: row for row, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ends = np.array([(row_of[u], row_of[v]) for u, v, _ in edges], dtype=np.int64).reshape(-1, 2).T
    nodes = _table(path, "node", [values for _, values in graph.nodes(data=True)], graph.graph)
    nodes = replace(nodes, rows=np.array([quote(node) for node in graph], dtype=object))
    links = _table(path, "edge", [values for *_, values in edges], graph.graph).without(["id"])
    links = replace(links, rows=np.array([f"{quote(u)} - {quote(v)}" for u, v, _ in edges], dtype=object))
    ids = replace(nodes, columns={"id": pa.array(list(graph), pa.large_string())}).ids("id")
    return Source("graphml", nodes, ids, links, ends)


def _table(path: Path, unit: str, items: Sequence[Mapping[str, Any]], graph: Mapping[str, Any]) -> Table:
    defaults = graph.get(f"{unit}_default", {})
    names = dict.fromkeys(name for values in [*items, defaults] for name in values)
    columns = {
        clean(name): [str(values.get(name, defaults.get(name, ""))) for values in items] for name in names
    }
    return numbered(path, unit, len(items), columns)
