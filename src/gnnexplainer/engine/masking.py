"""Rewrites a tape's many kinds of scatter into `Segment`s, and marks what edge masks reach."""

from collections.abc import Collection
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gnnexplainer.engine.identity import Identity
from gnnexplainer.engine.segments import Groups, Kind, Segment
from gnnexplainer.engine.tape import RESHAPES, Node, ancestors, fill, in_order

aten = torch.ops.aten


class _Scatter(NamedTuple):
    base: Node
    dim: int
    groups: Groups
    source: Node
    how: str
    include_self: bool = True


def apply_masks(outputs: list[Node], identity: Identity, features: Collection[Node]) -> None:
    """Makes a tape maskable, in place."""
    rewriter = _Rewriter(identity)
    for node in ancestors(*outputs):
        if node.name in _READERS and node.dtype != torch.bool:
            rewriter.rewrite(node)
        elif node.name == "max" and _is_attained_by_a_constant(node):
            _freeze(node)
        elif node.name == "exp" and _is_shifted_by_its_maximum(node.args[0]):
            _freeze(node.args[0].args[1])
    for node in in_order(outputs, causes):
        sources = causes(node)
        node.masked = is_masked_segment(node) or any(cause.masked for cause in sources)
        node.featured = node in features or any(cause.featured for cause in sources)


def is_masked_segment(node: Node) -> bool:
    """Whether edges enter this node directly."""
    return type(node.op) is Segment and node.op.groups.unit is not None


def causes(node: Node) -> list[Node]:
    """A node's inputs, and the indices that a segment's groups were read from."""
    return [*node.inputs, *node.op.chosen] if type(node.op) is Segment else node.inputs


def merge(base: Tensor, reduced: Tensor, count: Tensor, how: str, include_self: bool) -> Tensor:
    """Combines a scatter's destination with the reduction of `count` entries, element by element."""
    if how == "mean":
        reduced = (base + reduced) / (count + 1) if include_self else reduced / count.clamp(min=1)
    elif how == "set":
        reduced = reduced + (1 - count) * base.nan_to_num(posinf=0, neginf=0)
    elif include_self:
        reduced = {"amax": torch.maximum, "amin": torch.minimum, "prod": torch.mul}[how](base, reduced)
    return torch.where(count > 0, reduced, base)


def share(total: Tensor, count: Tensor) -> Tensor:
    """A softmax's denominator, such that its weights fade when less than one whole edge is left."""
    return total / count.clamp(1e-12, 1)


