"""The fast path: many targets' computation graphs, run as one program."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.general import GeneralProblem
from gnnexplainer.engine.hazards import reads_categories
from gnnexplainer.engine.pooling import settle
from gnnexplainer.engine.program import Masks, Program
from gnnexplainer.engine.slicing import Rows, cut
from gnnexplainer.problem import FeatureProblem, Problem, Slots

if TYPE_CHECKING:
    from gnnexplainer.engine.engine import Engine


class SlicedProblem(RecordedProblem):
    path = "sliced"

    def __init__(self, engine: "Engine", rows: np.ndarray, slots: Slots, program: Program) -> None:
        super().__init__(engine, rows, slots)
        self.program = program

    def soft(self, mask: Tensor) -> Tensor:
        outputs = self.program.run_soft(mask)
        return outputs if outputs.requires_grad or not mask.requires_grad else outputs + 0 * mask.sum()

    def hard(self, keep: np.ndarray) -> Tensor:
        return self.program.run(Masks(keep=keep))

    def restrict(self, slots: np.ndarray, owner: np.ndarray, targets: np.ndarray) -> Problem:
        # The targets' rows are apart already, so only the repeats of one target need copies.
        order = np.argsort(targets, kind="stable")
        copy = np.empty_like(order)
        copy[order] = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
        count = len(self.slots)
        program = cut(self.program, Rows(copy, targets, True), count, copy[owner] * count + slots).program
        if settled := settle(program):
            everyone, own = np.arange(len(targets)), np.arange(len(slots))
            program = cut(settled, Rows(np.zeros_like(everyone), everyone, True), len(own), own).program
        return SlicedProblem(self.engine, self.rows[targets], self.slots.take(slots, owner, targets), program)

    def features(self) -> FeatureProblem:
        whole, slots = self.engine.feature_program, self.slots
        if whole is None:
            return GeneralProblem(self.engine, self.rows, slots, "general").features()
        units = self.engine.subject.graph.unit_count
        wanted = Rows(np.arange(slots.count), self.rows, True)
        program = cut(whole, wanted, units, slots.owner * units + slots.unit).program
        blocks, orders = [], []
        for leaf in program.features:
            assert leaf.owner is not None and leaf.source is not None
            order = np.lexsort((leaf.source, leaf.owner))
            blocks.append(self.block(leaf.kind, leaf.owner[order], leaf.source[order]))
            in_place = (order[1:] > order[:-1]).all()
            orders.append(None if in_place else torch.from_numpy(np.argsort(order)).to(program.device))

        def run(values: Sequence[Tensor]) -> Tensor:
            inputs = [
                (rows if order is None else rows[order]).reshape(leaf.rows, *leaf.shape)
                for rows, order, leaf in zip(values, orders, program.features, strict=True)
            ]
            return program.run(Masks(), inputs)

        return FeatureProblem(blocks, run, not reads_categories(self.engine.subject.tape.output))
