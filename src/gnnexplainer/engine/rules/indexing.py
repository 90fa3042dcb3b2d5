"""Rules for operations that move rows by an index."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from gnnexplainer.engine.algebra import factors
from gnnexplainer.engine.masking import as_line
from gnnexplainer.engine.program import Map, Read, Reduce, Table
from gnnexplainer.engine.rules.base import MOST_PARTS, Unsliceable
from gnnexplainer.engine.tape import HALF, Node

if TYPE_CHECKING:
    from gnnexplainer.engine.lower import Lowering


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
    reads = [read.at(np.array(part)) for part in (numbers.T if axis == dim else numbers)]
    return low.map(node, axis, reads, lambda *parts: torch.stack(parts, dim + 1))


def index_by(low: "Lowering", node: Node, axis: int) -> Read:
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


def index_select(low: "Lowering", node: Node, axis: int) -> Read:
    return _lookup(low, node, axis, node.args[0], node.args[1] % len(node.shape), node.args[2])


def embedding(low: "Lowering", node: Node, axis: int) -> Read:
    return _lookup(low, node, axis, node.args[0], 0, node.args[1])


def gather(low: "Lowering", node: Node, axis: int) -> Read:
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


def reduce_groups(low: "Lowering", node: Node, axis: int) -> Read:
    segment = node.op
    if any(map(low.live, segment.chosen)):
        raise Unsliceable(segment.chosen[0], "places rows by their values")
    if axis != segment.dim:
        if segment.groups.unit is not None:
            raise Unsliceable(node)
        return low.rowwise(node, axis, {0: axis})
    entries = low.rows(node.args[0], axis)
    dtype = node.dtype if node.dtype.is_floating_point and node.dtype not in HALF else low.dtype

    def reduced(part: Read) -> Read:
        reads = factors(part) if segment.kind == "sum" else [part]
        return Read(Reduce(node.shape[axis], part.value.shape, reads, segment.kind, segment.groups, dtype))

    joined = entries.value
    if (
        segment.groups.unit is None
        and entries.index is None
        and isinstance(joined, Map)
        and joined.algebra == "cat"
    ):
        return low.map(node, axis, [*map(reduced, joined.reads)], joined.function)  # pool first, then join
    return reduced(entries)
