"""Restates what a model does with adjacency matrices as gathers and scatters over their entries."""

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from gnnexplainer.engine.tape import RESHAPES, Node
from gnnexplainer.inputs.adjacency import entries

if TYPE_CHECKING:
    from gnnexplainer.engine.record import Recorder

_BUILDERS = {"_sparse_coo_tensor_with_dims_and_tensors": (3, 4), "sparse_compressed_tensor": (1, 2)}
_INDICES = {"indices", "_indices", "col_indices", "row_indices"}
_TRANSPOSES = {"t", "transpose"}
_CONVERSIONS = {"_coalesce", "_to_sparse", "_to_sparse_csr", "_to_sparse_csc", "_to_copy", "clone", "detach"}
_PRODUCTS = {
    "mm": 0,
    "bmm": 0,
    "addmm": 1,
    "_sparse_addmm": 1,
    "_sparse_mm_reduce_impl": 0,
}  # the matrix's place


class _Entries(NamedTuple):
    row: Tensor
    col: Tensor
    values: Tensor
    zeros: Tensor  # adding them to an index gives it the entries' edge identity


class Matrices:
    """The entries behind a recording's sparse tensors and dense adjacency inputs.

    An operation that is not restated leaves a constant on the tape, which the proof then refutes.
    """

    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self._sparse: dict[int, tuple[Tensor, _Entries]] = {}
        self._dense: dict[Node, _Entries] = {}

    def watch(self, matrix: Tensor, units: Tensor) -> None:
        """Declares that the entries of an input belong to these units (-1 for none)."""
        zeros = torch.zeros_like(units)
        self._recorder.watch(zeros, units)
        parts = _Entries(*entries(matrix), zeros)
        if _is_sparse(matrix):
            self._sparse[id(matrix)] = matrix, parts
        else:
            with self._recorder:
                self._recorder.equate(matrix, _densify(parts, matrix))
            self._dense[self._recorder.node(matrix)] = parts

    def concern(self, name: str, args: Any) -> bool:
        """Whether an operation is one for `restate`."""
        if name in _BUILDERS or any(map(_is_sparse, args)):
            return True
        return bool(self._dense) and name in ("mm", "bmm") and self._dense_entries(args[0]) is not None

    def restate(self, name: str, args: Any, kwargs: Any, result: Any) -> None:
        """Records, in dense operations, what an operation on a matrix has just done."""
        equate = self._recorder.equate
        if name in _BUILDERS:
            index, values = (args[place] for place in _BUILDERS[name])
            if result.dim() == 2:
                zeros = (index if index.dim() == 1 else index[0]) * 0
                self._sparse[id(result)] = result, _Entries(*_entries(result)[:2], values, zeros)
            return
        matrix = args[_PRODUCTS.get(name, 0)]
        parts = self._sparse_entries(matrix) if _is_sparse(matrix) else self._dense_entries(matrix)
        if parts is None:
            return
        if name in _INDICES:
            equate(result, result + parts.zeros)
        elif name in ("crow_indices", "ccol_indices"):
            self._recorder.pointers[self._recorder.node(result)] = self._recorder.node(parts.zeros)
        elif name in ("values", "_values"):
            equate(result, parts.values)
        elif name == "_to_dense":
            equate(result, _densify(parts, result))
        elif name in _TRANSPOSES | _CONVERSIONS and _is_sparse(result):
            row, col = (parts.col, parts.row) if name in _TRANSPOSES else (parts.row, parts.col)
            self._sparse[id(result)] = result, _reorder(_Entries(row, col, *parts[2:]), result)
        elif name in _PRODUCTS and not _is_sparse(other := args[_PRODUCTS[name] + 1]):
            out, how = (result[0], args[2]) if name == "_sparse_mm_reduce_impl" else (result, "sum")
            product = _multiply(parts, other.view(other.shape[-2:]), out.shape[-2], how).view(out.shape)
            if _PRODUCTS[name] == 1:
                product = product * kwargs.get("alpha", 1) + args[0] * kwargs.get("beta", 1)
            equate(out, product)

    def _sparse_entries(self, matrix: Tensor) -> _Entries | None:
        if id(matrix) not in self._sparse and matrix.dim() == 2:
            row, col, values = _entries(matrix)
            self._sparse[id(matrix)] = matrix, _Entries(row, col, values, torch.zeros_like(row))
        return self._sparse[id(matrix)][1] if id(matrix) in self._sparse else None

    def _dense_entries(self, matrix: Any) -> _Entries | None:
        if not self._dense or not isinstance(matrix, Tensor):
            return None
        node = self._recorder.node(matrix)
        for known, parts in self._dense.items():
            same = node.through(RESHAPES | {"expand"}) is known.through(RESHAPES)
            if same and node.shape in (known.shape[-2:], (1, *known.shape[-2:])):
                return parts
        return None


def _is_sparse(arg: Any) -> bool:
    return isinstance(arg, Tensor) and arg.layout != torch.strided


def _entries(matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    with torch.utils._python_dispatch._disable_current_modes():
        return entries(matrix)


def _densify(parts: _Entries, like: Tensor) -> Tensor:
    flat = parts.row * like.shape[-1] + parts.col + parts.zeros
    return parts.values.new_zeros(like.numel()).index_add(0, flat, parts.values).view(like.shape)


def _reorder(parts: _Entries, matrix: Tensor) -> _Entries:
    """The same entries in the order of `matrix`, which may have merged repeated ones."""
    row, col, values = _entries(matrix)
    with torch.utils._python_dispatch._disable_current_modes():
        old, new = (r * matrix.shape[1] + c for r, c in (parts[:2], (row, col)))
        if torch.equal(old, new):
            return parts
        (ranked, order), (old_ranked, old_order) = new.sort(), old.sort()
        target = order[torch.searchsorted(ranked, old)]
        source = old_order[torch.searchsorted(old_ranked, new)]
        source[torch.bincount(target, minlength=len(new)) > 1] = len(old)
    if len(old) == len(new):
        return _Entries(row, col, parts.values[source], parts.zeros[source])
    # A merged entry is no one edge: its parts are masked as they are summed.
    merged = torch.zeros_like(values).index_add(0, target + parts.zeros, parts.values)
    return _Entries(row, col, merged, torch.cat([parts.zeros, parts.zeros.new_zeros(1)])[source])


def _multiply(parts: _Entries, dense: Tensor, rows: int, how: str) -> Tensor:
    messages = dense.index_select(0, parts.col) * parts.values.unsqueeze(1)
    index = (parts.row + parts.zeros).unsqueeze(1).expand(messages.shape)
    how = {"max": "amax", "min": "amin"}.get(how, how)
    return dense.new_zeros(rows, dense.shape[1]).scatter_reduce(0, index, messages, how, include_self=False)
