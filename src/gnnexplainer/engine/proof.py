"""Holds replays against the real model: on the whole graph, under a random deletion, and without edges."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.masking import causes
from gnnexplainer.engine.program import Masks, Program
from gnnexplainer.engine.replay import Replay
from gnnexplainer.engine.slicing import Rows, cut
from gnnexplainer.engine.subject import ModelFailed, Subject
from gnnexplainer.engine.tape import in_order, widen

# A deletion keeps half of the edges, but no more than about this many, so that it is quick.
MOST_KEPT = 10_000
FEATURE_TARGETS = 64


class Proof:
    """The trials that a subject's slices must pass."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._rows = self._near = np.empty(0, dtype=np.int64)  # the first targets, and their units
        self._deleted: Tensor | None = None
        # Most models give the same on a graph that is cropped to the edges left, which is far cheaper.
        self._crops = subject.task != "graph" and subject.graph.can_be_cropped

    def refute(self, problem: RecordedProblem) -> str | None:
        """How a problem differs from the model; None if it does not."""
        subject, rows, units = self._subject, problem.rows, problem.slots.unit
        if not len(self._rows):
            self._rows, self._near = rows[:: 1 + len(rows) // FEATURE_TARGETS], units
        try:
            if not agree(subject, problem.hard(np.ones(len(units), dtype=bool)), problem.full):
                return "its replay differs from it on the whole graph"
        except (RuntimeError, IndexError) as error:
            return f"its replay fails: {error}"
        self._crops = self._crops and self._holds_when_cropped(problem)
        if self._crops:
            return None
        if not agree(subject, problem.hard(self._keep[units]), self.deleted()[rows]):
            return "its replay differs from it when edges are deleted"
        if not subject.empty.isnan().all() and not agree(subject, problem.empty, subject.empty[rows]):
            return "its replay differs from it without edges"
        return None

    def deleted(self) -> Tensor:
        """The model's logits under a random deletion; a ValueError if it cannot run so."""
        try:
            if self._deleted is None:
                self._deleted = self._subject.evaluate(self._keep)
            return self._deleted
        except ModelFailed as error:
            raise ValueError(
                f"The model fails once edges are deleted ({error.__cause__!r}), so no subgraph can be tested "
                "on it. Put whatever has a row for each edge into the data, under a name with 'edge' in it, "
                "and let the model itself count the nodes of x, add its self-loops and number its edges."
            ) from error.__cause__

    @cached_property
    def _keep(self) -> np.ndarray:
        keep = _toss(np.arange(self._subject.graph.unit_count))
        keep[self._near] = _toss(self._near)
        keep[:1] |= not keep.any()
        return keep

    def _holds_when_cropped(self, problem: RecordedProblem) -> bool:
        subject, slots = self._subject, problem.slots
        keep = _toss(slots.unit)
        try:
            return all(
                agree(subject, replayed, subject.evaluate_around(slots.anchors, np.unique(units)))
                for replayed, units in (
                    (problem.hard(keep), slots.unit[keep]),
                    (problem.empty, slots.unit[:0]),
                )
            )
        except (ModelFailed, RuntimeError, IndexError):  # it knows the nodes by their numbers
            return False

    def follows_features(self, program: Program) -> bool:
        """Whether a program in which features vary gives what the model gives for other features."""
        subject, tape = self._subject, self._subject.tape
        choices = [
            node for node in in_order([tape.output], causes) if node.op and not node.dtype.is_floating_point
        ]
        if not tape.imports and not any(node.featured for node in choices + tape.decisions):
            return True  # they enter nothing but arithmetic that is on the tape
        if self.escapes:
            return False
        wanted = Rows(np.zeros_like(self._rows), self._rows, False)
        sliced = cut(program, wanted, len(self._keep), self._keep.nonzero()[0]).program
        moved = self._moved_features()
        inputs = [moved[leaf.kind][leaf.source].reshape(leaf.rows, *leaf.shape) for leaf in sliced.features]
        return agree(subject, sliced.run(Masks(), inputs), subject.outputs(self._keep, moved)[self._rows])

    @cached_property
    def escapes(self) -> bool:
        """Whether the tape misses a part of the computation, which ran outside PyTorch."""
        subject, tape = self._subject, self._subject.tape
        if not tape.imports:
            return tape.output.through(("reshape", "logits", "_to_copy")).op is None
        moved = {kind: rows for kind, rows in self._moved_features().items() if rows.is_floating_point()}
        try:
            replayed = Replay(tape, True)(torch.from_numpy(self._keep).to(tape.full), moved)
        except RuntimeError:
            return True
        return not agree(subject, replayed, subject.outputs(self._keep, moved))

    def _moved_features(self) -> dict[Any, Tensor]:
        return {kind: widen(rows.roll(1, 0)) for kind, rows in self._subject.graph.features().items()}


def _toss(units: np.ndarray) -> np.ndarray:
    """Whether each unit survives the random deletion, the same wherever it appears in the list."""
    mixed = (units + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    draws = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(40)
    return draws < min(0.5, MOST_KEPT / max(len(units), 1)) * (1 << 24)


def agree(subject: Subject, replayed: Tensor, real: Tensor) -> bool:
    """Whether two sets of a subject's logits differ by no more than its rounding."""
    squash, precision = subject.head.squash, subject.tape.precision
    if squash != "none":  # the model's probabilities have lost the rest
        floor = float(np.log(max(precision**4, 1e-30)))
        logs = (t.log_softmax(1) if squash == "softmax" else logsigmoid(t) for t in (replayed, real))
        replayed, real = (t.clamp(min=floor) for t in logs)
    size = real.nan_to_num(0, 0, 0).abs()
    scale = size.amax(1, keepdim=True) + size.mean() + (squash != "none")
    tolerance = np.clip(400 * precision, 1e-10, max(8 * precision, 1e-3))
    close = (replayed - real).abs() <= tolerance * scale
    return bool((close | (replayed == real) | (replayed.isnan() & real.isnan())).all())
