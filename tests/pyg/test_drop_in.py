import warnings

import matplotlib.pyplot as plt
import pytest
import torch
from torch import nn
from torch_geometric import explain
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.explain import metric
from torch_geometric.nn import GCNConv, GraphConv, SAGEConv, global_add_pool, to_hetero
from torch_geometric.utils import to_undirected

import gnnexplainer as gx
from gnnexplainer.engine.subject import Subject
from gnnexplainer.pyg import GNNExplainer

MULTICLASS, BINARY = "multiclass_classification", "binary_classification"


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def graph(nodes=12, edges=16):
    pairs = torch.randint(nodes, (2, edges))
    return Data(x=torch.randn(nodes, 4), edge_index=to_undirected(pairs[:, pairs[0] != pairs[1]]))


class Net(nn.Module):
    def __init__(self, width=3, level="node", last=lambda out: out):
        super().__init__()
        self.first, self.second, self.level, self.last = GCNConv(4, 8), GCNConv(8, width), level, last

    def forward(self, x, edge_index, batch=None, edge_label_index=None, edge_weight=None):
        out = self.second(self.first(x, edge_index, edge_weight).relu(), edge_index, edge_weight)
        if self.level == "edge":
            out = out[edge_label_index[0]] * out[edge_label_index[1]]
        return self.last(global_add_pool(out, batch) if self.level == "graph" else out)


def wrap(model, algorithm=None, *, mode=MULTICLASS, level="node", returns="raw", **settings):
    defaults = {"explanation_type": "model", "node_mask_type": "attributes", "edge_mask_type": "object"}
    config = {"mode": mode, "task_level": level, "return_type": returns}
    return explain.Explainer(model, algorithm or GNNExplainer(), model_config=config, **defaults | settings)


class Vote(nn.Module):
    """Class c's logit is the sum of the neighbours' feature c."""

    def forward(self, x, edge_index):
        return torch.zeros_like(x).index_add(0, edge_index[1], x[edge_index[0]])[:, :2]


# Node 1 votes for class 0, node 2 less strongly for class 1, and node 3 abstains.
VOTES = torch.tensor([[0.0, 0, 0], [5, 0, 0], [0, 3, 0], [0, 0, 1]])
STAR = torch.tensor([[3, 1, 2], [0, 0, 0]])


def test_the_masks_point_at_the_known_cause():
    result = wrap(Vote())(VOTES, STAR, index=0)
    assert result.edge_mask.argmax() == 1 and result.edge_mask[0] == 0
    assert result.node_mask[1].argmax() == 0 and not result.node_mask[3].any()
    assert not result.node_mask[:, 2].any()


def test_a_phenomenon_is_explained_for_its_own_class():
    explainer = wrap(Vote(), explanation_type="phenomenon")
    result = explainer(VOTES, STAR, index=0, target=torch.tensor([1, 0, 0, 0]))
    assert result.edge_mask.argmax() == 2
    assert explainer.algorithm.found[0].subgraph.tolist() == [2]


@pytest.mark.parametrize("node_mask_type", [None, "object", "common_attributes", "attributes"])
def test_each_mask_type_holds_the_scores_of_explain(node_mask_type):
    model, data = Net(), graph()
    e = gx.explain(model, data, nodes=[3])[0]
    result = wrap(model, node_mask_type=node_mask_type)(data.x, data.edge_index, index=3)
    nodes, features = e.node_mask()[:, None], e.feature_scores[None]
    expected = {None: None, "object": nodes, "common_attributes": features, "attributes": nodes * features}
    torch.testing.assert_close(result.get("node_mask"), expected[node_mask_type])
    assert torch.equal(result.edge_mask, e.edge_mask())
    if node_mask_type:
        alone = wrap(model, node_mask_type=node_mask_type, edge_mask_type=None)
        assert alone(data.x, data.edge_index, index=3).available_explanations == ["node_mask"]


@pytest.mark.parametrize(
    ("index", "nodes"),
    [
        (torch.tensor([3, 7]), [3, 7]),
        ([3, -1], [3, 11]),
        (torch.tensor(5), [5]),
        (torch.arange(12) % 5 == 0, [0, 5, 10]),
        (None, range(12)),
    ],
)
def test_several_indices_give_each_edge_its_highest_score(index, nodes):
    model, data = Net(), graph()
    expected = torch.stack([e.edge_mask() for e in gx.explain(model, data, nodes=nodes)]).amax(0)
    assert torch.equal(wrap(model)(data.x, data.edge_index, index=index).edge_mask, expected)


