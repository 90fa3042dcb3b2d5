"""Calls a model as its user calls it: by filling its parameters by name from the data."""

import copy
import inspect
from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy
from torch_geometric.data import HeteroData
from torch_geometric.utils import to_torch_csr_tensor

from gnnexplainer.inputs.adjacency import MATRICES, entries
from gnnexplainer.inputs.convert import as_data
from gnnexplainer.inputs.sandbox import modules_of

Forward = Callable[[Any, Any], Any]

# Other names that models commonly give to an attribute of the data.
_ALIASES = {
    **dict.fromkeys(("X", "h", "feat", "feats", "features", "node_features", "input", "inputs"), "x"),
    **dict.fromkeys(("edges", "edge_idx"), "edge_index"),
    **dict.fromkeys(("A", "adjacency", "adj_matrix"), "adj"),
    **dict.fromkeys(("edge_features", "edge_feat"), "edge_attr"),
    **dict.fromkeys(("batch_index", "batch_idx"), "batch"),
    "edge_weights": "edge_weight",
}
_FEATURE_NAMES = ("feat", "feats", "features", "node_features", "z")
# An optional parameter of these names is for training.
_LABELS = {"y", "label", "labels", "edge_label"}
# What a model may ask for and get as None.
_OPTIONAL = {"x", "edge_attr", "edge_weight", "mask"}
MOST_DENSE_NODES = 30_000


class Caller:
    """A user's model, and how to call it."""

    def __init__(self, model: Any, forward: Forward | None) -> None:
        if not callable(forward or model):
            raise TypeError(
                f"The model is a {type(model).__name__}, which cannot be called. Pass the model first and "
                "the graph second; load a state_dict into its model first."
            )
        self.model, self.forward = model, forward
        self.roots = modules_of(model, forward)
        self.tensors = [t for root in self.roots for t in chain(root.parameters(), root.buffers())]
        if any(is_lazy(tensor) for tensor in self.tensors):
            raise ValueError(
                "The model has lazy parameters that were never set. Train it or load its weights first."
            )
        weight = next((tensor for tensor in self.tensors if tensor.is_floating_point()), None)
        self.dtype = torch.get_default_dtype() if weight is None else weight.dtype
        self.device = None if weight is None else weight.device
        self._parameters = {} if forward else _parameters(model)
        self._features_name = "x"  # under which the model looks for them
        self._keys = {_key(name) for name in self._parameters}
        required = [name for name, formal in self._parameters.items() if formal.default is formal.empty]
        self._takes_data = len(required) == 1 and required[0] not in ("x", "x_dict", "edge_index", *MATRICES)

    def wants(self, key: str) -> bool:
        """Whether the model has a parameter for an attribute."""
        return key in self._keys

    def takes(self, key: str) -> bool:
        """Whether the model can see an attribute."""
        return (
            bool(self.forward) or self._takes_data or not self._keys.isdisjoint([key, "data", "graph", "g"])
        )

    def prepare(self, graph: Any) -> Any:
        """A graph as a PyG object on the model's device, with edges in the form that it asks for."""
        data = as_data(graph, self.dtype, self.device)
        if not isinstance(data, HeteroData):
            self._complete(data)
        return data

    def _complete(self, data: Any) -> None:
        given = data.to_dict()
        if "x" not in given and (name := next((key for key in _FEATURE_NAMES if key in given), None)):
            data.x, self._features_name = data.pop(name), name
        if isinstance(given.get("adj"), Tensor) and data.adj.dim() == 3 and len(data.adj) == 1:
            data.update(
                {key: data[key][0] for key in ("x", "adj", "mask") if key in data and data[key].dim() > 1}
            )
        matrix = next((key for key in MATRICES if key in given), None)
        if matrix and not (isinstance(data[matrix], Tensor) and data[matrix].dim() == 2):
            raise ValueError(
                f"{matrix} must be a torch matrix [nodes, nodes]; for a batch of them use graphs=."
            )
        if (
            "edge_index" not in given
            and matrix != "adj_t"
            and self.takes("edge_index")
            and not self.takes("adj")
        ):
            row, col, values = entries(data.adj if matrix else torch.empty(0, 0))
            forth, back = ((a << 32) + b for a, b in ((row, col), (col, row)))
            if matrix and data.adj.layout != torch.strided and not forth.sort()[0].equal(back.sort()[0]):
                data.adj_t = data.pop("adj")  # that is how PyG's layers read a sparse tensor
                return
            data.num_nodes, data.edge_index = data.num_nodes, torch.stack([row, col])
            if "edge_weight" not in data and (values != 1).any():
                data.edge_weight = values.to(self.dtype)
            del data.adj
        elif "edge_index" in given and not matrix and (self.wants("adj") or self.wants("adj_t")):
            index, count = data.edge_index, data.num_nodes
            weight = data.get("edge_weight", torch.ones_like(index[0])).to(self.dtype)
            if self.wants("adj_t"):
                data.adj_t = to_torch_csr_tensor(index.flip(0), weight, count)
            elif count > MOST_DENSE_NODES:
                raise MemoryError(
                    f"The model takes adj, and a dense one for {count:,} nodes would not fit (the limit is "
                    f"{MOST_DENSE_NODES:,}). If it accepts a sparse one, set data.adj to that."
                )
            else:
                data.adj = weight.new_zeros(count, count).index_put_(
                    tuple(index.long()), weight, accumulate=True
                )

    def __call__(self, data: Any, padded: bool = False) -> Any:
        """The model's raw result. `padded` gives dense inputs a leading batch axis."""
        if self._features_name != "x":
            data = copy.copy(data)
            data[self._features_name] = data.x
        if padded:
            data = copy.copy(data)
            data.update({key: data[key].unsqueeze(0) for key in ("x", "adj", "mask") if key in data})
        if self.forward:
            return self.forward(self.model, data)
        if self._takes_data:
            return self.model(data)
        args, kwargs = [], {}
        for name, formal in self._parameters.items():
            required = formal.default is formal.empty
            value = _attribute(data, name, required) if required or name not in _LABELS else None
            if required and formal.kind is not formal.KEYWORD_ONLY:
                args.append(value)
            elif required or value is not None:
                kwargs[name] = value
        return self.model(*args, **kwargs)


