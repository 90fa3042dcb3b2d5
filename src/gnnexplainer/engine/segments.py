"""The one masking rule: an edge's mask weights it in every reduction that it enters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.tape import Node

# "shift" is the maximum that a softmax subtracts. It cancels, so soft masks leave it alone.
Kind = Literal["sum", "max", "shift", "prod"]
NEAR_TIE = 0.02  # relative to the maximum


def reduce(kind: Kind, values: Tensor, group: Tensor, count: int, mask: Tensor | None = None) -> Tensor:
    """Reduces entries [E, ...] into `count` groups. An entry with mask 0 is absent, with 1 whole.

    An empty group gives 0, or 1 for a product.
    """
    shape, column = (count, *values.shape[1:]), (-1, *[1] * (values.dim() - 1))
    index = group if values.dim() == 1 else group.view(column).expand(values.shape)
    weight = mask if mask is None or values.dim() == 1 else mask.view(column)
    if kind == "sum":
        return values.new_zeros(shape).scatter_add_(0, index, values if weight is None else values * weight)
    if kind == "prod":
        factors = values if weight is None else 1 + weight * (values - 1)
        return values.new_ones(shape).scatter_reduce(0, index, factors, "prod")

    if kind == "shift":
        return _Largest.apply(values.detach(), group, index, shape)
    if mask is None or weight is None:
        return _Largest.apply(values, group, index, shape)
    # An entry fades to its group's floor, and the floor to 0 as the whole group fades.
    floor = values.new_zeros(shape).scatter_reduce_(0, index, values.detach(), "amin")
    present = reduce("sum", mask, group, count).clamp(max=1).view(column)
    return (
        _Largest.apply(weight * (values - floor.index_select(0, group)), group, index, shape)
        + present * floor
    )


class _Largest(torch.autograd.Function):
    """Each group's maximum. Entries that all but tie share its gradient, so that rounding picks no winner."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, group: Tensor, index: Tensor, shape: tuple[int, ...]) -> Tensor:
        top = values.new_zeros(shape).scatter_reduce_(0, index, values, "amax", include_self=False)
        ctx.save_for_backward(values, top, group, index)
        return top

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        values, top, group, index = ctx.saved_tensors
        lowest = top - NEAR_TIE * top.abs() - 1e-12
        shares = lowest.neg_().index_select(0, group).add_(values).clamp_(min=0)
        total = torch.zeros_like(top).scatter_add_(0, index, shares).clamp_(min=1e-30)
        return shares.mul_((gradient / total).index_select(0, group)), None, None, None


@dataclass(eq=False)
class Groups:
    """Which group each entry of a reduction enters, and which mask it carries."""

    group: np.ndarray  # [E] int64
    count: int
    unit: np.ndarray | None  # [E]: a place in the mask, -1 for an entry that is no edge; None if none is
    device: torch.device
    ordered: bool = False  # whether the entries are sorted by group

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.group, minlength=self.count)

    @cached_property
    def starts(self) -> np.ndarray:
        """[count + 1]: where each group begins in `order`."""
        starts = np.zeros(self.count + 1, dtype=np.int64)
        np.cumsum(self.sizes, out=starts[1:])
        return starts

    @cached_property
    def order(self) -> np.ndarray:
        """The entries by group, and within it in an order that the user's edge order does not change."""
        if self.unit is None:
            return np.argsort(self.group, kind="stable")
        return np.argsort(self.group * (int(self.unit.max(initial=0)) + 2) + self.unit)

    @cached_property
    def index(self) -> Tensor:
        return torch.from_numpy(self.group).to(self.device)

    @cached_property
    def _places(self) -> Tensor:
        assert self.unit is not None
        return torch.from_numpy(self.unit + 1).to(self.device, torch.int64)

    def weights(self, padded: Tensor) -> Tensor | None:
        """Each entry's mask, given the masks behind a leading 1."""
        return None if self.unit is None else padded.index_select(0, self._places)


@dataclass(frozen=True, eq=False)
class Segment:
    """The operation that every scatter on a tape is rewritten to."""

    kind: Kind
    dim: int
    groups: Groups
    chosen: tuple[Node, ...] = ()  # the nodes that the groups were read from
    __name__ = "segment"

    def __call__(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        groups = self.groups
        return reduce(self.kind, values.movedim(self.dim, 0), groups.index, groups.count, mask).movedim(
            0, self.dim
        )
