"""Runs a large gather and the sum that follows it as one product, while a model is being recorded.

Summing wide features is most of some forward passes, only because each edge gets a copy of its row.
"""

import weakref
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

aten = torch.ops.aten

LARGE_BYTES = 8 << 20


class Shortcut:
    """Hands out a large gather unfilled, and fills it only if anything but a sum goes on to read it."""

    def __init__(self) -> None:
        # The gather's result, source and index.
        self._pending: tuple[weakref.ref[Tensor], Tensor, Tensor] | None = None

    def run(self, func: Any, args: Any, kwargs: Any, writes: bool) -> Any:
        """What `func(*args, **kwargs)` gives."""
        if self._pending and (messages := self._pending[0]()) is not None:
            source, index = self._pending[1:]
            if func is aten.scatter_add_.default and args[3] is messages and _sums_rows(*args):
                group, order = args[2][:, 0].sort(stable=True)
                starts = torch.searchsorted(group, torch.arange(len(args[0]), device=group.device))
                return args[0].add_(embedding_bag(index.long()[order], source, starts, mode="sum"))
            reads = _reads([args, [*kwargs.values()]], messages) and not func.__name__.startswith("new_")
            if reads or "out" in kwargs or _overwrites(args, writes, source, index):
                self.settle()
        if func is aten.index_select.default and _is_large_gather(*args):
            self.settle()
            messages = args[0].new_empty(len(args[2]), args[0].shape[1])
            self._pending = weakref.ref(messages), args[0], args[2]
            return messages
        return func(*args, **kwargs)

    def is_pending(self, tensor: Tensor) -> bool:
        return self._pending is not None and self._pending[0]() is tensor

    def settle(self) -> None:
        """Fills the gather that is pending, if it is still held."""
        if self._pending and (messages := self._pending[0]()) is not None:
            torch.index_select(self._pending[1], 0, self._pending[2], out=messages)
        self._pending = None


def _is_large_gather(source: Tensor, dim: int, index: Tensor) -> bool:
    plain = source.dim() == 2 and dim in (0, -2) and source.dtype in (torch.float32, torch.float64)
    return plain and index.numel() * source.shape[1] * source.itemsize > LARGE_BYTES


def _sums_rows(out: Tensor, dim: int, index: Tensor, messages: Tensor) -> bool:
    whole_rows = index.shape == messages.shape and out.shape[1] == messages.shape[1] and not index.stride(1)
    return dim in (0, -2) and whole_rows


def _reads(args: Any, tensor: Tensor) -> bool:
    return any(arg is tensor or (isinstance(arg, list | tuple) and _reads(arg, tensor)) for arg in args)


def _overwrites(args: Any, writes: bool, *tensors: Tensor) -> bool:
    if not writes or not isinstance(args[0], Tensor):
        return writes
    return any(args[0].untyped_storage().data_ptr() == t.untyped_storage().data_ptr() for t in tensors)
