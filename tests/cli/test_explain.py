"""`explain` with a stored model and with a user's own."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import gnnexplainer as gx
from gnnexplainer.cli.destinations import REPORT, SAVED, TABLES
from gnnexplainer.trained import load_model

FILES = "--edges edges.csv --nodes nodes.csv"
EXPLAIN = f"explain {FILES} --model bank.model"
OWN = f"explain {FILES} --model net.py:Net --weights net.pt"
NET = """
import torch
from torch_geometric.nn import GCNConv

class Net(torch.nn.Module):
    def __init__(self, outputs=2):
        super().__init__()
        self.conv = GCNConv(3, outputs)

    def forward(self, x, edge_index, edge_weight=None):
        return self.conv(x, edge_index, edge_weight)

class Sized(Net):
    def __init__(self, outputs):
        super().__init__(outputs)

print("Loading the model")

def one_logit():
    return Net(1)
"""


def table(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def by_hand(pairs, names):
    """The nodes' kinds and ages as features, and an edge_index with both directions of pairs of ids."""
    nodes = table("nodes.csv")
    x = pd.get_dummies(nodes.kind, prefix="kind", prefix_sep="=").assign(age=nodes.age)[names]
    row = {name: number for number, name in enumerate(nodes.id)}
    edge_index = torch.tensor([[row[u], row[v]] for u, v in pairs], dtype=torch.long).reshape(-1, 2).T
    return torch.tensor(x.to_numpy(np.float32)), torch.cat([edge_index, edge_index.flip(0)], 1), row


def test_json_gives_the_reason_in_the_users_ids_and_its_check_is_real(bank, command):
    found = json.loads(command(f"{EXPLAIN} --target NA --target 004 --json").out)
    assert [(e["target"], e["label"]) for e in found] == [("NA", "yes"), ("004", "yes")]
    trained, rows = load_model("bank.model"), table("edges.csv").to_numpy().tolist()
    for e in found:
        assert e["subgraph"][0][0] == e["target"] and e["subgraph"][0][1].startswith("casino")
        assert "kind=casino" in e["top_features"]
        others = [row for row in rows if row not in e["subgraph"]]
        for name, pairs in {"full": rows, "kept": e["subgraph"], "removed": others}.items():
            x, edge_index, row = by_hand(pairs, trained.encoding.feature_names)
            expected = trained.network(x, edge_index)[row[e["target"]]].softmax(0)[1].item()
            assert e["check"][name] == pytest.approx(expected, abs=1e-4)
        assert e["check"]["ok"] is True


def test_the_label_and_the_order_of_the_columns_change_nothing(bank, command):
    line = f"{EXPLAIN} --target 004 007 --json"
    expected = command(line).out
    table("nodes.csv")[["id", "age", "kind"]].assign(new="x").to_csv("nodes.csv", index=False, sep=";")
    assert command(line).out == expected


def test_classes_and_mistakes_choose_the_targets(bank, command):
    def targets(options):
        return [e["target"] for e in json.loads(command(f"{EXPLAIN} {options} --method grad --json").out)]

    assert targets("--misclassified") == []
    nodes = table("nodes.csv")
    accounts = nodes.id[:120].tolist()
    assert [name for name in targets("--class yes") if name in accounts] == accounts[::2]
    assert targets("--all --limit 3") == nodes.id[[0, 54, 108]].tolist()
    nodes.loc[[4, 7], "fraud"] = ["no", "yes"]
    nodes.to_csv("nodes.csv", index=False)
    assert targets("--misclassified") == ["004", "007"]
    assert targets("--misclassified --class no") == ["007"]


def test_the_librarys_options_arrive(bank, command):
    options = "--for-class no --size 1 --num-features 1 --signed --repeats 2 --seed 3"
    (e,) = json.loads(command(f"{EXPLAIN} --target 004 --json {options}").out)
    assert (e["label"], e["predicted"]) == ("no", "yes")
    assert len(e["subgraph"]) == len(e["effects"]) == len(e["spreads"]) <= 1
    assert len(e["top_features"]) <= 1


def test_out_holds_everything_and_names_stay_text(bank, command):
    for _ in range(2):  # Results replace earlier results.
        done = command(f"{EXPLAIN} --out why --target =1+1", "Zoë\x1b[2J")
    assert {path.name for path in Path("why").iterdir()} == {REPORT, SAVED, *TABLES}
    assert [e.name for e in gx.load(Path("why", SAVED))] == ["=1+1", "Zoë\x1b[2J"]
    assert table("why/targets.csv").name[0] == "'=1+1"
    assert "Node Zoë\\x1b[2J: class yes" in done.out


