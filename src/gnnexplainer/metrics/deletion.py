"""Metrics that delete edges and ask the model again. Features stay as they are.

Each takes a `gx.Explainer` on the model and data that were explained, and the explanations.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gnnexplainer.explanation import Explanation
from gnnexplainer.goal import Goal
from gnnexplainer.problem import Problem

if TYPE_CHECKING:
    from gnnexplainer.explainer import Explainer

Found = Explanation | Sequence[Explanation]
Measure = Literal["change", "drop", "flip"]
_UNRANKED = np.iinfo(np.int64).max


class Fidelity(NamedTuple):
    """One value for each target."""

    plus: np.ndarray  # [T]: the effect of deleting the subgraph; higher is better
    minus: np.ndarray  # [T]: the effect of deleting all else; lower is better


class FidelityCurves(NamedTuple):
    """One row for each target, and one column for each size."""

    sizes: np.ndarray  # [K]
    plus: np.ndarray  # [T, K]
    minus: np.ndarray  # [T, K]


def fidelity(
    explainer: "Explainer", found: Found, *, size: int | None = None, measure: Measure = "change"
) -> Fidelity:
    """Fidelity+ and Fidelity- of each explanation's subgraph, or of its first `size` edges.

    `measure` is the absolute "change" of the class's probability, its signed "drop", or 1 where the
    prediction would "flip". For a regressor the first two are both the absolute change of its value.
    """
    curves = _curves(explainer, found, [size], measure)
    return Fidelity(curves[0, :, 0], curves[1, :, 0])


def fidelity_curves(
    explainer: "Explainer", found: Found, *, sizes: Iterable[int] = range(21), measure: Measure = "change"
) -> FidelityCurves:
    """`fidelity` at each of several sizes."""
    chosen = list(sizes)
    if not chosen:
        raise ValueError("sizes is empty: name at least one size.")
    return FidelityCurves(np.array(chosen), *_curves(explainer, found, chosen, measure))


def robust_fidelity(
    explainer: "Explainer",
    found: Found,
    *,
    alpha_plus: float = 0.1,
    alpha_minus: float = 0.9,
    samples: int = 50,
    seed: int = 0,
    size: int | None = None,
    measure: Measure = "drop",
) -> Fidelity:
    """Fidelity on graphs that stay near the real one (Zheng et al., 2024), averaged over `samples` draws.

    Fidelity+ deletes each edge of the subgraph with probability `alpha_plus`. Fidelity- keeps the
    subgraph, and each other edge with probability `alpha_minus`. At 1 and 0 they equal `fidelity`.
    """
    if not (0 <= alpha_plus <= 1 and 0 <= alpha_minus <= 1 and samples >= 1):
        raise ValueError("alpha_plus and alpha_minus must be from 0 to 1, and samples at least 1.")
    parts = []
    for trial in _trials(explainer, found):
        inside = trial.subgraph(size)
        # Each target draws from its own stream, so its result does not depend on the other targets.
        streams = [(np.random.default_rng(seed), count) for count in trial.count(np.ones_like(inside))]
        total = np.zeros((2, len(streams)))
        for _ in range(samples):
            draws = np.concatenate([stream.random(count) for stream, count in streams])
            total[0] += trial.effect(~inside | (draws >= alpha_plus), measure)
            total[1] += trial.effect(inside | (draws < alpha_minus), measure)
        parts.append(total / samples)
    return Fidelity(*np.concatenate(parts, axis=1))


def characterization_score(plus: ArrayLike, minus: ArrayLike, *, weight: float = 0.5) -> np.ndarray:
    """The harmonic mean of Fidelity+ and 1 - Fidelity- (Amara et al., 2022), `weight` going to the first."""
    necessary, sufficient = np.asarray(plus, dtype=float), 1 - np.asarray(minus, dtype=float)
    if not all(np.all((value >= 0) & (value <= 1)) for value in (necessary, sufficient, weight)):
        raise ValueError(
            'The fidelities and the weight must be from 0 to 1. For a regressor use measure="flip".'
        )
    below = weight * sufficient + (1 - weight) * necessary
    # Where both terms vanish the score is 0, unless all the weight is on the side that is not 0.
    limit = np.asarray(weight * necessary + (1 - weight) * sufficient)
    return np.divide(necessary * sufficient, below, out=limit, where=below > 0)


def unfaithfulness(explainer: "Explainer", found: Found, *, size: int | None = None) -> np.ndarray:
    """1 - exp(-KL) [T] between the predictions on the whole graph and on the subgraph (Agarwal et al., 2023).

    A multi-label output counts with its explained column. A regressor's value is taken as the mean of a
    Gaussian whose standard deviation is the effect of all edges together.
    """
    divergences = [
        _divergence(trial.goal, trial.problem.hard(trial.subgraph(size))).cpu().numpy()
        for trial in _trials(explainer, found)
    ]
    return -np.expm1(-np.concatenate(divergences).clip(min=0))


def sparsity(explainer: "Explainer", found: Found) -> np.ndarray:
    """The share [T] of the edges that can reach a target which its subgraph leaves out; 1 if none can."""
    shares = []
    for trial in _trials(explainer, found):
        inside = trial.subgraph(None)
        shares.append(1 - trial.count(inside) / trial.count(np.ones_like(inside)).clip(min=1))
    return np.concatenate(shares)


@dataclass(frozen=True)
class _Trial:
    """Some explanations, laid over the slots of their targets' problem."""

    problem: Problem
    goal: Goal
    ranks: np.ndarray  # [S]
    sizes: np.ndarray  # [T]

    def subgraph(self, size: int | None) -> np.ndarray:
        if size is not None and size < 0:
            raise ValueError(f"A size is a number of edges, 0 or more, not {size}.")
        return self.ranks < (self.sizes[self.problem.slots.owner] if size is None else size)

    def count(self, slots: np.ndarray) -> np.ndarray:
        return np.bincount(self.problem.slots.owner[slots], minlength=len(self.sizes))

    def effect(self, keep: np.ndarray, measure: Measure) -> np.ndarray:
        """What keeping these slots alone does to each target's prediction."""
        if measure not in get_args(Measure):
            raise ValueError(f"measure must be one of {get_args(Measure)}, not {measure!r}.")
        goal, outputs = self.goal, self.problem.hard(keep)
        if measure == "flip":
            effect = goal.holds(outputs) != goal.holds(goal.full)
        else:
            drop = (goal.value(goal.full) - goal.value(outputs)) * goal.side
            effect = drop if measure == "drop" and goal.output != "regression" else drop.abs()
        return effect.double().cpu().numpy()


