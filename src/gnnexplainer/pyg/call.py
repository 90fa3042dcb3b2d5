"""PyG's call `model(x, edge_index, **kwargs)` as a graph and a `forward` for it, and back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnexplainer.inputs.caller import Forward
from gnnexplainer.inputs.outputs import logits_of
from gnnexplainer.inputs.sandbox import modules_of, sandbox
from gnnexplainer.inputs.stores import store_of
from gnnexplainer.layout import EDGE, NODE

LINKS = "edge_label_index"


class Stored(NamedTuple):
    """An argument that lies in the graph, so that it follows deleted edges and batched graphs."""

    key: str
    kinds: tuple[Any, ...] | None  # the keys of a dict of tensors; None for one tensor
    home: Any = None  # the type that holds one tensor, if not the graph itself

    def read(self, data: Any) -> Any:
        if self.kinds is not None:
            return {kind: data[kind][self.key] for kind in self.kinds}
        return (data if self.home is None else store_of(data, self.home))[self.key]


def as_graph(x: Any, edge_index: Any, kwargs: Mapping[str, Any], rows: int) -> tuple[Any, dict[str, Any]]:
    """The graph, and each argument by name, `Stored` or as it is. Without an `x`, `rows` counts the nodes."""
    hetero = isinstance(edge_index, Mapping)
    for index in edge_index.values() if hetero else [edge_index]:
        if not isinstance(index, Tensor) or index.layout != torch.strided:
            raise TypeError(
                "PyG's explanations need edge_index as a tensor [2, edges]. For a sparse adj_t, use "
                "gnnexplainer.explain(model, data, ...), and e.to_pyg() on its results."
            )
    data = HeteroData() if hetero else Data()
    if x is None and not hetero:
        data.num_nodes = max(rows, int(edge_index.max()) + 1 if edge_index.numel() else 0)
    arguments = {"x": x, "edge_index": edge_index, **kwargs}
    for name, value in arguments.items():
        key = name.removesuffix("_dict")
        if hetero and isinstance(value, Mapping) and all(map(torch.is_tensor, value.values())):
            if name in ("x", "edge_index") or key == LINKS or {*value} <= {*x, *edge_index}:
                data.set_value_dict(key, value)
                arguments[name] = Stored(key, tuple(value))
        elif not hetero and isinstance(value, Tensor) and _belongs(name, value, data):
            data[name] = value
            arguments[name] = Stored(name, None)
    return data, arguments


def _belongs(name: str, value: Tensor, data: Data) -> bool:
    if name in ("x", "edge_index"):
        return True
    return name != LINKS and value.shape[:1] in ((data.num_nodes,), (data.num_edges,))


def call(arguments: Mapping[str, Any], model: Any, data: Any) -> Tensor:
    """The model's output on a graph from `as_graph`, or on a part of it."""
    given = {
        name: value.read(data) if isinstance(value, Stored) else value for name, value in arguments.items()
    }
    return model(given.pop("x"), given.pop("edge_index"), **given)


def call_for_logits(forward: Forward, binary: bool, model: Any, data: Any) -> Tensor:
    """The logits of a model that returns probabilities, however it came by them."""
    return logits_of(forward(model, data), binary)


def evaluate(forward: Forward, model: Any, data: Any) -> Tensor:
    """One run of the model that leaves no trace."""
    device = store_of(data, edge_types(data)[0]).edge_index.device
    return sandbox(modules_of(model, forward), device, lambda: forward(model, data))


def same(first: Tensor, second: Tensor) -> bool:
    """Whether two outputs are equal but for rounding."""
    slack = max(1e-4, 8 * torch.finfo(first.dtype).eps) * float(first.abs().max())
    return torch.allclose(first, second.reshape(first.shape), rtol=0, atol=slack)


def node_types(data: Any) -> list[str]:
    return data.node_types if isinstance(data, HeteroData) else [NODE]


def edge_types(data: Any) -> list[Any]:
    kinds = data.edge_types if isinstance(data, HeteroData) else [EDGE]
    return [kind for kind in kinds if "edge_index" in store_of(data, kind)]
