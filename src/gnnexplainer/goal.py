"""What is being explained: one class or column of each target's output."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gnnexplainer.explanation import Output

# A regressor's prediction is kept if the subgraph gives all but this share of what edges add to it.
REGRESSION_TOLERANCE = 0.1


@dataclass(frozen=True)
class Goal:
    """Reads outputs [T, C] for the targets' labels. Every method returns [T]."""

    output: Output
    label: Tensor  # [T] int64
    full: Tensor  # [T, C]: the outputs on the whole graph
    empty: Tensor  # [T, C]: the outputs with no edge at all

    def take(self, targets: np.ndarray) -> "Goal":
        """The goal of some of the targets."""
        index = torch.as_tensor(targets, device=self.label.device)
        return Goal(self.output, self.label[index], self.full[index], self.empty[index])

    def margin(self, outputs: Tensor) -> Tensor:
        """The log-odds of the label, which do not saturate; a regressor's value."""
        outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
        if self.output == "binary":
            return outputs[:, 0] * (2 * self.label - 1)
        column = self.label[:, None]
        own = outputs.gather(1, column)[:, 0]
        if self.output == "multiclass":
            return own - outputs.scatter(1, column, -torch.inf).logsumexp(1)
        return own

    def value(self, outputs: Tensor) -> Tensor:
        """The label's probability; a regressor's value."""
        margin = self.margin(outputs)
        return margin if self.output == "regression" else margin.sigmoid()

    def log_likelihood(self, outputs: Tensor) -> Tensor:
        """log P(Y = label); for a regressor, minus the squared error in units of `scale`."""
        margin = self.margin(outputs)
        if self.output == "regression":
            return -(((margin - self.margin(self.full)) / self.scale) ** 2)
        return logsigmoid(margin * self.side)

    def evidence(self, outputs: Tensor) -> Tensor:
        """The margin, turned so that more of it speaks for what is being explained."""
        margin = self.margin(outputs)
        return margin if self.output in ("multiclass", "binary") else margin * self.side

    def support(self, outputs: Tensor) -> Tensor:
        """Rises with `log_likelihood`, but never saturates."""
        if self.output == "regression":
            return -(self.margin(outputs) - self.margin(self.full)).abs()
        return self.evidence(outputs)

    def holds(self, outputs: Tensor) -> Tensor:
        """Whether the outputs still make the prediction that is being explained."""
        return self._agrees(outputs) & ~outputs.isnan().any(1)

    def _agrees(self, outputs: Tensor) -> Tensor:
        if self.output == "multiclass":
            return outputs.argmax(1) == self.label
        margin, full = self.margin(outputs), self.margin(self.full)
        if self.output == "regression":
            return (margin - full).abs() <= REGRESSION_TOLERANCE * self.scale
        return (outputs[:, 0] > 0) == self.label if self.output == "binary" else (margin > 0) == (full > 0)

    @cached_property
    def side(self) -> Tensor:
        """-1 where a multi-label column is off or edges lower a regressor's value, else 1."""
        full = self.margin(self.full)
        if self.output == "regression":
            return torch.where(full >= self.margin(self.empty), 1, -1).to(full)
        return torch.where(full > 0, 1, -1).to(full) if self.output == "multilabel" else torch.ones_like(full)

    @cached_property
    def scale(self) -> Tensor:
        """How far all edges together move the margin: a unit for it, always above 0."""
        full = self.margin(self.full)
        return ((full - self.margin(self.empty)).abs() + 1e-3 * full.abs()).nan_to_num(1.0).clamp(min=1e-30)


def predict(output: Output, outputs: Tensor) -> Tensor:
    """The label [T] that is explained when the user names none."""
    if output == "binary":
        return (outputs[:, 0] > 0).long()
    return outputs.new_zeros(len(outputs), dtype=torch.long) if output == "regression" else outputs.argmax(1)
