"""Real deletion, written apart from the library, and the checks that hold the engine against it."""

import copy

import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData

import gnnexplainer as gx

EDGE_KEYS = ("edge_attr", "edge_weight", "edge_type")


class Net(torch.nn.Module):
    """A model made of some layers and a function `run(layers, data)`."""

    def __init__(self, run, *layers):
        super().__init__()
        self.run, self.layers = run, torch.nn.ModuleList(layers)

    def forward(self, data):
        return self.run(self.layers, data)


def random_graph(nodes=12, edges=30, width=4, seed=0, loops=False):
    """Directed, sorted by destination, with every attribute that a stock layer may ask for."""
    draw = torch.Generator().manual_seed(seed)
    pairs = torch.ones(nodes, nodes).fill_diagonal_(loops).nonzero()
    chosen = pairs[torch.randperm(len(pairs), generator=draw)[:edges].sort().values]
    return Data(
        x=torch.randn(nodes, width, generator=draw),
        edge_index=chosen.t().flip(0).contiguous(),
        edge_attr=torch.rand(edges, 2, generator=draw),
        edge_weight=torch.rand(edges, generator=draw) + 0.5,
        edge_type=torch.randint(2, (edges,), generator=draw),
        node_type=torch.randint(2, (nodes,), generator=draw),
        pos=torch.randn(nodes, 3, generator=draw),
    )


def typed_graph(seed=0):
    """Papers and authors, with a relation and its reverse, a directed one and an empty one."""
    draw, data = torch.Generator().manual_seed(seed), HeteroData()
    data["paper"].x, data["author"].x = torch.randn(9, 4, generator=draw), torch.randn(6, 4, generator=draw)
    writes = (torch.rand(6, 9, generator=draw) < 0.25).nonzero().t()
    data["author", "writes", "paper"].edge_index = writes
    data["paper", "rev_writes", "author"].edge_index = writes.flip(0)
    data["paper", "cites", "paper"].edge_index = (torch.rand(9, 9, generator=draw) < 0.15).nonzero().t()
    data["author", "knows", "author"].edge_index = torch.empty(2, 0, dtype=torch.long)
    return data


def pruned(data, edges):
    """The graph with only these flat edges, in their own order."""
    data, edges, start = copy.copy(data), torch.as_tensor(edges, dtype=torch.long).sort().values, 0
    for store in data.edge_stores:
        stop = start + store.edge_index.shape[1]
        own, start = edges[(edges >= start) & (edges < stop)] - start, stop
        store.edge_index = store.edge_index[:, own]
        for key in EDGE_KEYS:
            if key in store:
                store[key] = store[key][own]
    return data


def real_output(model, data, task, target, edges):
    """The logits of a `forward(data)` model for one target, with only `edges` left."""
    kind, target = target if isinstance(data, HeteroData) else (None, target)
    graph = pruned(data[target] if task == "graphs" else data, edges)
    if task == "links":
        (graph[kind] if kind else graph).edge_label_index = torch.tensor([target]).t()
    with torch.no_grad():
        out = model.eval()(Batch.from_data_list([graph]) if task == "graphs" else graph)
    return (out[kind] if isinstance(out, dict) else out)[target if task == "nodes" else 0].reshape(-1)


def assert_masks_are_deletions(model, data, tolerance=1e-5, rounds=3, undirected=None, **targets):
    """Random 0/1 masks, whole and after restricting, equal real deletion. Returns the paths taken."""
    ((task, _),), draw, paths = targets.items(), np.random.default_rng(0), set()
    for chunk in gx.Explainer(model, data, undirected=undirected, output="regression").chunks(**targets):
        problem, slots = chunk.problem, chunk.problem.slots
        paths.add(problem.path)
        for share in np.linspace(0.3, 0.9, rounds):
            keep = draw.random(len(slots)) < share
            kept = keep.nonzero()[0]
            smaller = problem.restrict(kept, slots.owner[kept], np.arange(slots.count))
            got = [problem.hard(keep), smaller.hard(np.ones(len(kept), dtype=bool))]
            if problem.path != "deletions":
                got.append(smaller.soft(torch.ones(len(kept), dtype=problem.full.dtype)))
            for i, target in enumerate(chunk.targets):
                edges = chunk.edges_of((keep & (slots.owner == i)).nonzero()[0])[1]
                if task != "graphs":  # edges that cannot reach the target may as well stay
                    every = np.arange(data.num_edges)
                    edges = np.concatenate([edges, every[chunk.slots_of(i, every) < 0]])
                want = real_output(model, data, task, target, edges)
                for outputs in got:
                    scale = max(1.0, float(want.nan_to_num().abs().max()))
                    torch.testing.assert_close(
                        outputs[i], want, atol=tolerance * scale, rtol=0, equal_nan=True
                    )
    return paths


def assert_checks_are_real(model, data, found):
    """Each explanation's three figures equal the model's on the really pruned graph."""
    for e in found:
        every, kept = np.arange(sum(e.layout.edge_counts.values())), e.edges[e.ranks < e.size]
        for figure, edges in (
            (e.check.full, every),
            (e.check.kept, kept),
            (e.check.removed, np.setdiff1d(every, kept)),
        ):
            out = real_output(model, data, f"{e.task}s", e.target, edges)
            want = {
                "multiclass": lambda out=out, e=e: out.softmax(0)[e.label],
                "binary": lambda out=out, e=e: (out[0] * (2 * e.label - 1)).sigmoid(),
                "multilabel": lambda out=out, e=e: out[e.label].sigmoid(),
                "regression": lambda out=out, e=e: out[e.label],
            }[e.output]()
            np.testing.assert_allclose(figure, float(want), atol=2e-5, rtol=1e-4)
