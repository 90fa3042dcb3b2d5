"""Chooses the fastest path that agrees with the real model, and deals the targets out in problems."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from gnnexplainer.engine import probes
from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.general import GeneralProblem
from gnnexplainer.engine.lower import lower
from gnnexplainer.engine.program import Masks, Program
from gnnexplainer.engine.proof import Deletion, agree, thin_out
from gnnexplainer.engine.replay import Replay
from gnnexplainer.engine.rules import Unsliceable
from gnnexplainer.engine.segments import Segment
from gnnexplainer.engine.sliced import SlicedProblem
from gnnexplainer.engine.slicing import Rows, TooLarge, cut
from gnnexplainer.engine.subject import ModelFailed, Subject
from gnnexplainer.engine.tape import ancestors
from gnnexplainer.explanation import Path
from gnnexplainer.problem import Slots

# How many numbers a problem of several targets may hold. A CPU does best near the size of its cache.
BUDGET = {"cpu": 16_000_000, "cuda": 400_000_000}
MOST_TARGETS = 1024
BYTES_PER_NUMBER = 16  # with its gradient and its indices


class Engine:
    """One recording of a model on a graph. `reason` says why it is not sliced, if it is not."""

    def __init__(self, subject: Subject, pool: Callable[[Any], Tensor] | None = None) -> None:
        self.subject = subject
        self.pool = pool or subject.graph.pool  # the rows that a kind of features is drawn from
        self.classes: np.ndarray | None = None
        self.reason: str | None = None
        self._program: Program | None = None
        self._deletion: Deletion | None = None
        self._evaluated: dict[bytes, Tensor] = {}
        try:
            if any(node.masked for node in subject.tape.decisions):
                self.reason = "its control flow depends on the edges"
            elif subject.rows == 1 and subject.task != "node":
                self.reason = "its targets cannot be batched"
            else:
                self._program = lower(subject.tape.output, {})
        except Unsliceable as error:
            self.reason = str(error)
        self._refuse_own_graph()

    def problems(self, rows: np.ndarray, anchors: np.ndarray) -> Iterator[RecordedProblem]:
        """Problems for some output rows, in order. Each sliced target has passed the proof."""
        done = 0
        for problem in self.sliced_problems(rows, anchors):
            done += problem.slots.count
            yield problem
        units = np.arange(self.subject.graph.unit_count if done < len(rows) else 0)
        for target in range(done, len(rows)):
            slots = self._slots(np.zeros_like(units), units, anchors[target : target + 1])
            yield GeneralProblem(self, rows[target : target + 1], slots, self._general_path)

    def sliced_problems(self, rows: np.ndarray, anchors: np.ndarray) -> Iterator[RecordedProblem]:
        """The same, but stopping where the sliced path ends."""
        budget, units = BUDGET.get(self.subject.device.type, BUDGET["cpu"]), self.subject.graph.unit_count
        done, count = 0, MOST_TARGETS
        while done < len(rows) and self._program is not None:
            left = len(rows) - done
            count = -(-left // -(-left // count))  # even shares
            span = slice(done, done + count)
            limit = 2 * budget if count > 1 else _free_bytes(self.subject.device) / BYTES_PER_NUMBER
            try:
                program, slots, cost = cut(
                    self._program, Rows(np.arange(count), rows[span], True), units, None, limit
                )
            except TooLarge as error:
                if count == 1:
                    raise MemoryError(
                        f"Explaining {self.subject.task} {rows[done]} needs over {error.cost * BYTES_PER_NUMBER / 1e9:.2g} "
                        f"GB, and {limit * BYTES_PER_NUMBER / 1e9:.2g} GB are free. Free some memory, or explain it on "
                        "a sample of its neighbourhood."
                    ) from None
                count = max(1, min(count // 3, count * budget // error.cost))
                continue
            owner, unit = np.divmod(slots, max(units, 1))
            problem = SlicedProblem(self, rows[span], self._slots(owner, unit, anchors[span]), program)
            if not self._prove(problem):
                self._program = None
                return
            yield problem
            done, count = done + count, max(1, min(MOST_TARGETS, 4 * count, count * budget // max(cost, 1)))

    def outputs(self, keep: np.ndarray, features: Mapping[Any, Tensor] | None = None) -> Tensor:
        """The real model's logits with only the units `keep`; NaN if it cannot run on so few."""
        key = b"" if features else np.packbits(keep).tobytes() + b"."
        if not features and keep.all():
            return self.subject.tape.full
        if key not in self._evaluated or features:
            if len(self._evaluated) * self.subject.tape.full.numel() > BUDGET["cpu"]:
                self._evaluated.clear()
            try:
                self._evaluated[key] = self.subject.evaluate(keep, features)
            except ModelFailed:
                self._evaluated[key] = torch.full_like(self.subject.tape.full, torch.nan)
        return self._evaluated[key]

    @cached_property
    def empty(self) -> Tensor:
        """The real model's logits with no edge at all."""
        return self.outputs(np.zeros(self.subject.graph.unit_count, dtype=bool))

    @cached_property
    def attention(self) -> np.ndarray:
        return probes.attention(self.subject)

    @cached_property
    def embeddings(self) -> Tensor:
        return probes.embeddings(self.subject)

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.subject.tape, features=False)

    @cached_property
    def feature_kinds(self) -> list[Any]:
        """The features that the model may read."""
        subject = self.subject
        return list(subject.graph.features() if self._escapes else subject.tape.features.values())

    @cached_property
    def feature_program(self) -> Program | None:
        """The program in which features vary, if there is one and it agrees with the model."""
        tape, graph, deletion = self.subject.tape, self.subject.graph, self._deletion
        assert deletion is not None
        try:
            program = lower(tape.output, tape.features)
        except Unsliceable:
            return None
        if not tape.imports and not any(node.featured for node in self._choices):
            return program
        # The features decide something discrete, or leave PyTorch: see whether the program follows.
        moved = {kind: rows.roll(1, 0) for kind, rows in graph.features().items()}
        wanted, kept = Rows(np.zeros_like(deletion.rows), deletion.rows, False), deletion.keep.nonzero()[0]
        sliced = cut(program, wanted, graph.unit_count, kept).program
        inputs = [moved[leaf.kind][leaf.source].reshape(leaf.rows, *leaf.shape) for leaf in sliced.features]
        inputs = [rows.to(tape.full.dtype) if rows.is_floating_point() else rows for rows in inputs]
        real = self.outputs(deletion.keep, moved)[deletion.rows]
        return program if self.agree(sliced.run(Masks(), inputs), real) else None

    @cached_property
    def has_feature_gradients(self) -> bool:
        tape, rows = self.subject.tape, self.subject.graph.features()
        given = {
            k: rows[k].to(tape.full.dtype).clone().requires_grad_()
            for k in tape.features.values()
            if rows[k].is_floating_point()
        }
        return not self._escapes and _has_gradient(
            lambda: Replay(tape, True)(None, given), list(given.values())
        )

    @cached_property
    def _choices(self) -> list[Any]:
        """The integer values on the tape."""
        nodes = ancestors(self.subject.tape.output)
        nodes += [choice for node in nodes if type(node.op) is Segment for choice in node.op.chosen]
        return [
            *(node for node in nodes if not node.dtype.is_floating_point and node.op),
            *self.subject.tape.decisions,
        ]

    @cached_property
    def _escapes(self) -> bool:
        """Whether the tape misses a part of the computation, which ran outside PyTorch."""
        subject, tape = self.subject, self.subject.tape
        if tape.output.through(("reshape", "logits", "_to_copy")).op is None:
            return True
        if not tape.imports:
            return False
        keep = thin_out(subject.graph.unit_count, np.empty(0, dtype=np.int64))
        moved = {
            kind: rows.roll(1, 0)
            for kind, rows in subject.graph.features().items()
            if rows.is_floating_point()
        }
        try:
            replayed = Replay(tape, True)(torch.from_numpy(keep).to(tape.full), moved)
        except RuntimeError:
            return True
        return not self.agree(replayed, self.outputs(keep, moved))

    @cached_property
    def _general_path(self) -> Path:
        mask = self.subject.tape.full.new_full((self.subject.graph.unit_count,), 0.75, requires_grad=True)
        usable = not self._escapes and (not len(mask) or _has_gradient(lambda: self.replay(mask), [mask]))
        return "general" if usable else "deletions"

    def _slots(self, owner: np.ndarray, unit: np.ndarray, anchors: np.ndarray) -> Slots:
        graph = self.subject.graph
        ends = graph.own_nodes(graph.units.ends.take(unit, axis=1))
        return Slots(len(anchors), owner, unit, ends, anchors, np.zeros(len(anchors), dtype=np.int64))

    def _prove(self, problem: SlicedProblem) -> bool:
        """Holds each target's slice against the model: on the whole graph, a random part, and none."""
        if self._deletion is None:
            keep = thin_out(self.subject.graph.unit_count, problem.slots.unit)
            self._deletion = Deletion(keep, self.outputs(keep), problem.rows[:: 1 + len(problem.rows) // 64])
        keep = self._deletion.keep[problem.slots.unit]
        trials = {"on the whole graph": (np.ones_like(keep), self.subject.tape.full)}
        trials["when edges are deleted"] = keep, self._deletion.outputs
        if not self.empty.isnan().all():
            trials["without edges"] = np.zeros_like(keep), self.empty
        for when, (left, real) in trials.items():
            try:
                agreed = self.agree(problem.hard(left), real[problem.rows])
            except (RuntimeError, IndexError):
                agreed = False
            if not agreed:
                self.reason = f"its replay differs from it {when}"
                return False
        return True

    def agree(self, replayed: Tensor, real: Tensor) -> bool:
        """Whether two sets of logits are equal but for the model's rounding."""
        return agree(replayed, real, self.subject.head.squash, self._precision)

    @cached_property
    def _precision(self) -> float:
        types = {node.dtype for node in ancestors(self.subject.tape.output) if node.dtype.is_floating_point}
        return max(torch.finfo(dtype).eps for dtype in types)

    def _refuse_own_graph(self) -> None:
        tape = self.subject.tape
        if tape.output.masked or not self.subject.graph.edge_count:
            return
        segments = [node.op for node in ancestors(tape.output) if type(node.op) is Segment]
        if any(tape.inputs.isdisjoint(ancestors(*op.chosen)) for op in segments) and self.agree(
            self.empty, tape.full
        ):
            raise ValueError(
                "The model passes messages over a graph of its own, not over the edges of this data, so deleting "
                "those changes nothing. Clear its stored graph, or hand it data.edge_index through forward=."
            )


def _has_gradient(function: Callable[[], Tensor], inputs: list[Tensor]) -> bool:
    try:
        with torch.enable_grad():
            outputs = function()
            mix = torch.arange(1, outputs.numel() + 1, device=outputs.device).sin().view(outputs.shape)
            gradients = torch.autograd.grad((outputs * mix).nansum(), inputs, allow_unused=True)
    except (RuntimeError, ValueError):  # nothing depends on the inputs, or an operation has no derivative
        return False
    return any(gradient is not None and bool(gradient.nan_to_num().any()) for gradient in gradients)


def _free_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
