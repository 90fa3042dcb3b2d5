"""Which edges would have to be missing for the model to answer otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from gnnexplainer.chunks import Chunk
from gnnexplainer.explainer import Explainer, targets_of
from gnnexplainer.explanation import Explanation, Output
from gnnexplainer.goal import predict
from gnnexplainer.inputs.caller import Forward
from gnnexplainer.jobs import progress_bar
from gnnexplainer.methods.cuts import smallest_cuts
from gnnexplainer.methods.segments import places, starts


@dataclass(frozen=True, eq=False, repr=False)
class Counterfactual:
    """The fewest edges found whose deletion changes one target's prediction."""

    explanation: Explanation  # of the same target; the search starts from its scores
    edges: Any  # to delete: columns of the user's `edge_index`, as in `Explanation.subgraph`
    pairs: np.ndarray  # [size, 2]: their ends in flat numbers, an undirected edge once
    after: float  # the label's probability (a regressor's value) without them
    predicted_after: int  # the class or column that the model then predicts

    @property
    def target(self) -> Any:
        """The node, link or graph."""
        return self.explanation.target

    @property
    def label(self) -> int:
        """The class or output column that `before` and `after` are about."""
        return self.explanation.label

    @property
    def before(self) -> float:
        """The label's probability (a regressor's value) on the whole graph."""
        return self.explanation.check.full

    @property
    def size(self) -> int:
        """The number of edges to delete, an undirected edge counting once."""
        return len(self.pairs)

    @property
    def found(self) -> bool:
        """Whether the search found a deletion that changes the prediction."""
        return self.size > 0

    def __repr__(self) -> str:
        e, layout = self.explanation, self.explanation.layout
        title = e.title[0].upper() + e.title[1:]
        if not self.found:
            return f"{title}: no deletion of edges was found that changes the prediction."
        shown = [f"{layout.node_name(u)} - {layout.node_name(v)}" for u, v in self.pairs[:12]]
        listed = ", ".join(shown + ["..."] * (self.size > 12))
        subject = "output" if e.output == "regression" else "the probability of class"
        change = f"{subject} {layout.class_name(e.label)} goes from {self.before:.3g} to {self.after:.3g}"
        if e.output in ("multiclass", "binary"):
            change += f", and the model predicts class {layout.class_name(self.predicted_after)}"
        return f"{title}: without {self.size} edge{'s' * (self.size > 1)} ({listed}), {change}."


@torch.inference_mode(False)
@torch.enable_grad()
def counterfactual(
    model: Any,
    data: Any,
    *,
    size: int | None = None,
    label: int | Sequence[int] | None = None,
    undirected: bool | None = None,
    forward: Forward | None = None,
    output: Output | None = None,
    progress: bool | None = None,
    **options: Any,
) -> list[Counterfactual]:
    """For each target, the fewest edges found whose real deletion changes the prediction.

    A class or a multi-label column must flip, and a regressor must move by over a tenth of what
    edges add to its value. The result is the smallest found, not a proven minimum.

    Args:
        size: The most edges to delete. None sets no limit.
        label: A class that the model does not predict asks for a deletion that makes it predict it.
        options: `nodes`, `links` or `graphs`, and the rest of `explain`'s, as are all other arguments.
            They make each result's `explanation`.

    Example:
        >>> import gnnexplainer as gx
        >>> from gnnexplainer import datasets, models
        >>> data = datasets.ba_shapes()
        >>> gx.counterfactual(models.train("paper", data), data, nodes=[401])[0].found
        True
    """
    explainer = Explainer(model, data, undirected=undirected, forward=forward, output=output, watch=False)
    explanations = explainer.explain(size=size, label=label, progress=progress, **options)
    found: list[Counterfactual] = []
    with progress_bar(progress, len(explanations), "search") as bar:
        for chunk in explainer.chunks(**targets_of(explanations), label=label) if explanations else ():
            found += _search(chunk, [explanations[position] for position in chunk.positions], size)
            bar.update(len(chunk.positions))
    return found


def _search(chunk: Chunk, explanations: Sequence[Explanation], size: int | None) -> Iterator[Counterfactual]:
    problem, goal, slots = chunk.problem, chunk.goal, chunk.problem.slots
    scores = np.zeros(len(slots), dtype=np.float32)
    for target, explanation in enumerate(explanations):
        scores[chunk.slots_of(target, explanation.edges)] = explanation.scores
    cut = smallest_cuts(problem, goal, scores, size)
    outputs = problem.hard(~cut)
    after, predicted = goal.value(outputs).tolist(), predict(goal.output, outputs).tolist()

    which, edges, ends = chunk.edges_of(cut.nonzero()[0])
    ranks, bounds = places(slots.owner[cut], slots.count)[which], starts(slots.owner[cut][which], slots.count)
    for target, explanation in enumerate(explanations):
        own = bounds[target] + np.argsort(edges[bounds[target] : bounds[target + 1]])
        # The cut, dressed as a subgraph, to be shown in the user's numbers.
        view = replace(explanation, edges=edges[own], ends=ends[:, own], ranks=ranks[own], size=len(own))
        yield Counterfactual(explanation, view.subgraph, view.pairs(), after[target], predicted[target])
