"""What `explain` promises for every model: the same answer, an untouched model, and clear errors."""

import copy
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as G
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import FakeDataset
from torch_geometric.utils import add_self_loops, scatter, to_undirected

import gnnexplainer as gx
from gnnexplainer.engine import engine, record, shortcut
from gnnexplainer.engine.subject import Subject
from tests.engine.truth import Net, assert_checks_are_real, random_graph, typed_graph


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.fixture
def data():
    graph = random_graph(40, 60)
    return Data(x=graph.x, edge_index=to_undirected(graph.edge_index))


def gcn(columns=3, after=lambda out: out):
    return Net(lambda layers, d: after(layers[0](d.x, d.edge_index)), G.GCN(4, 8, 2, columns, dropout=0.5))


def assert_equal(found, expected, order=slice(None)):
    for e, want in zip(found, expected, strict=True):
        torch.testing.assert_close(e.edge_mask(), want.edge_mask()[order], atol=1e-3, rtol=0)
        assert (
            torch.arange(len(e.edge_mask()))[order][e.subgraph].sort().values.tolist()
            == want.subgraph.tolist()
        )
        assert e.top_features == want.top_features


@pytest.mark.parametrize("make", [G.GCN, G.GAT, G.GraphSAGE, G.GIN])
def test_the_answer_is_the_same_alone_in_any_batch_and_in_any_edge_order(make, data, monkeypatch):
    data.edge_index = add_self_loops(data.edge_index)[0]
    model, order = make(4, 8, 2, 3), torch.randperm(data.num_edges)
    found = gx.explain(model, data, nodes=range(40))
    assert_equal([gx.explain(model, data, nodes=[node])[0] for node in range(0, 40, 5)], found[::5])
    assert_equal(gx.explain(model, (data.x, data.edge_index[:, order]), nodes=range(40)), found, order)
    monkeypatch.setattr(engine, "CPU_BUDGET", 20_000)
    assert_equal(gx.explain(model, data, nodes=range(39, -1, -1))[::-1], found)


def test_a_graph_is_explained_alike_from_a_list_a_batch_and_alone():
    graphs = [random_graph(8 + n, 16, seed=n) for n in range(4)]
    graphs[1] = Data(x=graphs[1].x, edge_index=to_undirected(graphs[1].edge_index))
    graphs = [Data(x=graph.x, edge_index=graph.edge_index) for graph in graphs]
    model = Net(lambda layers, d: G.global_add_pool(layers[0](d.x, d.edge_index), d.batch), G.GIN(4, 8, 2, 2))
    found = gx.explain(model, graphs, graphs=range(4))
    assert_checks_are_real(model, graphs, found)
    assert_equal(gx.explain(model, Batch.from_data_list(graphs), graphs=[3, 1]), [found[3], found[1]])
    assert_equal(gx.explain(model, graphs, graphs=[1]), [found[1]])
    assert len(found[1].subgraph) == 2 * found[1].size


@pytest.mark.parametrize(
    "after",
    [
        lambda h, messages, total: total(messages),
        lambda h, messages, total: total(messages) + messages[: len(h)],
        lambda h, messages, total: h.zero_() + total(messages),
        lambda h, messages, total: total(messages) * total(torch.cat([messages, messages]).chunk(2)[1]),
        lambda h, messages, total: messages[: len(h)] + total(torch.from_numpy(messages.numpy())),
    ],
)
def test_a_gather_that_is_put_off_gives_what_the_model_gives(after, data, monkeypatch):
    def run(layers, d):
        h = layers[0](d.x)
        messages = h.index_select(0, torch.cat([d.edge_index[0], torch.arange(len(h))]))
        index = torch.cat([d.edge_index[1], torch.arange(len(h))])
        return after(h, messages, lambda rows: scatter(rows, index, dim_size=len(h)))

    monkeypatch.setattr(shortcut, "LARGE_BYTES", 0)
    model = Net(run, torch.nn.Linear(4, 3))
    assert_checks_are_real(model, data, gx.explain(model, data, nodes=[3, 4]))


def test_values_too_large_to_keep_are_computed_again(data, monkeypatch):
    model = G.GraphSAGE(4, 8, 2, 3)
    expected = gx.explain(model, data, nodes=range(10))
    monkeypatch.setattr(record, "KEPT_BYTES", 0)
    monkeypatch.setattr(record, "SMALL_BYTES", 0)
    assert_equal(gx.explain(model, data, nodes=range(10)), expected)


