"""Models that others trained: Holdijk et al. (2021) on the motif sets, Akkas and Azad (2024) on citations."""

from itertools import pairwise
from os import PathLike
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch_geometric.nn import GCN, GCNConv, global_add_pool, global_max_pool

from gnnexplainer.datasets import read_arrays

_CITATIONS = ("Cora", "CiteSeer")
_NODE_SETS = ("BA-Shapes", "BA-Community", "Tree-Cycles", "Tree-Grid")
_PADDED_NODES = {"BA-2motifs": None, "Mutagenicity": 418}
_NAMES = (*_NODE_SETS, *_PADDED_NODES, *_CITATIONS)


class _Encoder(nn.Module):
    """Three GCN layers, each scaled to unit length before its ReLU, and the weights of the last layer."""

    def __init__(self, features: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.conv1, self.conv2, self.conv3 = (GCNConv(*pair) for pair in pairwise([features, 20, 20, 20]))
        self.lin = nn.Linear(hidden, classes)

    def layers(self, x: Tensor, edge_index: Tensor | None) -> list[Tensor]:
        """Each layer's output; without `edge_index`, that of isolated nodes."""
        outputs = []
        for conv in (self.conv1, self.conv2, self.conv3):
            x = conv.lin(x) + conv.bias if edge_index is None else conv(x, edge_index)
            x = normalize(x, dim=1).relu()
            outputs.append(x)
        return outputs


class _NodeModel(_Encoder):
    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.lin(torch.cat(self.layers(x / x.sum(dim=1, keepdim=True), edge_index), dim=1))


class _GraphModel(_Encoder):
    """Pools as if each graph had been filled up to `padded` nodes with isolated, all-zero ones."""

    def __init__(self, features: int, hidden: int, classes: int, padded: int | None) -> None:
        super().__init__(features, hidden, classes)
        self.padded = padded

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        hidden = self.layers(x, edge_index)[-1]
        highest, total = global_max_pool(hidden, batch), global_add_pool(hidden, batch)
        count = global_add_pool(hidden.new_ones(len(hidden), 1), batch)
        if self.padded is None:
            return self.lin(torch.cat([highest, total / count], dim=1))
        filler = self.layers(x.new_zeros(1, x.shape[1]), None)[-1]
        mean = (total + (self.padded - count) * filler) / self.padded
        return self.lin(torch.cat([torch.maximum(highest, filler), mean], dim=1))


def checkpoint(name: str, folder: str | PathLike[str]) -> nn.Module:
    """The model in `folder/checkpoints/name.npz`. It takes the data as `datasets.load` returns it."""
    if name not in _NAMES:
        raise ValueError(f"There is no checkpoint for {name!r}. Choose one of: {', '.join(_NAMES)}.")
    path = Path(folder) / "checkpoints" / f"{name}.npz"
    state = read_arrays(path)
    try:
        with torch.random.fork_rng(devices=[]):
            model = _citation_model(state) if name in _CITATIONS else _motif_model(name, state)
        model.load_state_dict(state)
    except (KeyError, RuntimeError) as error:
        raise ValueError(f"{path} does not hold the weights of the {name} model: {error}") from error
    return model.eval()


def _citation_model(state: dict[str, Tensor]) -> nn.Module:
    width, features = state["convs.0.lin.weight"].shape
    return GCN(features, width, 2, len(state["convs.1.bias"]))


def _motif_model(name: str, state: dict[str, Tensor]) -> nn.Module:
    """Also renames the weights in `state`, which are those of an older `GCNConv`."""
    for conv in ("conv1", "conv2", "conv3"):
        state[f"{conv}.lin.weight"] = state.pop(f"{conv}.weight").T
    features, (classes, hidden) = state["conv1.lin.weight"].shape[1], state["lin.weight"].shape
    if name in _NODE_SETS:
        return _NodeModel(features, hidden, classes)
    return _GraphModel(features, hidden, classes, _PADDED_NODES[name])
