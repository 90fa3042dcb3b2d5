"""Finds on a tape what deletions would change but masks cannot, and a random deletion might not reveal."""

from collections.abc import Collection

import torch

from gnnexplainer.engine.identity import Identity
from gnnexplainer.engine.masking import causes, is_masked_segment
from gnnexplainer.engine.segments import Segment
from gnnexplainer.engine.tape import Node, in_order

_COMPARISONS = {"eq", "ne", "gt", "ge", "lt", "le"}
_STEPS = {"round", "floor", "ceil", "trunc", "sign", "sgn", "heaviside"}
_STATISTICS = {
    "sum",
    "mean",
    "max",
    "min",
    "amax",
    "amin",
    "std",
    "var",
    "median",
    "kthvalue",
    "topk",
    "sort",
}
_STATISTICS |= {"linalg_vector_norm", "norm", "_softmax", "argmax", "argmin"}


def find_hazard(
    output: Node, decisions: list[Node], attributes: Collection[Node], identity: Identity
) -> str | None:
    """Why the tape holds only for the graph that it was recorded on, if so.

    `attributes` are the leaves that have a row for each edge.
    """
    if any(node.masked for node in decisions):
        return "its control flow depends on the edges"
    if output.masked and not _is_smooth(output):
        return "edges reach its output only through steps that have no gradient"
    per_edge = set(attributes)
    for node in in_order([output, *(node for node in decisions if node.dtype.is_floating_point)], causes):
        inputs = node.inputs
        if node.masked or type(node.op) is Segment:
            continue
        if node.name in _COMPARISONS and len(inputs) == 2 and _finds_repeats(inputs, identity):
            return "it merges edges that can be deleted apart"
        if node.name in _STATISTICS and inputs[0] in per_edge and inputs[0].dtype.is_floating_point:
            dims = node.argument("dim") if node.name not in ("max", "min") or len(inputs) == 1 else [-1]
            dims = [dims] if isinstance(dims, int) else dims or [0]
            if inputs[0].shape and any(dim % len(inputs[0].shape) == 0 for dim in dims):
                return f"`{node.name}` takes a statistic over all edges"
        if not per_edge.isdisjoint(inputs) or (node.name.startswith("index") and _by_edges(inputs, identity)):
            per_edge.add(node)
    return None


def reads_categories(output: Node) -> bool:
    """Whether floating-point features are read as ids or through a threshold, which gradients do not see."""
    return any(
        (node.name in _STEPS or not node.dtype.is_floating_point)
        and any(source.featured and source.dtype.is_floating_point for source in node.inputs)
        for node in in_order([output], causes)
        if not node.masked
    )


def _is_smooth(output: Node) -> bool:
    def sources(node: Node) -> list[Node]:
        return node.inputs if node.masked and node.dtype.is_floating_point and node.name not in _STEPS else []

    return any(map(is_masked_segment, in_order([output], sources)))


def _by_edges(inputs: list[Node], identity: Identity) -> bool:
    return any(identity.reaches(index) for index in inputs[1:])


def _finds_repeats(pair: list[Node], identity: Identity) -> bool:
    if not all(map(identity.reaches, pair)):
        return False
    first, second = map(identity, pair)
    if first is None or second is None or torch.equal(first, second):
        return False
    return bool(((pair[0].tensor() == pair[1].tensor()) & (first != second)).any())
