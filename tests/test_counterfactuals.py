"""Counterfactuals change the real model's answer, with as few edges as can be known."""

from itertools import combinations

import numpy as np
import pytest
import torch
import torch_geometric.nn as G
from hypothesis import given
from hypothesis import strategies as st

import gnnexplainer as gx
from tests.engine.truth import Net, random_graph, real_output, typed_graph
from tests.methods.known import above, gather, star, summing


def leaves(result):
    return sorted(result.pairs.max(1).tolist())


def test_the_fewest_edges_are_deleted_in_both_directions():
    model, data = summing(above(4)), star([1, 5, -1, 4, 2, 0])
    (c,) = gx.counterfactual(model, data, nodes=[0])
    assert c.found and leaves(c) == [2, 4] and len(c.edges) == 4
    assert (c.target, c.label, c.predicted_after) == (0, 1, 0)
    assert (c.before, c.after) == pytest.approx(torch.tensor([7.0, -2.0]).sigmoid().tolist())
    assert "without 2 edges" in repr(c) and "predicts class 0" in repr(c)


@pytest.mark.parametrize(("threshold", "size"), [(-1, None), (1.5, 1)])
def test_it_says_when_it_finds_none(threshold, size):
    (c,) = gx.counterfactual(summing(above(threshold)), star([1, 1, 1]), nodes=[0], size=size)
    assert not c.found and len(c.edges) == 0 and c.after == c.before and "no deletion" in repr(c)


def test_edges_that_stand_in_for_each_other_all_go():
    (c,) = gx.counterfactual(summing(above(2), how="max"), star([3, 1, 3, 0, 4, 1]), nodes=[0])
    assert leaves(c) == [1, 3, 5]


def test_a_large_cut_is_no_larger_than_it_must_be():
    (c,) = gx.counterfactual(summing(above(100.5)), star([1.0] * 200), nodes=[0])
    assert c.size == 100


def test_a_named_label_is_brought_about():
    model = summing(lambda x: torch.cat([x * 0, x - 3, -x - 3], 1))
    (c,) = gx.counterfactual(model, star([6, 3, -4]), nodes=[0], label=2)
    assert leaves(c) == [1, 2] and c.predicted_after == 2 and c.after > c.before


def test_a_regressor_must_move():
    (c,) = gx.counterfactual(summing(lambda x: x), star([0.1, 5, 0.2]), nodes=[0], output="regression")
    assert leaves(c) == [2] and c.after == pytest.approx(0.3)


def test_a_graph_and_no_targets():
    model = Net(lambda _, d: above(4)(G.global_add_pool(gather(d.x, d.edge_index), d.batch)))
    found = gx.counterfactual(model, [star([1, 2, 5]), star([9, 1])], graphs=[1, 0])
    assert [leaves(c) for c in found] == [[1], [3]]
    assert gx.counterfactual(summing(above(0)), star([1]), nodes=[]) == []


def test_edges_come_by_relation_on_a_heterogeneous_graph():
    def run(_, data):
        source, paper = data["author", "writes", "paper"].edge_index
        return above(0.5)(torch.zeros(9, 1).index_add(0, paper, data["author"].x[source, :1].abs() + 1))

    data = typed_graph()
    papers = data["author", "writes", "paper"].edge_index[1]
    (c,) = gx.counterfactual(Net(run), data, nodes=("paper", [int(papers[0])]))
    assert c.edges["author", "writes", "paper"].tolist() == (papers == papers[0]).nonzero()[:, 0].tolist()


@given(st.integers(0, 999))
def test_a_cut_is_real_and_needs_each_edge_and_a_single_edge_is_never_missed(seed):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = Net(lambda layers, d: layers[0](d.x, d.edge_index), G.GCN(4, 8, 2, 3))
    data = random_graph(8, 14, seed=seed)
    for c in gx.counterfactual(model, data, nodes=[0, 1], undirected=False, features=False):

        def changes(edges, c=c):
            return (
                real_output(model, data, "nodes", c.target, np.setdiff1d(range(14), edges)).argmax()
                != c.label
            )

        cut = c.edges.tolist()
        assert changes(cut) == c.found and (c.size == 1) == any(changes([edge]) for edge in range(14))
        assert not any(changes(fewer) for fewer in combinations(cut, max(c.size - 1, 0)))


def test_an_unknown_option_is_an_error():
    with pytest.raises(TypeError, match="stepz"):
        gx.counterfactual(summing(above(0)), star([1]), nodes=[0], stepz=3)
