"""Seeded training of the reference models."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch_geometric.data import Batch, HeteroData
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE

from gnnexplainer.datasets import read_arrays
from gnnexplainer.models.networks import GraphClassifier, HeteroSAGE, LinkPredictor, PaperGNN
from gnnexplainer.storage.atomic import replacing

GRAPHS_PER_STEP = 64


@dataclass(frozen=True)
class Recipe:
    """How to build a model from the data and its number of classes, and how to train it with Adam."""

    build: Callable[[Any, int], nn.Module]
    steps: int
    rate: float = 0.01
    decay: float = 5e-4


def _paper(attention: bool) -> Callable[[Any, int], nn.Module]:
    return lambda data, classes: PaperGNN(
        data.num_features, classes, graphs=isinstance(data, Batch), attention=attention
    )


def _gin(maximum: bool) -> Callable[[Any, int], nn.Module]:
    return lambda data, classes: GraphClassifier(GIN(data.num_features, 32, 3), 32, classes, maximum=maximum)


def _hetero(data: HeteroData, classes: int) -> nn.Module:
    return HeteroSAGE(data.num_node_features, data.edge_types, _labelled(data)._key, classes)


ARCHITECTURES = {
    "paper": Recipe(_paper(attention=False), 1000),
    "paper-long": Recipe(_paper(attention=False), 4000, rate=0.005, decay=0),  # for molecules
    "paper-gat": Recipe(_paper(attention=True), 1000),
    "gcn-3x20": Recipe(lambda data, classes: GCN(data.num_features, 20, 3, classes), 2000, decay=0),
    "gcn-2x16": Recipe(lambda data, classes: GCN(data.num_features, 16, 2, classes, dropout=0.5), 200),
    "gcn-2x64": Recipe(lambda data, classes: GCN(data.num_features, 64, 2, classes), 60),
    "gat-2x64": Recipe(lambda data, classes: GAT(data.num_features, 64, 2, classes, heads=8), 100),
    "sage-2x64": Recipe(lambda data, classes: GraphSAGE(data.num_features, 64, 2, classes), 60),
    "gin-3x32": Recipe(_gin(maximum=False), 1500, rate=0.003, decay=0),
    "gin-3x32-max": Recipe(_gin(maximum=True), 1500, rate=0.003, decay=0),
    "link-2x64": Recipe(lambda data, _: LinkPredictor(GCN(data.num_features, 64, 2)), 60, decay=0),
    "hetero-2x64": Recipe(_hetero, 40),
}


def train(
    architecture: str,
    data: Any,
    *,
    seed: int = 0,
    steps: int | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> nn.Module:
    """Trains one of `ARCHITECTURES` on a data set's `train_mask`, and returns it in evaluation mode.

    The global random state stays as it was. Weights are kept in the folder `cache`, if there is one,
    and reused for the same architecture, data, steps and seed.
    """
    if architecture not in ARCHITECTURES:
        raise ValueError(
            f"There is no architecture {architecture!r}. Choose one of: {', '.join(ARCHITECTURES)}."
        )
    recipe = ARCHITECTURES[architecture]
    recipe = recipe if steps is None else replace(recipe, steps=steps)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        batches = _batches(data, "train_mask")
        model = recipe.build(batches[0], max(int(_labelled(batch).y.max()) for batch in batches) + 1)
        path = Path(cache, f"{architecture}-{_digest(model, recipe, batches)}.npz") if cache else None
        if path and path.is_file():
            model.load_state_dict(read_arrays(path))
        else:
            _fit(model, recipe, batches)
            if path:
                _store(model, path)
    return model.eval()


@torch.no_grad()
def accuracy(model: nn.Module, data: Any, mask: str = "test_mask") -> float:
    """The share of the nodes, links or graphs under a mask that the model gets right."""
    right = []
    for batch in _batches(data, mask):
        logits, labelled = model(*arguments(batch)), _labelled(batch)
        predicted = logits.argmax(1) if logits.dim() == 2 else logits > 0
        right.append((predicted == labelled.y)[labelled[mask]])
    return float(torch.cat(right).double().mean())


def arguments(data: Any) -> tuple[Any, ...]:
    """What a reference model is called with: `model(*arguments(data))`."""
    if isinstance(data, HeteroData):
        return data.x_dict, data.edge_index_dict
    return tuple(data[key] for key in ("x", "edge_index", "batch", "edge_label_index") if key in data)


def _labelled(data: Any) -> Any:
    return next(store for store in data.stores if "y" in store)


def _batches(data: Any, mask: str) -> list[Any]:
    """One graph as it is; of a collection, the graphs under the mask in mixed batches."""
    if not isinstance(data, list):
        return [data]
    chosen = [graph for graph in data if graph[mask]]
    order = np.random.default_rng(0).permutation(len(chosen))
    parts = np.array_split(order, max(len(chosen) // GRAPHS_PER_STEP, 1))
    return [Batch.from_data_list([chosen[i] for i in part]) for part in parts]


def _fit(model: nn.Module, recipe: Recipe, batches: list[Any]) -> None:
    optimiser = torch.optim.Adam(model.parameters(), lr=recipe.rate, weight_decay=recipe.decay, fused=True)
    for step in range(recipe.steps):
        # The rate falls to 0 over the last fifth, so that training does not end on a spike of the loss.
        optimiser.param_groups[0]["lr"] = recipe.rate * min(1, 5 * (1 - step / recipe.steps))
        optimiser.zero_grad()
        _loss(model, batches[step % len(batches)]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimiser.step()
    model.zero_grad()


def _loss(model: nn.Module, batch: Any) -> Tensor:
    labelled = _labelled(batch)
    logits, y = model(*arguments(batch))[labelled.train_mask], labelled.y[labelled.train_mask]
    return (
        cross_entropy(logits, y) if logits.dim() == 2 else binary_cross_entropy_with_logits(logits, y.float())
    )


def _digest(model: nn.Module, recipe: Recipe, batches: list[Any]) -> str:
    """Names a training run by all that decides it. The first weights stand for the seed."""
    digest = hashlib.sha1(repr((recipe.steps, recipe.rate, recipe.decay)).encode(), usedforsecurity=False)
    values = [value for batch in batches for store in batch.stores for _, value in sorted(store.items())]
    for tensor in [*model.state_dict().values(), *filter(torch.is_tensor, values)]:
        digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()[:16]


def _store(model: nn.Module, path: Path) -> None:
    with replacing(path) as file:
        np.savez(file, **{name: value.numpy() for name, value in model.state_dict().items()})
