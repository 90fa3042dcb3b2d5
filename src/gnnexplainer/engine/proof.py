"""Holds replays against the real model: on the whole graph, under a random deletion, and without edges."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gnnexplainer.engine.masking import causes
from gnnexplainer.engine.program import Masks, Program
from gnnexplainer.engine.replay import Replay
from gnnexplainer.engine.slicing import Rows, cut
from gnnexplainer.engine.subject import ModelFailed, Subject
from gnnexplainer.engine.tape import in_order, widen

# The deletion keeps about this many units beyond those near the first targets, so that it is quick.
MOST_KEPT = 2_000
FEATURE_TARGETS = 64


class Proof:
    """One random deletion of a subject's edges: half of the units `near` the output rows `rows`, and most others."""

    def __init__(self, subject: Subject, rows: np.ndarray, near: np.ndarray) -> None:
        self._subject, self._rows = subject, rows[:: 1 + len(rows) // FEATURE_TARGETS]
        units = subject.graph.unit_count
        draws = np.random.default_rng(0).random(units, dtype=np.float32)
        self._keep = draws < min(0.5, MOST_KEPT / max(units, 1))
        self._keep[near] = draws[near] < 0.5
        self._keep[:1] |= not self._keep.any()
        try:
            self._outputs = subject.evaluate(self._keep)
        except ModelFailed as error:
            raise ValueError(
                f"The model fails once edges are deleted ({error.__cause__}), so no subgraph can be tested on it. "
                "Put whatever has a row for each edge into the data, under a name with 'edge' in it, and let "
                "the model take the number of nodes from x."
            ) from error.__cause__

    def refute(self, hard: Callable[[np.ndarray], Tensor], rows: np.ndarray, units: np.ndarray) -> str | None:
        """How a slice for some rows, whose slots are `units`, differs from the model; None if it does not."""
        subject, keep = self._subject, self._keep[units]
        trials = {"on the whole graph": (np.ones_like(keep), subject.tape.full)}
        trials["when edges are deleted"] = keep, self._outputs
        if not subject.empty.isnan().all():
            trials["without edges"] = np.zeros_like(keep), subject.empty
        for when, (left, real) in trials.items():
            try:
                agreed = agree(subject, hard(left), real[rows])
            except (RuntimeError, IndexError):
                agreed = False
            if not agreed:
                return f"its replay differs from it {when}"
        return None

    def follows_features(self, program: Program) -> bool:
        """Whether a program in which features vary gives what the model gives for other features."""
        subject, tape = self._subject, self._subject.tape
        choices = [
            node for node in in_order([tape.output], causes) if node.op and not node.dtype.is_floating_point
        ]
        if not tape.imports and not any(node.featured for node in choices + tape.decisions):
            return True  # they enter nothing but arithmetic that is on the tape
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