HEADS = {
    "raw": (MULTICLASS, "raw", 3, lambda out: out),
    "log_probs": (MULTICLASS, "log_probs", 3, lambda out: out.log_softmax(-1)),
    "probs": (MULTICLASS, "probs", 3, lambda out: out.softmax(-1)),
    "logit": (BINARY, "raw", 1, lambda out: out.view(-1)),
    "sigmoid": (BINARY, "probs", 1, lambda out: out.sigmoid()),
    "tanh": (BINARY, "probs", 1, lambda out: (out.tanh() + 1) / 2),
    "regression": ("regression", "raw", 1, lambda out: out),
}


@pytest.mark.parametrize("level", ["node", "edge", "graph"])
@pytest.mark.parametrize("head", HEADS)
def test_every_model_configuration_checks_out_against_real_deletion(level, head):
    mode, returns, width, last = HEADS[head]
    model, data = Net(width, level, last), Batch.from_data_list([graph(6, 8), graph(7, 9), graph(5, 6)])
    kwargs = {"batch": data.batch, "edge_label_index": torch.tensor([[0, 7, 2], [3, 9, 4]])}
    explainer = wrap(model, GNNExplainer(size=2), mode=mode, level=level, returns=returns)
    result = explainer(data.x, data.edge_index, index=1, **kwargs)
    (e,) = explainer.algorithm.found

    def value(edges):
        out = model(data.x, data.edge_index[:, edges], **kwargs)[1].reshape(-1).detach()
        if mode == MULTICLASS:
            return float((out if returns == "probs" else out.softmax(0))[result.target[1]])
        out = out.sigmoid() if head == "logit" else out
        return float(1 - out if mode == BINARY and result.target[1] == 0 else out)

    assert 0 < (result.edge_mask > 0).sum() <= 4
    assert e.check.full == pytest.approx(value(slice(None)), abs=1e-5)
    assert e.check.kept == pytest.approx(value(result.edge_mask > 0), abs=1e-5)
    assert e.check.removed == pytest.approx(value(result.edge_mask == 0), abs=1e-5)


def test_a_link_may_be_given_flat_as_in_the_example_of_pyg():
    model, data = Net(1, "edge", lambda out: out.view(-1)), graph()
    result = wrap(model, mode=BINARY, level="edge")(
        data.x, data.edge_index, edge_label_index=torch.tensor([2, 5])
    )
    assert torch.equal(result.edge_mask, gx.explain(model, data, links=[(2, 5)])[0].edge_mask())


def test_a_batch_gets_each_graphs_own_masks_in_any_edge_order():
    model, graphs = Net(level="graph"), [graph(6, 8), graph(7, 9), graph(5, 6)]
    batch, found = Batch.from_data_list(graphs), gx.explain(model, graphs, graphs=range(3))
    order = torch.randperm(batch.num_edges)
    result = wrap(model, level="graph")(batch.x, batch.edge_index[:, order], batch=batch.batch)
    torch.testing.assert_close(result.edge_mask, torch.cat([e.edge_mask() for e in found])[order])
    torch.testing.assert_close(result.node_mask, torch.cat([e.to_pyg().node_mask for e in found]))


class Unbatched(Net):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index)


@pytest.mark.parametrize(("kind", "path"), [(Net, "sliced"), (Unbatched, "general")])
def test_one_graph_needs_no_batch(kind, path):
    model, data = kind(2, "graph"), graph()
    explainer = wrap(model, level="graph")
    explainer(data.x, data.edge_index)
    (e,) = explainer.algorithm.found
    real = model(data.x, data.edge_index[:, e.subgraph]).softmax(1)[0, e.label]
    assert e.path == path and e.check.kept == pytest.approx(real.item(), abs=1e-5)


