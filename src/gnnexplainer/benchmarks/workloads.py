"""The rows of the speed table: a model, its data and some targets."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from torch import nn
from torch_geometric.data import HeteroData

import gnnexplainer as gx
from gnnexplainer import datasets, models
from gnnexplainer.benchmarks.settings import Settings

Item = TypeVar("Item")


@dataclass(frozen=True)
class Workload:
    """What both explainers are given."""

    model: nn.Module
    data: Any
    task: str  # "nodes", "links" or "graphs"
    targets: Sequence[Any]  # a node of a heterogeneous graph is (type, number)
    hops: int | None = None  # how far an edge can be and still change a target's output
    features: bool = False

    def explain(self, targets: Sequence[Any]) -> "gx.Explanations":
        """One fresh call of `explain`, with its default options."""
        typed = isinstance(self.data, HeteroData)
        options: dict[str, Any] = {self.task: (targets[0][0], [n for _, n in targets]) if typed else targets}
        options["output"] = "binary" if self.task == "links" else None
        return gx.explain(self.model, self.data, features=self.features, progress=False, **options)

    def to(self, device: str) -> "Workload":
        """A copy on a device."""
        many = isinstance(self.data, list)
        data = [copy(graph).to(device) for graph in self.data] if many else copy(self.data).to(device)
        return replace(self, model=deepcopy(self.model).to(device), data=data)


@dataclass(frozen=True)
class Row:
    """A workload that is built only if it is asked for."""

    name: str
    needs: str | None  # the data set
    build: Callable[[Settings], Workload]
    core: bool = True  # whether it counts in the geometric mean
    alone: bool = False  # whether one target alone is timed too


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, one from the middle of each of as many equal parts."""
    count = min(count, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def power_law_model(settings: Settings, architecture: str) -> nn.Module:
    """A model for the large graphs, trained on a small one of their kind."""
    return models.train(architecture, datasets.power_law(2000, 20_000), cache=settings.source.cache)


def random_nodes(nodes: int, count: int) -> list[int]:
    """The same random targets in every run. The graphs' own seed would pick their hubs."""
    return np.random.default_rng(2019).choice(nodes, min(count, nodes), replace=False).tolist()


def selected(settings: Settings) -> Iterator[tuple[Row, Workload]]:
    """The rows that are asked for and have their data, each with its workload on the device."""
    for row in ROWS:
        if settings.wants(row.name) and (row.needs is None or settings.source.has(row.needs)):
            work = row.build(settings)
            yield row, replace(work, targets=work.targets[:: settings.every]).to(settings.device)


def _houses(features: bool) -> Callable[[Settings], Workload]:
    def build(settings: Settings) -> Workload:
        model, data = settings.source.model("BA-Shapes", "gcn-3x20"), settings.source.data("BA-Shapes")
        return Workload(model, data, "nodes", list(range(300, 700)), 4, features)

    return build


def _cora(architecture: str, count: int, hops: int, features: bool = False) -> Callable[[Settings], Workload]:
    def build(settings: Settings) -> Workload:
        model, data = settings.source.model("Cora", architecture), settings.source.data("Cora")
        nodes = evenly(data.test_mask.nonzero()[:, 0].tolist(), count)
        return Workload(model, data, "nodes", nodes, hops, features)

    return build


def _graphs(name: str, architecture: str, count: int) -> Callable[[Settings], Workload]:
    def build(settings: Settings) -> Workload:
        graphs = evenly(settings.source.data(name), count)
        return Workload(settings.source.model(name, architecture), graphs, "graphs", list(range(count)))

    return build


def _power_law(settings: Settings) -> Workload:
    nodes = max(200_000 // settings.every, 1000)
    data = datasets.power_law(nodes, 10 * nodes)
    return Workload(power_law_model(settings, "sage-2x64"), data, "nodes", random_nodes(nodes, 1000), 2)


def _links(settings: Settings) -> Workload:
    data = datasets.hold_out_links(settings.source.data("Cora"))
    model = models.train("link-2x64", data, cache=settings.source.cache)
    pairs = data.pop("edge_label_index")[:, data.test_mask & (data.y == 1)].T.tolist()
    return Workload(model, data, "links", [tuple(pair) for pair in evenly(pairs, 500)], 3)


def _acm(settings: Settings) -> Workload:
    model, data = settings.source.model("ACM", "hetero-2x64"), settings.source.data("ACM")
    papers = evenly(data["paper"].test_mask.nonzero()[:, 0].tolist(), 300)
    return Workload(model, data, "nodes", [("paper", paper) for paper in papers], 2)


# A GCN's hops are one more than its layers, since the degrees of the outermost nodes count.
ROWS = (
    Row("BA-Shapes, GCN 3 x 20, edges", "BA-Shapes", _houses(features=False), alone=True),
    Row("BA-Shapes, GCN 3 x 20, features too", "BA-Shapes", _houses(features=True), alone=True),
    Row("Cora, GCN 2 x 16, edges", "Cora", _cora("gcn-2x16", 1000, 3), alone=True),
    Row("Cora, GCN 2 x 16, features too", "Cora", _cora("gcn-2x16", 300, 3, features=True), alone=True),
    Row("Cora, GAT 2 x 64, 8 heads, edges", "Cora", _cora("gat-2x64", 1000, 2), alone=True),
    Row("Cora, GraphSAGE 2 x 64, edges", "Cora", _cora("sage-2x64", 300, 2), alone=True),
    Row("Mutagenicity, GIN 3 x 32, edges", "Mutagenicity", _graphs("Mutagenicity", "gin-3x32", 500)),
    Row("Power law, GraphSAGE 2 x 64, edges", None, _power_law),
    Row("Links of Cora, GCN 2 x 64, edges", "Cora", _links, core=False),
    Row("ACM, HeteroConv 2 x 64, edges", "ACM", _acm, core=False),
    Row(
        "REDDIT-BINARY, authors' model, edges", "REDDIT-BINARY", _graphs("REDDIT-BINARY", "paper", 200), False
    ),
)
