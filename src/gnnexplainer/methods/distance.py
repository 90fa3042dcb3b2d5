"""A baseline that never asks the model: the nearer an edge is to the target, the higher its score."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.segments import local_nodes, peak
from gnnexplainer.problem import Problem


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """1 / (the sum of the hops to an edge's two ends). For a graph, hops count from its highest degree."""
    slots = problem.slots
    ends, anchors, owner = local_nodes(slots)
    if not anchors.size:
        degree = np.bincount(ends.ravel())
        anchors = (degree == peak(degree, owner, slots.count)[owner]).nonzero()[0]
    graph = coo_array((np.ones(len(slots)), tuple(ends.astype(np.int32))), shape=(len(owner), len(owner)))
    hops = dijkstra(graph.tocsr(), directed=False, indices=anchors.ravel(), unweighted=True, min_only=True)
    return (1 / np.maximum(hops[ends].sum(0), 1)).astype(np.float32)
