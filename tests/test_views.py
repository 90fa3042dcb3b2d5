"""What `explain` really returns passes through every file, export and picture."""

import networkx as nx
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, GraphSAGE, global_add_pool, to_hetero
from torch_geometric.transforms import ToUndirected
from torch_geometric.utils import from_networkx

import gnnexplainer as gx
from tests.handmade import assert_same


class Net(torch.nn.Module):
    """Predicts on nodes, on links if it is given some, or on graphs if `pooled`."""

    def __init__(self, outputs=2, pooled=False):
        super().__init__()
        self.gnn, self.pooled = GCN(3, 8, 2, outputs), pooled

    def forward(self, x, edge_index, batch=None, edge_label_index=None):
        h = self.gnn(x, edge_index)
        if edge_label_index is not None:
            return h[edge_label_index].prod(0).sum(1)
        return global_add_pool(h, batch) if self.pooled else h


def graph(**names):
    edge_index = from_networkx(nx.house_graph()).edge_index
    return Data(x=torch.randn(6, 3), edge_index=edge_index, **names)  # Node 5 is isolated.


def nodes():
    data = graph(node_names=list("abcdef"), feature_names=["p", "q", "r"], class_names=["no", "yes"])
    return gx.explain(Net(), data, nodes=[0, 4, 5], size=3, signed=True, repeats=2)


def directed():
    data = Data(x=torch.randn(4, 3), edge_index=torch.tensor([[1, 2, 2, 3, 0, 0], [0, 0, 0, 1, 0, 1]]))
    return gx.explain(Net(1), data, nodes=[0, 1], size=4, output="regression", features=False)


def links():
    return gx.explain(Net(), graph(), links=[(0, 4), (2, 2), (1, 5)], size=2, output="binary")


def graphs():
    lone = Data(x=torch.randn(1, 3), edge_index=torch.zeros(2, 0, dtype=torch.long), name="lone")
    return gx.explain(Net(pooled=True), [graph(name="house"), lone], graphs=[0, 1], size=2)


def types():
    data = HeteroData(paper={"x": torch.randn(3, 3)}, author={"x": torch.randn(2, 3)})
    data["author", "writes", "paper"].edge_index = torch.tensor([[0, 0, 1], [0, 1, 1]])
    data["paper", "cites", "paper"].edge_index = torch.tensor([[2], [0]])
    data = ToUndirected(merge=False)(data)
    return gx.explain(
        to_hetero(GraphSAGE(3, 8, 2, 2), data.metadata()), data, nodes=("paper", [0, 1]), size=3
    )


@pytest.mark.parametrize("explained", [nodes, directed, links, graphs, types])
def test_every_view_agrees_with_the_result_before_and_after_saving(explained, tmp_path):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        found = explained()
    found.save(tmp_path / "found.gx")
    again = gx.load(tmp_path / "found.gx")
    for e, saved in zip(found, again, strict=True):
        assert_same(saved, e)
        assert len({rank for _, _, rank in saved.to_networkx().edges(data="rank")}) == e.size
        assert e.to_pyg().validate_masks()
        assert e.to_pyg().num_edges == sum(e.layout.edge_counts.values())

    axes = Figure(figsize=(9, 3)).subplots(1, len(again))
    gx.plots.grid(again, axes).draw_without_rendering()
    assert all(e.name in ax.get_title() for e, ax in zip(found, axes, strict=True))
    assert len(pd.read_csv(again.write_tables(tmp_path)[1])) == sum(e.size for e in found)
    found.report(tmp_path / "a.html")
    again.report(tmp_path / "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
