"""A job, and the solver that works through it in turns.

A target's last bits depend on which others share its chunk. So a job is cut into fixed blocks, each
block always gives the same chunks, and it does not matter when or where a chunk is solved.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import RLock
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import torch

from gnnexplainer.chunks import Chunk
from gnnexplainer.explanation import Explanation, Output
from gnnexplainer.inputs.caller import Caller, Forward
from gnnexplainer.inputs.targets import Targets
from gnnexplainer.methods import Options, solve
from gnnexplainer.planning import Planner

# Starting a block costs a search for its chunks' size; joining one midway, the slicing of the chunks before.
BLOCK = 4096

# Running a model switches its mode and some flags of the whole process, so threads take turns.
ONE_AT_A_TIME = RLock()


class Setup(NamedTuple):
    """The arguments of an `Explainer`."""

    model: Any
    data: Any
    undirected: bool | None
    forward: Forward | None
    output: Output | None

    def caller(self) -> Caller:
        return Caller(self.model, self.forward)

    def planner(self) -> Planner:
        return Planner(self.caller(), self.data, self.undirected, self.output)


@dataclass(frozen=True)
class Job:
    """All that decides the result of one call."""

    setup: Setup
    targets: Targets
    labels: np.ndarray | None
    options: Options
    block: int = field(default_factory=lambda: BLOCK)

    def spans(self, wanted: np.ndarray) -> list[range]:
        """The positions `wanted` [T] (boolean) as runs, each within one block."""
        positions = wanted.nonzero()[0]
        breaks = (np.diff(positions) > 1) | (positions[1:] % self.block == 0)
        return [
            range(run[0], run[-1] + 1) for run in np.split(positions, breaks.nonzero()[0] + 1) if len(run)
        ]


class Solver:
    """Solves parts of a job. Going on from where the last turn ended costs nothing extra."""

    def __init__(self, job: Job, planner: Planner) -> None:
        self._job, self._planner = job, planner
        self._chunks: Iterator[Chunk] = iter(())
        self._ahead = range(0)  # the positions that `_chunks` has yet to cover

    @torch.inference_mode(False)
    @torch.enable_grad()
    def turn(self, span: range, seconds: float) -> list[Explanation]:
        """The explanations of a span's first targets: whole chunks, until `seconds` are spent on them."""
        job, first = self._job, span.start - span.start % self._job.block
        found: list[Explanation] = []
        with ONE_AT_A_TIME:
            if span.start not in self._ahead:
                block = slice(first, first + job.block)
                labels = None if job.labels is None else job.labels[block]
                self._chunks = self._planner.chunks(job.targets[block], labels)
            self._ahead = range(0)
            for chunk in self._chunks:
                start, stop = first + chunk.positions.start, first + chunk.positions.stop
                if stop <= span.start:
                    continue
                if not found:
                    deadline = monotonic() + seconds
                solved = chunk.explanations(solve(chunk.problem, chunk.goal, job.options), job.options)
                found += solved[max(span.start - start, 0) : span.stop - start]
                if stop >= span.stop or monotonic() >= deadline:
                    self._ahead = range(stop, first + job.block)
                    break
        return found
