"""Digests of a model and its data, to notice that either has changed.

Every byte of every tensor is read: PyTorch's count of writes misses those through `.data` and NumPy.
"""

import dis
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
import torch
import xxhash
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data, HeteroData

from gnnexplainer.inputs.adjacency import entries
from gnnexplainer.inputs.convert import is_networkx

_PLAIN = (str, bytes, int, float, complex, type(None), range, np.generic, torch.dtype, Enum)
# The code and the objects of these, and of all installed packages, are known by their names alone.
_LIBRARIES = {*sys.stdlib_module_names, "torch", "torch_geometric", "gnnexplainer"}
# What PyTorch and PyG keep on a module for their own ends.
_BOOKKEEPING = {
    *(*vars(Module()), "_is_torch_compile"),
    *("_explain", "_edge_mask", "_loop_mask", "_apply_sigmoid", "propagate"),
}


def fingerprint(items: Iterable[Any], *, local: bool = False) -> str:
    """A digest of modules, functions, graphs and plain values that is the same in every process.

    A `local` one also tells equal tensors at different addresses apart, because a recording shares
    their memory, and does not read a graph's names, which explanations only refer to.
    """
    digest = xxhash.xxh3_128()
    for item in items:
        _Reader(digest, local).add(item)
    return digest.hexdigest()


class _Reader:
    def __init__(self, digest: xxhash.xxh3_128, local: bool) -> None:
        self._digest, self._local = digest, local
        self._seen: dict[int, tuple[int, Any]] = {}  # holding an object keeps its id from being reused

    def add(self, item: Any) -> None:
        if isinstance(item, _PLAIN):
            self._digest.update(f"{item!r},".encode())
        elif isinstance(item, Tensor):
            self._add_tensor(item)
        elif isinstance(item, np.ndarray) and not item.dtype.hasobject:
            self.add(f"{item.shape}{item.dtype}")
            self._digest.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        elif isinstance(item, list | tuple) and {*map(type, item)} <= {str, int, float}:
            self.add(repr(item))
        elif isinstance(item, Module) and "_orig_mod" in item._modules:  # behind torch.compile
            self.add(item._orig_mod)
        elif id(item) in self._seen:
            self.add(f"as {self._seen[id(item)][0]}")
        else:
            if not isinstance(item, tuple):  # whether equal tuples are one object is up to Python
                self._seen[id(item)] = len(self._seen), item
            for part in self._parts(item):
                self.add(part)
            self._digest.update(b";")

    def _add_tensor(self, tensor: Tensor) -> None:
        self.add(f"{tensor.shape}{tensor.dtype}")
        dense = tensor.layout == torch.strided
        if self._local:
            self.add(f"{tensor.device}{tensor.data_ptr() if dense else id(tensor)}")
        for part in [tensor.detach()] if dense else entries(tensor.detach()):
            if self._local and part.dim() == 2 and part.stride(0) == 1:
                part = part.t()  # as it lies in memory
            if part.numel():
                flat = part.cpu().contiguous().as_strided([part.numel()], [1])
                self._digest.update(flat.view(torch.uint8).numpy().data)

    def _parts(self, item: Any) -> Iterable[Any]:
        """What an object's behaviour depends on."""
        if isinstance(item, list | tuple):
            return item
        if isinstance(item, Module):
            return _module_parts(item)
        if isinstance(item, Data | HeteroData):
            return [
                (
                    store._key,
                    key,
                    (id(value), len(value)) if self._local and key.endswith("_names") else value,
                )
                for store in item.stores
                for key, value in sorted(store.items())
            ]
        if isinstance(item, Mapping):
            return item.items()
        if isinstance(item, Set):
            return sorted(fingerprint([member]) for member in item)
        if isinstance(item, np.ndarray):
            return [item.tolist()]
        if scipy.sparse.issparse(item):
            matrix = item.tocoo()
            return matrix.shape, matrix.row, matrix.col, matrix.data
        if is_networkx(item):
            return [type(item), item.graph, *item.nodes(data=True), *item.edges(data=True)]
        return _code_parts(item)


def _module_parts(module: Module) -> Iterable[Any]:
    """Its class, weights, children, settings and hooks."""
    kind, own = type(module), _is_users(type(module))
    yield kind
    for table in (module._parameters, module._buffers, module._modules):
        yield list(table.items())
    yield [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    for name, value in sorted(vars(module).items()):
        if name in _BOOKKEEPING or name.startswith("_cached_"):
            continue
        if not name.startswith("_") or own or isinstance(value, Tensor | int | float | str):
            yield name, value


def _code_parts(item: Any) -> Iterable[Any]:
    """Functions with the variables that they read, classes with their methods, and other objects."""
    if isinstance(item, MethodType):
        return item.__func__, item.__self__
    if isinstance(item, partial):
        return item.func, item.args, item.keywords
    if isinstance(item, CodeType):
        return item.co_code, item.co_names, item.co_consts
    if isinstance(item, FunctionType):
        cells = [cell.cell_contents for cell in item.__closure__ or () if cell != CellType()]
        if not _is_users(item):
            return item.__name__, cells
        read = [item.__globals__.get(name) for name in _globals_read(item.__code__)]
        return item.__code__, item.__defaults__, item.__kwdefaults__, cells, read
    if isinstance(item, type) and _is_users(item):
        members = (member for name, member in vars(item).items() if name == "__call__" or name[:2] != "__")
        return item.__name__, item.__bases__, [m for m in members if isinstance(m, (FunctionType, *_PLAIN))]
    if isinstance(item, ModuleType | type) or (callable(item) and hasattr(item, "__name__")):
        return [item.__name__]
    opened = _is_users(type(item)) or isinstance(item, Namespace | SimpleNamespace)
    return type(item), getattr(item, "__dict__", None) if opened else None


def _is_users(code: Any) -> bool:
    home = str(code.__module__)
    file = getattr(sys.modules.get(home), "__file__", None) or ""
    return home.partition(".")[0] not in _LIBRARIES and "-packages" not in file


@cache
def _globals_read(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return list(dict.fromkeys([*names, *(name for part in inner for name in _globals_read(part))]))
