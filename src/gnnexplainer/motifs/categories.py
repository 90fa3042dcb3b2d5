"""Which feature columns say what a node *is*, as an atom's element does."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gnnexplainer.motifs.features import Features, row_ranks

MAX_CATEGORIES = 32  # more values than this are identities or measurements
EVIDENCE = 200  # edge ends needed before categories can be called random
MIXED = 0.55  # two nodes share a category less often than this; a molecule's heavy atoms, more often
UNRELATED = 0.07  # Cohen's kappa for nodes in equal surroundings to share a category


@dataclass(frozen=True)
class Categories:
    """The categories of the explained nodes of one type."""

    columns: list[int]
    values: np.ndarray  # [categories, len(columns)], sorted
    codes: np.ndarray  # [nodes]: each node's row of `values`

    @classmethod
    def read(cls, rows: csr_array, columns: Sequence[int]) -> "Categories":
        """The distinct values that some columns take."""
        values, codes = np.unique(rows[:, list(columns)].toarray(), axis=0, return_inverse=True)
        return cls(list(columns), values, codes.ravel())

    def name(self, code: int, names: Sequence[str]) -> str:
        """A category in words: "N" for a one-hot column of that name, or "element=7"."""
        one_hot = len(self.columns) > 1 and bool(np.isin(self.values, (0, 1)).all())
        return ", ".join(
            name if one_hot else f"{name}={value:g}"
            for name, value in zip(names, self.values[code], strict=True)
            if value or not one_hot
        )


def category_columns(features: Features) -> list[int]:
    """The columns that hold the explained nodes' category, if any.

    That is a leading one-hot block, or the first column of an integer matrix, or else all columns
    that vary if the nodes have just a few different rows.
    """
    rows = features.rows
    low, high = rows.min(0).toarray().ravel(), rows.max(0).toarray().ravel()
    varying = np.flatnonzero(low < high)
    if not varying.size and rows.shape[1] > 1 and low.sum() == low.max() == 1 and low.min() == 0:
        return list(range(rows.shape[1]))  # one-hot, and every explained node is of the same category
    for columns in _one_hot_block(rows, varying), varying[: int(features.integer)]:
        if columns.size and row_ranks(rows[:, columns]).max() < MAX_CATEGORIES:
            return columns.tolist()
    return varying.tolist() if features.ranks.max() < min(MAX_CATEGORIES, rows.shape[0] // 2) else []


def look_random(seen: Iterable[tuple[Hashable, int]]) -> bool:
    """From (surroundings, category) pairs: whether the categories are mixed and unrelated to surroundings.

    Matching on such categories would only shatter a motif that the structure shows clearly.
    """
    both = Counter(seen)
    if both.total() < EVIDENCE:
        return False
    surroundings: Counter[Hashable] = Counter()
    categories: Counter[Hashable] = Counter()
    for (around, category), count in both.items():
        surroundings[around] += count
        categories[category] += count
    chance = _pairs(categories.values()) / _pairs([both.total()])
    agreement = _pairs(both.values()) / max(1, _pairs(surroundings.values()))
    return chance < MIXED and agreement - chance < UNRELATED * (1 - chance)


def _pairs(counts: Iterable[int]) -> int:
    return sum(count * (count - 1) for count in counts)


def _one_hot_block(rows: csr_array, varying: np.ndarray) -> np.ndarray:
    """The first of the varying columns, as far as it takes for each row to have had exactly one 1."""
    rest = rows[:, varying]
    rest.sort_indices()
    if not rest.nnz or (np.diff(rest.indptr) == 0).any():
        return varying[:0]
    block = rest[:, : rest.indices[rest.indptr[:-1]].max() + 1]
    return varying[: block.shape[1] if block.nnz == rows.shape[0] and (block.data == 1).all() else 0]
