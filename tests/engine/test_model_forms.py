"""The many ways to write one GNN and to hold one graph all give the same explanation."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import torch
import torch_geometric.nn as G
from torch.nn import Linear, Module
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data
from torch_geometric.utils import (
    from_networkx,
    to_dense_adj,
    to_dense_batch,
    to_networkx,
    to_torch_csr_tensor,
)

import gnnexplainer as gx
from gnnexplainer.engine import pooling
from tests.engine.truth import (
    Net,
    assert_checks_are_real,
    assert_masks_are_deletions,
    random_graph,
    typed_graph,
)

NODES = [0, 5, 9]


@pytest.fixture
def data():
    graph = from_networkx(nx.gnm_random_graph(14, 22, seed=1))
    return Data(x=torch.randn(14, 4, generator=torch.Generator().manual_seed(0)), edge_index=graph.edge_index)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Sum(Module):
    """Two layers of `tanh(W (h + the neighbours' sum))`. Subclasses take the sum in other ways."""

    def __init__(self):
        super().__init__()
        draw = torch.Generator().manual_seed(3)
        self.first, self.second = Linear(4, 8), Linear(8, 3)
        for parameter in self.parameters():
            parameter.data = torch.randn(parameter.shape, generator=draw) / 3

    def layers(self, x, neighbours):
        h = self.first(x + neighbours(x)).tanh()
        return self.second(h + neighbours(h))

    def forward(self, x, edge_index):
        return self.layers(x, lambda h: G.SimpleConv()(h, edge_index))


class IndexAdd(Sum):
    def forward(self, x, edge_index):
        source, destination = edge_index
        return self.layers(x, lambda h: torch.zeros_like(h).index_add_(0, destination, h[source]))


class IndexPut(Sum):
    def forward(self, x, edge_index):
        return self.layers(
            x, lambda h: torch.zeros_like(h).index_put_((edge_index[1],), h[edge_index[0]], True)
        )


class Scatter(Sum):
    def forward(self, features, edges):
        def neighbours(h):
            source, destination = (side[:, None].repeat(1, h.shape[1]) for side in edges)
            return torch.zeros_like(h).scatter_add(0, destination, h.gather(0, source))

        return self.layers(features, neighbours)


class Sorting(IndexAdd):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index[:, edge_index[1].argsort(descending=True)].flip(1))


class InPlace(Sum):
    def forward(self, x, edge_index):
        def neighbours(h):
            out = torch.empty(len(h), 2 * h.shape[1])
            left = out[:, : h.shape[1]]
            left.zero_()
            out.t()[h.shape[1] :] = 7
            left += G.SimpleConv()(h, edge_index)
            return out.view(len(h), 2, -1)[:, 0]

        return self.layers(x.mul_(2) / 2, neighbours)


class Matrix(Sum):
    def forward(self, x, adj):
        return self.layers(x, lambda h: adj @ h)


class Padded(Sum):
    def forward(self, x, adj):
        return self.layers(x, lambda h: torch.bmm(adj, h))


class Transposed(Sum):
    def forward(self, x, adj_t):
        return self.layers(x, lambda h: G.SimpleConv()(h, adj_t))


class BuildsSparse(Sum):
    def forward(self, x, edge_index):
        matrix = torch.sparse_coo_tensor(
            edge_index.flip(0), torch.ones(edge_index.shape[1]), (len(x), len(x))
        )
        return self.layers(x, lambda h: torch.sparse.mm(matrix.coalesce(), h))


class BuildsDense(Sum):
    def forward(self, x, edge_index):
        adj = torch.zeros(len(x), len(x))
        adj[edge_index[1], edge_index[0]] = 1
        return self.layers(x, lambda h: adj @ h)


class TakesData(Sum):
    def forward(self, data):
        data.x = super().forward(data.x, data.edge_index)
        return data.x


class Tuple(Sum):
    def forward(self, x, edge_index):
        hidden = self.first(x + G.SimpleConv()(x, edge_index)).tanh()
        return hidden, self.second(hidden + G.SimpleConv()(hidden, edge_index)), edge_index


class Dictionary(Sum):
    def forward(self, x, edge_index):
        return {"embedding": x * 2, "logits": super().forward(x, edge_index)}


class Softmax(Sum):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).softmax(-1)


class LogSoftmax(Sum):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).log_softmax(1)


class Branches(Sum):
    def forward(self, x, edge_index):
        out = super().forward(x, edge_index)
        return out if out.abs().max() < 1e6 else -out


def in_numpy(x, edge_index):
    adj = np.zeros((len(x), len(x)), dtype=np.float32)
    adj[edge_index[1].numpy(), edge_index[0].numpy()] = 1
    return Sum().layers(x, lambda h: torch.from_numpy(adj @ h.detach().numpy())).numpy()


def assert_same(found, expected, tolerance=2e-3):
    for e, want in zip(found, expected, strict=True):
        assert e.label == want.label
        assert {*map(frozenset, e.pairs().tolist())} == {*map(frozenset, want.pairs().tolist())}
        assert [e.check.full, e.check.kept, e.check.removed] == pytest.approx(
            [want.check.full, want.check.kept, want.check.removed], abs=tolerance
        )


SLICED = [IndexAdd, IndexPut, Scatter, Sorting, Matrix, Padded, Transposed, BuildsSparse, TakesData, Tuple]
SLICED += [Dictionary, Softmax, LogSoftmax]


@pytest.mark.parametrize("form", SLICED)
def test_every_way_to_write_a_sum_gives_the_same_answer(form, data):
    found, expected = gx.explain(form(), data, nodes=NODES), gx.explain(Sum(), data, nodes=NODES)
    assert found[0].path == "sliced"
    assert_same(found, expected, 1e-5)
    for e, want in zip(found, expected, strict=True):
        torch.testing.assert_close(e.edge_mask(), want.edge_mask(), atol=2e-3, rtol=0)
        assert e.top_features == want.top_features


@pytest.mark.parametrize(
    ("model", "path"),
    [(InPlace(), "sliced"), (BuildsDense(), "general"), (Branches(), "general"), (in_numpy, "deletions")],
)
def test_awkward_models_are_right_on_their_paths(model, path, data):
    x = data.x.clone()
    found = gx.explain(model, data, nodes=NODES)
    assert torch.equal(data.x, x)
    assert {e.path for e in found} == {path}
    assert_checks_are_real(Net(lambda layers, d: layers[0](d.x, d.edge_index), Sum()), data, found)
    for e, want in zip(found, gx.explain(Sum(), data, nodes=NODES), strict=True):
        assert e.check.ok
        assert want.edge_mask()[e.edge_mask().argmax()] > 0
        assert e.top_features[0] in want.top_features


def test_a_wrapper_passes_on_all_that_its_model_takes():
    model, data = G.GCN(4, 8, 2, 3), random_graph()
    expected = gx.explain(model, data, nodes=NODES)
    assert_same(gx.explain(torch.optim.swa_utils.AveragedModel(model), data, nodes=NODES), expected, 1e-6)

    def weighted(x, edge_index, edge_weight):
        return model(x, edge_index, edge_weight)

    assert_same(
        gx.explain(weighted, Data(data.x, data.edge_index, data.edge_weight), nodes=NODES), expected, 1e-6
    )


def test_a_sparse_matrix_is_read_as_the_layers_read_it():
    model, data = G.GraphSAGE(4, 8, 2, 3), random_graph()
    matrix = to_torch_csr_tensor(data.edge_index, size=12)
    (e,) = gx.explain(model, (data.x, matrix), nodes=[3])
    assert e.check.full == pytest.approx(model(data.x, matrix)[3].softmax(0).max().item())


def test_losses_beside_the_prediction_are_passed_over(data):
    def run(layers, d):
        out = G.global_add_pool(layers[0](d.x, d.edge_index), d.batch)
        return out.log_softmax(1), out.square().mean(), torch.tensor(0.0)

    model = Net(run, G.GCNConv(4, 2))
    assert_checks_are_real(
        Net(lambda layers, d: layers[0](d)[0], model), [data], gx.explain(model, [data], graphs=[0])
    )


def test_a_diagonal_that_the_model_cannot_do_without_stays(data):
    class Normalises(Sum):
        def forward(self, x, adj):
            return self.layers(x, lambda h: (adj / adj.sum(1, keepdim=True)) @ h)

    model, adj = Normalises(), to_dense_adj(data.edge_index)[0] + torch.eye(14)
    with pytest.warns(UserWarning, match="diagonal"):
        found = gx.explain(model, (data.x, adj), nodes=NODES)
    for e in found:
        kept = torch.eye(14).index_put(tuple(adj.nonzero()[e.subgraph].t()), torch.tensor(1.0))
        assert e.check.kept == pytest.approx(
            model(data.x, kept)[e.target].softmax(0)[e.label].item(), abs=1e-6
        )


def test_a_hard_threshold_is_explained_by_deletions():
    def run(layers, d):
        both = (layers[0](d.x, d.edge_index) > 1.5).float()
        return torch.cat([1 - both, both], 1) * 5

    x = torch.zeros(9, 1).index_fill(0, torch.tensor([4, 7]), 1)
    (e,) = gx.explain(
        Net(run, G.SimpleConv()), (x, torch.stack([torch.arange(1, 9), torch.zeros(8).long()])), nodes=[0]
    )
    assert (e.path, e.subgraph.tolist()) == ("deletions", [3, 6])


def test_a_softmax_shifted_by_the_maximum_of_all_edges_is_sliced(data):
    def run(layers, d):
        h, (source, destination) = layers[0](d.x), d.edge_index
        scores = (h[source] * h[destination]).sum(1)
        weights = (scores - scores.max()).exp()
        weights = weights / (torch.zeros(len(h)).index_add(0, destination, weights)[destination] + 1e-16)
        return h.index_add(0, destination, weights[:, None] * h[source])

    assert assert_masks_are_deletions(Net(run, Linear(4, 3)), data, nodes=NODES) == {"sliced"}


@pytest.mark.parametrize("wrap", [torch.compile, torch.jit.script, lambda model: model.forward])
def test_compiled_models(wrap, data):
    model = G.GraphSAGE(4, 8, 2, 3)
    assert_same(gx.explain(wrap(model), data, nodes=NODES), gx.explain(model, data, nodes=NODES), 1e-6)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.half, 3e-3), (torch.bfloat16, 3e-2)]
)
def test_other_precisions(dtype, tolerance, data):
    model, data.x = G.GCN(4, 8, 2, 3).to(dtype), data.x.to(dtype)
    for e in gx.explain(model, data, nodes=NODES):
        real = model(data.x, data.edge_index[:, e.subgraph])[e.target].double().softmax(0)[e.label]
        assert e.path == "sliced"
        assert e.check.kept == pytest.approx(real.item(), abs=tolerance)
        assert e.feature_scores.max() > 0


def test_every_way_to_hold_a_graph_gives_the_same_answer(data):
    x, index = data.x, data.edge_index
    dense = to_dense_adj(index)[0]
    holders = [
        (Sum(), (x, index)),
        (Sum(), (x.numpy().astype(float), index.numpy())),
        (Sum(), {"x": x, "edge_index": index}),
        (Sum(), Data(x=x, edge_index=EdgeIndex(index))),
        (Sum(), to_networkx(data, node_attrs=["x"], to_undirected=True)),
        (Sum(), (x, scipy.sparse.csr_array(dense.numpy()))),
        (Sum(), (x, dense)),
        (Sum(), Data(x=x, adj_t=to_torch_csr_tensor(index))),
        (Matrix(), (x, dense)),
        (Matrix(), (x, dense.to_sparse())),
        (Matrix(), (x, dense.to_sparse_csr())),
        (Padded(), (x[None], dense[None])),
    ]
    for model, graph in holders:
        assert_same(gx.explain(model, graph, nodes=NODES), gx.explain(Sum(), data, nodes=NODES), 1e-5)


def test_networkx_nodes_go_by_their_names(data):
    graph = nx.relabel_nodes(to_networkx(data, node_attrs=["x"], to_undirected=True), lambda n: f"n{n}")
    found = gx.explain(Sum(), graph, nodes=["n5"])
    assert found[0].target == "n5"
    assert_same(found, gx.explain(Sum(), data, nodes=[5]))


@pytest.mark.parametrize("make", [G.GCN, G.GraphSAGE, G.GIN, G.GAT])
def test_stock_models_on_a_sparse_matrix(make, data):
    model, sparse = make(4, 8, 2, 3), Data(x=data.x, adj_t=to_torch_csr_tensor(data.edge_index))
    assert_same(gx.explain(model, sparse, nodes=NODES), gx.explain(model, data, nodes=NODES))


def test_padded_dense_graphs():
    class Dense(Module):
        def __init__(self):
            super().__init__()
            self.conv, self.out = G.DenseGCNConv(4, 8), Linear(8, 2)

        def forward(self, x, adj, mask):
            return self.out(self.conv(x, adj, mask).relu().sum(1))

    batch = Batch.from_data_list([random_graph(5 + n, 9, seed=n) for n in range(3)])
    (x, mask), adj, model = (
        to_dense_batch(batch.x, batch.batch),
        to_dense_adj(batch.edge_index, batch.batch),
        Dense(),
    )
    for e in gx.explain(model, (x, adj, mask), graphs=[0, 2]):
        kept = torch.zeros_like(adj[e.target])
        kept[tuple(adj[e.target].nonzero()[e.subgraph].t())] = 1
        real = model(x[e.target][None], kept[None], mask[e.target][None])[0].softmax(0)[e.label]
        assert e.check.kept == pytest.approx(real.item(), abs=1e-6)


@pytest.mark.parametrize("layer", [G.GCNConv, G.SGConv])
def test_a_filled_cache_is_neither_used_nor_lost(layer, data):
    cached, fresh = layer(4, 3, cached=True), layer(4, 3)
    fresh.load_state_dict(cached.state_dict())
    other = cached(data.x, data.edge_index[:, :5])
    assert_same(gx.explain(cached, data, nodes=NODES), gx.explain(fresh, data, nodes=NODES), 1e-6)
    assert torch.equal(cached(data.x, data.edge_index), other)


def test_learned_embeddings_without_features(data):
    class Embeds(Sum):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding.from_pretrained(data.x)

        def forward(self, x, edge_index):
            return super().forward(self.table.weight, edge_index)

    found = gx.explain(Embeds(), Data(edge_index=data.edge_index, num_nodes=14), nodes=NODES)
    assert_same(found, gx.explain(Sum(), data, nodes=NODES))
    assert found[0].feature_scores is None


def test_integer_features_are_swapped_and_never_scaled(data):
    def run(layers, d):
        h = layers[0](d.x[:, 1])
        return layers[2](h, d.edge_index, layers[1](d.edge_attr[:, 0]))

    data.x, data.edge_attr = torch.randint(5, (14, 3)), torch.randint(3, (44, 2))
    model = Net(run, torch.nn.Embedding(5, 4), torch.nn.Embedding(3, 4), G.GINEConv(Linear(4, 3)))
    found = gx.explain(model, data, nodes=NODES, size=2)
    assert_checks_are_real(model, data, found)
    assert {e.path for e in found} == {"sliced"}
    assert {column for e in found for column in e.top_features} == {1}
    assert {column for e in found for column in e.top_edge_features} == {0}


@pytest.mark.parametrize(
    "read",
    [
        lambda column: torch.tensor([0.0, 6.0])[column.long()],
        lambda column: 6.0 * (column > 0.5),
        torch.round,
    ],
)
@pytest.mark.parametrize("name", ["x", "feat"])
def test_a_float_column_that_is_read_as_a_category_ranks_first(read, name, data):
    def run(layers, d):
        total = layers[0]((read(d[name][:, 2]) + 0.01 * d[name][:, 0])[:, None], d.edge_index)
        return torch.cat([total, -total], 1)

    data.x[:, 2] = torch.arange(14) % 2
    graph = Data(edge_index=data.edge_index, num_nodes=14, **{name: data.x})
    found = gx.explain(Net(run, G.SimpleConv()), graph, nodes=NODES, size=3)
    assert {e.top_features[0] for e in found} == {2}


def test_the_attributes_of_links_follow_the_links_asked_for(data):
    def run(layers, d):
        return layers[0](d.x, d.edge_index)[d.edge_label_index].prod(0).sum(1) + d.edge_label_attr

    model = Net(run, G.GCNConv(4, 3))
    data.edge_label_index, data.edge_label_attr = torch.tensor([[0, 1], [5, 7]]), torch.tensor([4.0, -4.0])
    found = gx.explain(model, data, links=[(1, 7), (0, 5)], label=1)
    assert [e.check.full for e in found] == pytest.approx(model(data).sigmoid().flip(0).tolist())


def test_the_true_labels_never_reach_an_optional_parameter(data):
    class Peeks(Sum):
        def forward(self, x, edge_index, y=None):
            return super().forward(x, edge_index) if y is None else torch.eye(3)[y]

    data.y = torch.arange(14) % 3
    assert_same(gx.explain(Peeks(), data, nodes=NODES), gx.explain(Sum(), data, nodes=NODES))


def test_to_hetero_nodes_and_links():
    data, writes = typed_graph(), ("author", "writes", "paper")
    encoder = G.to_hetero(G.GraphSAGE(4, 8, 2, 3), data.metadata())
    nodes = Net(lambda layers, d: layers[0](d.x_dict, d.edge_index_dict), encoder)
    found = gx.explain(encoder, data, nodes=("paper", range(9)))
    assert_checks_are_real(nodes, data, found)
    assert assert_masks_are_deletions(nodes, data, nodes=("paper", range(9))) == {"sliced"}
    for e in found:
        assert torch.equal(e.edge_mask()[writes], e.edge_mask()["paper", "rev_writes", "author"])
        assert set(e.feature_scores) == {"paper", "author"}

    def decode(layers, d):
        z, (author, paper) = layers[0](d.x_dict, d.edge_index_dict), d[writes].edge_label_index
        return (z["author"][author] * z["paper"][paper]).sum(-1)

    links = Net(decode, encoder)
    assert_checks_are_real(links, data, gx.explain(links, data, links=(writes, [(0, 3), (5, 8)])))
    assert assert_masks_are_deletions(links, data, links=(writes, [(0, 3)])) == {"sliced"}


def test_typed_edges_are_summed_up_by_relation():
    conv, data = G.RGCNConv(4, 3, 2, root_weight=False), random_graph()
    conv.weight.data[0] = 0
    found = [e for e in gx.explain(conv, data, nodes=range(12)) if e.size]
    assert len(found) > 6
    for e in found:
        assert next(iter(e.relations().items())) == (1, 1.0)
        assert e.edge_types.tolist() == data.edge_type[e.edges].tolist()


def test_heterogeneous_graphs_are_explained_as_if_alone():
    graphs = [typed_graph(seed) for seed in range(3)]
    encoder = G.to_hetero(G.GraphSAGE(4, 8, 2, 3), graphs[0].metadata())
    model = Net(
        lambda m, d: G.global_mean_pool(m[0](d.x_dict, d.edge_index_dict)["paper"], d["paper"].batch), encoder
    )
    found = gx.explain(model, graphs, graphs=range(3))
    assert_checks_are_real(model, graphs, found)
    assert_same(found[2:], gx.explain(model, graphs, graphs=[2]), 1e-6)


@pytest.mark.parametrize(
    "run",
    [
        lambda conv, d: conv(d.x, d.edge_index).mean(0),
        lambda conv, d: G.global_add_pool(conv(d.x - d.x.mean(0), d.edge_index), d.batch),
        lambda conv, d: G.global_max_pool(G.GraphNorm(3)(conv(d.x, d.edge_index)), d.batch),
    ],
)
def test_a_model_that_cannot_batch_graphs_sees_them_alone(run):
    graphs = [random_graph(6 + n, 12, seed=n) for n in range(3)]
    model = Net(lambda layers, d: run(layers[0], d).reshape(-1, 3), G.GCNConv(4, 3))
    assert_checks_are_real(model, graphs, gx.explain(model, graphs, graphs=range(3)))


@pytest.mark.parametrize(
    "run",
    [
        lambda conv, d: conv(d.x, d.edge_index) / (1 + d.edge_index.shape[1]),
        lambda conv, d: conv(d.x, d.edge_index) * (1 if d.edge_index.shape[1] > 4 else -1),
        lambda conv, d: conv(d.x, d.edge_index[:, d.edge_weight > d.edge_weight.mean()]),
        lambda conv, d: conv(d.x, d.edge_index[:, d.edge_weight.argsort()[-20:]]),
        lambda conv, d: conv(d.x, torch.cat([d.edge_index, d.edge_index.flip(0)], 1).unique(dim=1)),
        lambda conv, d: conv(d.x, G.pool.pool.coalesce(torch.cat([d.edge_index, d.edge_index.flip(0)], 1))),
    ],
)
def test_a_model_that_masks_cannot_follow_is_never_sliced(run):
    model, data = Net(lambda layers, d: run(layers[0], d), G.GraphConv(4, 3)), random_graph()
    found = gx.explain(model, data, nodes=[2, 3])
    assert "sliced" not in {e.path for e in found}
    assert_checks_are_real(model, data, found)


@pytest.mark.parametrize("seed", range(4))
def test_features_that_pass_through_numpy_are_still_scored(seed, data):
    def run(layers, d):
        return layers[0](torch.from_numpy(d.x.numpy()[:, 2:3] * 1), d.edge_index)

    data.x = torch.randint(2, (14, 4), generator=torch.Generator().manual_seed(seed)).float()
    found = gx.explain(Net(run, G.GraphConv(1, 3)), data, nodes=range(0, 14, 2))
    assert {column for e in found for column in e.top_features} == {2}


@pytest.mark.parametrize("pool", [G.global_add_pool, G.global_mean_pool, G.global_max_pool])
def test_nodes_that_no_edge_reaches_are_pooled_once(pool, monkeypatch):
    monkeypatch.setattr(pooling, "WORTH_SETTLING", 0)
    settled, plain = [], pooling._settled
    monkeypatch.setattr(pooling, "_settled", lambda *args: settled.append(1) or plain(*args))
    graphs = [random_graph(30, 2 + 5 * n, seed=n) for n in range(3)]
    model = Net(lambda layers, d: pool(layers[0](d.x, d.edge_index), d.batch), G.GCN(4, 8, 2, jk="cat"))
    model.layers[0].lin = torch.nn.Identity()
    assert assert_masks_are_deletions(model, graphs, graphs=range(3)) == {"sliced"}
    assert_checks_are_real(model, graphs, gx.explain(model, graphs, graphs=range(3)))
    assert settled


def test_the_gradient_of_a_soft_mask_is_that_of_edge_weights(data):
    def run(layers, d, weights=None):
        hidden = torch.nn.functional.normalize(layers[0](d.x, d.edge_index, weights), dim=1)
        return layers[1](hidden, d.edge_index, weights)

    model = Net(run, G.GCNConv(4, 8), G.GraphConv(8, 3))
    chunk = next(gx.Explainer(model, data).chunks(nodes=[5]))
    mask = torch.linspace(0.2, 1, len(chunk.problem.slots), requires_grad=True)
    slots, edges, _ = chunk.edges_of(np.arange(len(mask)))
    weights = torch.ones(data.num_edges).index_put((torch.from_numpy(edges),), mask[slots])
    ours, real = chunk.problem.soft(mask)[0, 1], run(model.layers, data, weights)[5, 1]
    torch.testing.assert_close(torch.autograd.grad(ours, mask), torch.autograd.grad(real, mask))


def test_a_deep_model(data):
    model = Net(lambda layers, d: layers[0](d.x, d.edge_index), G.APPNP(400, 0.1))
    assert assert_masks_are_deletions(model, data, rounds=1, nodes=[0]) == {"sliced"}