def _trials(explainer: "Explainer", found: Found) -> Iterator[_Trial]:
    from gnnexplainer.explainer import Explainer, targets_of

    if not isinstance(explainer, Explainer):
        raise TypeError(f"Pass gx.Explainer(model, data) first, not a {type(explainer).__name__}.")
    items = [found] if isinstance(found, Explanation) else list(found)
    if not items:
        raise ValueError("There are no explanations to judge.")
    for chunk in explainer.chunks(**targets_of(items), label=[e.label for e in items]):
        mine = [items[position] for position in chunk.positions]
        ranks = np.full(len(chunk.problem.slots), _UNRANKED)
        for i, e in enumerate(mine):
            if e.layout.edge_counts != chunk.layouts[i].edge_counts or e.output != chunk.goal.output:
                raise ValueError(
                    f"The explanation of {e.title} is of another graph or kind of output. Give the Explainer "
                    "the model, data and options that it was made with."
                )
            slots = chunk.slots_of(i, e.edges)
            slots, own = slots[slots >= 0], e.ranks[slots >= 0]
            ranks[slots] = own
            if (ranks[slots] != own).any():
                raise ValueError(
                    "These explanations tell directions apart: give the Explainer undirected=False."
                )
        yield _Trial(chunk.problem, chunk.goal, ranks, np.array([e.size for e in mine]))


def _curves(
    explainer: "Explainer", found: Found, sizes: Sequence[int | None], measure: Measure
) -> np.ndarray:
    """[2, T, K]: the effects of deleting the subgraphs of each size, and of keeping them alone."""
    parts = [
        [
            [trial.effect(~inside, measure), trial.effect(inside, measure)]
            for inside in map(trial.subgraph, sizes)
        ]
        for trial in _trials(explainer, found)
    ]
    return np.concatenate(parts, axis=2).transpose(1, 2, 0)


def _divergence(goal: Goal, outputs: Tensor) -> Tensor:
    if goal.output == "regression":
        return -goal.log_likelihood(outputs).double() / 2
    logits = [goal.full, outputs]
    if goal.output != "multiclass":
        logits = [
            torch.stack([margin, torch.zeros_like(margin)], dim=1) for margin in map(goal.margin, logits)
        ]
    full, kept = (each.double().log_softmax(1) for each in logits)
    return torch.where(full.isfinite(), full.exp() * (full - kept), 0).sum(1)
