import random

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch
from torch_geometric.utils import contains_self_loops, is_undirected

from gnnexplainer import datasets
from gnnexplainer.datasets.splits import MASKS, separate


def motifs_of(data):
    graph = nx.Graph(data.edge_index[:, data.edge_truth].T.tolist())
    return [graph.subgraph(nodes) for nodes in nx.connected_components(graph)]


@pytest.mark.parametrize(
    ("name", "classes", "motif", "count"),
    [
        ("BA-Shapes", [300, 160, 160, 80], nx.house_graph(), 80),
        ("BA-Community", [300, 160, 160, 80] * 2, nx.house_graph(), 160),
        ("Tree-Cycles", [511, 360], nx.cycle_graph(6), 60),
        ("Tree-Grid", [511, 720], nx.grid_2d_graph(3, 3), 80),
    ],
)
def test_the_truth_is_the_papers_motifs(name, classes, motif, count):
    data = datasets.GENERATORS[name](seed=3)
    assert data.y.bincount().tolist() == classes
    assert [nx.is_isomorphic(found, motif) for found in motifs_of(data)] == [True] * count
    assert set(data.edge_index[:, data.edge_truth].ravel().tolist()) == set(
        (data.y % 4).nonzero()[:, 0].tolist()
    )
    assert is_undirected(data.edge_index, data.edge_truth)
    assert not contains_self_loops(data.edge_index)
    assert sum(data[mask].int() for mask in MASKS).eq(1).all()


def test_classes_name_the_places_in_a_house():
    data = datasets.ba_shapes(motifs=3)
    for house in motifs_of(data):
        places = {(data.class_names[data.y[v]], house.degree[v], nx.triangles(house, v)) for v in house}
        assert places == {("top", 2, 1), ("middle", 3, 1), ("bottom", 2, 0)}


def test_two_features_tell_the_communities_apart():
    data = datasets.ba_community()
    gap = data.x[data.y >= 4].mean(0) - data.x[data.y < 4].mean(0)
    assert gap.tolist() == pytest.approx([2, 2] + [0] * 8, abs=0.2)
    assert data.x[:700, :2].var().item() == pytest.approx(0.5, abs=0.08)


def test_each_graph_has_the_motif_of_its_class():
    graphs = datasets.ba_2motifs(graphs=10)
    assert [int(graph.y) for graph in graphs] == [0] * 5 + [1] * 5
    for graph in graphs:
        (motif,) = motifs_of(graph)
        assert nx.is_isomorphic(motif, nx.house_graph() if graph.y else nx.cycle_graph(5))


@pytest.mark.parametrize(
    "make",
    [
        datasets.ba_community,
        datasets.tree_grid,
        lambda seed: datasets.ba_2motifs(seed=seed, graphs=2)[1],
        lambda seed: datasets.power_law(100, 400, seed=seed),
        lambda seed: datasets.hold_out_links(datasets.star(50), seed=seed),
    ],
)
def test_the_seed_decides_and_the_global_state_is_untouched(make):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = state()
    first, again, other = make(seed=1), make(seed=1), make(seed=2)
    assert state() == before
    assert torch.equal(first.edge_index, again.edge_index) and torch.equal(first.x, again.x)
    assert not torch.equal(first.edge_index, other.edge_index)


@given(st.integers(2, 60), st.floats(0, 1), st.integers(0, 9))
def test_a_power_law_graph_is_simple_and_has_the_size_asked_for(nodes, density, seed):
    edges = 2 * int(density * (nodes * (nodes - 1) // 4))
    data = datasets.power_law(nodes, edges, features=5, seed=seed)
    assert data.x.shape == (nodes, 5)
    assert len({(u, v) for u, v in data.edge_index.T.tolist() if u != v}) == data.num_edges == edges
    assert is_undirected(data.edge_index, num_nodes=nodes)
    sums = torch.zeros(nodes, 4).index_add(0, data.edge_index[1], data.x[data.edge_index[0], :4])
    assert torch.equal(data.y, sums.argmax(1))


def test_the_tail_of_the_degrees_has_exponent_three():
    degrees = datasets.power_law(50_000, 500_000, features=1).edge_index[0].bincount()
    assert (degrees > 40).sum() / (degrees > 80).sum() == pytest.approx(4, rel=0.15)


def test_a_star_has_one_hub():
    assert datasets.star(9).edge_index[1].bincount().tolist() == [9] + [3] * 9


def test_held_out_links_are_not_in_the_graph():
    task = datasets.hold_out_links(datasets.tree_cycles())
    edges = set(map(tuple, task.edge_index.T.tolist()))
    seen = torch.tensor([(u, v) in edges for u, v in task.edge_label_index.T.tolist()])
    assert torch.equal(seen[task.y == 1], task.train_mask[task.y == 1])


def test_separate_undoes_batching_in_any_edge_order():
    graphs = datasets.ba_2motifs(graphs=3)
    graphs[2].edge_index, graphs[2].edge_truth = graphs[2].edge_index[:, :0], graphs[2].edge_truth[:0]
    batch = Batch.from_data_list(graphs)
    union = {
        "x": batch.x,
        "y": batch.y,
        "edge_index": batch.edge_index.flip(1),
        "edge_truth": batch.edge_truth.flip(0),
    }
    for ours, theirs in zip(separate(union, batch.batch), graphs, strict=True):
        assert torch.equal(ours.edge_index.flip(1), theirs.edge_index)
        assert torch.equal(ours.edge_truth.flip(0), theirs.edge_truth)
        assert torch.equal(ours.x, theirs.x) and ours.y == theirs.y


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: datasets.power_law(5, 100), "at most half"),
        (lambda: datasets.power_law(50, 3), "even"),
        (lambda: datasets.star(2), "at least 3"),
        (lambda: datasets.ba_shapes(noise=-1), "noise"),
    ],
)
def test_impossible_sizes_are_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
