"""`explain`, and the `Explainer` that prepares once for many calls."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, get_args

import torch
from torch import Tensor

from gnnexplainer.chunks import Chunk
from gnnexplainer.explanation import Explanation, Explanations, Output
from gnnexplainer.inputs.caller import Forward
from gnnexplainer.inputs.fingerprint import fingerprint
from gnnexplainer.inputs.targets import Targets, chosen_task, read_labels
from gnnexplainer.jobs import Job, Setup, run
from gnnexplainer.keywords import check_choice, known_keywords
from gnnexplainer.methods import METHODS, Options
from gnnexplainer.storage import StrPath


@known_keywords
def explain(
    model: Any,
    data: Any,
    *,
    nodes: Any = None,
    links: Any = None,
    graphs: Any = None,
    size: int | None = None,
    features: bool = True,
    num_features: int = 5,
    label: int | Sequence[int] | None = None,
    method: str = "gnnexplainer",
    steps: int | None = None,
    seed: int = 0,
    repeats: int = 1,
    signed: bool = False,
    undirected: bool | None = None,
    forward: Forward | None = None,
    output: Output | None = None,
    progress: bool | None = None,
    checkpoint: StrPath | None = None,
    client: Any = None,
) -> Explanations:
    """Finds the small subgraph and the few features behind each of some predictions.

    The model is left as it was. Each target's answer depends on the seed, but not on the other
    targets or on the order of the edges.

    Args:
        model: A trained module, or any callable. Its parameters are filled by name from `data`.
        data: A PyG Data or HeteroData, a NetworkX graph, a SciPy matrix or a pair (x, edge_index).
            For `graphs`, a Dataset, a list of graphs or a Batch.
        nodes: Node numbers or a mask; on a heterogeneous graph ("paper", [3]).
        links: Pairs of nodes, which the model gets as `edge_label_index`; with types (edge type, pairs).
        graphs: Numbers of graphs in `data`.
        size: The most edges in a subgraph, an undirected one counting once. None sizes each itself.
        features: Whether to score the features too.
        num_features: The most features in `top_features`.
        label: The class or output column to explain, or one for each target. None is the predicted one.
        method: "gnnexplainer", "paper", "grad", "attention", "distance" or "random".
        steps: The optimiser's steps. None is the method's default.
        seed: Fixes all random draws.
        repeats: Above 1, scores are means over that many seeds, and `edge_spread()` is their spread.
        signed: Whether to measure `edge_effect()`: if an edge speaks for the label or against it.
        undirected: Whether an edge's two directions share a score. None ties them if all edges have both.
        forward: `forward(model, data)`, for a model that cannot be called by its parameters' names.
        output: "multiclass", "binary", "multilabel" or "regression". None works it out.
        progress: Whether to show a progress bar. None shows one on a terminal, for long work.
        checkpoint: A folder in which to save results as they come. The same call resumes from it.
        client: A Dask `distributed.Client`, whose workers share the work. They must be trusted.

    Example:
        >>> import gnnexplainer as gx
        >>> from gnnexplainer import datasets, models
        >>> data = datasets.ba_shapes()
        >>> found = gx.explain(models.train("paper", data), data, nodes=[400], size=6)
        >>> found[0].check.ok
        True
    """
    explainer = Explainer(model, data, undirected=undirected, forward=forward, output=output, watch=False)
    return explainer.explain(
        nodes=nodes,
        links=links,
        graphs=graphs,
        size=size,
        features=features,
        num_features=num_features,
        label=label,
        method=method,
        steps=steps,
        seed=seed,
        repeats=repeats,
        signed=signed,
        progress=progress,
        checkpoint=checkpoint,
        client=client,
    )


class Explainer:
    """A model and its data, recorded once for any number of calls. Arguments are those of `explain`.

    With `watch`, each call first looks whether the model or the graph has changed, and if so
    prepares again. Looking reads every weight, feature and edge once.
    """

    @known_keywords
    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        undirected: bool | None = None,
        forward: Forward | None = None,
        output: Output | None = None,
        watch: bool = True,
    ) -> None:
        check_choice("output", output, [None, *get_args(Output)])
        check_choice("undirected", undirected, [None, True, False])
        self.model, self.data = model, data
        self.undirected, self.forward, self.output = undirected, forward, output
        self._watch = watch
        self._state: str | None = None
        self._planner = self._setup().planner()

    @known_keywords
    @torch.inference_mode(False)
    def explain(
        self,
        *,
        nodes: Any = None,
        links: Any = None,
        graphs: Any = None,
        size: int | None = None,
        features: bool = True,
        num_features: int = 5,
        label: int | Sequence[int] | None = None,
        method: str = "gnnexplainer",
        steps: int | None = None,
        seed: int = 0,
        repeats: int = 1,
        signed: bool = False,
        progress: bool | None = None,
        checkpoint: StrPath | None = None,
        client: Any = None,
    ) -> Explanations:
        """As `gnnexplainer.explain`."""
        options = Options(method, size, features, num_features, steps, seed, repeats, signed)
        check_options(options)
        check_choice("progress", progress, [None, True, False])
        targets = self._targets(nodes, links, graphs)
        job = Job(self._setup(), targets, read_labels(label, len(targets)), options)
        return run(job, self._planner, progress, checkpoint, client)

    @torch.inference_mode(False)
    def predict(self, *, nodes: Any = None, links: Any = None, graphs: Any = None) -> Tensor:
        """The label [T] that the model predicts for each target."""
        targets = self._targets(nodes, links, graphs)
        return self._planner.predictions(targets)

    @torch.inference_mode(False)
    def chunks(
        self, *, nodes: Any = None, links: Any = None, graphs: Any = None, label: Any = None
    ) -> Iterator[Chunk]:
        """The targets as problems, in order: the engine's side of a method or a metric."""
        targets = self._targets(nodes, links, graphs)
        yield from self._planner.chunks(targets, read_labels(label, len(targets)))

    def _setup(self) -> Setup:
        return Setup(self.model, self.data, self.undirected, self.forward, self.output)

    def _targets(self, nodes: Any, links: Any, graphs: Any) -> Targets:
        task, wanted = chosen_task(nodes, links, graphs)
        if self._watch:
            # Graphs are recorded for each call, so there is nothing of theirs to keep.
            state = None if task == "graph" else fingerprint(self._setup(), local=True)
            if state is None or state != self._state:
                self._state, self._planner = state, self._setup().planner()
        return self._planner.targets(task, wanted)


def targets_of(explanations: Sequence[Explanation]) -> dict[str, Any]:
    """The argument of `explain` that asks for these explanations' targets again."""
    typed = [e.layout.hetero and e.task != "graph" for e in explanations]
    kinds = {
        (e.task, e.target[0] if has_type else None) for e, has_type in zip(explanations, typed, strict=True)
    }
    if len(kinds) != 1:
        raise ValueError(
            "This needs at least one explanation, and all of one task and one node or edge type."
        )
    task, kind = kinds.pop()
    targets = [e.target[1] if kind else e.target for e in explanations]
    return {f"{task}s": (kind, targets) if kind else targets}


def check_options(options: Options) -> None:
    """Raises a ValueError that names the first option with an impossible value."""
    check_choice("method", options.method, list(METHODS))
    for name in ("features", "signed"):
        check_choice(name, getattr(options, name), [True, False])
    for name, least in {"size": 1, "num_features": 1, "steps": 1, "repeats": 1, "seed": 0}.items():
        value = getattr(options, name)
        if not (value is None and name in ("size", "steps")) and (
            not isinstance(value, Integral) or isinstance(value, bool) or value < least
        ):
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