def test_no_targets_leave_no_stale_results(bank, command):
    command(f"{EXPLAIN} --out why --target 004")
    assert "nothing to explain" in command(f"{EXPLAIN} --out why --misclassified").err
    assert len(gx.load(Path("why", SAVED))) == len(table("why/targets.csv")) == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{EXPLAIN} --target 004 --out .", "would replace your file edges.csv"),
        (f"{EXPLAIN} --target 7", "nodes.csv has no node '7'. Did you mean '007'?"),
        (f"{EXPLAIN} --class maybe", "The classes are 'no', 'yes'"),
        (f"{EXPLAIN} --link 004 007", "This model predicts nodes"),
        (f"{EXPLAIN} --target 004 --directed", "trained on undirected edges"),
        (f"{EXPLAIN} --target 004 --method magic", "'magic' is unknown"),
        (f"{EXPLAIN} --target 004 --weights w.pt", "--weights is for your own model"),
        (f"{EXPLAIN} --target 004 --all", "only one of"),
        (EXPLAIN, "Say what to explain"),
        ("explain --edges edges.csv --model bank.model --target 004", "--nodes"),
        (f"explain {FILES} --model nodes.csv --target 004", "not a gnnexplainer model file"),
    ],
)
def test_mistakes_are_named_and_change_no_file(bank, command, line, message):
    before = {path: path.read_bytes() for path in bank.iterdir()}
    assert message in command(line, code=1).err
    assert {path: path.read_bytes() for path in bank.iterdir()} == before


def test_an_input_is_kept_even_among_earlier_results(bank, command):
    Path(SAVED).touch()
    assert "would replace your file" in command(f"{EXPLAIN} --target 004 --out", bank, code=1).err


def test_a_job_resumes_only_with_the_same_options(bank, command):
    line = f"{EXPLAIN} --target 004 007 --json"
    expected = command(line).out
    assert command(f"{line} --resume job").out == command(f"{line} --resume job").out == expected
    assert "job" in command(f"{line} --resume job --seed 1", code=1).err


def test_a_cluster_gives_the_local_result(bank, command):
    distributed = pytest.importorskip("distributed")
    line = f"{EXPLAIN} --target 004 007 --json"
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        spread = command(f"{line} --scheduler {cluster.scheduler_address}").out
        assert cluster.workers[0].state.executed_count > 0
    assert spread == command(line).out


@pytest.fixture
def net(bank):
    """A user's model, which counts casinos."""
    Path("net.py").write_text(NET)
    model = runpy.run_path("net.py")["Net"]()
    model.conv.lin.weight.data = torch.tensor([[0, 1.0, 0], [20, 0, 0]])
    torch.save({"epoch": 3, "state_dict": model.state_dict()}, "net.pt")
    return model


@pytest.mark.parametrize("weighted", [False, True])
def test_a_users_own_model(net, command, weighted):
    edges = table("edges.csv")
    x, edge_index, row = by_hand(edges.to_numpy(), ["kind=casino", "kind=person", "kind=shop"])
    if weighted:
        edges.assign(weight=0.25).to_csv("edges.csv", index=False)
    expected = net(x, edge_index, torch.full([edge_index.size(1)], 0.25) if weighted else None).softmax(1)
    (e,) = json.loads(command(f"{OWN} --label fraud --ignore age --target 004 --json").out)
    assert e["label"] == "yes" and e["subgraph"][0][1].startswith("casino")
    assert e["check"]["full"] == pytest.approx(expected[row["004"], 1].item(), abs=1e-5)


def test_weights_in_npz_and_given_class_names(net, command):
    np.savez("net.npz", **{name: value.numpy() for name, value in net.state_dict().items()})
    line = f"{OWN} --weights net.npz --ignore age fraud --class-names fine bad --class bad --limit 1 --json"
    assert [(e["target"], e["label"]) for e in json.loads(command(line).out)] == [("NA", "bad")]


def test_an_own_model_gets_molecules_as_pyg_makes_them(bank, command):
    pytest.importorskip("rdkit")
    Path("m.csv").write_text("name,smiles\nethanol,CCO\nsodium,[Na+]\n")
    Path("own.py").write_text(
        "from torch import nn\n"
        "from torch_geometric.nn import global_add_pool\n"
        "class Bonds(nn.Module):\n"
        "    def forward(self, x, edge_index, batch):\n"
        "        u, graphs = edge_index[0], int(batch.max()) + 1\n"
        "        return global_add_pool(x[u, :1].float(), batch[u], graphs)\n"
        "model = Bonds()\n"
    )
    line = "explain --model own.py:model --smiles m.csv --target ethanol --output regression --json"
    (e,) = json.loads(command(line).out)
    assert (e["check"]["full"], sorted(map(sorted, e["subgraph"]))) == (26, [["C0", "C1"], ["C1", "O2"]])


class Touch:
    """Makes a file when it is unpickled."""

    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_weights_never_run_code(net, command):
    torch.save({"conv.bias": Touch()}, "net.pt")
    assert "could run code" in command(f"{OWN} --label fraud --target 004", code=1).err
    assert not Path("touched").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weights net.pt --model net.py:Nett", "defines no 'Nett'. It defines 'Net', 'Sized', 'one_logit'"),
        ("--weights net.pt --model net.py:Sized", "needs no arguments"),
        ("--weights net.pt --model net.py:one_logit", "net.pt does not fit"),
        ("--weights net.pt --model net.py", "net.py:NAME"),
        ("--weights net.pt --model net.py:Net", "It was given 4 node features"),
        ("--model net.pt", "--model FILE.py:NAME --weights net.pt"),
        ("--model net.py:Net", "Pass --weights"),
        ("--model net.py:one_logit --ignore age", "--output binary"),
    ],
)
def test_mistakes_with_an_own_model(net, command, options, message):
    assert message in command(f"explain {FILES} --label fraud --target 004 {options}", code=1).err