@pytest.mark.parametrize(
    ("columns", "after", "y", "output"),
    [
        (3, lambda out: out, None, "multiclass"),
        (3, torch.sigmoid, None, "multilabel"),
        (3, lambda out: out, torch.ones(40, 3), "multilabel"),
        (3, lambda out: out, torch.eye(3).repeat(14, 1)[:40], "multiclass"),
        (3, lambda out: out, torch.linspace(0, 5, 120).view(40, 3), "regression"),
        (3, lambda out: out, torch.full((40, 3), 1 / 3), "multiclass"),
        (1, lambda out: out, torch.arange(40) % 2 * 2 - 1.0, "binary"),
        (1, torch.sigmoid, None, "binary"),
        (1, torch.squeeze, torch.arange(40) % 2, "binary"),
        (1, lambda out: out, torch.linspace(0, 5, 40), "regression"),
    ],
)
def test_the_kind_of_output_is_worked_out(columns, after, y, output, data):
    model, data.y = gcn(columns, after), y
    found = gx.explain(model, data, nodes=range(6))
    assert {e.output for e in found} == {output}
    assert_checks_are_real(Net(lambda layers, d: layers[0](d.x, d.edge_index), model.layers[0]), data, found)


def test_saturated_probabilities_are_explained_as_their_logits(data):
    logits = gcn(after=lambda out: out * 1e4)
    squashed = Net(lambda layers, d: layers[0](d).softmax(1), logits)
    assert_equal(gx.explain(squashed, data, nodes=range(6)), gx.explain(logits, data, nodes=range(6)))


def test_a_named_label(data):
    model = gcn()
    found = gx.explain(model, data, nodes=[1, 2, 3], label=[2, 0, 1])
    assert [e.label for e in found] == [2, 0, 1]
    assert_checks_are_real(model, data, found)
    predicted = model(data)[1:4].argmax(1).tolist()
    assert (
        [e.predicted for e in found]
        == gx.Explainer(model, data).predict(nodes=[1, 2, 3]).tolist()
        == predicted
    )


@pytest.mark.parametrize("edges", [[[], []], [[1, 2], [2, 1]]])
def test_a_target_without_edges_is_no_error(edges, data):
    data.edge_index = torch.tensor(edges, dtype=torch.long)
    (e,) = gx.explain(gcn(), data, nodes=[0])
    assert e.check.ok and len(e.subgraph) == 0 and not e.edge_mask().any()
    assert e.check.kept == pytest.approx(e.check.full)


def test_an_output_of_nan_never_holds(data):
    def run(layers, d):  # a mean that is NaN wherever any node has no edge
        return layers[0](d.x, d.edge_index) + (0 / torch.bincount(d.edge_index[1], minlength=6)).sum()

    ring = to_undirected(torch.stack([torch.arange(6), torch.arange(6).roll(1)]))
    found = gx.explain(Net(run, G.GraphConv(4, 2)), (data.x[:6], ring), nodes=range(6), size=1, label=0)
    assert all(np.isnan(e.check.kept) and not e.check.ok for e in found)


def test_explanations_can_be_chosen_and_joined(data):
    found = gx.explain(gcn(), data, nodes=[4, 5, 6])
    chosen = found[[2, 0]] + found[torch.tensor([False, True, False])] + found[[]]
    assert [e.target for e in chosen] == [6, 4, 5]


def test_a_model_that_ignores_the_edges_is_explained_by_features(data):
    with pytest.warns(UserWarning, match="No edge reaches"):
        (e,) = gx.explain(lambda x, edge_index: x[:, 1:3] * torch.tensor([0, 1]), data, nodes=[0])
    assert (e.size, e.top_features) == (0, [2])


@pytest.mark.parametrize(
    ("decode", "recordings"),
    [
        (lambda z, pairs: (z[pairs[0]] * z[pairs[1]]).sum(1).sigmoid(), 2),
        (lambda z, pairs: torch.cat([z[pairs[0]], z[pairs[1]]], 1).tanh().sum(1), 2),
        (lambda z, pairs: z[pairs].prod(0).sum(1) + (pairs[0] > pairs[1]), 8),
        (lambda z, pairs: z[pairs[0]].sum(1) * z[pairs[1].tolist()].sum(1), 8),
    ],
)
def test_further_links_reuse_the_recording_where_that_is_right(decode, recordings, data, monkeypatch):
    model = Net(lambda layers, d: decode(layers[0](d), d.edge_label_index), gcn())
    links, explainer, recorded = [(0, 5), (9, 2), (3, 30), (5, 0)], gx.Explainer(model, data), []
    expected = [gx.explain(model, data, links=[link])[0] for link in links]
    plain = Subject.record
    monkeypatch.setattr(Subject, "record", lambda *args: recorded.append(1) or plain(*args))
    found = [explainer.explain(links=[link])[0] for link in links]
    assert_equal(found, expected)
    assert [e.check for e in found] == [e.check for e in expected]
    assert len(recorded) == recordings