class UnknownParameter(ValueError):
    """The model requires something that the data does not have."""


def _key(name: str) -> str:
    name = name.removesuffix("_dict")
    return _ALIASES.get(name, name)


def _attribute(data: Any, name: str, required: bool) -> Any:
    if isinstance(data, HeteroData):
        keys = [name.removesuffix("_dict"), _key(name), *["adj_t"] * (_key(name) == "edge_index")]
        found = next(filter(None, (data.collect(key, allow_empty=True) for key in keys)), None)
        if found and name == "edge_label_index":
            return next(iter(found.values()))
    else:
        keys = [
            name,
            _key(name),
            *{"edge_index": ["adj_t"], "adj": ["adj_t"], "adj_t": ["adj"]}.get(_key(name), []),
        ]
        found = next((data[key] for key in keys if key in data.stores[0]), None)
    if found is None and required and not isinstance(data, HeteroData):  # PyG keeps weights under either name
        other = data.get({"edge_weight": "edge_attr", "edge_attr": "edge_weight"}.get(_key(name), ""))
        found = other if isinstance(other, Tensor) and other.dim() == 1 else None
    if found is not None or not required or _key(name) in _OPTIONAL:
        return found
    if name in ("data", "graph", "g"):
        return data
    if name in ("num_nodes", "num_graphs", "batch_size"):
        return data.num_nodes if name == "num_nodes" else getattr(data, "num_graphs", 1)
    if _key(name) == "batch" and not isinstance(data, HeteroData):
        return torch.zeros(data.num_nodes, dtype=torch.long, device=data.edge_index.device)
    remedy = "Explain its links with links=[(u, v)]" if name == "edge_label_index" else f"Set data.{name}"
    raise UnknownParameter(
        f"The model requires {name!r}, which the data lacks (it has {', '.join(sorted(data.keys()))}). "
        f"{remedy}, or say how to call the model: forward=lambda model, data: model(...)."
    )


def _parameters(model: Any) -> dict[str, inspect.Parameter]:
    function = getattr(model, "_orig_mod", model)  # behind torch.compile
    function = function.forward if isinstance(function, torch.nn.Module) else function
    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
    if schema := getattr(function, "schema", None):  # TorchScript
        defaults = {
            arg.name: None if arg.has_default_value() else inspect.Parameter.empty for arg in schema.arguments
        }
        return {
            name: inspect.Parameter(name, plain, default=value) for name, value in list(defaults.items())[1:]
        }
    formals = inspect.signature(function).parameters
    if not formals:
        raise ValueError(
            "The model takes no graph, so no edge can be deleted. Give forward x and edge_index."
        )
    named = {name: p for name, p in formals.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    children = list(model.children()) if isinstance(model, torch.nn.Module) else []
    inner = getattr(model, "module", children[0] if len(children) == 1 else None)
    if not named and inner is not None and not hasattr(model, "signature"):  # a wrapper, such as DataParallel
        return _parameters(inner)
    names = getattr(getattr(model, "signature", None), "param_dict", ("x", "edge_index"))  # PyG's Sequential
    return named or {name: inspect.Parameter(name, plain) for name in names}
