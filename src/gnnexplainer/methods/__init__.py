"""The methods, and `solve`, which turns a problem into explanations with one of them."""

from dataclasses import replace

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods import attention, default, distance, features, grad, paper, random
from gnnexplainer.methods.base import Method, Options, Solution
from gnnexplainer.methods.effects import effects
from gnnexplainer.methods.subgraph import choose
from gnnexplainer.problem import Problem

__all__ = ["METHODS", "Options", "Solution", "solve"]

METHODS = {
    "gnnexplainer": Method(default.score_edges, features.score_features, searches=True),
    "paper": Method(paper.score_edges, paper.score_features),
    "grad": Method(grad.score_edges, grad.score_features),
    "attention": Method(attention.score_edges),
    "distance": Method(distance.score_edges),
    "random": Method(random.score_edges, random.score_features),
}


def solve(problem: Problem, goal: Goal, options: Options) -> Solution:
    """Explains every target of a problem. Gradients must be switched on."""
    method, slots = METHODS[options.method], problem.slots
    runs = np.zeros((options.repeats, len(slots)), dtype=np.float32)
    for repeat in range(options.repeats if len(slots) else 0):
        runs[repeat] = method.edges(problem, goal, replace(options, seed=options.seed + repeat))
    solution = choose(problem, goal, runs.mean(0), options.size, method.searches)
    if options.features and method.features:
        kept = (solution.ranks < solution.size[slots.owner]).nonzero()[0]
        subgraphs = problem.restrict(kept, slots.owner[kept], np.arange(slots.count))
        solution = replace(solution, features=method.features(subgraphs, goal, options))
    if options.repeats > 1:
        solution = replace(solution, spreads=runs.std(0, ddof=1))
    if options.signed:
        solution = replace(solution, effects=effects(problem, goal, solution.ranks))
    return solution
