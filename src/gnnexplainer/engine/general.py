"""The general path: every hard evaluation is the real model on a really pruned graph."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.estimate import edge_effects
from gnnexplainer.engine.hazards import reads_categories
from gnnexplainer.engine.replay import Replay
from gnnexplainer.engine.subject import ModelFailed, Subject
from gnnexplainer.engine.tape import widen
from gnnexplainer.explanation import Path
from gnnexplainer.problem import FeatureProblem, Problem, Slots

if TYPE_CHECKING:
    from gnnexplainer.engine.engine import Engine


class Gradients:
    """Whether a subject's tape gives usable gradients. It `escapes` if a part ran outside PyTorch."""

    def __init__(self, subject: Subject, escapes: bool) -> None:
        self._subject, self._escapes = subject, escapes
        self.feature_kinds = list(subject.graph.features() if escapes else subject.tape.features.values())

    @cached_property
    def replay(self) -> Replay:
        return Replay(self._subject.tape, features=False)

    @cached_property
    def path(self) -> Path:
        mask = self._subject.tape.full.new_full((self._subject.graph.unit_count,), 0.75, requires_grad=True)
        usable = not self._escapes and (not len(mask) or _has_gradient(lambda: self.replay(mask), [mask]))
        return "general" if usable else "deletions"

    @cached_property
    def reach_features(self) -> bool:
        tape, rows = self._subject.tape, self._subject.graph.features()
        if self._escapes or reads_categories(tape.output):
            return False
        kinds = [kind for kind in tape.features.values() if rows[kind].is_floating_point()]
        given = {kind: widen(rows[kind]).detach().requires_grad_() for kind in kinds}
        return _has_gradient(lambda: Replay(tape, True)(None, given), [*given.values()])


def _has_gradient(function: Callable[[], Tensor], inputs: list[Tensor]) -> bool:
    try:
        with torch.enable_grad():
            outputs = function()
            mix = torch.arange(1, outputs.numel() + 1, device=outputs.device).sin().view(outputs.shape)
            gradients = torch.autograd.grad((outputs * mix).nansum(), inputs, allow_unused=True)
    except (RuntimeError, ValueError):  # nothing depends on the inputs, or an operation has no derivative
        return False
    return any(gradient is not None and bool(gradient.nan_to_num().any()) for gradient in gradients)


class GeneralProblem(RecordedProblem):
    """Gradients come from a replay of the whole tape or, on the path "deletions", from an estimate."""

    def __init__(self, engine: "Engine", rows: np.ndarray, slots: Slots, path: Path) -> None:
        super().__init__(engine, rows, slots)
        self.path, self._subject = path, engine.subject
        bounds = np.searchsorted(slots.owner, np.arange(slots.count + 1))
        self._spans = [slice(*pair) for pair in pairwise(bounds)]

    def hard(self, keep: np.ndarray) -> Tensor:
        return torch.stack([self._evaluate(target, keep[span]) for target, span in enumerate(self._spans)])

    def soft(self, mask: Tensor) -> Tensor:
        outputs = [function(mask[span]) for function, span in zip(self._relaxed, self._spans, strict=True)]
        return torch.stack(outputs) + 0 * mask.sum()

    def restrict(self, slots: np.ndarray, owner: np.ndarray, targets: np.ndarray) -> Problem:
        return GeneralProblem(
            self.engine, self.rows[targets], self.slots.take(slots, owner, targets), self.path
        )

    def features(self) -> FeatureProblem:
        graph, differentiable = self._subject.graph, self.engine.gradients.reach_features
        whole = {
            kind: rows
            for kind, rows in graph.features().items()
            if kind in self.engine.gradients.feature_kinds
        }
        sources = {
            kind: [self._touched(target, kind) for target in range(self.slots.count)] for kind in whole
        }
        blocks = [
            self.block(kind, np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.concatenate(rows))
            for kind, rows in sources.items()
        ]
        replays: dict[int, Replay] = {}

        def run(values: Sequence[Tensor]) -> Tensor:
            outputs = []
            for target, row in enumerate(self.rows):
                features, keep = {}, self._units(target)
                for block, given in zip(blocks, values, strict=True):
                    at = torch.from_numpy(sources[block.kind][target]).to(given.device)
                    features[block.kind] = (
                        whole[block.kind].to(given.dtype).index_copy(0, at, given[block.owner == target])
                    )
                if not (differentiable and any(given.requires_grad for given in values)):
                    outputs.append(self._subject.outputs(keep, features)[row])
                    continue
                if target not in replays:
                    replays[target] = Replay(self._subject.record(keep), features=True)
                for kind in features.keys() & graph.spans.keys():
                    features[kind] = features[kind][keep[graph.units.of_edge[graph.spans[kind]]]]
                outputs.append(replays[target](None, features)[row])
            return torch.stack(outputs)

        return FeatureProblem(blocks, run, differentiable and self._can_record())

    def _units(self, target: int, keep: Any = slice(None)) -> np.ndarray:
        """[U]: which of the graph's units are among some of a target's slots."""
        units = np.zeros(self._subject.graph.unit_count, dtype=bool)
        units[self.slots.unit[self._spans[target]][keep]] = True
        return units

    def _evaluate(self, target: int, keep: np.ndarray) -> Tensor:
        return self._subject.outputs(self._units(target, keep))[self.rows[target]]

    def _can_record(self) -> bool:
        """Some models fail on a graph with few edges."""
        return bool(self.hard(np.ones(len(self.slots), dtype=bool)).isfinite().all())

    def _touched(self, target: int, kind: Any) -> np.ndarray:
        """The rows of a kind's features that belong to a target's edges and anchors; for a graph, all."""
        graph = self._subject.graph
        edges = graph.units.members(self.slots.unit[self._spans[target]])[1]
        if not isinstance(kind, str):
            span = graph.spans[kind]
            return np.sort(edges[(edges >= span.start) & (edges < span.stop)]) - span.start
        count = graph.layout.node_counts[kind]
        rows = np.union1d(graph.ends[:, edges], self.slots.anchors[target]) - graph.layout.node_starts[kind]
        return np.arange(count) if self._subject.task == "graph" else rows[(rows >= 0) & (rows < count)]

    @cached_property
    def _relaxed(self) -> list[Callable[[Tensor], Tensor]]:
        """For each target, its outputs as a differentiable function of its slots' masks."""
        replays: dict[bytes, Replay] = {}

        def relax(target: int, span: slice) -> Callable[[Tensor], Tensor]:
            keep, row = self._units(target), int(self.rows[target])
            try:
                if self.path == "general" and keep.tobytes() not in replays:
                    replay = (
                        self.engine.gradients.replay
                        if keep.all()
                        else Replay(self._subject.record(keep), features=False)
                    )
                    replays[keep.tobytes()] = replay
            except ModelFailed:
                pass
            if keep.tobytes() not in replays:
                ends, anchors = self.slots.ends[:, span], self.slots.anchors[target]
                whole, effects = edge_effects(lambda left: self._evaluate(target, left), ends, anchors)
                return lambda mask: whole + (mask - 1) @ effects
            replay, units = (
                replays[keep.tobytes()],
                torch.from_numpy(self.slots.unit[span]).to(self._subject.device),
            )
            return lambda mask: replay(mask.new_ones(len(keep)).index_copy(0, units, mask))[row]

        return [relax(target, span) for target, span in enumerate(self._spans)]
