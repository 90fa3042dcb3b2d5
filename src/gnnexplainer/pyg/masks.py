"""Independent explanations as the one set of masks that PyG expects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric import explain

from gnnexplainer.explanation import Explanation
from gnnexplainer.inputs.graph import describe, store_of
from gnnexplainer.pyg.batch import Graphs


def merge(found: Sequence[Explanation], data: Any, graphs: Graphs | None, config: Any, pruned: bool) -> Any:
    """Each entry's highest score for any target. With `pruned`, only the subgraphs' edges score."""
    layout, node_mask_type = describe(data), config.node_mask_type and config.node_mask_type.value
    masks = {kind: np.zeros(count, np.float32) for kind, count in layout.edge_counts.items()}
    for kind, count in layout.node_counts.items() if node_mask_type else ():
        width = layout.x[kind].shape[1] if kind in layout.x and node_mask_type != "object" else 1
        masks[kind] = np.zeros((1 if node_mask_type == "common_attributes" else count, width), np.float32)

    for e in found:
        members = None if graphs is None else graphs.members(e.target)
        scores = np.where(e.ranks < e.size, e.scores, 0) if pruned else e.scores
        for kind, start in e.layout.edge_starts.items():
            own, numbers = _within(e.edges - start, e.layout.edge_counts[kind], members and members[kind])
            masks[kind][numbers] = np.maximum(masks[kind][numbers], scores[own])
        nodes, node_scores = _node_scores(e, scores) if node_mask_type else ((), ())
        for kind, start in e.layout.node_starts.items() if node_mask_type else ():
            features = 1.0 if node_mask_type == "object" else e.node_features.get(kind, 0.0)
            if node_mask_type == "common_attributes":
                masks[kind] = np.maximum(masks[kind], features)
                continue
            own, numbers = _within(nodes - start, e.layout.node_counts[kind], members and members[kind])
            masks[kind][numbers] = np.maximum(masks[kind][numbers], node_scores[own, None] * features)

    result = explain.HeteroExplanation() if layout.hetero else explain.Explanation()
    device = next(iter(layout.edge_index.values())).device
    for kind, mask in masks.items():
        if isinstance(kind, str):
            # PyG multiplies x by this mask, which must not change its precision.
            dtype = layout.x[kind].dtype if kind in layout.x and layout.x[kind].is_floating_point() else None
            store_of(result, kind).node_mask = torch.from_numpy(mask).to(device, dtype)
        elif config.edge_mask_type:
            store_of(result, kind).edge_mask = torch.from_numpy(mask).to(device)
    if not layout.hetero and not layout.x:
        result.num_nodes = data.num_nodes
    return result


def _node_scores(e: Explanation, scores: np.ndarray) -> tuple[Any, Any]:
    """The nodes that an explanation touches, and their entries of `node_mask()`."""
    nodes, which = np.unique(np.append(e.ends, np.array(e.anchors, np.int64)), return_inverse=True)
    best = np.zeros(len(nodes), np.float32)
    np.maximum.at(best, which, np.concatenate([scores, scores, np.ones(len(e.anchors), np.float32)]))
    return nodes, best


def _within(numbers: np.ndarray, count: int, members: Any) -> tuple[np.ndarray, np.ndarray]:
    """Which of some numbers lie in a type of this size, and what the whole batch calls those."""
    own = (numbers >= 0) & (numbers < count)
    return own, numbers[own] if members is None else members.cpu().numpy()[numbers[own]]
