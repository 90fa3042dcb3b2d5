"""For each ATen operation, where the rows of its result come from. A new operation is one entry of `RULES`."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.algebra import factors, project
from gnnexplainer.engine.masking import as_line
from gnnexplainer.engine.program import Concat, Map, Read, Reduce, Table
from gnnexplainer.engine.tape import HALF, Node

if TYPE_CHECKING:
    from gnnexplainer.engine.lower import Lowering

Rule = Callable[["Lowering", Node, int], Read]

# A reshape may join or part at most this many rows, such as the heads of an attention layer.
MOST_PARTS = 64


class Unsliceable(Exception):
    """A row of the output cannot be computed apart from the others."""

    def __init__(self, node: Node, why: str = "mixes all rows") -> None:
        super().__init__(f"`{node.name}` {why}")


def rule_for(node: Node) -> Rule:
    if node.name in RULES:
        return RULES[node.name]
    if torch.Tag.pointwise in getattr(node.op, "tags", ()):
        return _pointwise
    raise Unsliceable(node, "has no rule")


def _pointwise(low: "Lowering", node: Node, axis: int) -> Read:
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
    return low.rowwise(node, axis, axes, algebra)


def _broadcast_axis(source: Node, node: Node, axis: int) -> int | None:
    own = axis - len(node.shape) + len(source.shape)
    return own if own >= 0 and source.shape[own] == node.shape[axis] else None


def _same(low: "Lowering", node: Node, axis: int) -> Read:
    return low.rows(node.args[0], axis)


def _cast(low: "Lowering", node: Node, axis: int) -> Read:
    single = (*HALF, torch.float32)
    same = node.dtype == node.args[0].dtype or (node.dtype in single and node.args[0].dtype in single)
    return _same(low, node, axis) if same else low.rowwise(node, axis, {0: axis})


def _reshape(low: "Lowering", node: Node, axis: int) -> Read:
    source, rows, before = node.args[0], node.shape[axis], prod(node.shape[:axis])
    shape = node.shape[:axis] + node.shape[axis + 1 :]
    leads = [prod(source.shape[:own]) for own in range(len(source.shape))]

    for own in sorted(range(len(leads)), key=lambda own: abs(own - axis)):
        if leads[own] == before and source.shape[own] == rows:
            read = low.rows(source, own)
            if read.value.shape == shape:
                return read
            return low.map(node, axis, [read], lambda part: part.reshape(len(part), *shape))

    if 0 in source.shape:
        raise Unsliceable(node)
    for own, lead in enumerate(leads):  # each row joins `outer * inner` rows of the source
        outer = before // lead
        if (
            before % lead == 0
            and source.shape[own] % (outer * rows) == 0
            and source.shape[own] <= MOST_PARTS * rows
        ):
            inner, read = source.shape[own] // (outer * rows), low.rows(source, own)
            numbers = (
                np.arange(source.shape[own]).reshape(outer, rows, inner).transpose(0, 2, 1).reshape(-1, rows)
            )
            reads = [read.at(part.copy()) for part in numbers]
            return low.map(
                node, axis, reads, lambda *p, dim=own + 1: torch.stack(p, dim).reshape(len(p[0]), *shape)
            )

    # Each row is a part of a row of the source. Any of the merged axes is right; the longest is cheapest.
    merged = [own for own, lead in enumerate(leads) if before <= lead <= before * rows // source.shape[own]]
    if not merged or leads[merged[0]] != before or prod(source.shape[own] for own in merged) != rows:
        raise Unsliceable(node)
    problem = Unsliceable(node)
    for own in sorted(merged, key=lambda own: -source.shape[own]):
        count = source.shape[own]
        if rows // count <= MOST_PARTS:
            try:
                read = low.rows(source, own)
            except Unsliceable as error:
                problem = error
                continue
            split = (before, rows // count, prod(node.shape[axis + 1 :]))

            def take(number: int, split: tuple[int, ...] = split) -> Callable[[Tensor], Tensor]:
                return lambda part: part.reshape(len(part), *split)[:, :, number].reshape(len(part), *shape)

            parts = [Read(Map(count, shape, [read], take(number))) for number in range(split[1])]
            numbers = np.arange(rows).reshape(leads[own] // before, -1, count).transpose(0, 2, 1).ravel()
            return Read(Concat(rows, shape, parts, [count] * len(parts)), numbers)
    raise problem


def _expand(low: "Lowering", node: Node, axis: int) -> Read:
    """Also `repeat`, which tiles the axes that `expand` would refuse."""
    source = node.args[0]
    own = axis - len(node.shape) + len(source.shape)
    if own < 0:
        raise Unsliceable(node)
    read, shape = low.rows(source, own), node.shape[:axis] + node.shape[axis + 1 :]
    if source.shape[own] != node.shape[axis]:
        read = read.at(np.arange(node.shape[axis]) % source.shape[own])
    if read.value.shape == shape:
        return read
    narrow = (*[1] * (axis - own), *read.value.shape)
    if node.name == "expand":
        return low.map(node, axis, [read], lambda part: part.reshape(len(part), *narrow).expand(-1, *shape))
    times = [wide // max(size, 1) for wide, size in zip(shape, narrow, strict=True)]
    return low.map(node, axis, [read], lambda part: part.reshape(len(part), *narrow).repeat(1, *times))


def _permute(low: "Lowering", node: Node, axis: int) -> Read:
    count = len(node.shape)
    order = list(range(count))
    if node.name == "permute":
        order = [dim % count for dim in node.args[1]]
    else:
        first, second = node.args[1:] or (0, -1)
        order[first], order[second] = order[second], order[first]
    others = order[:axis] + order[axis + 1 :]
    return (
        low.rows(node.args[0], order[axis])
        if others == sorted(others)
        else low.rowwise(node, axis, {0: order[axis]})
    )


def _select(low: "Lowering", node: Node, axis: int) -> Read:
    return low.rowwise(node, axis, {0: axis + (node.args[1] % (len(node.shape) + 1) <= axis)})


def _span(node: Node, size: int) -> np.ndarray:
    return np.arange(size)[node.argument("start") : node.argument("end") : node.argument("step")].copy()


def _slice(low: "Lowering", node: Node, axis: int) -> Read:
    source = node.args[0]
    if source.shape == node.shape:
        return _same(low, node, axis)
    if node.argument("dim") % len(node.shape) != axis:
        return low.rowwise(node, axis, {0: axis})
    return low.rows(source, axis).at(_span(node, source.shape[axis]))


def _overwrite(low: "Lowering", node: Node, axis: int) -> Read:
    """`slice_scatter` and `select_scatter`: a write through a view."""
    dim, rows = node.argument("dim") % len(node.shape), node.shape[axis]
    if dim != axis:
        return low.rowwise(node, axis, {0: axis, 1: axis - (node.name == "select_scatter" and dim < axis)})
    if node.name == "select_scatter":
        raise Unsliceable(node, "writes a single row")
    span, numbers = _span(node, rows), np.arange(rows)
    numbers[span] = rows + np.arange(len(span))
    reads = [low.rows(part, axis) for part in node.args[:2]]
    return Read(Concat(rows + len(span), reads[0].value.shape, reads, [rows, len(span)]), numbers)


def _cat(low: "Lowering", node: Node, axis: int) -> Read:
    dim = node.argument("dim") % len(node.shape)
    parts = tuple(part for part in node.args[0] if len(part.shape) == len(node.shape) and part.shape[dim])
    if len(parts) == 1:
        return low.rows(parts[0], axis)
    if dim != axis or not parts:
        return low.rowwise(replace(node, args=(parts or node.args[0], dim)), axis, {0: axis})
    reads = [low.rows(part, axis) for part in parts]
    return Read(Concat(node.shape[axis], reads[0].value.shape, reads, [part.shape[axis] for part in parts]))


def _stack(low: "Lowering", node: Node, axis: int) -> Read:
    dim = node.argument("dim") % len(node.shape)
    if dim == axis:
        raise Unsliceable(node, "assembles the rows one by one")
    return low.rowwise(node, axis, {0: axis - (dim < axis)})


def _along(low: "Lowering", node: Node, axis: int) -> Read:
    """An operation along some dimensions, which it may remove."""
    source, dims = node.args[0], node.argument("dim", node.argument("dims"))
    count = len(source.shape)
    dims = {dim % count for dim in ([dims] if isinstance(dims, int) else dims or range(count))}
    own = axis if len(node.shape) == count else [dim for dim in range(count) if dim not in dims][axis]
    if own in dims:
        raise Unsliceable(node)
    return low.rowwise(node, axis, {0: own})


def _leading(spared: Callable[[Node], int], *places: int) -> Rule:
    """An operation that treats its first `spared(node)` axes as a batch."""

    def rule(low: "Lowering", node: Node, axis: int) -> Read:
        if axis >= spared(node):
            raise Unsliceable(node)
        return low.rowwise(node, axis, dict.fromkeys(places or (0,), axis))

    return rule


def _batch_norm(low: "Lowering", node: Node, axis: int) -> Read:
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


def _product(low: "Lowering", node: Node, axis: int) -> Read:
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


def _bilinear(low: "Lowering", node: Node, axis: int) -> Read:
    if axis or 0 not in node.args[4]:
        raise Unsliceable(node)
    return low.rowwise(node, 0, {0: 0, 2: 0})


def _lookup(low: "Lowering", node: Node, axis: int, source: Node, dim: int, index: Node) -> Read:
    """`source` indexed along `dim` by an integer or boolean tensor."""
    count = 1 if index.dtype == torch.bool else len(index.shape)
    if index.dtype == torch.bool and len(index.shape) > 1:
        raise Unsliceable(node)
    if not dim <= axis < dim + count:
        return low.rowwise(node, axis, {0: axis if axis < dim else axis - count + 1})
    if low.live(index):
        if low.live(source) or dim or index.dtype == torch.bool:
            raise Unsliceable(node, "chooses rows by their values")
        table = source.constant()
        return low.map(node, axis, [low.rows(index, axis)], lambda rows: table[rows.long()])
    numbers = index.tensor().cpu().numpy()
    numbers = numbers.nonzero()[0] if numbers.dtype == bool else numbers.astype(np.int64, copy=False)
    if numbers.min(initial=0) < 0:
        numbers = numbers % source.shape[dim]
    read = low.rows(source, dim)
    if count == 1:
        return read.at(numbers)
    if count > 2 or numbers.size > MOST_PARTS * node.shape[axis]:
        raise Unsliceable(node)
    reads = [read.at(part.copy()) for part in (numbers.T if axis == dim else numbers)]
    return low.map(node, axis, reads, lambda *parts: torch.stack(parts, dim + 1))


def _index(low: "Lowering", node: Node, axis: int) -> Read:
    source, indices = node.args
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) == 1:
        return _lookup(low, node, axis, source, *given[0])
    if axis < given[0][0] and given[-1][0] - given[0][0] < len(given):
        return low.rowwise(node, axis, {0: axis})
    if axis or len(indices) != 2 or any(index.shape != node.shape[:1] for index in indices):
        raise Unsliceable(node)
    row, column = (low.whole(index, node) for index in indices)
    reads = [low.rows(source, 0).at(row.long().cpu().numpy()), Read(Table.of(column))]
    return low.map(node, 0, reads, lambda rows, at: rows[torch.arange(len(at), device=at.device), at])


def _index_select(low: "Lowering", node: Node, axis: int) -> Read:
    return _lookup(low, node, axis, node.args[0], node.args[1] % len(node.shape), node.args[2])


def _embedding(low: "Lowering", node: Node, axis: int) -> Read:
    return _lookup(low, node, axis, node.args[0], 0, node.args[1])


def _gather(low: "Lowering", node: Node, axis: int) -> Read:
    """Also the scatters that are no reduction over rows, such as a one-hot encoding."""
    source, dim, index = node.args[:3]
    tensors = {place: arg for place, arg in enumerate(node.args) if type(arg) is Node}
    if dim % len(node.shape) != axis and all(arg.shape[axis] == node.shape[axis] for arg in tensors.values()):
        return low.rowwise(node, axis, dict.fromkeys(tensors, axis))
    whole_rows = all(
        a == b for own, (a, b) in enumerate(zip(source.shape, node.shape, strict=True)) if own != axis
    )
    if node.name != "gather" or not whole_rows or (line := as_line(index, axis)) is None:
        raise Unsliceable(node)
    return low.rows(source, axis).at(low.whole(line, node).reshape(-1).long().cpu().numpy())


def _segment(low: "Lowering", node: Node, axis: int) -> Read:
    segment = node.op
    if any(map(low.live, segment.chosen)):
        raise Unsliceable(segment.chosen[0], "places rows by their values")
    if axis != segment.dim:
        if segment.groups.unit is not None:
            raise Unsliceable(node)
        return low.rowwise(node, axis, {0: axis})
    entries = low.rows(node.args[0], axis)
    reads = factors(entries) if segment.kind == "sum" else [entries]
    dtype = node.dtype if node.dtype.is_floating_point and node.dtype not in HALF else low.dtype
    return Read(Reduce(node.shape[axis], entries.value.shape, reads, segment.kind, segment.groups, dtype))


def _each(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


# Operations that PyTorch tags as pointwise need no entry.
RULES: dict[str, Rule] = {
    **_each(
        _pointwise, "merge share where masked_fill leaky_relu elu celu gelu silu mish softplus softshrink"
    ),
    **_each(_pointwise, "hardtanh hardswish hardsigmoid threshold _prelu_kernel log_sigmoid_forward rsub"),
    **_each(_pointwise, "floor_divide isnan isinf logits"),
    **_each(_same, "detach alias clone"),
    **_each(_reshape, "reshape squeeze unsqueeze"),
    **_each(_expand, "expand repeat"),
    **_each(_permute, "t transpose permute"),
    **_each(_overwrite, "slice_scatter select_scatter"),
    **_each(
        _along, "sum mean prod amax amin max min argmax argmin any all median logsumexp std var std_mean"
    ),
    **_each(_along, "var_mean norm linalg_vector_norm _softmax _log_softmax _safe_softmax cumsum cumprod"),
    **_each(_along, "sort topk flip roll glu"),
    **_each(_product, "mm addmm bmm baddbmm mv addmv"),
    **_each(_gather, "gather scatter scatter_add scatter_reduce"),
    **_each(_batch_norm, "native_batch_norm cudnn_batch_norm _native_batch_norm_legit_no_training"),
    **_each(_leading(lambda node: 1), "convolution max_pool2d_with_indices avg_pool2d _adaptive_avg_pool2d"),
    **_each(_leading(lambda node: len(node.shape) - 2), "tril triu"),
    "native_layer_norm": _leading(lambda node: len(node.shape) - len(node.args[1])),
    "constant_pad_nd": _leading(lambda node: len(node.shape) - len(node.args[1]) // 2),
    "_cdist_forward": _leading(lambda node: len(node.shape) == 2),
    "_to_copy": _cast,
    "_trilinear": _bilinear,
    "cat": _cat,
    "embedding": _embedding,
    "index": _index,
    "index_select": _index_select,
    "segment": _segment,
    "select": _select,
    "slice": _slice,
    "stack": _stack,
}
