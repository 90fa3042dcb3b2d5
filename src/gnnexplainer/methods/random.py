"""A baseline that knows nothing: uniform random scores."""

from typing import Any

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.draws import mix, slot_keys, target_keys, uniform
from gnnexplainer.problem import Problem


def score_edges(problem: Problem, goal: Goal, options: Options) -> np.ndarray:
    """A random score for each edge that can reach the target."""
    return uniform(slot_keys(problem.slots, options.seed)).astype(np.float32)


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """A random score for each feature."""
    keys = target_keys(problem.slots, options.seed)[:, None]
    return {
        block.kind: uniform(mix(keys, number), np.arange(block.values.shape[1])).astype(np.float32)
        for number, block in enumerate(problem.features().blocks)
    }
