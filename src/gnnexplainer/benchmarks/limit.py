"""The machine's limit for a piece of work: its arithmetic and bytes, at rates measured here and now."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# Operations that touch only those rows of their first argument that an index names.
_GATHERS = {"index", "index_select", "gather", "embedding", "take"}
_SCATTERS = {"index_add_", "index_put_", "index_copy_", "scatter_", "scatter_add_", "scatter_reduce_"}
_PRODUCTS = {"mm", "bmm", "mv", "addmm", "addmm_", "baddbmm"}
_FREE = {
    "empty",
    "empty_like",
    "new_empty",
    "empty_strided",
    "_unsafe_view",
    "_sparse_compressed_tensor_with_dims",
}
_FILLS = {"zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full", "zero_", "fill_"}


def seconds(function: Callable[[], Any], device: str = "cpu") -> float:
    """The wall time of a call, until the device has finished."""
    wait = getattr(torch, torch.device(device).type).synchronize
    wait(device)
    start = time.perf_counter()
    function()
    wait(device)
    return time.perf_counter() - start


@dataclass(frozen=True)
class Rates:
    """What a device does in a second at best."""

    flops: float
    bytes: float

    @classmethod
    def measure(cls, device: str) -> "Rates":
        """From a large float32 matrix product, and from copying an array far larger than any cache."""
        side = 1024 if device == "cpu" else 8192
        matrix, array = torch.ones(side, side, device=device), torch.ones(2**26, device=device)
        copy = torch.zeros_like(array)
        product = min(seconds(lambda: matrix @ matrix, device) for _ in range(5))
        moving = min(seconds(lambda: copy.copy_(array), device) for _ in range(5))
        return cls(2 * side**3 / product, 2 * array.nbytes / moving)


@dataclass
class Work:
    """The sum over some operations, each taking the longer of its arithmetic and its bytes."""

    flops: float = 0
    bytes: float = 0
    seconds: float = 0


def count_work(function: Callable[[], Any], rates: Rates) -> Work:
    """Counts what PyTorch does during a call. What NumPy and Python do counts as no work."""
    with _Counter(rates) as counter:
        function()
    return counter.work


class _Counter(TorchDispatchMode):
    def __init__(self, rates: Rates) -> None:
        super().__init__()
        self.rates, self.work = rates, Work()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name, outputs = func.overloadpacket.__name__, _tensors(result)
        if outputs and not func.is_view and name not in _FREE:
            flops, moved = _cost(name, _tensors(args), outputs)
            self.work.flops += flops
            self.work.bytes += moved
            self.work.seconds += max(flops / self.rates.flops, moved / self.rates.bytes)
        return result


def _cost(name: str, inputs: list[Tensor], outputs: list[Tensor]) -> tuple[int, int]:
    """An operation's arithmetic, and the bytes that it must read and write once each."""
    read, written = [_bytes(tensor) for tensor in inputs], sum(map(_bytes, outputs))
    if name in _FILLS:
        return 0, written
    if name in _GATHERS:
        return 0, min(read[0], written) + sum(read[1:]) + written
    if name in _SCATTERS:
        return _entries(inputs[-1]), sum(read[1:]) + min(read[0], read[-1])
    if name in _PRODUCTS:
        flops = 2 * _entries(inputs[-2]) * (inputs[-1].shape[-1] if inputs[-1].dim() > 1 else 1)
    elif name == "sparse_sampled_addmm":
        flops = 2 * _entries(inputs[0]) * inputs[1].shape[-1]
    elif name in ("_embedding_bag", "_embedding_bag_forward_only"):
        flops = 2 * inputs[1].numel() * inputs[0].shape[1]
        read[0], written = min(read[0], flops // 2 * inputs[0].element_size()), _bytes(outputs[0])
    else:
        flops = max(map(_entries, inputs + outputs))
    return flops, sum(read) + written


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _entries(tensor: Tensor) -> int:
    return tensor.numel() if tensor.layout == torch.strided else tensor._nnz()


def _bytes(tensor: Tensor) -> int:
    """A broadcast tensor counts its storage, and a sparse one its values and an index for each."""
    if tensor.layout == torch.strided:
        return min(tensor.nbytes, tensor.untyped_storage().nbytes())
    return _entries(tensor) * (tensor.element_size() + 8)
