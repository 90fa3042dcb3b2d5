"""PyG's GNNExplainer with its defaults, called as its users call it."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.utils import k_hop_subgraph

from gnnexplainer.models import arguments


@dataclass(frozen=True)
class Call:
    """One target as PyG takes it: a graph, and a row of the model's output on it (None for all)."""

    graph: Any
    index: int | None

    def output(self, model: nn.Module) -> Tensor:
        """The model's output for the target."""
        with torch.no_grad():
            return model(*arguments(self.graph))[self.index or 0]

    def explain(self, explainer: Explainer) -> Any:
        """PyG's explanation of the target."""
        x, edge_index, *pairs = arguments(self.graph)
        links = {"edge_label_index": pairs[0]} if pairs else {}
        return explainer(x, edge_index, index=self.index, **links)


def explainer(model: nn.Module, task: str, *, features: bool, algorithm: Any = None) -> Explainer:
    """PyG's explainer for "nodes", "links" or "graphs", on a copy of the model, since it writes into it."""
    return Explainer(
        deepcopy(model),
        algorithm=algorithm or GNNExplainer(),
        explanation_type="model",
        edge_mask_type="object",
        node_mask_type="common_attributes" if features else None,
        model_config={
            "mode": "binary_classification" if task == "links" else "multiclass_classification",
            "task_level": {"nodes": "node", "links": "edge", "graphs": "graph"}[task],
            "return_type": "raw",
        },
    )


def whole(data: Any, task: str, target: Any) -> Call:
    """The target on its whole graph. A node of a heterogeneous graph is (type, number)."""
    if task == "graphs":
        return Call(data[target], None)
    if task == "links":
        pair = data.edge_index.new_tensor(target)[:, None]
        return Call(Data(x=data.x, edge_index=data.edge_index, edge_label_index=pair), None)
    return Call(data, target[1] if isinstance(data, HeteroData) else target)


def cropped(data: Any, task: str, target: Any, hops: int) -> Call:
    """A node or link on just the edges along which a message reaches it within `hops` steps."""
    if isinstance(data, HeteroData):
        return _cropped_types(data, target[0], target[1], hops)
    ends = data.edge_index.new_tensor(target).view(-1)
    nodes, edge_index, ends, _ = k_hop_subgraph(
        ends, hops, data.edge_index, relabel_nodes=True, num_nodes=data.num_nodes, directed=True
    )
    return whole(Data(x=data.x[nodes], edge_index=edge_index), task, ends.squeeze().tolist())


def _cropped_types(data: HeteroData, kind: str, node: int, hops: int) -> Call:
    reached = {name: x.new_zeros(len(x), dtype=torch.bool) for name, x in data.x_dict.items()}
    reached[kind][node] = True
    used: dict[Any, Tensor] = {}
    for _ in range(hops):
        used = {relation: reached[relation[2]][index[1]] for relation, index in data.edge_index_dict.items()}
        for relation, mask in used.items():
            reached[relation[0]][data[relation].edge_index[0, mask]] = True
    return Call(data.edge_subgraph(used).subgraph(reached), int(reached[kind][:node].sum()))
