"""Every layer and model that PyG exports, held against real deletion."""

import copy
import re
from pathlib import Path

import pytest
import torch
import torch_geometric.nn as G

import gnnexplainer as gx
from tests.engine.stock import ADD_ONS, CONVOLUTIONS, NO_EDGES, OTHERS, RIGID
from tests.engine.truth import assert_checks_are_real, assert_masks_are_deletions, random_graph, typed_graph

CASES = CONVOLUTIONS | OTHERS
TABLE = (Path(__file__).parents[2] / "docs" / "models.md").read_text().split("## Stock layers")[1]
# The manual's rows are `| path | layers | reason |`.
DOCUMENTED = {
    name: path
    for path, names in re.findall(r"^\| (\w+) \|([^|]*)\|", TABLE, re.M)
    for name in re.findall(r"`(\w+)`", names)
}


def build(name):
    task, make = CASES[name]
    with torch.random.fork_rng():
        torch.manual_seed(1)
        model = make().train()
    if task == "typed":
        return model, typed_graph(), {"nodes": ("paper", [1, 4])}
    if task == "graphs":
        return model, [random_graph(6 + 2 * n, 12 + n, seed=n) for n in range(3)], {"graphs": [2, 1]}
    return model, random_graph(), {task: [3, 7] if task == "nodes" else [(3, 7), (0, 5)]}


@pytest.mark.parametrize("name", CASES)
def test_layer_is_explained_exactly_and_left_alone(name):
    model, data, targets = build(name)
    before = copy.deepcopy(model.state_dict())
    found = gx.explain(model, data, **targets, output="regression", steps=4)
    assert all(module.training for module in model.modules())
    assert all(parameter.grad is None for parameter in model.parameters())
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)

    assert_checks_are_real(model, data, found)
    assert assert_masks_are_deletions(model, data, rounds=2, **targets) == {found[0].path}
    assert found[0].path == DOCUMENTED.get(name), found[0].path


def test_no_exported_layer_is_left_out():
    exported = {name for part in (G.conv, G.aggr, G.norm, G.pool, G.dense, G.models) for name in part.__all__}
    assert exported - {*CASES, *ADD_ONS, *NO_EDGES, *RIGID} == set()


def test_nine_in_ten_convolutions_are_sliced():
    assert sum(DOCUMENTED[name] == "sliced" for name in CONVOLUTIONS) >= 0.9 * len(CONVOLUTIONS)
