import json
from functools import partial

import pytest
import torch
from torch_geometric.data import HeteroData
from torch_geometric.explain import GNNExplainer

from gnnexplainer import datasets, models
from gnnexplainer.benchmarks import answers, limit, peer, quality, results, scale, speed, tables
from gnnexplainer.benchmarks.settings import Settings
from gnnexplainer.benchmarks.source import Source
from gnnexplainer.benchmarks.workloads import evenly
from gnnexplainer.cli import benchmark, main


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    """Models hardly trained, and PyG with few steps."""
    monkeypatch.setattr(models, "train", partial(models.train, steps=5))
    monkeypatch.setattr(peer, "GNNExplainer", partial(GNNExplainer, epochs=2))


def figures(cells):
    return {(cell.table, cell.column): cell.values[0] for cell in cells}


@pytest.mark.parametrize(
    ("name", "auc"),
    [("BA-Shapes", 0.994), ("BA-Community", 0.992), ("Tree-Cycles", 0.643), ("Tree-Grid", 0.649)],
)
def test_distance_has_its_known_auc_on_the_published_instances(public_data, name, auc):
    scores = quality.planted(Source(public_data), name, "distance", every=3 if name == "Tree-Grid" else 1)
    assert scores["auc"] == pytest.approx(auc, abs=0.01)


