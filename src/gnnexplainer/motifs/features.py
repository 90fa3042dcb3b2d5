"""The feature rows of the explained nodes, kept sparse so that wide ones cost little."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from gnnexplainer.layout import Layout

READ_CELLS = 2**22  # features are held densely about this many at a time


@dataclass(frozen=True)
class Features:
    """Those of one node type."""

    rows: csr_array  # [nodes, d]
    integer: bool
    ranks: np.ndarray  # [nodes]: equal rows have equal ranks, in an order that only their values decide

    @classmethod
    def read(cls, kind: str, wanted: Mapping[Layout, Sequence[int]]) -> "Features | None":
        """Those of some nodes of each graph, one after another; None if the type has no features."""
        widths = {layout.x[kind].shape[1:].numel() if kind in layout.x else 0 for layout in wanted}
        if len(widths) > 1:
            raise ValueError("The explanations' graphs have different features. Pass those of one model.")
        if not (width := widths.pop()):
            return None
        rows = vstack(list(_blocks(kind, wanted, max(1, READ_CELLS // width))), format="csr")
        return cls(rows, not any(layout.x[kind].is_floating_point() for layout in wanted), row_ranks(rows))


def row_ranks(rows: csr_array) -> np.ndarray:
    """Numbers from 0 that are equal for equal rows."""
    rows.sort_indices()
    keys = [rows.indices[a:b].tobytes() + rows.data[a:b].tobytes() for a, b in pairwise(rows.indptr)]
    return np.unique(np.array(keys, dtype=object), return_inverse=True)[1]


def _blocks(kind: str, wanted: Mapping[Layout, Sequence[int]], step: int) -> Iterator[csr_array]:
    dense: list[np.ndarray] = []
    count = 0
    for layout, numbers in wanted.items():
        for start in range(0, len(numbers), step):
            if count >= step:
                yield csr_array(np.concatenate(dense))
                dense, count = [], 0
            some = np.array(numbers[start : start + step])
            dense.append(layout.features(kind, some).reshape(len(some), -1))
            count += len(some)
    yield csr_array(np.concatenate(dense))
