"""Sums up once the part of a pooling that no remaining edge reaches.

With most of a graph's edges deleted, most of its nodes no longer change, but a readout still takes them all.
"""

from dataclasses import replace
from typing import TypeGuard

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.program import Concat, Program, Read, Reduce, Table, Value
from gnnexplainer.engine.segments import Groups, reduce

# Settling costs a run and a slice, so it needs this many rows to save, and at least half of all.
WORTH_SETTLING = 5_000


def settle(program: Program) -> Program | None:
    """The program with each pooling's constant rows as one row a group; None if that saves little."""
    if not any(_pools(value) and len(value.groups.group) > WORTH_SETTLING for value in program.values):
        return None
    reached: dict[Value, np.ndarray] = {}
    built: dict[Value, Value] = {}
    whole: dict[Value, Tensor] = {}
    for value in program.values:
        inputs = [reached[r.value] if r.index is None else reached[r.value][r.index] for r in value.reads]
        reached[value] = _reached(value, inputs)
        new = built[value] = replace(
            value, reads=[Read(built[read.value], read.index) for read in value.reads]
        )
        if _pools(new) and (~inputs[0]).sum() > max(WORTH_SETTLING, len(inputs[0]) // 2):
            whole = whole or program.whole_values()
            built[value] = _settled(new, inputs[0], whole[value.reads[0].value])
    return Program(Read(built[program.output.value], program.output.index), program.device) if whole else None


def _pools(value: Value) -> TypeGuard[Reduce]:
    return isinstance(value, Reduce) and value.groups.unit is None and len(value.reads) == 1


def _reached(value: Value, inputs: list[np.ndarray]) -> np.ndarray:
    """Which rows of a value depend on a mask, given which rows of its reads do."""
    if isinstance(value, Concat):
        return np.concatenate(inputs)
    if not isinstance(value, Reduce):
        return np.logical_or.reduce([np.zeros(value.rows, dtype=bool), *inputs])
    groups, rows = value.groups, np.zeros(value.rows, dtype=bool)
    rows[groups.group[np.logical_or.reduce(inputs) | (groups.unit is not None and groups.unit >= 0)]] = True
    return rows


def _settled(pooling: Reduce, reached: np.ndarray, rows: Tensor) -> Reduce:
    device = rows.device
    source, group = pooling.reads[0], pooling.groups.group
    live, constant = reached.nonzero()[0], (~reached).nonzero()[0]
    filled, place = np.unique(group[constant], return_inverse=True)
    values = rows.index_select(0, torch.as_tensor(source.at(constant).index, device=device)).to(pooling.dtype)
    totals = Table.of(reduce(pooling.kind, values, torch.from_numpy(place).to(device), len(filled)))
    entries = Concat(
        len(live) + len(filled), pooling.shape, [source.at(live), Read(totals)], [len(live), len(filled)]
    )
    groups = Groups(np.concatenate([group[live], filled]), pooling.rows, None, device)
    return replace(pooling, reads=[Read(entries)], groups=groups)
