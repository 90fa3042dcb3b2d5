"""Some targets that are solved together, and the way from their solution back to the user's edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.explanation import Check, Explanation
from gnnexplainer.goal import Goal, predict
from gnnexplainer.layout import Layout
from gnnexplainer.methods import METHODS, Options, Solution
from gnnexplainer.sets import lookup

# An explanation stores the scores of its best edges; an undirected one counts once.
MOST_SCORED = 5000
# Edges that score 0 are stored only as surroundings to draw.
MOST_SURROUNDINGS = 200


@dataclass(frozen=True)
class Chunk:
    problem: RecordedProblem
    positions: range  # their places among the targets asked for
    targets: Sequence[Any]
    layouts: Sequence[Layout]
    labels: np.ndarray | None

    @cached_property
    def goal(self) -> Goal:
        full, output = self.problem.full, self.problem.engine.subject.head.output
        broken = full.isnan().any(1) if output == "multiclass" else ~full.isfinite().all(1)
        if broken.any():
            target = f"{self.problem.engine.subject.task} {self.targets[int(broken.nonzero()[0])]}"
            raise ValueError(
                f"The model's output for {target} is NaN or infinite, so there is no prediction to explain. "
                "Check its weights, and any division by a degree of 0."
            )
        if self.labels is None:
            return Goal(output, predict(output, full), full, self.problem.empty)
        count = 2 if output == "binary" else full.shape[1]
        if (outside := self.labels[(self.labels < 0) | (self.labels >= count)]).size:
            raise ValueError(
                f"label={outside[0]} is out of range: choose from this model's 0 to {count - 1}."
            )
        return Goal(
            output,
            torch.tensor(self.labels, device=full.device),
            full,
            self.problem.empty,
        )

    def edges_of(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge of some slots: its place in `slots` [m], flat number [m] and ends [2, m]."""
        graph = self.problem.engine.subject.graph
        which, edges = graph.units.members(self.problem.slots.unit[slots])
        return which, graph.own_edges(edges), graph.own_nodes(graph.ends.take(edges, axis=1))

    def slots_of(self, target: int, edges: np.ndarray) -> np.ndarray:
        """The slots of flat edges of the chunk's `target`-th target; -1 for one that cannot reach it."""
        slots = np.arange(*np.searchsorted(self.problem.slots.owner, [target, target + 1]))
        which, known, _ = self.edges_of(slots)
        return np.append(slots[which], -1)[lookup(known, 1 << 62)(edges)]

    def explanations(self, solution: Solution, options: Options) -> list[Explanation]:
        slots, goal, subject = self.problem.slots, self.goal, self.problem.engine.subject
        most = np.where(solution.scores > 0, MOST_SCORED, MOST_SURROUNDINGS)
        stored = (solution.ranks < np.maximum(most, solution.curve_length[slots.owner])).nonzero()[0]
        which, edges, ends = self.edges_of(stored)
        order = np.argsort(slots.owner[stored][which] * subject.graph.edge_count + edges)
        slot, edges, ends = stored[which[order]], edges[order], ends.take(order, axis=1).astype(np.int32)
        bounds = np.searchsorted(slots.owner[slot], np.arange(slots.count + 1)).tolist()
        scores, ranks = solution.scores[slot].astype(np.float32), solution.ranks[slot].astype(np.int32)
        spreads, effects = (
            None if v is None else v[slot].astype(np.float32) for v in (solution.spreads, solution.effects)
        )

        types = subject.graph.edge_types
        if types is not None:
            types = types[subject.graph.units.members(slots.unit[stored])[1][order]]

        # Features that cannot reach the output score 0.
        scored = subject.graph.features() if options.features and METHODS[options.method].features else {}
        features = {kind: np.zeros((slots.count, rows.shape[1]), np.float32) for kind, rows in scored.items()}
        features.update(solution.features)
        full, labels = goal.value(goal.full).tolist(), goal.label.tolist()
        predicted = predict(goal.output, goal.full).tolist()
        embeddings = self.problem.embedding().float().cpu().numpy()

        found = []
        for i, (size, length) in enumerate(
            zip(solution.size.tolist(), solution.curve_length.tolist(), strict=True)
        ):
            own, curve = slice(bounds[i], bounds[i + 1]), solution.curve[i, :length]
            found.append(
                Explanation(
                    layout=self.layouts[i],
                    task=subject.task,
                    target=self.targets[i],
                    anchors=tuple(slots.anchors[i].tolist()),
                    label=labels[i],
                    predicted=predicted[i],
                    output=goal.output,
                    method=options.method,
                    path=self.problem.path,
                    edges=edges[own],
                    ends=ends[:, own],
                    scores=scores[own],
                    ranks=ranks[own],
                    size=size,
                    curve=curve,
                    check=Check(
                        full[i], float(curve[size]), float(solution.removed[i]), bool(solution.ok[i])
                    ),
                    embedding=embeddings[i],
                    node_features={kind: rows[i] for kind, rows in features.items() if isinstance(kind, str)},
                    edge_features={
                        kind: rows[i] for kind, rows in features.items() if not isinstance(kind, str)
                    },
                    num_features=options.num_features,
                    spreads=None if spreads is None else spreads[own],
                    effects=None if effects is None else effects[own],
                    edge_types=None if types is None else types[own],
                )
            )
        return found
