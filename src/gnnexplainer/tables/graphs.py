"""An encoded source as PyG's objects."""

from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

from gnnexplainer.tables.columns import encode
from gnnexplainer.tables.encoding import Encoding
from gnnexplainer.tables.source import Source


def to_graph(source: Source, encoding: Encoding, fill_missing: bool = False) -> Data:
    """One graph with the nodes in the file's order. It holds no label.

    Undirected rows with the same ends, in either order, and the same features are one edge.
    """
    count = len(source.nodes)
    x = encode(source.nodes, encoding.nodes, fill_missing) if encoding.nodes else np.ones((count, 1), "f4")
    ends, values = source.ends, encode(source.edges, encoding.edges, fill_missing)
    if not encoding.directed:
        once = _first_occurrences(pair_keys(ends, count, directed=False), values)
        back = once & (ends[0] != ends[1])
        ends = np.concatenate([ends[:, once], ends[::-1, back]], axis=1)
        values = np.concatenate([values[once], values[back]])
    graph = Data(torch.from_numpy(x), torch.from_numpy(np.ascontiguousarray(ends)))
    if encoding.edges:
        graph.edge_attr = torch.from_numpy(values)
    if source.graphs:
        graph.batch = torch.tensor(source.graphs.of_node)
    return graph


def separate(graph: Data) -> tuple[list[Data], list[np.ndarray]]:
    """The graphs of a collection, and for each its nodes' numbers in the whole."""
    batch = graph.batch.numpy()
    of_edge = batch[graph.edge_index[0].numpy()]
    nodes, edges = (np.argsort(owner, kind="stable") for owner in (batch, of_edge))
    node_counts = np.bincount(batch)
    edge_counts = np.bincount(of_edge, minlength=len(node_counts)).tolist()
    starts = np.concatenate([[0], node_counts.cumsum()])
    within = torch.from_numpy(nodes.argsort() - starts[batch])
    parts = {
        "x": graph.x[nodes].split(node_counts.tolist()),
        "edge_index": [e.contiguous() for e in within[graph.edge_index[:, edges]].split(edge_counts, dim=1)],
    }
    if graph.edge_attr is not None:
        parts["edge_attr"] = graph.edge_attr[edges].split(edge_counts)
    graphs = [Data(**dict(zip(parts, own, strict=True))) for own in zip(*parts.values(), strict=True)]
    return graphs, [nodes[start:stop] for start, stop in pairwise(starts)]


def to_named(source: Source, encoding: Encoding, fill_missing: bool = False) -> Data | list[Data]:
    """What `explain` takes: the graph or the graphs, with the user's names."""
    graph = to_graph(source, encoding, fill_missing)
    label = encoding.label
    names = {
        "feature_names": encoding.feature_names,
        "edge_feature_names": encoding.edge_feature_names or None,
        "class_names": list(encoding.classes or ([label.column] if label else ())) or None,
    }
    node_names = source.node_ids.to_numpy(zero_copy_only=False)
    if not source.graphs:
        return graph.update({**names, "node_names": node_names.tolist()})
    graphs, members = separate(graph)
    for one, nodes, name in zip(graphs, members, source.graphs.ids.to_pylist(), strict=True):
        one.update({**names, "node_names": node_names[nodes].tolist(), "name": name})
    for one, smiles in zip(graphs, source.graphs.smiles or (), strict=False):
        one.smiles = smiles
    return graphs


def pair_keys(pairs: np.ndarray, nodes: int, directed: bool) -> np.ndarray:
    """One number for each of the pairs [2, k], the same for equal pairs."""
    first, second = pairs if directed else (np.minimum(*pairs), np.maximum(*pairs))
    return first * nodes + second


def _first_occurrences(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    first = ~pd.Series(keys).duplicated().to_numpy()
    if values.size and not first.all():
        return ~pd.DataFrame(values).assign(key=keys).duplicated().to_numpy()
    return first
