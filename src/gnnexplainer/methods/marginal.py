"""The features of the chosen subgraphs, and draws from the data to put in their place."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.methods.draws import GOLDEN, mix, target_keys, uniform
from gnnexplainer.methods.segments import Segments
from gnnexplainer.problem import FeatureBlock, Problem

# Draws come from a sample of the data with about this many values, and at least this many rows.
SAMPLE_VALUES = 2**18
SAMPLE_ROWS = 128


class Marginal:
    """One feature matrix as the targets read it, and its empirical distribution."""

    def __init__(self, block: FeatureBlock, keys: np.ndarray, seed: int) -> None:
        self.kind, self.values, self.width = block.kind, block.values, block.values.shape[1]
        self.rows = Segments(block.owner, len(keys), block.values.device)
        self._phase = uniform(mix(keys[block.owner], block.key))
        self.sample = block.pool
        count = max(SAMPLE_VALUES // self.width, SAMPLE_ROWS)
        if len(block.pool) > count:
            strata = np.arange(count)
            self.sample = self._pick((strata + uniform(strata.astype(np.uint64), seed % 2**63)) / count)
        self.sample = self.sample.to(block.values)

    def draws(self, count: int) -> Tensor:
        """[count, P]: for each draw of Z, the row of `sample` that stands in for each row of `values`."""
        positions = (self._phase + GOLDEN * np.arange(count)[:, None]) % 1
        return torch.as_tensor((positions * len(self.sample)).astype(np.int64), device=self.sample.device)

    def offsets(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """X - Z [P, d]: its mean, and its typical size. Both are exactly 0 in a constant column."""
        first = self.sample[:1].to(dtype)
        shifted = self.sample.to(dtype) - first
        mean = shifted.mean(0)
        offsets = (self.values.to(dtype) - first).sub_(mean)
        return offsets, offsets.hypot(shifted.sub_(mean).abs_().mean(0))

    def _pick(self, positions: np.ndarray) -> Tensor:
        rows = (positions * len(self.sample)).astype(np.int64)
        return self.sample.index_select(0, torch.as_tensor(rows, device=self.sample.device))


class FeatureView:
    """A problem's feature matrices: `smooth` ones have a gradient, `discrete` ones take only real values."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self._features, self.count = problem.features(), problem.slots.count
        keys = target_keys(problem.slots, seed)
        self.smooth: list[Marginal] = []
        self.discrete: list[Marginal] = []
        for block in self._features.blocks:
            if block.values.shape[1]:
                smooth = self._features.differentiable and block.values.is_floating_point()
                (self.smooth if smooth else self.discrete).append(Marginal(block, keys, seed))

    def run(self, matrices: Sequence[Marginal], values: Sequence[Tensor]) -> Tensor:
        """The outputs [T, C] with other values in some of the matrices."""
        changed = {matrix.kind: value for matrix, value in zip(matrices, values, strict=True)}
        return self._features.run([changed.get(block.kind, block.values) for block in self._features.blocks])
