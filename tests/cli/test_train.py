"""`train` learns rules that are known, for each task, and `explain` takes the same files."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from gnnexplainer.trained import tasks

TRAIN = "train --edges edges.csv --nodes nodes.csv --width 16 --out m --json"
EXPLAIN = "explain --edges edges.csv --nodes nodes.csv --model m --json"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(edges, **nodes):
    pd.DataFrame(edges).add_prefix("e").to_csv("edges.csv", index=False)
    pd.DataFrame(nodes).rename_axis("id").to_csv("nodes.csv")


def test_it_reports_accuracy_and_repeats_itself(bank, command):
    line = "train --edges edges.csv --nodes nodes.csv --label fraud --layers 1 --steps 60 --out bank.model"
    before, state = (bank / "bank.model").read_bytes(), torch.get_rng_state()
    done = command(line)
    assert done.out.startswith("Held-out accuracy: 1.000 on 18 nodes (always the commonest class: 0.500)")
    assert "nodes.csv, row 122 (and 41 more): the label 'fraud' is missing" in done.err
    assert (bank / "bank.model").read_bytes() == before
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_a_gpu_is_explained_anywhere(bank, command):
    scores = json.loads(command(f"{TRAIN} --label fraud --layers 1 --steps 60 --device cuda").out)
    assert scores["accuracy"] == 1
    cpu, gpu = (
        json.loads(command(f"{EXPLAIN} --target 004 --device {name}").out)[0] for name in ("cpu", "cuda")
    )
    assert gpu["check"]["full"] == pytest.approx(cpu["check"]["full"], abs=1e-4)
    assert gpu["subgraph"][0] == cpu["subgraph"][0]


def test_noise_is_not_learnt_from_the_held_out_labels(command):
    rng = np.random.default_rng(0)
    write(rng.integers(400, size=(400, 2)), a=rng.random(400), b=rng.random(400), y=rng.integers(4, size=400))
    assert json.loads(command(f"{TRAIN} --label y --steps 60").out)["accuracy"] < 0.45


def test_balance_finds_a_rare_class(command):
    risky = np.arange(1000) < 250  # A fifth of these are frauds, and no others.
    write([(0, 1)], risky=risky, y=risky & (np.arange(1000) % 5 == 0))
    line = f"{TRAIN} --label y --layers 1 --steps 30"
    assert "--balance" in command(line.replace("--json", "")).out
    assert json.loads(command(f"{line} --balance").out)["balanced_accuracy"] > 0.85


def test_structure_alone_is_enough(command):
    graph = nx.disjoint_union_all([nx.path_graph(5), nx.star_graph(3), nx.path_graph(3)] * 20)
    write(graph.edges, y=[sum(graph.degree[other] for other in graph[node]) for node in graph])
    assert json.loads(command(f"{TRAIN} --label y --steps 100").out)["accuracy"] == 1
    assert json.loads(command(f"{EXPLAIN} --target 2").out)[0]["top_features"] == []


@pytest.mark.parametrize("large", [False, True])
def test_regression_comes_back_in_the_labels_units(command, monkeypatch, large):
    monkeypatch.setattr(tasks, "LARGE", 0 if large else 10**6)
    value = np.random.default_rng(0).uniform(5000, 6000, 300)
    write([(i, (i + 1) % 300) for i in range(300)], value=value, y=np.roll(value, 1) * 10)
    scores = json.loads(command(f"{TRAIN} --label y --directed --layers 1 --steps 150").out)
    assert scores["rmse"] < 0.15 * scores["baseline_rmse"]
    (found,) = json.loads(command(f"{EXPLAIN} --target 7").out)
    assert found["subgraph"] == [["6", "7"]]
    assert found["check"]["full"] == pytest.approx(10 * value[6], abs=1000)


@pytest.mark.parametrize("large", [False, True])
def test_missing_links_are_found_within_communities(command, monkeypatch, large):
    monkeypatch.setattr(tasks, "LARGE", 0 if large else 10**6)
    write(nx.planted_partition_graph(8, 12, 0.6, 0, seed=0).edges, club=np.repeat(list("abcdefgh"), 12))
    assert json.loads(command(f"{TRAIN} --task link --layers 1 --steps 80").out)["auc"] > 0.9
    found = json.loads(command(f"{EXPLAIN} --link 0 5 --link 0 50").out)
    assert [(e["target"], e["label"]) for e in found] == [(["0", "5"], "link"), (["0", "50"], "no link")]


@pytest.mark.parametrize("repeats", [1, 30])
def test_random_links_cannot_be_predicted(command, repeats):
    edges = list(nx.gnm_random_graph(200, 800, seed=0).edges) * repeats
    write(edges, noise=np.random.default_rng(0).random(200))
    assert json.loads(command(f"{TRAIN} --task link --steps 60").out)["auc"] < 0.6


def test_a_label_of_the_edges_makes_a_link_task(command):
    pairs = np.random.default_rng(0).integers(60, size=(200, 2))
    write([(u, v, "odd" if u % 2 else "even") for u, v in pairs], odd=np.arange(60) % 2)
    scores = json.loads(command(f"{TRAIN} --label e2 --directed --layers 1 --steps 60").out)
    assert (scores["task"], scores["accuracy"]) == ("link", 1)
    (found,) = json.loads(command(f"{EXPLAIN} --link 3 4").out)
    assert (found["label"], found["top_edge_features"]) == ("odd", [])


def test_graphs_in_tables_with_a_given_split(command):
    graph = nx.disjoint_union_all([nx.path_graph(4), nx.cycle_graph(4)] * 10)
    names, shapes = np.repeat([f"g{i}" for i in range(20)], 4), np.repeat(["path", "ring"] * 10, 4)
    write(graph.edges, graph=names, shape=shapes, part=["Train"] * 56 + ["test"] * 24)
    scores = json.loads(command(f"{TRAIN} --label shape --graph-column graph --split part --steps 40").out)
    assert (scores["accuracy"], scores["examples"]) == (1, {"train": 12, "validation": 2, "test": 6})
    (found,) = json.loads(command(f"{EXPLAIN} --target g1").out)
    assert (found["target"], found["label"], found["top_features"]) == ("g1", "ring", [])
    assert {node for pair in found["subgraph"] for node in pair} == {"4", "5", "6", "7"}


def test_molecules(command):
    pytest.importorskip("rdkit")
    rows = [
        (f"{kind}{n}", "C" * n + end, kind)
        for n in range(1, 16)
        for kind, end in [("nitrile", "C#N"), ("amine", "CN")]
    ]
    pd.DataFrame([*rows, ("broken", "C1C", "amine")], columns=["name", "smiles", "y"]).to_csv(
        "m.csv", index=False
    )
    line = "train --smiles m.csv --label y --layers 1 --steps 60 --out m --json"
    assert "m.csv, row 32: 'C1C' is not a valid SMILES" in command(line, code=1).err
    assert json.loads(command(f"{line} --skip-bad-smiles").out)["accuracy"] == 1
    (found,) = json.loads(command("explain --model m --smiles m.csv --target nitrile5 --size 1 --json").out)
    assert (found["label"], found["subgraph"]) == ("nitrile", [["C5", "N6"]])


def test_a_public_tu_folder(command, public_data):
    scores = json.loads(
        command("train --steps 100 --width 32 --out m --json --graph", public_data / "MUTAG").out
    )
    assert scores["auc"] > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out m", "--label (the columns are 'kind', 'age', 'fraud')"),
        ("--label frau --out m", "Did you mean 'fraud'?"),
        (
            "--label fraud --regression --out m",
            "row 2 (and 119 more): 'yes' in column 'fraud' is not a number",
        ),
        ("--label fraud --task graph --out m", "holds one graph"),
        ("--label fraud --split kind --out m", "'person' in column 'kind' is not train, val or test"),
        ("--label fraud --device abacus --out m", "--device abacus cannot be used"),
        ("--label fraud --out nodes.csv", "exists and is no model"),
        ("--label fraud --out nodes.csv/m", "nodes.csv is a file"),
        ("--label fraud --out .", "is a folder"),
    ],
)
def test_mistakes_are_named_and_change_no_file(bank, command, options, message):
    before = {path: path.read_bytes() for path in bank.iterdir()}
    assert message in command(f"train --edges edges.csv --nodes nodes.csv {options}", code=1).err
    assert {path: path.read_bytes() for path in bank.iterdir()} == before
