"""The algorithm that `torch_geometric.explain.Explainer` calls."""

import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric import explain
from torch_geometric.data import HeteroData

from gnnexplainer.explainer import Explainer, check_options
from gnnexplainer.explanation import Explanations, Output
from gnnexplainer.inputs.caller import Forward
from gnnexplainer.keywords import check_choice, refuse_unknown
from gnnexplainer.layout import EDGE, NODE
from gnnexplainer.methods import Options, default
from gnnexplainer.pyg import kinds
from gnnexplainer.pyg.batch import split
from gnnexplainer.pyg.call import LINKS, Stored, as_graph, call, call_for_logits
from gnnexplainer.pyg.masks import merge

_PYG_SETTINGS = {"lr": 0.01, **explain.GNNExplainer.default_coeffs}
_OPTIONS = ("method", "size", "num_features", "steps", "seed", "repeats")


class GNNExplainer(explain.ExplainerAlgorithm):
    """PyG's `GNNExplainer`, computed by `gnnexplainer.Explainer`.

    Args:
        epochs: The most steps to take. The default method is done after fewer; "paper" takes them all.
        lr: Has no counterpart here, like PyG's coefficients. Other values than PyG's own get a warning.
        target_type: The node or edge type that a heterogeneous model predicts for. None works it out.
        undirected, progress: As in `gnnexplainer.explain`.
        **kwargs: PyG's coefficients; and `method`, `size`, `num_features`, `steps`, `seed` and `repeats`
            as in `gnnexplainer.explain`. With `size`, edges outside the subgraph score 0.

    Attributes:
        found: The last call's `Explanations`, one for each index, with their subgraphs and checks.
    """

    def __init__(
        self,
        epochs: int = 100,
        lr: float = 0.01,
        *,
        target_type: Any = None,
        undirected: bool | None = None,
        progress: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        refuse_unknown(
            "GNNExplainer", kwargs, ["epochs", *_PYG_SETTINGS, *_OPTIONS, "target_type", "undirected"]
        )
        self.epochs, self.lr, self.target_type, self.undirected = epochs, lr, target_type, undirected
        self.progress = progress
        self.options = {name: kwargs.pop(name) for name in _OPTIONS if name in kwargs}
        self.coeffs = {**explain.GNNExplainer.default_coeffs, **kwargs}
        self.found = Explanations([])
        self._explainer: Explainer | None = None
        self._bare: bool | None = None
        self._warned: dict[str, Any] = {}
        self._options()

    def supports(self) -> bool:
        """All is supported but a feature mask from a method that scores no features."""
        return not (self._scores_features() and self.options.get("method") in ("attention", "distance"))

    def forward(
        self, model: Any, x: Any, edge_index: Any, *, target: Tensor, index: Any = None, **kwargs: Any
    ) -> Any:
        """The masks for the rows `index` of the model's output, each row explained on its own."""
        level, target = self.model_config.task_level.value, torch.atleast_1d(target)
        data, arguments = as_graph(x, edge_index, kwargs, len(target) if level == "node" else 0)
        if self.target_type and (level == "graph" or not isinstance(data, HeteroData)):
            raise ValueError("target_type is for the nodes or links of a heterogeneous graph. Leave it out.")
        forward: Forward = partial(call, arguments)
        graphs, pairs = None, None
        if level == "graph":
            graphs = split(model, data, arguments, len(target))
            forward, kind = graphs.forward, None
        elif level == "edge":
            kind, pairs = self._links(model, data, arguments)
        elif isinstance(data, HeteroData):
            kind = self.target_type or kinds.node_type(model, data, arguments, len(target))
        else:
            kind = NODE
        count = len(target) if kind is None else _rows(data, kind, pairs)
        output, rows, labels = self._labels(target, count, index)
        chosen = rows.tolist() if pairs is None else pairs.cpu()[:, rows].t().tolist()
        wanted = (kind, chosen) if isinstance(data, HeteroData) and kind else chosen
        targets: dict[str, Any] = {{"node": "nodes", "edge": "links", "graph": "graphs"}[level]: wanted}

        explainer = self._prepare(model, data if graphs is None else graphs, forward, output)
        if self.model_config.return_type.value == "probs" and len(rows) and self._is_bare(explainer, targets):
            explainer.forward = partial(call_for_logits, forward, output != "multiclass")
        options = {**self._options(), "features": self._scores_features(), "progress": self.progress}
        self.found = explainer.explain(**targets, label=labels.tolist(), **options)
        return merge(self.found, data, graphs, self.explainer_config, options.get("size") is not None)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves the recording behind."""
        return {**super().__getstate__(), "_explainer": None}

    def _prepare(self, model: Any, data: Any, forward: Any, output: Output) -> Explainer:
        """One `Explainer` serves all calls. It records again when it finds that something has changed."""
        if self._explainer is None or self._explainer.model is not model:
            self._bare = None
            self._explainer = Explainer(
                model, data, undirected=self.undirected, forward=forward, output=output
            )
        vars(self._explainer).update(data=data, undirected=self.undirected, forward=forward, output=output)
        return self._explainer

    def _is_bare(self, explainer: Explainer, targets: dict[str, Any]) -> bool:
        """Whether the probabilities come from something else than a softmax or sigmoid."""
        if self._bare is None:
            self._bare = next(explainer.chunks(**targets)).problem.engine.subject.head.squash == "none"
        return self._bare

    def _links(self, model: Any, data: Any, arguments: dict[str, Any]) -> tuple[Any, Tensor]:
        """The links' type and pairs [2, L]. From now on the model reads them from the graph."""
        name = next((name for name in (LINKS, f"{LINKS}_dict") if arguments.get(name) is not None), None)
        if name is None:
            raise ValueError(
                'With task_level="edge", pass the links as edge_label_index=, and let the model return a '
                "row for each. To classify the graph's own edges, pass edge_label_index=edge_index."
            )
        kind: Any = EDGE
        if isinstance(data, HeteroData):
            kind = self.target_type or kinds.link_type(model, data, arguments, name)
        if isinstance(arguments[name], Stored):
            return kind, data[kind][LINKS].reshape(2, -1)
        pairs, arguments[name] = arguments[name], Stored(LINKS, None, kind)
        return kind, pairs.reshape(2, -1)

    def _labels(self, target: Tensor, count: int, index: Any) -> tuple[Output, Tensor, Tensor]:
        """The kind of output, and each explanation's row and label. Several columns get one each."""
        mode, width = self.model_config.mode.value, target.numel() // max(count, 1)
        phenomenon = self.explainer_config.explanation_type.value == "phenomenon"
        if width * count != target.numel() or (width != 1 and mode == "multiclass_classification"):
            raise ValueError(
                f"The target has shape {list(target.shape)}, but with this task_level and mode it needs one "
                f"entry for each of {count} rows, whatever the index. Check model_config and target."
            )
        try:
            rows = torch.arange(count)[slice(None) if index is None else _on_cpu(index)].reshape(-1)
        except IndexError as error:
            raise ValueError(f"index must choose among the model's {count} output rows: {error}") from None
        if mode == "regression" or width > 1:
            if phenomenon:
                warnings.warn(
                    "For a regression or several labels, the model's own output is explained, and the "
                    'values of target are not used. Set explanation_type="model".',
                    stacklevel=2,
                )
            output: Output = "regression" if mode == "regression" else "multilabel"
            return output, rows.repeat_interleave(width), torch.arange(width).repeat(len(rows))
        labels = target.detach().cpu().reshape(-1)[rows]
        if (labels != labels.long()).any():
            raise ValueError("The target must hold class numbers, not soft labels. Round it.")
        return "binary" if mode == "binary_classification" else "multiclass", rows, labels.long()

    def _options(self) -> dict[str, Any]:
        """Our options for the current settings, which users of PyG may change between calls."""
        if not isinstance(self.epochs, int) or self.epochs < 1:
            raise ValueError(f"epochs must be a whole number of at least 1, not {self.epochs!r}.")
        refuse_unknown("GNNExplainer.coeffs", self.coeffs, _PYG_SETTINGS)
        check_choice("undirected", self.undirected, [None, True, False])
        settings = {"lr": self.lr, **self.coeffs}
        unused = {name: value for name, value in settings.items() if value != _PYG_SETTINGS[name]}
        if unused and unused != self._warned:
            warnings.warn(
                f"This GNNExplainer sets its own step size and penalties, so it does not use "
                f"{', '.join(unused)}. Leave them out; for a smaller or larger subgraph, pass size=.",
                stacklevel=3,
            )
        self._warned = unused
        paper = self.options.get("method") == "paper"
        options = {"steps": self.epochs if paper or self.epochs < default.STEPS else None, **self.options}
        check_options(Options(**options))
        return options

    def _scores_features(self) -> bool:
        mask_type = self.explainer_config.node_mask_type
        return mask_type is not None and mask_type.value != "object"


def _rows(data: Any, kind: Any, pairs: Tensor | None) -> int:
    if pairs is not None:
        return pairs.shape[1]
    if isinstance(data, HeteroData):
        check_choice("target_type", kind, data.node_types)
    return (data[kind] if isinstance(data, HeteroData) else data).num_nodes


def _on_cpu(index: Any) -> Any:
    return index.cpu() if isinstance(index, Tensor) else index
