"""The features of the chosen subgraphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.goal import Goal
from gnnexplainer.methods.base import Options
from gnnexplainer.methods.draws import mix, target_keys
from gnnexplainer.methods.gradients import gradient
from gnnexplainer.methods.segments import Segments
from gnnexplainer.problem import FeatureBlock, Problem


class FeatureView:
    """A problem's feature blocks, split into those that have a gradient and the rest."""

    def __init__(self, problem: Problem, goal: Goal, seed: int) -> None:
        self.features, self.goal, self.count = problem.features(), goal, problem.slots.count
        blocks, keys = self.features.blocks, target_keys(problem.slots, seed)
        self.smooth = [
            one for one in blocks if self.features.differentiable and one.values.is_floating_point()
        ]
        self.rows = {one.kind: Segments(one.owner, self.count, one.values.device) for one in blocks}
        self.keys = {one.kind: mix(keys[one.owner], one.key) for one in blocks}

    def run(self, blocks: Sequence[FeatureBlock], values: Sequence[Tensor]) -> Tensor:
        """The outputs with other values in some of the blocks."""
        changed = {block.kind: value for block, value in zip(blocks, values, strict=True)}
        return self.features.run([changed.get(block.kind, block.values) for block in self.features.blocks])

    def draw(self, block: FeatureBlock, number: int) -> Tensor:
        """Z: for each of a block's rows, a random row of the whole data."""
        rows = (mix(self.keys[block.kind], number) % np.uint64(max(len(block.pool), 1))).astype(np.int64)
        return block.pool[torch.as_tensor(rows, device=block.pool.device)].to(block.values)

    def finish(self, found: dict[Any, Tensor]) -> dict[Any, np.ndarray]:
        """Scores for all blocks."""
        for block in self.features.blocks:
            if block.kind not in found:
                total = torch.zeros(self.count, block.values.shape[1], device=block.values.device)
                base = self.goal.margin(self.run([], []))
                for number in range(8):
                    other = self.draw(block, number)
                    for column in range(block.values.shape[1]):
                        values = block.values.clone()
                        values[:, column] = other[:, column]
                        total[:, column] += (self.goal.margin(self.run([block], [values])) - base).abs()
                found[block.kind] = total
        return {
            k: (v / v.amax(1, keepdim=True).clamp(min=1e-30)).float().cpu().numpy() for k, v in found.items()
        }


def score_features(problem: Problem, goal: Goal, options: Options) -> dict[Any, np.ndarray]:
    """Each feature's gain."""
    view, found = FeatureView(problem, goal, options.seed), {}
    for step in range(8 if view.smooth else 0):
        others = [view.draw(block, step) for block in view.smooth]
        values = [
            z.lerp(b.values, (step + 0.5) / 8).requires_grad_()
            for b, z in zip(view.smooth, others, strict=True)
        ]
        slopes = gradient(goal.evidence(view.run(view.smooth, values)), values)
        for block, other, slope in zip(view.smooth, others, slopes, strict=True):
            found[block.kind] = found.get(block.kind, 0) + view.rows[block.kind].sum(
                slope * (block.values - other)
            )
    return view.finish({kind: gain.abs() for kind, gain in found.items()})
