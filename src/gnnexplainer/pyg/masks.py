"""Independent explanations as the one set of masks that PyG expects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric import explain

from gnnexplainer.explanation import Explanation
from gnnexplainer.inputs.stores import describe, store_of
from gnnexplainer.pyg.batch import Graphs


def merge(found: Sequence[Explanation], data: Any, graphs: Graphs | None, config: Any, pruned: bool) -> Any:
    """Each entry's highest score for any target. With `pruned`, only the subgraphs' edges score."""
    layout, mask_type = describe(data), config.node_mask_type and config.node_mask_type.value
    edge_masks = {relation: np.zeros(count, np.float32) for relation, count in layout.edge_counts.items()}
    node_masks = {}
    for kind, count in layout.node_counts.items() if mask_type else ():
        width = layout.x[kind].shape[1] if kind in layout.x and mask_type != "object" else 1
        node_masks[kind] = np.zeros((1 if mask_type == "common_attributes" else count, width), np.float32)

    for e in found:
        members = {} if graphs is None else graphs.members(e.target)
        scores = np.where(e.ranks < e.size, e.scores, 0) if pruned else e.scores
        for relation, mask in edge_masks.items():
            edges = e.edges - e.layout.edge_starts[relation]
            own, at = _within(edges, e.layout.edge_counts[relation], members.get(relation))
            mask[at] = np.maximum(mask[at], scores[own])
        for kind, rows in node_masks.items():
            features = 1.0 if mask_type == "object" else e.node_features.get(kind, 0.0)
            if mask_type == "common_attributes":
                np.maximum(rows, features, out=rows)
                continue
            nodes, best = _node_scores(e, scores)
            own, at = _within(
                nodes - e.layout.node_starts[kind], e.layout.node_counts[kind], members.get(kind)
            )
            rows[at] = np.maximum(rows[at], best[own, None] * features)

    result = explain.HeteroExplanation() if layout.hetero else explain.Explanation()
    device = next(iter(layout.edge_index.values())).device
    for relation, mask in edge_masks.items() if config.edge_mask_type else ():
        store_of(result, relation).edge_mask = torch.from_numpy(mask).to(device)
    for kind, rows in node_masks.items():
        # PyG multiplies x by this mask, which must not change its precision.
        dtype = layout.x[kind].dtype if kind in layout.x and layout.x[kind].is_floating_point() else None
        store_of(result, kind).node_mask = torch.from_numpy(rows).to(device, dtype)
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
