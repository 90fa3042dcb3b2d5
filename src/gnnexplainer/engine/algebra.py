"""Rearranges linear steps of a program so that less is computed for each mask."""

from dataclasses import replace
from math import prod

from torch import Tensor

from gnnexplainer.engine.program import Map, Read, Reduce, Value


def factors(entries: Read) -> list[Read]:
    """The entries of a sum as [values, weights], if they are a product with one weight a row or a head."""
    value = entries.value
    if isinstance(value, Map) and value.algebra == "mul" and entries.index is None and prod(value.shape) > 1:
        for values, weights in (value.reads, value.reads[::-1]):
            shape = weights.value.shape
            if (
                values.value.shape == value.shape
                and any(
                    shape == (*value.shape[:heads], *[1] * (len(shape) - heads))
                    for heads in range(len(shape))
                )
                and prod(shape) < prod(value.shape)
            ):
                return [values, weights]
    return [entries]


def project(read: Read, weight: Tensor) -> Read | None:
    """`read @ weight` with the product moved onto the constants that `read` is a weighted sum of.

    A layer that sums wide features and then narrows them becomes one that sums narrow features.
    """
    known: dict[Value, Value | None] = {}

    def moved(read: Read) -> Read | None:
        if read.value not in known:
            known[read.value] = move(read.value)
        return None if (value := known[read.value]) is None else Read(value, read.index)

    def move(value: Value) -> Value | None:
        shape = (weight.shape[1],)
        if not value.live:
            return Map(value.rows, shape, [Read(value)], lambda rows: rows.to(weight.dtype) @ weight)
        wide = [read.value.shape == value.shape for read in value.reads]
        if isinstance(value, Reduce):
            linear = value.kind == "sum"
        elif isinstance(value, Map):
            shapes = {"add": [[True, True]], "mul": [[True, False], [False, True]], "div": [[True, False]]}
            linear = value.algebra == "scale" or wide in shapes.get(value.algebra, [])
        else:
            linear = False
        if not linear:
            return None
        reads = [moved(read) if is_wide else read for read, is_wide in zip(value.reads, wide, strict=True)]
        return None if None in reads else replace(value, shape=shape, reads=[read for read in reads if read])

    return moved(read) if weight.shape[0] >= weight.shape[1] > 1 else None