def test_only_a_targets_own_motif_counts_as_true(monkeypatch):
    def oracle(method, model, data, nodes, **options):
        house = (data.edge_index[0] - 300) // 5
        own = [data.edge_truth & (house == (node - 300) // 5) for node in nodes]
        return [answers.Answer(mask + data.edge_truth / 2, torch.arange(data.num_edges), []) for mask in own]

    monkeypatch.setattr(quality, "answers", oracle)
    scores = quality.planted(Source(), "BA-Shapes")
    assert (scores["auc"], scores["precision"], scores["keeps"]) == (1, 1, 1)


def test_side_by_side_cutouts_give_what_each_gives_alone(public_data):
    source = Source(public_data)
    model = source.model("Cora", "checkpoint")
    calls = [peer.cropped(source.data("Cora"), "nodes", node, 2) for node in (1708, 1709, 1800)]
    options = {"undirected": False}
    for call, scores in zip(calls, quality._scores_of_cutouts("grad", model, calls, options), strict=True):
        (alone,) = answers.answers("grad", model, call.graph, [call.index], **options)
        torch.testing.assert_close(scores, alone.scores, atol=1e-4, rtol=0)


def test_gradients_are_more_faithful_than_chance(public_data):
    grad, chance = (quality.faithfulness(Source(public_data), "Cora", m, every=4) for m in ("grad", "random"))
    assert grad["plus"] > chance["plus"] and grad["minus"] < chance["minus"]


def test_stability_tells_a_fixed_method_from_a_random_one():
    fixed, chance = (quality.stability(Source(), method=m, every=6)["overlap"] for m in ("grad", "random"))
    assert fixed == 1 and chance < 0.5


def test_pygs_subgraph_has_both_directions_and_leaves_no_trace():
    source, state = Source(), torch.get_rng_state()
    model, data = source.model("BA-Shapes", "paper"), source.data("BA-Shapes")
    (answer,) = answers.answers("pyg", model, data, [400], size=6, features=True)
    edges = set(map(tuple, data.edge_index[:, answer.subgraph].T.tolist()))
    assert len(edges) == 12 and edges == {(v, u) for u, v in edges}
    assert sorted(answer.top_features) == list(range(10))
    assert torch.equal(torch.get_rng_state(), state) and all(w.grad is None for w in model.parameters())


def test_a_crop_keeps_the_output_exact():
    data, typed = datasets.power_law(300, 900), HeteroData()
    typed["a"].update(data.to_dict() | {"edge_index": None})
    typed["b"].x = data.x
    typed["a", "to", "b"].edge_index = typed["b", "to", "a"].edge_index = data.edge_index
    links, (u, v) = datasets.hold_out_links(data), data.edge_index[:, 0].tolist()
    for architecture, graph, task, target, hops in [
        ("gcn-2x16", data, "nodes", u, 3),
        ("sage-2x64", data, "nodes", u, 2),
        ("link-2x64", links, "links", (u, v), 3),
        ("hetero-2x64", typed, "nodes", ("a", u), 2),
    ]:
        model, crop = models.train(architecture, graph), peer.cropped(graph, task, target, hops)
        torch.testing.assert_close(crop.output(model), peer.whole(graph, task, target).output(model))
        assert 0 < crop.graph.num_edges < graph.num_edges


def test_work_is_counted_by_what_an_operation_touches():
    rates, table, rows = limit.Rates(flops=10, bytes=1000), torch.ones(100, 4), torch.tensor([0, 1, 2])
    product = limit.count_work(lambda: table.T @ table, rates)
    assert product == limit.Work(flops=2 * 4 * 100 * 4, bytes=4 * (400 + 400 + 16), seconds=320)
    gather = limit.count_work(lambda: table[rows].view(-1), rates)
    assert gather == limit.Work(flops=0, bytes=2 * 48 + 24, seconds=0.12)


def test_an_even_sample_spans_the_targets():
    assert evenly(range(100), 4) == [12, 37, 62, 87]
    assert evenly("ab", 5) == ["a", "b"]


def test_the_speed_tables_take_pygs_best_case():
    got = figures(speed.speed(Settings(only=["3 x 20, edges"], every=100)))
    best = min(got[speed.SPEED, "PyG, cropped"], got.get((speed.SPEED, "PyG, whole"), float("inf")))
    assert got[speed.SPEED, "Targets"] == 4
    assert got[speed.SPEED, "Ratio"] == best / got[speed.SPEED, "Ours"]
    assert got[speed.ALONE, "Drop-in's ratio"] == best / got[speed.ALONE, "Drop-in"]
    assert got[speed.LIMIT, "Times the limit"] == got[speed.SPEED, "Ours"] / got[speed.LIMIT, "Limit, ms"]


def test_a_large_graphs_memory_is_not_that_of_the_parent_process():
    ballast = torch.ones(250_000_000)
    got = figures(scale.scale(Settings(only=["hub"], every=1000)))
    assert (got[scale.TABLE, "Nodes"], got[scale.TABLE, "Edges"]) == (101, 400)
    assert 50 < got[scale.TABLE, "Forward, MB"] < scale._peak() - 0.8 * ballast.nbytes / 1e6


def test_tables_print_means_and_spreads():
    cells = [
        results.Cell("AUC", "ours", "A", [0.5, 0.7]),
        results.Cell("AUC", "theirs", "Count", [1200]),
        results.Cell("AUC", "theirs", "A", [12.34]),
    ]
    assert results.markdown(cells).splitlines()[2:] == [
        "|        | Count | A             |",
        "| ------ | ----- | ------------- |",
        "| ours   |       | 0.600 ± 0.141 |",
        "| theirs | 1,200 | 12.3          |",
    ]


def test_the_command_prints_and_writes_its_figures_beside_earlier_ones(tmp_path, capsys):
    first, second = str(tmp_path / "first.json"), tmp_path / "second.json"
    quick = ["benchmark", "planted", "--only", "cycles", "--seeds", "2", "--every", "20"]
    assert main([*quick, "--methods", "pyg", "--out", first]) == 0
    assert main([*quick, "--methods", "distance", "--include", first, "--out", str(second)]) == 0
    rows = {c["row"]: c for c in json.loads(second.read_text())["cells"] if c["table"] == tables.TABLE_1}
    expected = quality.planted(Source(), "Tree-Cycles", "distance", every=20)["auc"]
    assert (rows["distance"]["values"], rows["distance"]["std"]) == ([expected] * 2, 0)
    assert len(rows["PyG"]["values"]) == 2
    assert f"{expected:.3f} ± 0.000" in capsys.readouterr().out
    assert set(benchmark.TABLES) == set(tables.TABLES)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--methods", "shap"], "no method 'shap'"),
        (["--data", "absent"], "not a folder"),
        (["--data", "."], "put BA-Shapes.npz in BA-Shapes"),
        (["faithfulness"], "nothing to measure"),
        (["--out", "notes.txt"], "holds no results"),
        (["--include", "notes.txt"], "holds no results"),
    ],
)
def test_the_command_names_a_mistake_and_loses_nothing(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["benchmark", *options]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
