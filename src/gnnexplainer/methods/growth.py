"""From scores to an order of the edges in which every beginning is a connected subgraph."""

import numpy as np

from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.segments import TIE, best_first, peak, places, starts
from gnnexplainer.problem import Slots

# Up to this size edges join one at a time; then in waves that grow with the subgraph.
ONE_BY_ONE = 32


def grow(
    slots: Slots, scores: np.ndarray, limit: int, first: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Ranks [S], and how many [T] of each target's first ranks are connected, up to `limit`.

    The subgraph starts at the anchors (a graph's at the best edge of its best component), and the best
    edge that touches it joins next. The edges left over follow by score. `first` [S] marks a connected
    subgraph that goes before all else.
    """
    order = best_first(scores if first is None else (scores + 2 * first) / 3, slots.owner)
    owner, count = slots.owner, slots.count
    graph = Neighbourhoods(slots)
    source, destination = graph.ends[:, order]
    reached = np.zeros(len(graph.owner), dtype=bool)
    reached[graph.anchors] = True
    if not graph.anchors.size and len(slots):
        part = graph.components()[source]
        weight = np.bincount(part, (scores if first is None else first)[order] ** 2)[part]
        best = (weight >= (1 - TIE) * peak(weight, owner, count)[owner]).nonzero()[0]
        reached[source[best[places(owner[best], count) == 0]]] = True

    free = np.ones(len(slots), dtype=bool)
    waves = [np.empty(0, dtype=np.int64)]
    for wave in range(limit):
        frontier = ((reached[source] | reached[destination]) & free).nonzero()[0]
        if not len(frontier):
            break
        width = int(1.1 ** min(max(wave - ONE_BY_ONE, 0), 200))
        owners = owner[frontier]
        joining = np.concatenate([frontier[:width], frontier[width:][owners[width:] != owners[:-width]]])
        reached[source[joining]] = reached[destination[joining]] = True
        free[joining] = False
        waves.append(joining)

    sequence = np.concatenate([*waves, free.nonzero()[0]])
    sequence = sequence[np.argsort(owner[sequence], kind="stable")]
    ranks = np.empty(len(slots), dtype=np.int64)
    ranks[order[sequence]] = places(owner, count)
    return ranks, np.minimum(np.diff(starts(owner[~free], count)), limit)
