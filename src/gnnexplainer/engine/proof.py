"""The random deletion that a replay is tested under, and what counts as agreeing with the model."""

from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import logsigmoid

from gnnexplainer.inputs.outputs import Squash

# The deletion keeps about this many units beyond those near the first targets, so that it is quick.
MOST_KEPT = 20_000


class Deletion(NamedTuple):
    keep: np.ndarray  # [U]
    outputs: Tensor  # the real model's
    rows: np.ndarray  # some output rows whose surroundings it leaves half whole


def thin_out(units: int, near: np.ndarray) -> np.ndarray:
    """Which units a fixed random deletion leaves: half of `near`, and of a small graph."""
    draws = np.random.default_rng(0).random(units, dtype=np.float32)
    keep = draws < min(0.5, MOST_KEPT / max(units, 1))
    keep[near] = draws[near] < 0.5
    return keep


def agree(replayed: Tensor, real: Tensor, squash: Squash, precision: float) -> bool:
    """Whether logits differ by no more than rounding, at the model's `precision` (its type's epsilon)."""
    if squash != "none":  # the model's probabilities have lost the rest
        floor = float(np.log(max(precision**4, 1e-30)))
        replayed, real = (
            (t.log_softmax(1) if squash == "softmax" else logsigmoid(t)).clamp(min=floor)
            for t in (replayed, real)
        )
    size = real.nan_to_num(0, 0, 0).abs()
    scale = size.amax(1, keepdim=True) + size.mean() + (squash != "none")
    close = (replayed - real).abs() <= min(400 * precision, max(8 * precision, 1e-3)) * scale
    return bool((close | (replayed == real) | (replayed.isnan() & real.isnan())).all())
