"""For each ATen operation, where the rows of its result come from. A new one is an entry of `RULES`."""

import torch

from gnnexplainer.engine.rules import elements, indexing, shapes
from gnnexplainer.engine.rules.base import Rule, Unsliceable
from gnnexplainer.engine.tape import Node

__all__ = ["RULES", "Unsliceable", "rule_for"]


def rule_for(node: Node) -> Rule:
    if node.name in RULES:
        return RULES[node.name]
    if torch.Tag.pointwise in getattr(node.op, "tags", ()):
        return elements.pointwise
    raise Unsliceable(node, "has no rule")


def _each(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


# Operations that PyTorch tags as pointwise need no entry.
RULES: dict[str, Rule] = {
    **_each(
        elements.pointwise,
        "merge share where masked_fill leaky_relu elu celu gelu silu mish softplus softshrink",
    ),
    **_each(
        elements.pointwise, "hardtanh hardswish hardsigmoid threshold _prelu_kernel log_sigmoid_forward rsub"
    ),
    **_each(elements.pointwise, "floor_divide isnan isinf logits"),
    **_each(elements.unchanged, "detach alias clone"),
    **_each(shapes.reshape, "reshape squeeze unsqueeze"),
    **_each(shapes.expand, "expand repeat"),
    **_each(shapes.permute, "t transpose permute"),
    **_each(shapes.overwrite, "slice_scatter select_scatter"),
    **_each(
        elements.along,
        "sum mean prod amax amin max min argmax argmin any all median logsumexp std var std_mean",
    ),
    **_each(
        elements.along, "var_mean norm linalg_vector_norm _softmax _log_softmax _safe_softmax cumsum cumprod"
    ),
    **_each(elements.along, "sort topk flip roll glu"),
    **_each(elements.matrix_product, "mm addmm bmm baddbmm mv addmv"),
    **_each(indexing.gather, "gather scatter scatter_add scatter_reduce"),
    **_each(elements.batch_norm, "native_batch_norm cudnn_batch_norm _native_batch_norm_legit_no_training"),
    **_each(
        elements.leading(lambda node: 1),
        "convolution max_pool2d_with_indices avg_pool2d _adaptive_avg_pool2d",
    ),
    **_each(elements.leading(lambda node: len(node.shape) - 2), "tril triu"),
    "native_layer_norm": elements.leading(lambda node: len(node.shape) - len(node.args[1])),
    "constant_pad_nd": elements.leading(lambda node: len(node.shape) - len(node.args[1]) // 2),
    "_cdist_forward": elements.leading(lambda node: len(node.shape) == 2),
    "_to_copy": elements.cast,
    "_trilinear": elements.bilinear,
    "cat": shapes.cat,
    "embedding": indexing.embedding,
    "index": indexing.index_by,
    "index_select": indexing.index_select,
    "segment": indexing.reduce_groups,
    "select": shapes.select,
    "slice": shapes.take_slice,
    "stack": shapes.stack,
}
