"""What a method is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gnnexplainer.goal import Goal
from gnnexplainer.problem import Problem


@dataclass(frozen=True)
class Options:
    """The options of `explain` that methods read."""

    method: str = "gnnexplainer"
    size: int | None = None
    features: bool = True
    num_features: int = 5
    steps: int | None = None  # None is the method's own default
    seed: int = 0
    repeats: int = 1
    signed: bool = False


@dataclass(frozen=True)
class Solution:
    """The explanations of one problem's T targets, over its S slots."""

    scores: np.ndarray  # [S] float32 in [0, 1]
    ranks: np.ndarray  # [S]: 0, 1, 2, ... within each target; the subgraph is the ranks below `size`
    size: np.ndarray  # [T]
    curve: np.ndarray  # [T, K + 1]: the goal's value on the first 0 to K ranks alone
    curve_length: np.ndarray  # [T]: how many of those are filled, at least size + 1
    removed: np.ndarray  # [T]: the goal's value without the subgraph
    ok: np.ndarray  # [T] bool
    features: Mapping[Any, np.ndarray] = field(default_factory=dict)  # [T, d] for each block's kind
    spreads: np.ndarray | None = None  # [S]
    effects: np.ndarray | None = None  # [S]


# Scores [S] in [0, 1] for a problem's slots.
EdgeScorer = Callable[[Problem, Goal, Options], np.ndarray]
# Scores [T, d] in [0, 1] by kind of feature, for a problem that holds only the chosen subgraphs.
FeatureScorer = Callable[[Problem, Goal, Options], dict[Any, np.ndarray]]


@dataclass(frozen=True)
class Method:
    """One way to score edges and features. All methods share the step from scores to a subgraph."""

    edges: EdgeScorer
    features: FeatureScorer | None = None
    searches: bool = False  # whether to look for another subgraph where the best-scored one fails
