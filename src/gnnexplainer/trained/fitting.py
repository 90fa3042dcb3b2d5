"""Seeded training of the standard GNN."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, smooth_l1_loss
from torch_geometric.data import Data
from tqdm import trange

from gnnexplainer.tables.encoding import Encoding, targets_table
from gnnexplainer.tables.graphs import pair_keys, to_graph
from gnnexplainer.tables.limits import require_memory
from gnnexplainer.tables.source import Source
from gnnexplainer.trained.network import Shape, StandardGNN
from gnnexplainer.trained.scores import class_scores, regression_scores
from gnnexplainer.trained.splits import Split, given_split, random_split
from gnnexplainer.trained.tasks import Examples, InOneGraph, MissingLinks, WholeGraphs, is_large

log = logging.getLogger(__name__)

RATE = 0.005
DECAY = 5e-4
CHECKS = 40  # times that the validation loss is measured
PATIENCE = 10  # checks without a better loss, after which training stops
MOST_VALIDATED = 2_000
MOST_TESTED = 100_000
WIDE = 100  # features, beyond which dropout helps to classify nodes


@dataclass(frozen=True)
class Settings:
    """None takes the default that suits the data's size."""

    layers: int | None = None
    width: int | None = None
    steps: int | None = None
    seed: int = 0
    split: str | None = None  # the column that says train, val or test
    balance: bool = False  # whether each class weighs the same, however rare
    fill_missing: bool = False
    device: str = "cpu"
    progress: bool = False


@dataclass(frozen=True)
class Fitted:
    """A trained network, and its scores on examples that had no part in the training."""

    network: StandardGNN
    scores: dict[str, float]
    split: Split


def fit(source: Source, encoding: Encoding, settings: Settings) -> Fitted:
    """Train, and keep the weights with the least validation loss. The global random state stays as it was."""
    if settings.balance and not encoding.classes:
        raise ValueError("--balance is for classes, but the label is a quantity.")
    graph = to_graph(source, encoding, settings.fill_missing)
    large = is_large(graph)
    shape = Shape(
        encoding.task,
        len(encoding.feature_names),
        len(encoding.edge_feature_names),
        len(encoding.classes) if encoding.classes else 1,
        encoding.directed,
        settings.layers or (2 if large else 3),
        settings.width or (32 if large else 64),
    )
    if not source.graphs:
        needed = 4 * shape.width * (8 * graph.num_nodes + (3 if encoding.edges else 1) * graph.num_edges)
        require_memory(needed, "Running the model on the whole graph", "Pass a smaller --width.")

    x_scale, edge_scale = _standardise(graph.x), _standardise(graph.edge_attr)
    rng = np.random.default_rng(settings.seed)
    examples, split = _examples(source, encoding, graph, shape, settings.split, rng)
    y = examples.y
    centre, unit = y[split.train].mean(), y[split.train].std() or 1.0
    if not encoding.classes:
        examples.y = (y - centre) / unit

    device = torch.device(settings.device)
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(settings.seed)
        dropout = 0.5 if shape.features > WIDE and shape.task == "node" else 0.0
        network = StandardGNN(shape, dropout).to(device)
        steps = settings.steps or (int(np.clip(2 * len(split.train), 400, 2000)) if source.graphs else 400)
        loss = partial(
            _loss, weights=_class_weights(y[split.train], shape.outputs) if settings.balance else None
        )
        _optimise(network, examples, split, loss, steps, settings.progress)

    with torch.no_grad():
        for weights in network.parameters():  # Decay leaves subnormal numbers, on which CPUs are slow.
            weights.masked_fill_(weights.abs() < 1e-12, 0)
        if not encoding.classes:
            network.head.weight.mul_(unit)
            network.head.bias.mul_(unit).add_(centre)
        split = split._replace(test=np.sort(rng.permutation(split.test)[:MOST_TESTED]))
        outputs = examples.outputs(network, split.test, exact=True).cpu().numpy()
        network.cpu()
        _absorb(network.embed, x_scale)
        for layer in network.layers:
            _absorb(layer.get_submodule("edge") if encoding.edges else None, edge_scale)
    score = class_scores if encoding.classes else regression_scores
    return Fitted(network, score(outputs, y[split.test], y[split.train]), split)


