"""The reusable explainer, the progress bar and the options."""

import io
import sys

import networkx as nx
import pytest
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import APPNP, GCNConv, global_add_pool
from torch_geometric.utils import to_undirected

import gnnexplainer as gx
from gnnexplainer.engine.subject import Subject
from gnnexplainer.jobs import running
from tests.jobs.cases import assert_identical


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.spread = GCNConv(4, 3), nn.BatchNorm1d(3), APPNP(1, 0.1)
        self.act, self.settings, self._scale = torch.tanh, {"shift": 0.0}, 1.0

    def forward(self, x, edge_index):
        out = self.act(self.norm(self.conv(x, edge_index)) + self.settings["shift"])
        return self.spread(out, edge_index) * self._scale


@pytest.fixture
def setup():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        ring = torch.stack([torch.arange(10), torch.arange(10).roll(1)])
        yield Net(), Data(x=torch.randn(10, 4), edge_index=to_undirected(ring))


CHANGES = {
    "optimiser step": lambda m, d: (
        m.conv(d.x, d.edge_index).sum().backward(),
        torch.optim.SGD(m.parameters(), 0.1).step(),
    ),
    "write through .data": lambda m, d: m.conv.bias.data[0].add_(1),
    "load_state_dict": lambda m, d: m.load_state_dict(Net().state_dict()),
    "replaced layer": lambda m, d: setattr(m, "conv", GCNConv(4, 3)),
    "buffer": lambda m, d: m.norm.running_mean.add_(1),
    "hyperparameter": lambda m, d: setattr(m.spread, "K", 2),
    "private hyperparameter": lambda m, d: setattr(m, "_scale", 3.0),
    "settings in a dict": lambda m, d: m.settings.update(shift=1.0),
    "activation": lambda m, d: setattr(m, "act", lambda out: out.sin()),
    "hook": lambda m, d: m.conv.register_forward_hook(lambda module, args, out: -out),
    "precision": lambda m, d: (m.double(), setattr(d, "x", d.x.double())),
    "replaced features": lambda m, d: setattr(d, "x", -d.x),
    "edited features": lambda m, d: d.x[1].zero_(),
    "NumPy write to the features": lambda m, d: d.x.numpy()[1].fill(2),
    "NumPy write to the edges": lambda m, d: d.edge_index.numpy()[0, 2:4].fill(5),
    "deleted edges": lambda m, d: setattr(d, "edge_index", d.edge_index[:, 3:]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(change, setup):
    model, data = setup
    explainer = gx.Explainer(model, data)
    before = explainer.explain(nodes=0)
    CHANGES[change](model, data)
    after = explainer.explain(nodes=0)
    assert after[0].check.full != before[0].check.full
    assert after[0].check.full == pytest.approx(
        model.eval()(data.x, data.edge_index)[0].softmax(0).max().item()
    )
    assert_identical(after, gx.explain(model, data, nodes=0))


def test_a_tensor_that_was_replaced_by_its_copy_is_let_go(setup):
    model, data = setup
    explainer = gx.Explainer(model, data)
    before = explainer.explain(nodes=0)[0]
    old, data.x = data.x, data.x.clone()
    old.zero_()
    assert torch.equal(explainer.explain(nodes=0)[0].feature_scores, before.feature_scores)


def test_changes_to_other_forms_of_data_are_noticed(setup):
    model, data = setup
    graph = nx.cycle_graph(10)
    nx.set_node_attributes(graph, dict(enumerate(data.x.tolist())), "x")
    explainer = gx.Explainer(model, graph)
    assert explainer.explain(nodes=0)[0].size > 0
    graph.remove_edges_from([(0, 1), (9, 0)])
    assert explainer.explain(nodes=0)[0].size == 0

    explainer = gx.Explainer(
        model, [data], forward=lambda m, d: global_add_pool(m(d.x, d.edge_index), d.batch)
    )
    explainer.explain(graphs=0)
    data.x.neg_()
    full = model.eval()(data.x, data.edge_index).sum(0).softmax(0).max().item()
    assert explainer.explain(graphs=0)[0].check.full == pytest.approx(full)


def test_further_targets_do_not_run_the_model_on_the_whole_graph_again(setup, monkeypatch):
    model, data = setup
    explainer = gx.Explainer(model, data)
    explainer.explain(nodes=0)
    model.eval()(data.x, data.edge_index).sum().backward()  # none of this changes the predictions
    with monkeypatch.context() as patch:
        patch.delattr(Subject, "record")
        patch.delattr(Subject, "evaluate")
        found = [explainer.explain(nodes=node, seed=node)[0] for node in range(1, 4)]
    assert_identical(found, [gx.explain(model, data, nodes=node, seed=node)[0] for node in range(1, 4)])


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "long", "progress", "shown"),
    [
        (Terminal, True, None, True),
        (Terminal, False, None, False),
        (Terminal, True, False, False),
        (io.StringIO, True, None, False),
        (io.StringIO, False, True, True),
    ],
)
def test_a_bar_shows_for_long_work_on_a_terminal(stream, long, progress, shown, setup, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(running, "PROGRESS_DELAY", 0 if long else 3600)
    gx.explain(*setup, nodes=[0, 1], progress=progress)
    assert "2/2" in sys.stderr.getvalue() if shown else not sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sise": 3}, TypeError, "no option 'sise'. Did you mean 'size'"),
        ({"epochs": 3}, TypeError, "Did you mean 'steps'"),
        ({"colour": 3}, TypeError, "no option 'colour'. Its options are .*num_features"),
        ({"method": "grads"}, ValueError, "method='grads' is unknown. Choose from .*'grad'"),
        ({"output": "logits"}, ValueError, "Choose from .*'multiclass'"),
        ({"features": "no"}, ValueError, "features='no'"),
        ({"features": torch.ones(4)}, ValueError, "features=.*Choose from True, False"),
        ({"progress": "yes"}, ValueError, "progress='yes'"),
        ({"size": 0}, ValueError, "size must be a whole number of at least 1"),
        ({"size": True}, ValueError, "size must be a whole number"),
        ({"steps": 2.5}, ValueError, "steps must be a whole number"),
        ({"checkpoint": True}, TypeError, "needs a folder"),
        ({"graphs": [0]}, ValueError, "exactly one of"),
    ],
)
def test_a_bad_option_is_named_with_its_remedy(options, error, message, setup):
    with pytest.raises(error, match=message):
        gx.explain(*setup, nodes=[0], **options)


def test_an_option_in_the_wrong_place_is_sent_to_the_right_one(setup):
    with pytest.raises(TypeError, match=r"Pass it to Explainer\.explain\(\.\.\.\)"):
        gx.Explainer(*setup, size=3)
    with pytest.raises(TypeError, match=r"Pass it to Explainer\(\.\.\.\)"):
        gx.Explainer(*setup).explain(nodes=0, undirected=True)


def test_no_targets_give_no_explanations(setup):
    assert len(gx.explain(*setup, nodes=[])) == 0
