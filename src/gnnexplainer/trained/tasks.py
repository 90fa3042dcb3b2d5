"""What is learnt, for nodes, links and graphs: the examples, and how to run a network on some of them."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from gnnexplainer.tables.graphs import pair_keys, separate
from gnnexplainer.trained.network import StandardGNN
from gnnexplainer.trained.sampling import Sampler

LARGE = 200_000  # nodes and directed edges, beyond which each step sees a sample of the graph
TARGETS_PER_STEP = 256
GRAPHS_PER_STEP = 64
NODES_PER_STEP = 8_000
HIDDEN_SHARE = 0.3  # of the known links, which one step hides and asks for

INPUTS = ("x", "edge_index", "edge_attr", "batch", "edge_label_index", "multiplicity")


def is_large(graph: Data) -> bool:
    """Whether one graph is too large for each step to see all of it."""
    return graph.batch is None and graph.num_nodes + graph.num_edges > LARGE


def run(network: StandardGNN, graph: Data, **inputs: Tensor) -> Tensor:
    """The network's outputs on a graph, on the network's device."""
    given = {name: graph[name] for name in INPUTS if name in graph} | inputs
    return network(**{name: value.to(network.head.weight.device) for name, value in given.items()})


class Examples(ABC):
    """Numbered examples with the labels `y`."""

    y: np.ndarray
    rng: np.random.Generator

    @abstractmethod
    def outputs(self, network: StandardGNN, chosen: np.ndarray, exact: bool) -> Tensor:
        """The outputs for some examples. Unless `exact`, a large graph is sampled."""

    @abstractmethod
    def step(self, network: StandardGNN, train: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """The outputs and labels of one training step."""

    def _draw(self, train: np.ndarray, count: int) -> np.ndarray:
        return train if len(train) <= count else self.rng.choice(train, count, replace=False)


class InOneGraph(Examples):
    """Nodes, or with `pairs` [2, k] the labelled links between them."""

    def __init__(
        self, graph: Data, y: np.ndarray, pairs: np.ndarray | None, layers: int, rng: np.random.Generator
    ) -> None:
        self.graph, self.y, self.pairs, self.rng = graph, y, pairs, rng
        self.sampler = Sampler(graph, layers, rng) if is_large(graph) else None

    def outputs(self, network: StandardGNN, chosen: np.ndarray, exact: bool) -> Tensor:
        graph, seeds = self.graph, chosen if self.pairs is None else self.pairs[:, chosen]
        if self.sampler and not exact:
            graph, seeds, _ = self.sampler.around(seeds)
        index = torch.from_numpy(seeds)
        return (
            run(network, graph)[index] if self.pairs is None else run(network, graph, edge_label_index=index)
        )

    def step(self, network: StandardGNN, train: np.ndarray) -> tuple[Tensor, np.ndarray]:
        chosen = self._draw(train, TARGETS_PER_STEP) if self.sampler else train
        return self.outputs(network, chosen, exact=False), self.y[chosen]


class MissingLinks(InOneGraph):
    """Whether a link exists: example 2i is a real link, and example 2i + 1 a pair that is none.

    The network never sees a link that it is asked about, nor any link outside `train`.
    """

    def __init__(
        self,
        graph: Data,
        links: np.ndarray,
        train: np.ndarray,
        directed: bool,
        layers: int,
        rng: np.random.Generator,
    ) -> None:
        self.nodes, self.directed, self.rng = graph.num_nodes, directed, rng
        self.known = np.unique(self._keys(links))
        if 2 * len(self.known) > self.nodes * (self.nodes - 1) * (1.9 if directed else 0.95):
            raise ValueError(
                "Nearly all pairs of nodes are linked, so there are no missing links to learn from."
            )
        pairs = np.stack([links, self._strangers(links.shape[1])], axis=2).reshape(2, -1)
        seen = np.isin(self._keys(graph.edge_index.numpy()), self._keys(links[:, train]))
        graph = graph.edge_subgraph(torch.from_numpy(seen))
        super().__init__(graph, np.tile([1.0, 0.0], links.shape[1]), pairs, layers, rng)
        self.links = links

    def step(self, network: StandardGNN, train: np.ndarray) -> tuple[Tensor, np.ndarray]:
        count = TARGETS_PER_STEP // 2 if self.sampler else int(HIDDEN_SHARE * len(train) / 2) + 1
        asked = self.links[:, self._draw(train[::2], count) // 2]
        graph, pairs = self.graph, np.concatenate([asked, self._strangers(asked.shape[1])], axis=1)
        ends = graph.edge_index.numpy()
        if self.sampler:
            graph, pairs, edges = self.sampler.around(pairs)
            ends = ends[:, edges]
        shown = torch.from_numpy(~np.isin(self._keys(ends), self._keys(asked)))
        inputs = {name: graph[name][shown] for name in ("edge_attr", "multiplicity") if name in graph}
        inputs |= {"edge_index": graph.edge_index[:, shown], "edge_label_index": torch.from_numpy(pairs)}
        return run(network, graph, **inputs), np.repeat([1.0, 0.0], asked.shape[1])

    def _keys(self, pairs: np.ndarray) -> np.ndarray:
        return pair_keys(pairs, self.nodes, self.directed)

    def _strangers(self, count: int) -> np.ndarray:
        pairs = np.zeros((2, count), dtype=np.int64)
        redo = np.arange(count)
        while len(redo):
            pairs[:, redo] = drawn = self.rng.integers(self.nodes, size=(2, len(redo)))
            keys = self._keys(drawn)
            linked = self.known[self.known.searchsorted(keys).clip(max=len(self.known) - 1)] == keys
            redo = redo[linked | (drawn[0] == drawn[1])]
        return pairs


class WholeGraphs(Examples):
    """The graphs of a collection."""

    def __init__(self, graph: Data, y: np.ndarray, rng: np.random.Generator) -> None:
        self.graphs, self.y, self.rng = separate(graph)[0], y, rng
        self.per_step = int(np.clip(NODES_PER_STEP * len(y) / graph.num_nodes, 8, GRAPHS_PER_STEP))

    def outputs(self, network: StandardGNN, chosen: np.ndarray, exact: bool) -> Tensor:
        parts = np.array_split(chosen, -(-len(chosen) // (8 * self.per_step)))
        return torch.cat(
            [run(network, Batch.from_data_list([self.graphs[i] for i in part])) for part in parts]
        )

    def step(self, network: StandardGNN, train: np.ndarray) -> tuple[Tensor, np.ndarray]:
        chosen = self._draw(train, self.per_step)
        return self.outputs(network, chosen, exact=True), self.y[chosen]
