"""Rules for operations that rearrange a tensor."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.program import Concat, Map, Read
from gnnexplainer.engine.rules.base import MOST_PARTS, Unsliceable
from gnnexplainer.engine.rules.elements import unchanged
from gnnexplainer.engine.tape import Node

if TYPE_CHECKING:
    from gnnexplainer.engine.lower import Lowering


def reshape(low: "Lowering", node: Node, axis: int) -> Read:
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

    return _part_rows(low, node, axis)


def _part_rows(low: "Lowering", node: Node, axis: int) -> Read:
    """Each row is a part of a row of the source. Any merged axis is right; the longest is cheapest."""
    source, rows, before = node.args[0], node.shape[axis], prod(node.shape[:axis])
    shape = node.shape[:axis] + node.shape[axis + 1 :]
    leads = [prod(source.shape[:own]) for own in range(len(source.shape))]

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
            order = np.arange(rows).reshape(leads[own] // before, -1, count).transpose(0, 2, 1).ravel()
            return Read(Concat(rows, shape, parts, [count] * len(parts)), order)
    raise problem


def expand(low: "Lowering", node: Node, axis: int) -> Read:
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


def permute(low: "Lowering", node: Node, axis: int) -> Read:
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


def select(low: "Lowering", node: Node, axis: int) -> Read:
    return low.rowwise(node, axis, {0: axis + (node.args[1] % (len(node.shape) + 1) <= axis)})


def _span(node: Node, size: int) -> np.ndarray:
    return np.arange(size)[node.argument("start") : node.argument("end") : node.argument("step")].copy()


def take_slice(low: "Lowering", node: Node, axis: int) -> Read:
    source = node.args[0]
    if source.shape == node.shape:
        return unchanged(low, node, axis)
    if node.argument("dim") % len(node.shape) != axis:
        return low.rowwise(node, axis, {0: axis})
    return low.rows(source, axis).at(_span(node, source.shape[axis]))


def overwrite(low: "Lowering", node: Node, axis: int) -> Read:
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


def cat(low: "Lowering", node: Node, axis: int) -> Read:
    dim = node.argument("dim") % len(node.shape)
    parts = tuple(part for part in node.args[0] if len(part.shape) == len(node.shape) and part.shape[dim])
    if len(parts) == 1:
        return low.rows(parts[0], axis)
    if dim != axis or not parts:
        return low.rowwise(replace(node, args=(parts or node.args[0], dim)), axis, {0: axis}, "cat")
    reads = [low.rows(part, axis) for part in parts]
    return Read(Concat(node.shape[axis], reads[0].value.shape, reads, [part.shape[axis] for part in parts]))


def stack(low: "Lowering", node: Node, axis: int) -> Read:
    dim = node.argument("dim") % len(node.shape)
    if dim == axis:
        raise Unsliceable(node, "assembles the rows one by one")
    return low.rowwise(node, axis, {0: axis - (dim < axis)})
