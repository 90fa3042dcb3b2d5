"""What the sliced and the general problem share."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from gnnexplainer.engine.tape import widen
from gnnexplainer.problem import FeatureBlock, Problem, Slots

if TYPE_CHECKING:
    from gnnexplainer.engine.engine import Engine


class RecordedProblem(Problem):
    """Targets that are the output rows `rows` of an engine's recording."""

    def __init__(self, engine: "Engine", rows: np.ndarray, slots: Slots) -> None:
        self.engine, self.rows, self.slots = engine, rows, slots

    @cached_property
    def full(self) -> Tensor:  # type: ignore[override]
        return self.engine.subject.tape.full[self.rows]

    @cached_property
    def empty(self) -> Tensor:
        """The outputs with no edge at all."""
        return self.hard(np.zeros(len(self.slots), dtype=bool))

    def attention(self) -> np.ndarray:
        return self.engine.attention[self.slots.unit]

    def embedding(self) -> Tensor:
        return self.engine.embeddings[self.rows]

    def node_classes(self, nodes: np.ndarray) -> np.ndarray | None:
        subject = self.engine.subject
        if subject.task != "node" or subject.head.output == "regression":
            return None
        rows = nodes - subject.graph.layout.node_starts[subject.kind]
        inside = (rows >= 0) & (rows < subject.rows)
        return np.where(inside, self.engine.classes[np.where(inside, rows, 0)], -1)

    def block(self, kind: Any, owner: np.ndarray, source: np.ndarray) -> FeatureBlock:
        """Rows `source` of a kind's features, for their owners."""
        graph = self.engine.subject.graph
        if isinstance(kind, str):
            key = graph.own_nodes(source + graph.layout.node_starts[kind])
        else:
            first, second = graph.own_nodes(graph.ends[:, source + graph.layout.edge_starts[kind]])
            key = (first << 31) + second
        return FeatureBlock(
            kind, owner, key, widen(graph.features()[kind][source]), widen(self.engine.pool(kind))
        )
