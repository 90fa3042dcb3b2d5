"""Model classes. All return logits, and all pass messages with PyG's layers, so PyG can explain them too."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch_geometric.nn import GATConv, GCNConv, HeteroConv, SAGEConv, global_add_pool, global_max_pool
from torch_geometric.utils import degree

from gnnexplainer.layout import EdgeType


class AttentionSum(nn.Module):
    """A GAT layer times the degree: the plain sum when attention is uniform.

    GAT alone takes a weighted mean, which on constant features is the same for every node.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = GATConv(inputs, outputs, add_self_loops=False, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.conv(x, edge_index) * degree(edge_index[1], len(x), x.dtype)[:, None] + self.bias


class PaperGNN(nn.Module):
    """The model of Ying et al.: three layers `L2normalise(A X W + b)`, concatenated into a linear layer.

    With `graphs`, each layer is max-pooled first. With `attention`, it is the GAT of their baseline.
    """

    def __init__(
        self, features: int, classes: int, *, width: int = 20, graphs: bool = False, attention: bool = False
    ) -> None:
        super().__init__()
        self.graphs = graphs
        self.convs = nn.ModuleList(
            AttentionSum(inputs, outputs) if attention else GCNConv(inputs, outputs, normalize=False)
            for inputs, outputs in pairwise([features, width, width, width])
        )
        self.head = nn.Linear(3 * width, classes)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        layers = []
        for depth, conv in enumerate(self.convs, start=1):
            x = normalize(conv(x, edge_index), dim=1)
            x = x.relu() if depth < len(self.convs) else x
            layers.append(x)
        hidden = torch.cat(layers, dim=1)
        return self.head(global_max_pool(hidden, batch) if self.graphs else hidden)


class GraphClassifier(nn.Module):
    """A node encoder, a sum over each graph's nodes (or their maximum), and a linear layer."""

    def __init__(self, encoder: nn.Module, width: int, classes: int, *, maximum: bool = False) -> None:
        super().__init__()
        self.encoder = encoder
        self.pool = global_max_pool if maximum else global_add_pool
        self.head = nn.Linear(width, classes)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        return self.head(self.pool(self.encoder(x, edge_index), batch))


class LinkPredictor(nn.Module):
    """A node encoder, and the dot product of a link's two ends as its logit."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, x: Tensor, edge_index: Tensor, edge_label_index: Tensor) -> Tensor:
        hidden = self.encoder(x, edge_index)
        return (hidden[edge_label_index[0]] * hidden[edge_label_index[1]]).sum(dim=1)


class HeteroSAGE(nn.Module):
    """A linear map for each node type and two GraphSAGE layers for each relation. Classifies one type."""

    def __init__(
        self, features: Mapping[str, int], relations: Sequence[EdgeType], kind: str, classes: int
    ) -> None:
        super().__init__()
        width = 64
        self.kind = kind
        self.embed = nn.ModuleDict({name: nn.Linear(count, width) for name, count in features.items()})
        self.first = HeteroConv({relation: SAGEConv(width, width) for relation in relations})
        with warnings.catch_warnings(action="ignore"):  # that the last layer updates one type alone
            self.second = HeteroConv({r: SAGEConv(width, classes) for r in relations if r[2] == kind})

    def forward(self, x_dict: dict[str, Tensor], edge_index_dict: dict[EdgeType, Tensor]) -> Tensor:
        hidden = self.first({name: self.embed[name](x) for name, x in x_dict.items()}, edge_index_dict)
        return self.second({name: h.relu() for name, h in hidden.items()}, edge_index_dict)[self.kind]
