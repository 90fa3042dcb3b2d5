"""Time and peak memory on large graphs, against one plain forward pass. Each job has its own process."""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Batch, Data

import gnnexplainer as gx
from gnnexplainer import datasets
from gnnexplainer.benchmarks.limit import seconds
from gnnexplainer.benchmarks.results import Cell, row_of
from gnnexplainer.benchmarks.settings import Settings
from gnnexplainer.benchmarks.workloads import evenly, power_law_model, random_nodes

TABLE = "Large graphs: default options, features included"
Figures = dict[str, float]
Case = tuple[nn.Module, Data, list[int]]  # a model, its graph and the targets


def scale(settings: Settings) -> Iterator[Cell]:
    """A million nodes, ten times the graph, ten times the targets, a hub, and all of Cora."""
    for name, build in _cases(settings).items():
        if settings.wants(name):
            model, data, nodes = build()
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "graph.npz")
                np.savez(path, x=data.x.numpy(), edge_index=data.edge_index.numpy())
                figures = {"Nodes": data.num_nodes, "Edges": data.num_edges, "Targets": len(nodes)}
                del data
                figures |= _apart(_forward, model, path) | _apart(_explain, model, path, nodes)
            yield from row_of(TABLE, name, figures)


def _cases(settings: Settings) -> dict[str, Callable[[], Case]]:
    def smaller(count: int) -> int:
        return max(count // settings.every, 1)

    def power_law(architecture: str, nodes: int, targets: int, copies: int = 1) -> Case:
        nodes = max(smaller(nodes), 100)
        parts = [datasets.power_law(nodes, 10 * nodes, seed=seed) for seed in range(copies)]
        data = Batch.from_data_list(parts)
        return power_law_model(settings, architecture), data, random_nodes(nodes, smaller(targets))

    def hub() -> Case:
        return power_law_model(settings, "sage-2x64"), datasets.star(max(smaller(100_000), 3)), [0]

    def cora() -> Case:
        data = settings.source.data("Cora")
        return settings.source.model("Cora", "gcn-2x16"), data, list(range(0, data.num_nodes, settings.every))

    cases: dict[str, Callable[[], Case]] = {
        "Large power law, GCN 2 x 64": partial(power_law, "gcn-2x64", 10**6, 1000),
        "Large power law, GraphSAGE 2 x 64": partial(power_law, "sage-2x64", 10**6, 1000),
        "Scaling, GraphSAGE 2 x 64": partial(power_law, "sage-2x64", 10**5, 1000),
        "Scaling, ten times the graph": partial(power_law, "sage-2x64", 10**5, 1000, copies=10),
        "Scaling, ten times the targets": partial(power_law, "sage-2x64", 10**5, 10_000),
        "Hub, GraphSAGE 2 x 64": hub,
    }
    return cases | ({"All of Cora, GCN 2 x 16": cora} if settings.source.has("Cora") else {})


def _apart(job: Callable[..., Figures], *arguments: object) -> Figures:
    # A fork server's child starts with its own peak of memory; a spawned process inherits its parent's.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, torch.set_num_threads, (torch.get_num_threads(),)) as pool:
        return pool.submit(job, *arguments).result()


def _forward(model: nn.Module, path: Path) -> Figures:
    data = Data(**datasets.read_arrays(path))
    with torch.no_grad():
        return {"Forward, s": seconds(lambda: model(data.x, data.edge_index)), "Forward, MB": _peak()}


def _explain(model: nn.Module, path: Path, nodes: list[int]) -> Figures:
    data, explain = Data(**datasets.read_arrays(path)), gx.explain
    figures = {"Explain, s": seconds(lambda: explain(model, data, nodes=nodes, progress=False))}
    figures["Explain, MB"] = _peak()
    explainer = gx.Explainer(model, data)
    next(iter(explainer.chunks(nodes=nodes[:1])))
    further = [seconds(partial(explainer.explain, nodes=[node], progress=False)) for node in evenly(nodes, 9)]
    return figures | {"A further target, ms": 1000 * median(further)}


def _peak() -> float:
    """The most memory that this process has held, in MB."""
    import resource  # not on Windows, where the other tables should still run

    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )
