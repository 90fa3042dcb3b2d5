"""Chooses the fastest path that agrees with the real model, and deals the targets out in problems."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from gnnexplainer.engine import probes
from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.general import GeneralProblem, Gradients
from gnnexplainer.engine.lower import Known, lower
from gnnexplainer.engine.program import Program
from gnnexplainer.engine.proof import Proof
from gnnexplainer.engine.refusals import refuse_other_graphs, refuse_other_types
from gnnexplainer.engine.rules import Unsliceable
from gnnexplainer.engine.sliced import SlicedProblem
from gnnexplainer.engine.slicing import Rows, TooLarge, cut
from gnnexplainer.engine.subject import Subject
from gnnexplainer.goal import predict
from gnnexplainer.problem import Slots

# How many numbers a problem of several targets may hold. A CPU does best near the size of its cache.
CPU_BUDGET = 16_000_000
GPU_BUDGET = 128_000_000
MOST_TARGETS = 1024
BYTES_PER_NUMBER = 16  # with its gradient and its indices


class Engine:
    """One recording of a model on a graph. `reason` says why it is not sliced, if it is not."""

    def __init__(
        self, subject: Subject, pool: Callable[[Any], Tensor] | None = None, like: "Engine | None" = None
    ) -> None:
        """`like` is an engine whose tape shares nodes with this one's."""
        self._known: tuple[Known, Known] = like._known if like else ({}, {})  # without and with features
        self.subject = subject
        self.pool = pool or subject.graph.pool  # the rows that a kind of features is drawn from
        self.reason = subject.tape.hazard
        self._program: Program | None = None
        self._proof = Proof(subject)
        if subject.rows == 1 and subject.task != "node":
            self.reason = "its targets cannot be batched"
        try:
            self._program = None if self.reason else lower(subject.tape.output, {}, self._known[0])
        except Unsliceable as error:
            self.reason = str(error)
        refuse_other_graphs(subject)
        refuse_other_types(subject)

    def problems(self, rows: np.ndarray, anchors: np.ndarray) -> Iterator[RecordedProblem]:
        """Problems for some output rows, in order."""
        done = 0
        for problem in self.sliced_problems(rows, anchors):
            done += problem.slots.count
            yield problem
        for target in range(done, len(rows)):
            units, own = np.arange(self.subject.graph.unit_count), slice(target, target + 1)
            slots = self._slots(np.zeros_like(units), units, anchors[own])
            yield GeneralProblem(self, rows[own], slots, self.gradients.path)

    def sliced_problems(self, rows: np.ndarray, anchors: np.ndarray) -> Iterator[RecordedProblem]:
        """The same, as far as each target's slice passes the proof."""
        device, units = self.subject.device, self.subject.graph.unit_count
        budget = CPU_BUDGET if device.type == "cpu" else GPU_BUDGET
        done, count = 0, MOST_TARGETS
        while done < len(rows) and self._program is not None:
            left = len(rows) - done
            count = -(-left // -(-left // count))  # even shares
            own, limit = slice(done, done + count), 2 * budget if count > 1 else _room(device)
            try:
                program, slots, cost = cut(
                    self._program, Rows(np.arange(count), rows[own], True), units, None, limit
                )
            except TooLarge as error:
                if count == 1:
                    raise _too_large(f"{self.subject.task} {rows[done]}", error.cost, limit) from None
                count = max(1, min(count // 3, count * budget // error.cost))
                continue
            owner, unit = np.divmod(slots, max(units, 1))
            problem = SlicedProblem(self, rows[own], self._slots(owner, unit, anchors[own]), program)
            if reason := self._proof.refute(problem):
                self.reason, self._program = reason, None
                return
            yield problem
            done, count = done + count, max(1, min(MOST_TARGETS, 4 * count, count * budget // max(cost, 1)))

    @cached_property
    def feature_program(self) -> Program | None:
        """The program in which features vary, if there is one and it agrees with the model."""
        try:
            program = lower(self.subject.tape.output, self.subject.tape.features, self._known[1])
        except Unsliceable:
            return None
        return program if self._proof.follows_features(program) else None

    @cached_property
    def gradients(self) -> Gradients:
        self._proof.deleted()
        return Gradients(self.subject, self._proof.escapes)

    @cached_property
    def attention(self) -> np.ndarray:
        return probes.attention(self.subject)

    @cached_property
    def embeddings(self) -> Tensor:
        return probes.embeddings(self.subject)

    @cached_property
    def classes(self) -> np.ndarray:
        return predict(self.subject.head.output, self.subject.tape.full).cpu().numpy()

    def _slots(self, owner: np.ndarray, unit: np.ndarray, anchors: np.ndarray) -> Slots:
        graph = self.subject.graph
        ends = graph.own_nodes(graph.units.ends.take(unit, axis=1))
        return Slots(len(anchors), owner, unit, ends, anchors)


def _room(device: torch.device) -> int:
    """How many numbers fit into the free memory."""
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    return free // BYTES_PER_NUMBER


def _too_large(target: str, cost: int, limit: int) -> MemoryError:
    needed, free = (numbers * BYTES_PER_NUMBER / 1e9 for numbers in (cost, limit))
    return MemoryError(
        f"Explaining {target} needs over {needed:.2g} GB, and {free:.2g} GB are free. "
        "Free some memory, or explain it on a sample of its neighbourhood."
    )
