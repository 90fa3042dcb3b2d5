import pytest
import torch
from torch.nn.functional import normalize
from torch_geometric.data import HeteroData
from torch_geometric.utils import to_dense_adj

from gnnexplainer import datasets, models


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


def test_the_authors_model_is_their_dense_formula():
    data = datasets.ba_community(base=10, motifs=2)
    model = models.train("paper", data, steps=3)
    adjacency, hidden, layers = to_dense_adj(data.edge_index)[0], data.x, []
    for last, conv in zip([False, False, True], model.convs, strict=True):
        hidden = normalize(adjacency @ hidden @ conv.lin.weight.T + conv.bias)
        hidden = hidden if last else hidden.relu()
        layers.append(hidden)
    torch.testing.assert_close(model(data.x, data.edge_index), model.head(torch.cat(layers, dim=1)))


@pytest.mark.parametrize("architecture", ["paper", "paper-gat"])
def test_node_models_reach_the_papers_accuracy(architecture):
    data = datasets.ba_shapes(seed=1, base=100, motifs=40)
    assert models.accuracy(models.train(architecture, data, steps=500), data) >= 0.95


@pytest.mark.parametrize("architecture", ["paper", "paper-gat", "gin-3x32"])
def test_graph_models_tell_a_house_from_a_cycle(architecture):
    graphs = datasets.ba_2motifs(graphs=70)
    assert models.accuracy(models.train(architecture, graphs, steps=300), graphs) >= 0.85


def test_the_link_model_learns():
    task = datasets.hold_out_links(datasets.power_law(100, 400))
    assert models.accuracy(models.train("link-2x64", task), task, "train_mask") > 0.8


def test_the_heterogeneous_model_learns_a_class_from_another_type():
    data, tags = HeteroData(), torch.arange(12) % 3
    data["tag"].x = torch.eye(3)
    data["item"].update({"x": torch.ones(12, 1), "y": tags, "train_mask": torch.arange(12) < 6})
    data["item"].test_mask = ~data["item"].train_mask
    data["tag", "marks", "item"].edge_index = torch.stack([tags, torch.arange(12)])
    data["item", "has", "tag"].edge_index = data["marks"].edge_index.flip(0)
    assert models.accuracy(models.train("hetero-2x64", data), data) == 1


def test_the_seed_decides_and_the_global_state_is_untouched():
    data, before = datasets.power_law(50, 200), torch.get_rng_state()
    with torch.no_grad():
        first, again, other = (models.train("gcn-2x16", data, seed=seed, steps=5) for seed in (1, 1, 2))
    assert torch.equal(torch.get_rng_state(), before)
    assert same_weights(first, again) and not same_weights(first, other)
    assert not first.training and all(weight.grad is None for weight in first.parameters())


def test_the_cache_serves_the_same_run_alone(tmp_path, monkeypatch):
    data = datasets.power_law(50, 200)
    first = models.train("sage-2x64", data, steps=3, cache=tmp_path)
    models.train("sage-2x64", data, steps=3, cache=tmp_path, seed=1)
    models.train("sage-2x64", data, steps=4, cache=tmp_path)
    models.train("sage-2x64", datasets.power_law(50, 200, seed=1), steps=3, cache=tmp_path)
    assert len(list(tmp_path.iterdir())) == 4
    monkeypatch.delattr(torch.optim, "Adam")
    assert same_weights(models.train("sage-2x64", data, steps=3, cache=tmp_path), first)


def test_unknown_names_and_missing_files_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"'gcn'.*gcn-2x16"):
        models.train("gcn", datasets.star(3))
    with pytest.raises(ValueError, match="no checkpoint for 'ACM'"):
        models.checkpoint("ACM", tmp_path)
    with pytest.raises(FileNotFoundError, match=r"put Cora\.npz in .*checkpoints"):
        models.checkpoint("Cora", tmp_path)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("BA-Shapes", 1.0),
        ("BA-Community", 0.7214),
        ("Tree-Cycles", 0.9432),
        ("Tree-Grid", 0.9919),
        ("BA-2motifs", 0.99),
        ("Mutagenicity", 0.8134),
    ],
)
def test_checkpoints_give_their_published_accuracy(public_data, name, published):
    model, data = models.checkpoint(name, public_data), datasets.load(name, public_data)
    assert models.accuracy(model, data) == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize(("name", "floor"), [("Cora", 0.8), ("CiteSeer", 0.7)])
def test_citation_checkpoints_fit_their_data(public_data, name, floor):
    assert models.accuracy(models.checkpoint(name, public_data), datasets.load(name, public_data)) > floor
