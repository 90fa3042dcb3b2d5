"""Gather, scale and sum as one sparse product, with its gradients."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.segments import Groups

# Below this many entries, setting up the faster kernel costs more than it saves.
FEW_ENTRIES = 2048


class Pattern:
    """The sparse matrix that sums rows `col` of a source into ordered groups, once for each head."""

    def __init__(self, groups: Groups, col: np.ndarray, sources: int, heads: int) -> None:
        row, starts = groups.group, groups.starts
        if heads > 1:
            head = np.arange(heads)[:, None]
            starts = np.append(starts[:-1] + head * len(col), heads * len(col))
            row, col = (row + head * groups.count).ravel(), (col * heads + head).ravel()
        self.heads, self.shape, self._device = heads, (groups.count * heads, sources * heads), groups.device
        self._row, self._col = row, col
        self.col, self.starts = self._tensor(col), self._tensor(starts)

    def multiply(self, source: Tensor, weights: Tensor | None) -> Tensor:
        """[groups, ...] from a source [n, ...] and weights [entries] or [entries, heads]."""
        flat = source.reshape(self.shape[1], -1) if source.dim() != 2 or self.heads > 1 else source
        if self.heads > 1 and weights is not None:
            weights = weights.t().reshape(-1)
        learning = source.requires_grad or (weights is not None and weights.requires_grad)
        out = _Product.apply(flat, weights, self) if learning else _bag(flat, self.col, self.starts, weights)
        if self.heads > 1:
            out = out.view(self.heads, -1, out.shape[1]).transpose(0, 1)
        return out if flat is source else out.reshape(-1, *source.shape[1:])

    def source_gradient(self, gradient: Tensor, weights: Tensor | None) -> Tensor:
        order, row, starts = self._transposed
        return _bag(gradient, row, starts, None if weights is None else weights.index_select(0, order))

    def weight_gradient(self, gradient: Tensor, source: Tensor) -> Tensor:
        if source.device.type != "cpu" or len(self._col) < FEW_ENTRIES:
            backward = torch.ops.aten._embedding_bag_per_sample_weights_backward.default
            return backward(gradient, source, self.col, self.starts, self._rows, 0)
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            zeros = source.new_zeros(len(self._col))
            matrix = torch.sparse_csr_tensor(self.starts, self.col, zeros, self.shape, check_invariants=False)
        torch.sparse.sampled_addmm(matrix, gradient, source.t(), beta=0, out=matrix)
        return matrix.values()

    @cached_property
    def _rows(self) -> Tensor:
        return self._tensor(self._row)

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor, Tensor]:
        count = len(self._col)
        order = np.sort(self._col * count + np.arange(count)) % count  # a stable argsort, but faster
        starts = np.append(0, np.bincount(self._col, minlength=self.shape[1]).cumsum())
        return self._tensor(order), self._tensor(self._row[order]), self._tensor(starts)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def _bag(source: Tensor, col: Tensor, starts: Tensor, weights: Tensor | None) -> Tensor:
    return torch._embedding_bag_forward_only(
        source.contiguous(), col, starts, False, 0, False, weights, True
    )[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, weights: Tensor | None, pattern: Pattern) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(source, weights)
        return _bag(source, pattern.col, pattern.starts, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        source, weights = ctx.saved_tensors
        gradient = gradient.contiguous()
        return (
            ctx.pattern.source_gradient(gradient, weights) if ctx.needs_input_grad[0] else None,
            ctx.pattern.weight_gradient(gradient, source) if ctx.needs_input_grad[1] else None,
            None,
        )
