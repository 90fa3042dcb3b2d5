"""The forms in which users hold a graph, as PyG objects."""

import copy
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import from_networkx

from gnnexplainer.inputs.adjacency import MATRICES


def as_data(graph: Any, dtype: torch.dtype, device: torch.device | None) -> Any:
    """A Data or HeteroData of our own on `device`, which shares the user's memory but not their gradients.

    Numbers that are not yet tensors get `dtype`.
    """
    data = copy.copy(graph) if isinstance(graph, Data | HeteroData) else _convert(graph, dtype)
    for store in data.stores:
        for key, given in store.to_dict().items():
            value = given
            if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and not key.endswith("names"):
                value = _tensor(value, dtype)
            if isinstance(value, Tensor):
                value = value.as_tensor() if hasattr(value, "as_tensor") else value  # PyG's EdgeIndex
                if value.requires_grad or value.is_inference() or device not in (None, value.device):
                    value = value.detach().to(device or value.device, copy=value.is_inference())
            if value is not given:
                store[key] = value
    return data


def as_collection(graphs: Any) -> Sequence[Any]:
    """What `graphs=` numbers: a Dataset, a list, a Batch, padded dense tensors, or one graph."""
    if isinstance(graphs, tuple) and not all(map(_is_graph, graphs)):
        graphs = _convert(graphs, torch.get_default_dtype())
    elif isinstance(graphs, Mapping) and not _is_graph(graphs):
        graphs = Data(**graphs)
    if isinstance(graphs, Data) and isinstance(adj := graphs.get("adj"), Tensor) and adj.dim() == 3:
        stacked = {
            key: value
            for key, value in graphs.items()
            if isinstance(value, Tensor) and len(value) == len(adj)
        }
        return [Data(**{key: value[number] for key, value in stacked.items()}) for number in range(len(adj))]
    if isinstance(graphs, Batch):
        return graphs.to_data_list()
    if isinstance(graphs, Data) and isinstance(batch := graphs.get("batch"), Tensor) and batch.any():
        graphs = copy.copy(graphs)
        del graphs.batch, graphs.ptr
        return [graphs.subgraph(batch == number) for number in range(int(batch.max()) + 1)]
    if _is_graph(graphs):
        return [graphs]
    if not (hasattr(graphs, "__len__") and hasattr(graphs, "__getitem__")):
        raise TypeError(
            f"graphs= needs a Dataset, a list of graphs or a Batch, not a {type(graphs).__name__}. "
            "For a DataLoader, pass its .dataset."
        )
    return graphs


def is_networkx(graph: Any) -> bool:
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def _is_graph(graph: Any) -> bool:
    return isinstance(graph, Data | HeteroData) or is_networkx(graph)


def _convert(graph: Any, dtype: torch.dtype) -> Any:
    if is_networkx(graph):
        data = from_networkx(graph).apply(
            lambda value: _tensor(value, dtype) if torch.is_tensor(value) else value
        )
        data.node_names = list(graph.nodes)
        return data
    if isinstance(graph, Mapping):
        return Data(**graph)
    if isinstance(graph, scipy.sparse.sparray | scipy.sparse.spmatrix):
        matrix = graph.tocoo()
        given = matrix.data != 0
        index = torch.from_numpy(np.stack([matrix.row[given], matrix.col[given]])).long()
        weight = torch.from_numpy(matrix.data[given]).to(dtype)
        return Data(
            edge_index=index, edge_weight=None if (weight == 1).all() else weight, num_nodes=matrix.shape[0]
        )
    if isinstance(graph, Tensor | np.ndarray):
        tensor = graph if isinstance(graph, Tensor) else _tensor(graph, dtype)
        if tensor.layout == torch.strided and not tensor.is_floating_point() and len(tensor) == 2:
            return Data(edge_index=tensor, num_nodes=int(tensor.max()) + 1 if tensor.numel() else 0)
        return Data(adj=tensor)
    if isinstance(graph, tuple | list) and len(graph) in (2, 3) and not _is_graph(graph[0]):
        x, edges, *rest = graph
        if isinstance(edges, Mapping):
            data = HeteroData()
            for name, values in zip(("x", "edge_index", "edge_attr"), graph, strict=False):
                data.set_value_dict(name, values or {})
            return data
        data = _convert(edges, dtype)
        if x is not None:
            del data.num_nodes
            data.x = x.toarray() if scipy.sparse.issparse(x) else x
        if rest:
            dense = any(key in data for key in MATRICES)
            data["mask" if dense else "edge_weight" if rest[0].ndim == 1 else "edge_attr"] = rest[0]
        return data
    several = hasattr(graph, "__len__") and hasattr(graph, "__getitem__") and not isinstance(graph, str)
    raise TypeError(
        f"A {type(graph).__name__} is not one graph. "
        + (
            "Pass one of its graphs, such as data[0], or use graphs=[...] to explain whole graphs. "
            if several
            else ""
        )
        + "A graph is a PyG Data or HeteroData, a NetworkX graph, a SciPy matrix, or a pair (x, edge_index)."
    )


def _tensor(values: Any, dtype: torch.dtype) -> Tensor:
    tensor = torch.as_tensor(values)
    return tensor.to(dtype) if tensor.is_floating_point() else tensor