class _Rewriter:
    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self._groups: dict[Any, Groups] = {}
        self._chosen: dict[Groups, tuple[Node, ...]] = {}

    def rewrite(self, node: Node) -> None:
        if node.name == "index_put" and _is_masked_fill(node):
            base, (where,), value = node.args[:3]
            shape = (*where.shape, *[1] * (len(base.shape) - len(where.shape)))
            where = where.like(aten.reshape.default, where, shape, shape=shape)
            node.name, node.op, node.args = "where", aten.where.self, (where, value, base)
            return
        scatter = _READERS[node.name](self, node)
        if scatter is None or not (node.dtype.is_floating_point or scatter.groups.unit is not None):
            return
        twin = self._restate(scatter)
        if twin.shape != node.shape:
            twin = node.like(aten.reshape.default, twin, node.shape)
        node.name, node.op, node.args, node.kwargs = twin.name, twin.op, twin.args, {}

    def _restate(self, scatter: _Scatter) -> Node:
        base, dim, groups, source, how, include_self = scatter

        def segment(kind: Kind, values: Node) -> Node:
            shape = (*values.shape[:dim], groups.count, *values.shape[dim + 1 :])
            return base.like(Segment(kind, dim, groups, self._chosen[groups]), values, shape=shape)

        column = tuple(size if axis == dim else 1 for axis, size in enumerate(source.shape))
        count = segment("sum", base.like(fill, column, 1, base.dtype, base.device, shape=column))
        if how == "amin":
            reduced = base.like(aten.neg.default, segment("max", source.like(aten.neg.default, source)))
        elif how == "amax":
            reduced = segment("shift" if source.name == "detach" else "max", source)
        else:
            reduced = segment("prod" if how == "prod" else "sum", source)
        if (
            how == "sum"
            and source.name == "exp"
            and groups.unit is not None
            and groups.unit.min(initial=0) >= 0
        ):
            reduced = base.like(share, reduced, count)
        if base.is_fill(0) and (how in ("sum", "set") or (how in ("amax", "amin") and not include_self)):
            return reduced
        if how == "sum" and include_self:
            return base.like(aten.add.Tensor, base, reduced)
        if how == "mean" and base.is_fill(0) and not include_self:
            return base.like(aten.div.Tensor, reduced, count.like(aten.clamp.default, count, 1))
        return base.like(merge, base, reduced, count, how, include_self)

    def groups(self, index: Node, count: int) -> Groups:
        """The groups of a one-dimensional index."""
        if (index, count) not in self._groups:
            self._groups[index, count] = self._new_groups(index.tensor(), self.identity(index), count, index)
        return self._groups[index, count]

    def _new_groups(self, index: Tensor, edges: Tensor | None, count: int, *chosen: Node) -> Groups:
        unit = None if edges is None else edges.reshape(-1).cpu().numpy()
        groups = Groups(index.reshape(-1).long().cpu().numpy(), count, unit, index.device)
        self._chosen[groups] = chosen
        return groups

    def read_scatter(self, node: Node) -> _Scatter | None:
        base, dim, index, source = node.args[:4]
        if not base.shape or (line := as_line(index, dim := dim % len(base.shape))) is None:
            return None
        if type(source) is not Node:
            source = base.like(fill, index.shape, source, base.dtype, base.device, shape=index.shape)
        if source.shape != index.shape or base.shape != (
            *index.shape[:dim],
            base.shape[dim],
            *index.shape[dim + 1 :],
        ):
            return None
        how = "sum" if node.name == "scatter_add" else node.argument("reduce", "set")
        how = {"add": "sum", "multiply": "prod"}.get(how, how)
        groups = self.groups(line, base.shape[dim])
        return _checked(_Scatter(base, dim, groups, source, how, node.argument("include_self", True)))

    def read_index_add(self, node: Node) -> _Scatter | None:
        base, dim, index, source = node.args[:4]
        if (alpha := node.argument("alpha", 1)) != 1:
            source = source.like(aten.mul.Tensor, source, alpha)
        how = {"index_add": "sum", "index_copy": "set"}.get(node.name) or node.argument("reduce")
        dim %= len(base.shape)
        groups = self.groups(index.through(RESHAPES), base.shape[dim])
        return _checked(_Scatter(base, dim, groups, source, how, node.argument("include_self", True)))

    def read_index_put(self, node: Node) -> _Scatter | None:
        base, indices, source = node.args[:3]
        if None in indices or not node.dtype.is_floating_point:
            return None
        lines: list[Tensor] = []
        for index in indices:
            lines += index.tensor().nonzero(as_tuple=True) if index.dtype == torch.bool else [index.tensor()]
        lines = list(torch.broadcast_tensors(*lines))
        if lines[0].dim() != 1:
            return None
        flat = torch.zeros_like(lines[0])
        for line, size in zip(lines, base.shape, strict=False):
            flat = flat * size + line % max(size, 1)
        found = (edges for index in indices if (edges := self.identity(index)) is not None)
        count, tail = prod(base.shape[: len(lines)]), base.shape[len(lines) :]
        groups = self._new_groups(flat, next(found, None), count, *indices)
        if source.shape != (shape := (len(flat), *tail)):
            source = source.like(aten.expand.default, source, shape, shape=shape)
        base = base.like(aten.reshape.default, base, (count, *tail), shape=(count, *tail))
        return _checked(_Scatter(base, 0, groups, source, "sum" if node.argument("accumulate") else "set"))

    def read_segment_reduce(self, node: Node) -> _Scatter | None:
        source, how, offsets = node.args[0], node.args[1], node.argument("offsets")
        if offsets is None or len(offsets.shape) > 1 or node.argument("axis") or node.argument("initial"):
            return None
        index = offsets.like(repeat_interleave, offsets, shape=source.shape[:1])
        nothing = {"max": -torch.inf, "min": torch.inf, "prod": 1}.get(how, 0)
        base = node.like(fill, node.shape, nothing, node.dtype, node.device)
        how = {"max": "amax", "min": "amin"}.get(how, how)
        return _Scatter(base, 0, self.groups(index, node.shape[0]), source, how, how == "sum")

    def read_bincount(self, node: Node) -> _Scatter:
        index = node.args[0]
        ones = node.like(fill, index.shape, 1, node.dtype, node.device, shape=index.shape)
        zeros = node.like(fill, node.shape, 0, node.dtype, node.device)
        return _Scatter(zeros, 0, self.groups(index, node.shape[0]), node.argument("weights") or ones, "sum")


