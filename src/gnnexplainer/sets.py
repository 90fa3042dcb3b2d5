"""Sets of whole numbers: by a table where their range is small beside their count, else by sorting."""

from collections.abc import Callable, Sequence

import numpy as np

SPARSEST_TABLE = 64


def distinct(lists: Sequence[np.ndarray], bound: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The sorted distinct numbers of some lists, all below `bound`, and each list as places among them."""
    total = sum(map(len, lists))
    if not lists or bound > SPARSEST_TABLE * (total + 256):
        found, places = np.unique(np.concatenate([np.empty(0, np.int64), *lists]), return_inverse=True)
        return found, np.split(places, np.cumsum([len(numbers) for numbers in lists]))[:-1]
    present = np.zeros(bound, dtype=bool)
    for numbers in lists:
        present[numbers] = True
    found = present.nonzero()[0]
    place = np.empty(bound, dtype=np.int32)
    place[found] = np.arange(len(found), dtype=np.int32)
    return found, [place.take(numbers).astype(np.int64) for numbers in lists]


def lookup(members: np.ndarray, bound: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from numbers below `bound` to their places in `members`, or -1."""
    if bound <= SPARSEST_TABLE * (len(members) + 256):
        table = np.full(max(bound, 1), -1, dtype=np.int32)
        table[members] = np.arange(len(members), dtype=np.int32)
        return table.take
    order = np.append(np.argsort(members), -1)
    ranked = np.append(members[order[:-1]], bound)

    def find(numbers: np.ndarray) -> np.ndarray:
        at = np.searchsorted(ranked, numbers)
        return np.where(ranked.take(at) == numbers, order.take(at), -1)

    return find


def spread(starts: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place of some groups of a sorted list: which of `groups` it is in, and the place."""
    first = starts.take(groups)
    sizes = starts.take(groups + 1) - first
    which = np.repeat(np.arange(len(groups)), sizes)
    return which, np.arange(len(which)) + (first - sizes.cumsum() + sizes).take(which)
