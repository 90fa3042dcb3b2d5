"""All that methods and metrics see of a model: masks in, the targets' outputs out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from gnnexplainer.explanation import Path


@dataclass(frozen=True)
class Slots:
    """Each target's own copy of each edge that can reach it. Tied edges share a slot.

    Slots are sorted by owner and then by their ends, whatever the order of the user's edges.
    """

    count: int  # T, the number of targets; one may have no slots
    owner: np.ndarray  # [S] int64 in range(T)
    unit: np.ndarray  # [S] int64: the graph's number for the tied edges
    ends: np.ndarray  # [2, S] int64: source and destination, as flat nodes of the target's own graph
    anchors: np.ndarray  # [T, 1] for nodes, [T, 2] for links, [T, 0] for graphs

    def __len__(self) -> int:
        return len(self.owner)

    def take(self, slots: np.ndarray, owner: np.ndarray, targets: np.ndarray) -> "Slots":
        """Some slots under new owners, which stand for `targets`."""
        ends, anchors = self.ends[:, slots], self.anchors[targets]
        return Slots(len(targets), owner, self.unit[slots], ends, anchors)


@dataclass(frozen=True)
class FeatureBlock:
    """The rows of one feature matrix that the targets read, each target having its own copies."""

    kind: Any  # a node type (a string), or an edge type (a tuple) for `edge_attr`
    owner: np.ndarray  # [P] int64, sorted
    key: np.ndarray  # [P] int64: names the node or edge, whatever the batch or the edge order
    values: Tensor  # [P, d]; integer columns must only ever be replaced by real values
    pool: Tensor  # [n, d]: rows of the whole data, to draw from


@dataclass(frozen=True)
class FeatureProblem:
    """The targets' outputs as a function of their features, with every slot kept."""

    blocks: Sequence[FeatureBlock]
    run: Callable[[Sequence[Tensor]], Tensor]  # a replacement for each block's values -> outputs [T, C]
    differentiable: bool  # in the floating-point blocks


class Problem(ABC):
    """Some targets of one model, each independent of the others.

    Outputs are [T, C] logits, or a regressor's values, on the model's device. The model's own
    final softmax or sigmoid is undone.
    """

    slots: Slots
    path: Path  # on "sliced" one evaluation serves all targets; on the others each runs the whole model
    full: Tensor  # the outputs on the whole graph

    @abstractmethod
    def soft(self, mask: Tensor) -> Tensor:
        """The outputs, differentiable in a mask [S] of `full`'s dtype with values in (0, 1]."""

    @abstractmethod
    def hard(self, keep: np.ndarray) -> Tensor:
        """The outputs with exactly the slots `keep` [S] (boolean) left in the graph."""

    @abstractmethod
    def restrict(self, slots: np.ndarray, owner: np.ndarray, targets: np.ndarray) -> "Problem":
        """A smaller, cheaper problem in which all other edges are deleted for good.

        Its target i is a copy of `targets[i]` (repeats are allowed), and its slot j is a copy of
        `slots[j]` that belongs to the new target `owner[j]`. Both are sorted by owner, then slot.
        """

    @abstractmethod
    def features(self) -> FeatureProblem:
        """The feature view. It costs P x d an evaluation, so restrict first."""

    @abstractmethod
    def attention(self) -> np.ndarray:
        """Each slot's attention weight [S], averaged over layers and heads; a ValueError if there is none."""

    @abstractmethod
    def embedding(self) -> Tensor:
        """[T, h]: what the model's last layer sees of each target, on the whole graph."""

    @abstractmethod
    def node_classes(self, nodes: np.ndarray) -> np.ndarray | None:
        """The class predicted for flat nodes (-1 for other types), or None if the task has none."""
