"""Small samples of a large graph, so that a training step costs the same on any graph."""

import numpy as np
import torch
from torch_geometric.data import Data

FANOUTS = (12, 6, 3)  # edges drawn into a node, by its distance from the seeds; the last repeats


class Sampler:
    """Draws the surroundings of some nodes."""

    def __init__(self, graph: Data, layers: int, rng: np.random.Generator) -> None:
        self.graph, self.rng = graph, rng
        self.fanouts = [FANOUTS[min(hop, len(FANOUTS) - 1)] for hop in range(layers)]
        self.sources, destinations = graph.edge_index.numpy()
        self.order = graph.edge_index[1].argsort(stable=True).numpy()
        self.degrees = np.bincount(destinations, minlength=graph.num_nodes)
        self.starts = self.degrees.cumsum() - self.degrees

    def around(self, seeds: np.ndarray) -> tuple[Data, np.ndarray, np.ndarray]:
        """A subgraph with `multiplicity`, the seeds' numbers in it, and its edges' numbers in the graph."""
        nodes = frontier = np.unique(seeds)
        edges, weights = [], []
        for fanout in self.fanouts:
            degrees = self.degrees[frontier]
            counts = np.minimum(degrees, fanout)
            owner = np.repeat(np.arange(len(frontier)), counts)
            turn = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
            # Evenly spaced from a random start: no edge comes twice, and each is equally likely.
            stride = degrees[owner] / counts[owner]
            offsets = ((turn + self.rng.random(len(frontier))[owner]) * stride).astype(np.int64)
            edges.append(self.order[self.starts[frontier[owner]] + offsets])
            weights.append(stride)
            frontier = np.setdiff1d(self.sources[edges[-1]], nodes)
            nodes = np.union1d(nodes, frontier)
        chosen = np.concatenate(edges)
        graph = self.graph
        sample = Data(
            graph.x[nodes],
            torch.from_numpy(nodes.searchsorted(graph.edge_index[:, chosen].numpy())),
            None if graph.edge_attr is None else graph.edge_attr[chosen],
            multiplicity=torch.from_numpy(np.concatenate(weights)).float()[:, None],
        )
        return sample, nodes.searchsorted(seeds), chosen