def _freeze(node: Node) -> None:
    node.name, node.op, node.args = "fill", fill, ((), node.tensor().item(), node.dtype, node.device)


def _is_shifted_by_its_maximum(node: Node) -> bool:
    """Whether a node is `a - a.max()`, as in a softmax, where any shift that is near enough cancels."""
    top = node.args[1] if node.name == "sub" else None
    return (
        type(top) is Node
        and top.name == "max"
        and top.args == node.args[:1]
        and bool(node.tensor().min() > -10)
    )


def _is_attained_by_a_constant(node: Node) -> bool:
    """Whether the maximum of all edge weights is that of the loops, as in a normalised Laplacian.

    It is then taken to stay so when edges are deleted, which the proof tests.
    """
    source = node.args[0]
    if len(node.args) > 1 or source.name != "cat" or not node.dtype.is_floating_point:
        return False
    loops = [part for part in source.args[0] if prod(part.shape) and part.is_fill(node.tensor().item())]
    return bool(loops) and all(part in loops or part.name == "neg" for part in source.args[0])


def repeat_interleave(offsets: Tensor) -> Tensor:
    """The group of each entry, from where each group begins."""
    return torch.repeat_interleave(offsets.diff())


def _is_masked_fill(node: Node) -> bool:
    """Whether an `index_put` is `x[condition] = number`."""
    indices, value = node.args[1:3]
    return (
        [i and i.dtype for i in indices] == [torch.bool]
        and not value.shape
        and not node.argument("accumulate")
    )


def _checked(scatter: _Scatter) -> _Scatter | None:
    """Writes that overwrite one another are no reduction."""
    overwrites = scatter.how == "set" and scatter.groups.sizes.max(initial=0) > 1
    return (
        None if overwrites or (scatter.how != "sum" and not scatter.base.dtype.is_floating_point) else scatter
    )


def as_line(index: Node, dim: int) -> Node | None:
    """The one-dimensional index that `index` repeats along all axes but `dim`, if it does."""
    size, node = index.shape[dim], index
    while node.name in ("expand", "repeat") and len(node.args[0].shape) == len(index.shape):
        node = node.args[0]
    if node.shape[dim] == prod(node.shape) == size:
        return node.through(RESHAPES)
    values = index.tensor().movedim(dim, 0).reshape(size, -1) if size else None
    if values is None or not values.shape[1] or not (values == values[:, :1]).all():
        return None
    for axis in reversed(range(len(index.shape))):
        if axis != dim:
            index = index.like(
                aten.select.int, index, axis, 0, shape=index.shape[:axis] + index.shape[axis + 1 :]
            )
    return index


_READERS = {
    **dict.fromkeys(("scatter", "scatter_add", "scatter_reduce"), _Rewriter.read_scatter),
    **dict.fromkeys(("index_add", "index_reduce", "index_copy"), _Rewriter.read_index_add),
    "index_put": _Rewriter.read_index_put,
    "segment_reduce": _Rewriter.read_segment_reduce,
    "bincount": _Rewriter.read_bincount,
}
