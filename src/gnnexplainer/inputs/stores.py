"""Reads a Data and a HeteroData alike."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from gnnexplainer.inputs import validate
from gnnexplainer.inputs.adjacency import MATRICES, entries
from gnnexplainer.layout import EDGE, NODE, EdgeType, Layout


def store_of(data: Any, kind: str | EdgeType) -> Any:
    """Where a Data or HeteroData keeps the attributes of a node or edge type."""
    return data[kind] if isinstance(data, HeteroData) else data._store


def feature_key(kind: str | EdgeType) -> str:
    """The attribute that holds the features of a node or edge type."""
    return "x" if isinstance(kind, str) else "edge_attr"


def describe(data: Any) -> Layout:
    """A graph's layout. It reads no more than the shapes, unless the edges are a matrix."""
    hetero = isinstance(data, HeteroData)
    own = data.stores[0].to_dict()  # far quicker to look into than the data itself
    nodes = {kind: data[kind].to_dict() for kind in data.node_types} if hetero else {NODE: own}
    edges = {kind: data[kind].to_dict() for kind in data.edge_types} if hetero else {EDGE: own}
    index = {kind: found for kind, store in edges.items() if (found := _edge_index(store)) is not None}
    if not index:
        index = {kind: torch.empty(2, 0, dtype=torch.long) for kind in edges}
    x = {kind: rows for kind, store in nodes.items() if (rows := as_rows(store.get("x"))) is not None}
    counts = {
        kind: len(x[kind]) if kind in x and "num_nodes" not in nodes[kind] else _count(data, kind)
        for kind in nodes
    }
    return Layout(
        node_counts=counts,
        edge_counts={kind: pairs.shape[-1] for kind, pairs in index.items()},
        hetero=hetero,
        x=x,
        edge_index=index,
        node_names=_names(nodes, "node_names", counts),
        feature_names=_names(nodes, "feature_names", {kind: rows.shape[1] for kind, rows in x.items()}),
        edge_feature_names=_names(edges, "edge_feature_names", {}),
        class_names=list(own.get("class_names", ())),
        name=str(own["name"]) if "name" in own else None,
        smiles=own["smiles"] if isinstance(own.get("smiles"), str) else None,
    )


def as_rows(features: Any) -> Tensor | None:
    """Features as [n, d], or None if they are not a dense tensor."""
    if not isinstance(features, Tensor) or features.layout != torch.strided or features.dim() == 0:
        return None
    return features if features.dim() == 2 else features.reshape(len(features), prod(features.shape[1:]))


def _edge_index(store: Any) -> Tensor | None:
    if "edge_index" in store:
        return store["edge_index"]
    for key, transposed in MATRICES.items():
        if key in store:
            row, col, _ = entries(store[key])
            return torch.stack([col, row] if transposed else [row, col])
    return None


def _count(data: Any, kind: str) -> int:
    store = store_of(data, kind)
    if store.num_nodes is None:
        raise ValueError(f"The number of {kind!r} nodes is unknown. Set their num_nodes, or give them an x.")
    return int(store.num_nodes)


def _names(stores: Mapping[Any, Any], key: str, counts: Mapping[Any, int]) -> dict[Any, Any]:
    found = {kind: store[key] for kind, store in stores.items() if key in store}
    for kind, names in found.items():
        validate.check_names(names, counts.get(kind, len(names)), key)
    return {kind: np.asarray(names) if hasattr(names, "shape") else names for kind, names in found.items()}
