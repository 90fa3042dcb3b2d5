"""Many short arrays stored as one, beside their lengths."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

ABSENT = -1


def pack(name: str, parts: Sequence[np.ndarray | None], axis: int = 0) -> dict[str, np.ndarray]:
    """The arrays `name` and `name.lengths`, joined along `axis`. A part may be None."""
    present = [part for part in parts if part is not None]
    lengths = np.array([ABSENT if part is None else part.shape[axis] for part in parts], dtype=np.int64)
    return {name: np.concatenate(present, axis) if present else np.zeros(0), f"{name}.lengths": lengths}


def unpack(name: str, arrays: Mapping[str, np.ndarray], axis: int = 0) -> list[Any]:
    """The parts that `pack` was given, as views of one array."""
    whole, lengths = arrays[name], arrays[f"{name}.lengths"]
    if not len(lengths):
        return []
    stops = lengths.clip(min=0).cumsum()
    if stops[-1] != whole.shape[axis]:
        raise ValueError(f"the lengths of {name} do not add up")
    before = (slice(None),) * axis
    return [
        None if length == ABSENT else whole[(*before, slice(stop - length, stop))]
        for stop, length in zip(stops.tolist(), lengths.tolist(), strict=True)
    ]
