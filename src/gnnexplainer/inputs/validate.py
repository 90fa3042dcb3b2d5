"""Refuses a malformed graph before the model sees it."""

from typing import Any

import torch
from torch import Tensor


def check_numbers(store: Any, key: str, rows: int, what: str, where: str) -> None:
    """An attribute must have one finite row for each node or edge."""
    value = store.get(key)
    if not isinstance(value, Tensor) or value.layout != torch.strided:
        return
    if value.dim() == 0 or len(value) != rows:
        raise ValueError(
            f"{key}{where} has shape {list(value.shape)}, but the graph has {rows} {what}s. "
            f"Give {key} one row for each {what}."
        )
    if value.is_floating_point() and not value.sum().isfinite() and not value.isfinite().all():
        place = (~value.isfinite()).nonzero()[0].tolist()
        column = f", column {place[1]}" if len(place) > 1 else ""
        raise ValueError(
            f"{key}{where} holds NaN or infinity, first at {what} {place[0]}{column}. "
            "Fill in or drop such values, as was done for training."
        )


def check_edge_index(index: Any, sources: int, destinations: int, where: str) -> None:
    """An `edge_index` must be [2, E] and name nodes that exist."""
    if not isinstance(index, Tensor) or index.dim() != 2 or len(index) != 2:
        shape = list(getattr(index, "shape", ()))
        hint = "Transpose it: edge_index.t()." if shape[1:] == [2] else "Give it one column for each edge."
        raise ValueError(f"edge_index{where} must be a tensor of shape [2, edges], not {shape}. {hint}")
    if index.dtype not in (torch.int64, torch.int32):
        raise ValueError(f"edge_index{where} must hold integers, not {index.dtype}. Use edge_index.long().")
    for side, count in zip(index, (sources, destinations), strict=True) if index.numel() else ():
        low, high = (int(bound) for bound in torch.aminmax(side))
        if low < 0 or high >= count:
            raise ValueError(
                f"edge_index{where} names node {low if low < 0 else high}, but there are {count} nodes. "
                "Number the nodes from 0, and give x one row for each."
            )


def check_names(names: Any, count: int, key: str) -> None:
    """A list of names must have one for each thing named."""
    if len(names) != count:
        raise ValueError(
            f"{key} has {len(names)} names, but {count} are needed. Give one for each, in order."
        )