@pytest.mark.parametrize("make", [G.GCN, G.GAT, lambda *sizes: G.GraphSAGE(*sizes, aggr="max")])
def test_a_step_never_reads_a_value_back_to_the_host(make, data):
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            tags.update(func.tags)
            return func(*args, **(kwargs or {}))

    chunk, tags = next(gx.Explainer(make(4, 8, 2, 3), data).chunks(nodes=range(9))), set()
    goal, mask = chunk.goal, torch.full((len(chunk.problem.slots),), 0.5, requires_grad=True)
    with Watch():
        goal.margin(chunk.problem.soft(mask)).sum().backward()
    assert mask.grad.any()
    assert tags.isdisjoint({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape})


def test_no_targets(data):
    assert len(gx.explain(gcn(), data, nodes=[])) == 0


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_the_callers_gradient_mode_does_not_matter(context, data):
    model, encoder = gcn(), torch.nn.Linear(4, 4)
    expected = gx.explain(model, Data(x=encoder(data.x).detach(), edge_index=data.edge_index), nodes=[3])
    with context():
        found = gx.explain(model, Data(x=encoder(data.x), edge_index=data.edge_index.clone()), nodes=[3])
    assert_equal(found, expected)
    assert encoder.weight.grad is None


class Stateful(torch.nn.Module):
    """Changes all that a forward pass can change, and raises `error` on call number `fail`."""

    calls = 0

    def __init__(self, fail, error):
        super().__init__()
        self.conv, self.frozen = (
            G.GCNConv(4, 3, cached=True),
            torch.nn.BatchNorm1d(3).eval().requires_grad_(False),
        )
        self.register_buffer("count", torch.zeros(()))
        self.log, self.fail, self.error = [], fail, error
        Stateful.calls = 0

    def forward(self, x, edge_index):
        Stateful.calls += 1
        self.count += 1
        self.last = F.batch_norm(x[:, :3], self.frozen.running_mean, self.frozen.running_var, training=True)
        self.log.append((torch.rand(1), np.random.rand(), random.random()))
        out = self.conv(x, edge_index)
        if Stateful.calls == self.fail:
            raise self.error
        return out


@pytest.mark.parametrize(
    ("fail", "error"), [(0, None), (1, RuntimeError), (1, KeyboardInterrupt), (3, KeyboardInterrupt)]
)
def test_the_model_and_the_random_state_are_as_before_on_every_exit(fail, error, data):
    def state():
        flags = (
            [(m.training, sorted(vars(m))) for m in model.modules()],
            [p.requires_grad for p in model.parameters()],
        )
        draws = torch.get_rng_state().tolist(), np.random.get_state()[1:3][1], random.getstate()
        return flags, draws, list(model.log), model.conv._cached_edge_index, torch.is_grad_enabled()

    model = Stateful(fail, error)
    before, weights = state(), copy.deepcopy(model.state_dict())
    if error:
        with pytest.raises(ValueError if error is RuntimeError else error):
            gx.explain(model, data, nodes=[3])
    else:
        gx.explain(model, data, nodes=[3])
    assert state() == before
    assert all(parameter.grad is None for parameter in model.parameters())
    torch.testing.assert_close(model.state_dict(), weights, atol=0, rtol=0)


def test_a_random_transform_leaves_the_random_state_alone(tmp_path):
    dataset = FakeDataset(
        3, avg_num_nodes=8, num_channels=4, transform=lambda d: changed(d, noise=torch.rand(1))
    )
    model = Net(lambda layers, d: G.global_add_pool(layers[0](d.x, d.edge_index), d.batch), G.GCNConv(4, 2))
    before = torch.get_rng_state()
    for checkpoint in (None, tmp_path, tmp_path):
        assert len(gx.explain(model, dataset, graphs=[0, 2], checkpoint=checkpoint)) == 2
    assert torch.equal(torch.get_rng_state(), before)


def changed(data, **attributes):
    return data.clone().update(attributes)


def stores_its_graph(data):
    index = data.edge_index.clone()
    return Net(lambda layers, d: layers[0](d.x, index), G.GCNConv(4, 3))


def stores_its_matrix(data):
    adj = torch.eye(40).roll(1, 0)
    return Net(lambda layers, d: adj @ layers[0](d.x), torch.nn.Linear(4, 3))


def rates_links(data):
    model = Net(lambda layers, d: layers[0](d)[d.edge_label_index].prod(0).sum(1), gcn())
    return gx.explain(model, changed(data, edge_label=torch.tensor([1, 5, 3])), links=[(0, 1)])


def predicts_another_type():
    data = typed_graph()
    data["author"].x = torch.randn(9, 4)
    model = Net(lambda m, d: m[0]((d["author"].x, d["paper"].x), d["writes"].edge_index), G.SAGEConv(4, 3))
    return gx.explain(model, data, nodes=("author", [0]))


