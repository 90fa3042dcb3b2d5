"""Adjacency matrices, dense or sparse, as lists of entries."""

import torch
from torch import Tensor

# Attributes that hold an adjacency matrix, and whether its rows are the edges' destinations.
MATRICES = {"adj": False, "adj_t": True}


def entries(matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, columns and values of a matrix's entries, in the order in which it stores them."""
    if matrix.layout == torch.strided:
        row, col = matrix.nonzero(as_tuple=True)
        return row, col, matrix[row, col]
    if matrix.layout == torch.sparse_coo:
        return matrix._indices()[0], matrix._indices()[1], matrix._values()
    if matrix.layout == torch.sparse_csr:
        row = torch.repeat_interleave(matrix.crow_indices().diff().long())
        return row, matrix.col_indices().long(), matrix.values()
    col = torch.repeat_interleave(matrix.ccol_indices().diff().long())
    return matrix.row_indices().long(), col, matrix.values()


def only(matrix: Tensor, keep: Tensor) -> Tensor:
    """The matrix with just some of its entries, in the same layout."""
    row, col, values = (part[keep] for part in entries(matrix))
    if matrix.layout == torch.strided:
        return torch.zeros_like(matrix).index_put_((row, col), values)
    coalesced = matrix.layout == torch.sparse_coo and matrix.is_coalesced()
    index = torch.stack([row, col])
    kept = torch.sparse_coo_tensor(
        index, values, matrix.shape, is_coalesced=coalesced, check_invariants=False
    )
    return kept.to_sparse(layout=matrix.layout)
