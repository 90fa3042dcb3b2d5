"""A baseline that never asks the model: the nearer an edge is to the target, the higher its score."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.neighbourhoods import Neighbourhoods
from gnnexplainer.methods.segments import peak
from gnnexplainer.problem import Problem


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """1 / (the sum of the hops to an edge's two ends). For a graph, hops count from its highest degree."""
    graph = Neighbourhoods(problem.slots)
    centres = graph.anchors.ravel()
    if not len(centres):
        degrees = graph.degrees()
        centres = (degrees == peak(degrees, graph.owner, problem.slots.count)[graph.owner]).nonzero()[0]
    hops = dijkstra(graph.adjacency(), directed=False, indices=centres, unweighted=True, min_only=True)
    return (1 / np.maximum(hops[graph.ends].sum(0), 1)).astype(np.float32)
