"""Operations on each target's own stretch of a flat array, for all targets at once."""

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.problem import Slots

# Scores closer than this share of their size are tied: kernels differ in their last digits.
TIE = 1e-4
EVERY_SIZE = 16


def starts(owner: np.ndarray, count: int) -> np.ndarray:
    """Where each of `count` stretches starts in the sorted `owner`, and where the last one ends."""
    return owner.searchsorted(np.arange(count + 1))


def places(owner: np.ndarray, count: int) -> np.ndarray:
    """0, 1, 2, ... within each stretch of the sorted `owner`."""
    return np.arange(len(owner)) - starts(owner, count)[owner]


def peak(values: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """Each target's largest value, and at least 0."""
    result = np.zeros(count, dtype=values.dtype)
    np.maximum.at(result, owner, values)
    return result


def relative(values: np.ndarray, slots: Slots) -> np.ndarray:
    """Values [S] that are not negative, as shares of their target's largest."""
    top = peak(values, slots.owner, slots.count)
    return (values / np.where(top > 0, top, 1)[slots.owner]).astype(np.float32)


def best_first(scores: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The order by owner, then by falling score in [0, 1]; tied scores keep their order."""
    order = np.argsort(2.0 * owner - scores)
    ordered = scores[order]
    step = np.ones(len(order), dtype=bool)
    step[1:] = (ordered[:-1] - ordered[1:] > TIE * (ordered[1:] + TIE)) | (owner[1:] != owner[:-1])
    return np.sort(step.cumsum() * len(order) + order) % max(len(order), 1)


def ranking(scores: np.ndarray, slots: Slots) -> np.ndarray:
    """Ranks [S] from 0 within each target, by falling score in [0, 1]."""
    ranks = np.empty(len(slots), dtype=np.int64)
    ranks[best_first(scores, slots.owner)] = places(slots.owner, slots.count)
    return ranks


def ladder(top: int) -> list[int]:
    """Sizes worth trying, to `top` or just beyond: all up to `EVERY_SIZE`, then a quarter more each."""
    sizes = [0]
    while sizes[-1] < top:
        sizes.append(sizes[-1] + 1 if sizes[-1] < EVERY_SIZE else sizes[-1] * 5 // 4)
    return sizes


class Segments:
    """Sums and maxima by target on the model's device, with no copy to the host."""

    def __init__(self, owner: np.ndarray, count: int, device: torch.device) -> None:
        self.owner = torch.as_tensor(owner, device=device)
        self.count = count

    def sum(self, values: Tensor) -> Tensor:
        """[T, ...]: the sum of each target's rows."""
        return values.new_zeros(self.count, *values.shape[1:]).index_add_(0, self.owner, values)

    def relative(self, values: Tensor) -> Tensor:
        """Values [S] that are not negative, as shares of their target's largest."""
        top = values.new_full((self.count,), 1e-30).scatter_reduce_(0, self.owner, values, "amax")
        return values / self.spread(top)

    def spread(self, values: Tensor) -> Tensor:
        """Each target's row, repeated for all of its entries."""
        return values.index_select(0, self.owner)