def _examples(
    source: Source,
    encoding: Encoding,
    graph: Data,
    shape: Shape,
    column: str | None,
    rng: np.random.Generator,
) -> tuple[Examples, Split]:
    table = targets_table(source, encoding.task)
    if encoding.label is None:
        known = np.unique(pair_keys(source.ends, graph.num_nodes, encoding.directed), return_index=True)[1]
        known = np.sort(known[source.ends[0, known] != source.ends[1, known]])
        y = np.ones(len(table))
    else:
        y = encoding.labels(source)
        known = np.flatnonzero(~np.isnan(y))
        if len(known) < len(y):
            problem = f"the label {encoding.label.column!r} is missing, so the {shape.task} is no example."
            log.warning(table.complaint(np.isnan(y), problem))
    split = given_split(table, column, known, y, rng) if column else random_split(known, y, rng)
    if encoding.label is None:
        links = MissingLinks(graph, source.ends, split.train, encoding.directed, shape.layers, rng)
        return links, Split(*((2 * part[:, None] + [0, 1]).ravel() for part in split))
    if source.graphs:
        return WholeGraphs(graph, y, rng), split
    return InOneGraph(graph, y, source.ends if shape.task == "link" else None, shape.layers, rng), split


def _optimise(
    network: StandardGNN,
    examples: Examples,
    split: Split,
    loss_of: Callable[[Tensor, np.ndarray], Tensor],
    steps: int,
    progress: bool,
) -> None:
    optimiser = torch.optim.Adam(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    validation = examples.rng.permutation(split.validation)[:MOST_VALIDATED]
    every = max(1, steps // CHECKS)
    least, best_step, best = np.inf, 0, None
    with trange(1, steps + 1, desc="Training", unit="step", leave=False, disable=not progress) as bar:
        for step in bar:
            # The rate rises over the first steps, and falls to 0 over the second half.
            optimiser.param_groups[0]["lr"] = RATE * min(1, step / 10, 2 * (1 - (step - 1) / steps))
            optimiser.zero_grad()
            loss_of(*examples.step(network.train(), split.train)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            if (steps - step) % every:
                continue
            with torch.no_grad():
                outputs = examples.outputs(network.eval(), validation, exact=False)
            if (loss := float(loss_of(outputs, examples.y[validation]))) < least:
                least, best_step, best = loss, step, deepcopy(network.state_dict())
            elif step - best_step >= PATIENCE * every:
                break
    if best is None:
        raise ValueError("Training gave no finite loss. Look for extreme values among the features.")
    network.load_state_dict(best)
    network.eval().zero_grad()


def _loss(outputs: Tensor, y: np.ndarray, weights: np.ndarray | None) -> Tensor:
    labels = torch.as_tensor(y).to(outputs)
    if outputs.size(1) == 1:
        return smooth_l1_loss(outputs[:, 0], labels)
    losses = cross_entropy(outputs, labels.long(), label_smoothing=0.02, reduction="none")
    return (losses if weights is None else losses * torch.as_tensor(weights[y.astype(int)]).to(losses)).mean()


def _class_weights(y: np.ndarray, classes: int) -> np.ndarray:
    return len(y) / (classes * np.bincount(y.astype(int), minlength=classes).clip(min=1))


def _standardise(values: Tensor | None) -> tuple[Tensor, Tensor] | None:
    """Give each column, 0/1 columns aside, mean 0 and deviation 1, in place. Returns what they were."""
    if values is None:
        return None
    deviation, mean = torch.std_mean(values, dim=0, correction=0)
    binary = ((values == 0) | (values == 1)).all(0)
    mean, deviation = mean.where(~binary, 0), deviation.where(~binary & (deviation > 0), 1)
    values.sub_(mean).div_(deviation)
    return mean, deviation


def _absorb(linear: nn.Module | None, scale: tuple[Tensor, Tensor] | None) -> None:
    """Make a layer that was trained on standardised values take them as they are in the files."""
    if isinstance(linear, nn.Linear) and scale is not None:
        mean, deviation = scale
        linear.weight.div_(deviation)
        linear.bias.sub_(linear.weight @ mean)
