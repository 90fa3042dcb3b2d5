"""Random numbers that depend only on the seed and on what they are drawn for.

There is no generator with a state, so neither the batch nor the order of the edges changes a draw.
"""

import numpy as np

from gnnexplainer.problem import Slots

GOLDEN = (5**0.5 - 1) / 2  # steps of this length, modulo 1, spread any number of draws evenly


def mix(keys: np.ndarray, more: np.ndarray | int) -> np.ndarray:
    """Hashes `more` into the uint64 `keys`, with broadcasting (the finaliser of SplitMix64)."""
    mixed = keys + (np.array(more, ndmin=1).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def uniform(keys: np.ndarray, draw: np.ndarray | int = 0) -> np.ndarray:
    """The `draw`-th number in (0, 1) of each key."""
    return ((mix(keys, draw) >> np.uint64(12)) + 0.5) / 2.0**52


def target_keys(slots: Slots, seed: int) -> np.ndarray:
    """A key [T] for each target."""
    keys = mix(np.zeros(slots.count, dtype=np.uint64), seed % 2**63)
    for anchor in slots.anchors.T:
        keys = mix(keys, anchor)
    return keys


def slot_keys(slots: Slots, seed: int) -> np.ndarray:
    """A key [S] for each slot. Parallel edges share theirs."""
    source, destination = slots.ends
    return mix(target_keys(slots, seed)[slots.owner], (source << 32) + destination)
