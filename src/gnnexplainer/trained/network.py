"""One network for nodes, links and graphs. Each value depends on a node's surroundings alone."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch_geometric.nn import global_add_pool, global_max_pool
from torch_geometric.utils import scatter

from gnnexplainer.explanation import Task


@dataclass(frozen=True)
class Shape:
    """All that is needed to build a `StandardGNN`."""

    task: Task
    features: int
    edge_features: int
    outputs: int
    directed: bool
    layers: int
    width: int


class Layer(nn.Module):
    """Adds to each node a function of itself, its degree and the sum of its neighbours.

    The sum is divided by the square root of the degree. Unlike a mean it still counts neighbours, so
    that structure can be learnt without features, and unlike a plain sum it lets no hub drown the rest.
    """

    def __init__(self, width: int, edge_features: int) -> None:
        super().__init__()
        self.edge = nn.Linear(edge_features, width) if edge_features else None
        self.own = nn.Linear(width, width)
        self.neighbours = nn.Linear(width, width, bias=False)
        self.degree = nn.Linear(1, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, h: Tensor, edge_index: Tensor, edge_attr: Tensor | None, degree: Tensor, weights: Tensor | None
    ) -> Tensor:
        messages = h.index_select(0, edge_index[0])
        if self.edge is not None:
            messages = (messages + self.edge(edge_attr)).relu()
        if weights is not None:
            messages = messages * weights
        total = h.new_zeros(h.shape).index_add(0, edge_index[1], messages)
        update = self.own(h) + self.neighbours(total) * (1 + degree).rsqrt() + self.degree(degree.log1p())
        return h + self.norm(update).relu()


class StandardGNN(nn.Module):
    """Returns logits, or a regression's values, for the nodes, for `edge_label_index` or for the graphs."""

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        width = shape.width
        self.dropout = nn.Dropout(dropout)
        self.embed = nn.Linear(shape.features, width)
        self.layers = nn.ModuleList(Layer(width, shape.edge_features) for _ in range(shape.layers))
        parts = {"node": 1, "link": 3 if shape.directed else 2, "graph": 2}[shape.task]
        self.hidden = nn.Linear(parts * width, width)
        self.head = nn.Linear(width, shape.outputs)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        edge_label_index: Tensor | None = None,
        multiplicity: Tensor | None = None,
    ) -> Tensor:
        """In a sample of a large graph, `multiplicity` [E, 1] says how many edges each one stands for."""
        counts = x.new_ones(edge_index.size(1), 1) if multiplicity is None else multiplicity
        degree = scatter(counts, edge_index[1], dim_size=len(x))
        h = self.embed(x).relu()
        for layer in self.layers:
            h = layer(self.dropout(h), edge_index, edge_attr, degree, multiplicity)
        if self.shape.task == "graph":
            size = global_add_pool(h.new_ones(len(h), 1), batch)
            h = torch.cat([global_add_pool(h, batch) * size.rsqrt(), global_max_pool(h, batch)], dim=1)
        elif self.shape.task == "link":
            assert edge_label_index is not None
            u, v = h[edge_label_index[0]], h[edge_label_index[1]]
            h = torch.cat([u * v, (u - v).abs()] + [u - v] * self.shape.directed, dim=1)
        return self.head(self.hidden(self.dropout(h)).relu())
