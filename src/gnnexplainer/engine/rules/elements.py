"""Rules for operations that work within rows."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from gnnexplainer.engine.algebra import project
from gnnexplainer.engine.program import Read
from gnnexplainer.engine.rules.base import Rule, Unsliceable
from gnnexplainer.engine.tape import HALF, Node

if TYPE_CHECKING:
    from gnnexplainer.engine.lower import Lowering


def pointwise(low: "Lowering", node: Node, axis: int) -> Read:
    if node.name in ("mul", "div") and not node.kwargs:
        for keep, one in ((0, 1), (1, 0))[: 1 + (node.name == "mul")]:
            kept, other = node.args[keep], node.args[one]
            unit = other.is_fill(1) if type(other) is Node else other == 1
            if unit and type(kept) is Node and (kept.shape, kept.dtype) == (node.shape, node.dtype):
                return low.rows(kept, axis)
    # Broadcasting does the work of an expand, and shows which operand is narrow.
    if any(type(arg) is Node and arg.name != "expand" and arg.shape == node.shape for arg in node.args):
        node = replace(
            node, args=tuple(arg.through(("expand",)) if type(arg) is Node else arg for arg in node.args)
        )
    axes = {}
    for place, arg in enumerate(node.args):
        if type(arg) is Node and (own := _broadcast_axis(arg, node, axis)) is not None:
            axes[place] = own
    algebra = ""
    if node.name in ("add", "mul", "div") and not node.kwargs and len(node.args) == 2:
        scalars = [type(arg) is not Node or prod(arg.shape) == 1 for arg in node.args]
        if len(axes) == 2:
            algebra = node.name
        elif node.name != "add" and ((0 in axes and scalars[1]) or (node.name == "mul" and scalars[0])):
            algebra = "scale"
    if algebra == "div" and not axis and (floor := _norm_floor(*node.args)):
        return low.map(node, 0, [low.rows(node.args[0], 0)], lambda rows: _Normalise.apply(rows, floor))
    return low.rowwise(node, axis, axes, algebra)


def _norm_floor(rows: Node, divisor: Node) -> float | None:
    """The least divisor, if a division is that of `F.normalize` along the last axis."""
    if divisor.name != "clamp_min" or type(divisor.args[1]) is Node or len(rows.shape) < 2:
        return None
    norm = divisor.args[0]
    along_last = norm.args[1:] in [(2, (dim,), True) for dim in (-1, len(rows.shape) - 1)]
    return (
        divisor.args[1] if norm.name == "linalg_vector_norm" and along_last and norm.args[0] is rows else None
    )


class _Normalise(torch.autograd.Function):
    """`F.normalize`, with half the passes over the rows for its gradient."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, floor: float) -> Tensor:
        scale = torch.linalg.vector_norm(rows, dim=-1, keepdim=True).clamp_(min=floor).reciprocal_()
        unit = rows * scale
        ctx.save_for_backward(unit, scale)
        return unit

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        unit, scale = ctx.saved_tensors
        along = gradient * unit
        return torch.addcmul(gradient, unit, along.sum(-1, keepdim=True), value=-1, out=along).mul_(
            scale
        ), None


def _broadcast_axis(source: Node, node: Node, axis: int) -> int | None:
    own = axis - len(node.shape) + len(source.shape)
    return own if own >= 0 and source.shape[own] == node.shape[axis] else None


def unchanged(low: "Lowering", node: Node, axis: int) -> Read:
    return low.rows(node.args[0], axis)


def cast(low: "Lowering", node: Node, axis: int) -> Read:
    single = (*HALF, torch.float32)
    same = node.dtype == node.args[0].dtype or (node.dtype in single and node.args[0].dtype in single)
    return unchanged(low, node, axis) if same else low.rowwise(node, axis, {0: axis})


def along(low: "Lowering", node: Node, axis: int) -> Read:
    """An operation along some dimensions, which it may remove."""
    source, dims = node.args[0], node.argument("dim", node.argument("dims"))
    count = len(source.shape)
    dims = {dim % count for dim in ([dims] if isinstance(dims, int) else dims or range(count))}
    own = axis if len(node.shape) == count else [dim for dim in range(count) if dim not in dims][axis]
    if own in dims:
        raise Unsliceable(node)
    return low.rowwise(node, axis, {0: own})


def leading(spared: Callable[[Node], int]) -> Rule:
    """An operation that treats its first `spared(node)` axes as a batch."""

    def rule(low: "Lowering", node: Node, axis: int) -> Read:
        if axis >= spared(node):
            raise Unsliceable(node)
        return low.rowwise(node, axis, {0: axis})

    return rule


def batch_norm(low: "Lowering", node: Node, axis: int) -> Read:
    source, weight, bias, mean, variance = node.args[:5]
    if node.argument("training", False) or axis == 1:
        raise Unsliceable(node, "takes statistics over all rows")
    scale = (low.whole(variance, node) + node.argument("eps")).rsqrt() * (
        low.whole(weight, node) if weight else 1
    )
    shift = (low.whole(bias, node) if bias else 0) - low.whole(mean, node) * scale
    column = (-1, *[1] * (len(node.shape) - 2 - (axis > 1)))
    scale, shift = scale.view(column), shift.view(column)
    return low.map(node, axis, [low.rows(source, axis)], lambda rows: torch.addcmul(shift, rows, scale))


def matrix_product(low: "Lowering", node: Node, axis: int) -> Read:
    """`mm`, `bmm` and `mv`, and their forms that add a first argument."""
    first, count = len(node.args) - 2, len(node.shape)
    if count == 3 and axis == 0:
        axes = {first: 0, first + 1: 0}
    else:
        axes = {first + 1: axis} if 0 < axis == count - 1 else {first: axis}
    if first and (own := _broadcast_axis(node.args[0], node, axis)) is not None:
        axes[0] = own
    if count == 2 and axes == {first: 0} and not node.kwargs:
        weight = low.whole(node.args[-1], node)
        if (moved := project(low.rows(node.args[first], 0), weight)) is not None:
            bias = low.whole(node.args[0], node) if first else None
            return moved if bias is None else low.map(node, 0, [moved], lambda rows: rows + bias)
    return low.rowwise(node, axis, axes)


def bilinear(low: "Lowering", node: Node, axis: int) -> Read:
    if axis or 0 not in node.args[4]:
        raise Unsliceable(node)
    return low.rowwise(node, 0, {0: 0, 2: 0})
