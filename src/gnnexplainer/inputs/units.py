"""Ties together the edges that share one score: an undirected edge's two directions, and exact repeats."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from gnnexplainer.layout import EdgeType
from gnnexplainer.sets import spread


class Units(NamedTuple):
    """Numbered by their ends, so that the order of the user's edges does not matter."""

    of_edge: np.ndarray  # [E]
    edges: np.ndarray  # [E]: the edges by unit
    starts: np.ndarray  # [U + 1]: where each unit begins in `edges`
    ends: np.ndarray  # [2, U]

    def members(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each edge of some units: its unit's place in the list, and its number."""
        which, at = spread(self.starts, units)
        return which, self.edges.take(at)


def tie(
    ends: np.ndarray,
    spans: Mapping[EdgeType, slice],
    part: np.ndarray | None,
    undirected: bool | None,
    signature: Callable[[], np.ndarray | None],
) -> Units:
    """Units for edges between flat nodes.

    In a batch, `part` is each node's graph, and each graph is judged alone. `signature` gives a number
    for each edge that differs where their attributes do; parallel edges that differ stay apart.
    """
    nodes = int(ends.max(initial=0)) + 1
    family, tied = _families(ends, nodes, spans, part, undirected)
    flipped = tied & (ends[0] > ends[1])
    first, second = np.where(flipped, ends[1], ends[0]), np.where(flipped, ends[0], ends[1])
    key = ((first * nodes + second) * len(spans) + family) * 2 + flipped
    order = np.argsort(key)
    key = key[order]
    if (key[1:] == key[:-1]).any() and (marks := signature()) is not None:
        order = order[np.lexsort((marks[order], key))]
        new_key = np.append(True, key[1:] != key[:-1])
        kinds = np.cumsum(new_key | np.append(True, marks[order][1:] != marks[order][:-1]))
        rank = kinds - np.maximum.accumulate(np.where(new_key, kinds, 0))
        again = np.lexsort((rank, key >> 1))
        order, key, rank = order[again], key[again] >> 1, rank[again]
        begins = (key[1:] != key[:-1]) | (rank[1:] != rank[:-1])
    else:
        begins = (key[1:] >> 1) != (key[:-1] >> 1)
    begins = np.append(True, begins)[: len(order)]
    of_edge = np.empty(len(order), dtype=np.int32)
    of_edge[order] = np.cumsum(begins, dtype=np.int32) - 1
    starts = begins.nonzero()[0]
    leaders = order[starts]
    return Units(of_edge, order, np.append(starts, len(order)), np.stack([first[leaders], second[leaders]]))


def _families(
    ends: np.ndarray,
    nodes: int,
    spans: Mapping[EdgeType, slice],
    part: np.ndarray | None,
    undirected: bool | None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each edge, a number that its relation shares with its reverse, and whether it has one."""
    kinds, parts = list(spans), 1 if part is None else int(part.max(initial=0)) + 1
    partner = np.full((len(kinds), parts), -1)

    def digest(kind: EdgeType, reverse: bool) -> np.ndarray:
        source, destination = ends[::-1, spans[kind]] if reverse else ends[:, spans[kind]]
        hashes = (source * nodes + destination + 1).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
        hashes *= hashes | np.uint64(1)
        if part is None:
            return hashes.sum(keepdims=True)
        totals = np.zeros(parts, dtype=np.uint64)
        np.add.at(totals, part[source], hashes)
        return totals

    pairs = [
        (a, b) for a, one in enumerate(kinds) for b in range(a, len(kinds)) if one[::2] == kinds[b][::-2]
    ]
    named = {
        (a, b): f"rev_{kinds[a][1]}" == kinds[b][1] or f"rev_{kinds[b][1]}" == kinds[a][1] for a, b in pairs
    }
    for forced in {None: [False], True: [False, True], False: []}[undirected]:
        for a, b in sorted(pairs, key=lambda pair: (not named[pair], pair[0] != pair[1])):
            free = (partner[a] < 0) & (partner[b] < 0)
            if free.any():
                match = free if forced else free & (digest(kinds[a], False) == digest(kinds[b], True))
                partner[a, match], partner[b, match] = b, a

    family, tied = np.empty(ends.shape[1], dtype=np.int16), np.empty(ends.shape[1], dtype=bool)
    for number, span in enumerate(spans.values()):
        other = partner[number] if part is None else partner[number][part[ends[0, span]]]
        family[span], tied[span] = np.where(other < 0, number, np.minimum(other, number)), other >= 0
    return family, tied