@pytest.mark.parametrize("joined", [False, True])
def test_arguments_for_nodes_edges_and_graphs_follow_them(joined):
    class Rich(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = GraphConv(4, 3)

        def forward(self, x, edge_index, *, batch, weight, offset, context, scale, batch_size):
            out = self.conv(x + offset, edge_index, weight).tanh()
            return global_add_pool(out, batch, batch_size) * scale + context

    model, data = Rich(), Batch.from_data_list([graph(6, 8), graph(7, 12), graph(5, 6)])
    edge_index = (
        torch.cat([data.edge_index, torch.tensor([[0, 7], [7, 0]])], 1) if joined else data.edge_index
    )
    weight = torch.rand(edge_index.shape[1])
    kwargs = {"batch": data.batch, "offset": torch.randn(18, 4), "context": torch.randn(3, 3), "scale": 0.5}
    explainer = wrap(model, GNNExplainer(size=2), level="graph")
    kept = explainer(data.x, edge_index, index=1, weight=weight, batch_size=3, **kwargs).edge_mask > 0
    real = model(data.x, edge_index[:, kept], weight=weight[kept], batch_size=3, **kwargs).softmax(1)
    (e,) = explainer.algorithm.found
    assert kept.any() and e.check.kept == pytest.approx(real[1, e.label].item(), abs=1e-5)


def test_an_argument_that_only_looks_like_one_for_each_graph_is_left_whole():
    class Weighted(Net):
        def forward(self, x, edge_index, batch, class_weight):
            return super().forward(x, edge_index, batch) * class_weight

    model, data = Weighted(level="graph"), Batch.from_data_list([graph(6, 8), graph(7, 9), graph(5, 6)])
    explainer = wrap(model, level="graph")
    result = explainer(
        data.x, data.edge_index, index=1, batch=data.batch, class_weight=torch.tensor([1, -2, 3.0])
    )
    assert explainer.algorithm.found[0].check.full == pytest.approx(
        result.prediction[1].softmax(0).max().item(), abs=1e-5
    )
    assert data.batch[data.edge_index[0, result.edge_mask > 0]].unique().tolist() == [1]


def test_each_column_of_a_regression_is_explained():
    explainer = wrap(Vote(), mode="regression")
    assert explainer(VOTES, STAR, index=0).edge_mask.tolist() == [0, 1, 1]
    assert [e.check.full for e in explainer.algorithm.found] == [5, 3]
    with pytest.warns(UserWarning, match="values of target are not used"):
        wrap(Vote(), mode="regression", explanation_type="phenomenon")(VOTES, STAR, target=torch.ones(4, 2))


class Sage(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = SAGEConv(4, 8), SAGEConv(8, 3)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


class Typed(nn.Module):
    def __init__(self, metadata, level):
        super().__init__()
        self.encoder, self.level = to_hetero(Sage(), metadata), level

    def forward(self, x_dict, edge_index_dict, edge_label_index=None, batch_dict=None):
        out = self.encoder(x_dict, edge_index_dict)
        if self.level == "edge":
            return out["paper"][edge_label_index[0]] * out["author"][edge_label_index[1]]
        return global_add_pool(out["paper"], batch_dict["paper"]) if self.level == "graph" else out["paper"]


def typed_graph():
    """As many authors as papers, so that sizes do not tell the types apart."""
    data, pairs = HeteroData(), torch.randint(7, (2, 12)).unique(dim=1)
    data["author"].x, data["paper"].x = torch.randn(7, 4), torch.randn(7, 4)
    data["author", "writes", "paper"].edge_index = pairs
    data["paper", "rev_writes", "author"].edge_index = pairs.flip(0)
    return data


@pytest.mark.parametrize("level", ["node", "edge", "graph"])
def test_heterogeneous_inputs(level):
    graphs = [typed_graph(), typed_graph()]
    data, model = Batch.from_data_list(graphs), Typed(graphs[0].metadata(), level)
    links = torch.tensor([[0, 2, 9], [1, 4, 8]])
    kwargs = {"node": {}, "edge": {"edge_label_index": links}, "graph": {"batch_dict": data.batch_dict}}[
        level
    ]
    explainer = wrap(model, GNNExplainer(size=3), level=level)
    result = explainer(data.x_dict, data.edge_index_dict, index=1, **kwargs)
    (e,) = explainer.algorithm.found
    targets = {"node": ("paper", 1), "edge": (("paper", "rev_writes", "author"), (2, 4)), "graph": 1}
    kept = {kind: pairs[:, result[kind].edge_mask > 0] for kind, pairs in data.edge_index_dict.items()}
    real = model(data.x_dict, kept, **kwargs).softmax(1)[1, e.label]
    assert e.target == targets[level] and e.size > 0
    assert e.check.kept == pytest.approx(real.item(), abs=1e-5)
    assert result["paper"].node_mask.shape == (14, 4) and result["paper"].node_mask.any()


def test_thresholds_metrics_and_plots_of_pyg_work(tmp_path):
    class Passing(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = GraphConv(3, 2, bias=False)
            self.conv.lin_rel.weight.data, self.conv.lin_root.weight.data = torch.eye(2, 3), torch.zeros(2, 3)

        def forward(self, x, edge_index):
            return self.conv(x, edge_index)

    top = {"threshold_type": "topk_hard", "value": 1}
    explainer = wrap(Passing(), node_mask_type=None, threshold_config=top)
    result = explainer(VOTES, STAR, index=0)
    assert result.edge_mask.tolist() == [0, 1, 0]
    assert result.get_explanation_subgraph().edge_index.tolist() == [[1], [0]]
    assert metric.fidelity(explainer, result) == (1.0, 0.0)
    assert 0 < metric.unfaithfulness(explainer, result) < 0.5
    assert explainer(VOTES, STAR, index=0).edge_mask.tolist() == [0, 1, 0]
    plt.switch_backend("agg")
    result = wrap(Passing())(VOTES, STAR, index=0)
    result.visualize_graph(tmp_path / "graph.png", backend="networkx")
    result.visualize_feature_importance(tmp_path / "features.png")
    assert all(plt.imread(tmp_path / name).std() > 0 for name in ("graph.png", "features.png"))


def test_a_loop_records_once_and_still_sees_changes(monkeypatch):
    recordings, record = [], Subject.record
    monkeypatch.setattr(Subject, "record", lambda *args: recordings.append(1) or record(*args))
    model, data = Net(), graph()
    weight = torch.rand(data.num_edges)
    explainer = wrap(model)
    for index in range(4):
        explainer(data.x, data.edge_index, index=index, edge_weight=weight)
    assert len(recordings) == 1
    for edit in (lambda: model.second.bias.data[0].add_(1), lambda: weight.numpy().fill(3), data.x.neg_):
        edit()
        result = explainer(data.x, data.edge_index, index=0, edge_weight=weight)
        assert explainer.algorithm.found[0].check.full == pytest.approx(
            result.prediction[0].softmax(0).max().item()
        )


def test_no_argument_is_silently_ignored():
    model, data = Net(), graph()
    for algorithm, options in [
        (GNNExplainer(epochs=200), {}),
        (GNNExplainer(4), {"steps": 4}),
        (GNNExplainer(epochs=20, method="paper", seed=3), {"steps": 20, "method": "paper", "seed": 3}),
    ]:
        expected = gx.explain(model, data, nodes=[3], **options)[0].edge_mask()
        assert torch.equal(wrap(model, algorithm)(data.x, data.edge_index, index=3).edge_mask, expected)
    with pytest.warns(UserWarning, match="does not use lr, edge_size"):
        GNNExplainer(lr=0.1, edge_size=0.1)
    with warnings.catch_warnings(action="error"):
        algorithm = GNNExplainer(100, 0.01, edge_size=0.005)
    algorithm.coeffs["edge_ent"] = 2
    with pytest.warns(UserWarning, match="does not use edge_ent"):
        wrap(model, algorithm)(data.x, data.edge_index, index=3)
    with pytest.raises(TypeError, match="Did you mean 'edge_size'"):
        GNNExplainer(edge_sise=0.1)


def test_mistakes_are_named():
    data = graph()
    with pytest.raises(ValueError, match="12 output rows"):
        wrap(Net())(data.x, data.edge_index, index=12)
    with pytest.raises(ValueError, match="edge_label_index=edge_index"):
        wrap(Net(), level="edge")(data.x, data.edge_index)
    with pytest.raises(ValueError, match=r"batch=data\.batch"):
        wrap(Net(), level="graph")(data.x, data.edge_index)
    with pytest.raises(ValueError, match="each of 12 rows"):
        wrap(Net(), explanation_type="phenomenon")(data.x, data.edge_index, index=3, target=torch.tensor([1]))