def weighs_all_edges(data):
    weights = torch.ones(data.num_edges)
    return Net(lambda layers, d: layers[0](d.x, d.edge_index, weights), G.GraphConv(4, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gx.explain(gcn(), d), "exactly one of"),
        (lambda d: gx.explain(gcn(), d, nodes=[40]), "Node 40 is out of range.*0 to 39"),
        (lambda d: gx.explain(gcn(), d, nodes=[-1]), "Node -1 is out of range"),
        (lambda d: gx.explain(gcn(), d, nodes=[1.5]), "whole numbers"),
        (lambda d: gx.explain(gcn(), d, nodes=[1], label=3), "label=3 is out of range"),
        (lambda d: gx.explain(gcn(), d, links=[(0, 1)]), "one row for each of 1 links"),
        (lambda d: gx.explain(G.GCN(4, 4, 1), d, links=[(0, 1)]), "edge_label_index.*forward="),
        (lambda d: gx.explain(gcn(), [d], graphs=[0]), "one row for each of 1 graphs"),
        (lambda d: gx.explain(gcn(1), d, nodes=[1]), "logit or a regression"),
        (lambda d: gx.explain(gcn(1), d, nodes=[1], output="multiclass"), "1 output column"),
        (lambda d: gx.explain(gcn(), typed_graph(), nodes=[1]), r"name a type: nodes=\('paper'"),
        (
            lambda d: gx.explain(
                gcn(), changed(d, x=d.x.index_fill(0, torch.tensor(7), torch.nan)), nodes=[1]
            ),
            "NaN.*node 7",
        ),
        (lambda d: gx.explain(gcn(), changed(d, x=d.x[:30]), nodes=[1]), "names node 39, but there are 30"),
        (lambda d: gx.explain(gcn(), changed(d, x=d.x[:, :3]), nodes=[1]), "shapes cannot be multiplied"),
        (lambda d: gx.explain(gcn(), changed(d, edge_index=d.edge_index.t()), nodes=[1]), "Transpose"),
        (
            lambda d: gx.explain(gcn(), changed(d, edge_attr=torch.ones(3, 2)), nodes=[1]),
            "one row for each edge",
        ),
        (lambda d: gx.explain(lambda x, edge_index, colour: x, d, nodes=[1]), "requires 'colour'"),
        (lambda d: gx.explain(gcn(after=F.dropout), d, nodes=[1]), "dropout.*training=self.training"),
        (
            lambda d: gx.explain(gcn(after=lambda out: out * torch.nan), d, nodes=[1]),
            "output for node 1 is NaN",
        ),
        (lambda d: gx.explain(gcn(after=lambda out: (out + 1, out * 2)), d, nodes=[1]), "several tensors"),
        (lambda d: gx.explain(G.GCNConv(-1, 3), d, nodes=[1]), "lazy parameters"),
        (lambda d: gx.explain(stores_its_graph(d), d, nodes=[1]), "edges other than the data's"),
        (lambda d: gx.explain(stores_its_matrix(d), d, nodes=[1]), "edges other than the data's"),
        (lambda d: gx.explain(lambda: d.x, d, nodes=[1]), "takes no graph"),
        (rates_links, "logit or a regression"),
        (lambda d: predicts_another_type(), "not seem to be about 'author' nodes"),
        (lambda d: gx.explain(weighs_all_edges(d), d, nodes=[1]), "fails once edges are deleted"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(call, message, data):
    with pytest.raises(ValueError, match=message):
        call(data)


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"x": torch.full((12, 4), torch.nan)}, "NaN"), ({"x": torch.ones(9, 4)}, "names node 11")],
)
def test_a_faulty_graph_among_many_is_named(fault, message):
    graphs = [random_graph(), changed(random_graph(), **fault), random_graph()]
    graphs = [Data(x=graph.x, edge_index=graph.edge_index) for graph in graphs]
    model = Net(lambda layers, d: G.global_add_pool(layers[0](d.x, d.edge_index), d.batch), G.GCNConv(4, 2))
    with pytest.raises(ValueError, match=f"Graph 1: .*{message}"):
        gx.explain(model, graphs, graphs=range(3))


def test_what_cannot_fit_is_refused_with_its_size(data, monkeypatch):
    monkeypatch.setattr(engine, "_room", lambda device: 10)
    with pytest.raises(MemoryError, match=r"node 3 needs over .* GB"):
        gx.explain(gcn(), data, nodes=[3])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("make", [G.GCN, G.GAT, G.GraphSAGE, lambda *sizes: G.GCN(*sizes, norm="layer_norm")])
def test_cuda_gives_what_the_cpu_gives(make, data):
    model = make(4, 8, 2, 3)
    expected = gx.explain(model, data, nodes=range(10))
    assert_equal(gx.explain(model.cuda(), data, nodes=range(10)), expected)
