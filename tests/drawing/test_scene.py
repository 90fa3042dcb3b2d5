from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import gnnexplainer as gx
from gnnexplainer.drawing import molecules
from gnnexplainer.drawing.placement import place
from gnnexplainer.drawing.scene import MOST_KEPT, prototype_scene, scenes
from gnnexplainer.layout import NODE, Layout
from tests.handmade import CITES, HOUSE, build, molecule, plain, typed

STAR = [(0, leaf) for leaf in range(1, 5001)]
NODES = st.integers(0, 14)


def pairs_of(scene, among=slice(None)):
    return [(int(scene.names[u]), int(scene.names[v])) for u, v in scene.ends.T[among]]


@given(st.lists(st.tuples(NODES, NODES), max_size=50), st.integers(0, 10), st.integers(0, 12), st.booleans())
def test_a_scene_is_the_subgraph_and_real_edges_within_the_budget(pairs, size, budget, directed):
    size = min(size, len(pairs))
    (scene,) = scenes([plain(pairs, size=size, directed=directed)], budget)
    assert pairs_of(scene, scene.kept) == pairs[:size]
    assert pairs_of(scene) == [pairs[rank] for rank in scene.ranks]
    assert scene.directed.tolist() == [directed and u != v for u, v in pairs_of(scene)]
    assert len(scene.ranks) <= size + budget
    assert [scene.names[node] for node in scene.anchors] == ["0"]
    assert np.isfinite(scene.positions).all()


def test_a_hub_shows_a_few_neighbours_and_counts_the_rest():
    (scene,) = scenes([plain(STAR, size=3)])
    assert len(scene.names) < 30
    assert len(scene.ranks) + scene.hidden[scene.anchors[0]] == 5000
    assert pdist(scene.positions).min() > 0.3


def test_a_huge_subgraph_is_cut_to_its_best_edges():
    (scene,) = scenes([plain(STAR, size=4000)])
    assert pairs_of(scene) == STAR[:MOST_KEPT] and scene.size == 4000


def test_an_edge_left_out_between_two_kept_nodes_is_drawn_first():
    (scene,) = scenes([plain([(0, 1), (0, 2), (0, 3), (0, 4), (1, 2)], size=2)], 1)
    assert pairs_of(scene, ~scene.kept) == [(1, 2)]


def test_a_small_graph_is_drawn_whole_with_its_isolated_nodes():
    (scene,) = scenes([plain(anchors=(), nodes=10, size=1)], 1)
    assert len(scene.names) == 10 and pairs_of(scene) == HOUSE


def test_unnamed_nodes_of_a_graph_show_their_one_hot_category():
    about = {"x": {NODE: torch.eye(3)[[2, 1, 2]]}, "feature_names": {NODE: ["C", "N", "O"]}}
    assert scenes([plain(HOUSE[:2], size=1, anchors=(), about=about)])[0].names == ["O", "N", "O"]
    about["x"][NODE][0, 0] = 0.5
    assert scenes([plain(HOUSE[:2], size=1, anchors=(), about=about)])[0].names == ["0", "1", "2"]


def test_compared_explanations_share_nodes_and_places():
    first = plain(size=2)
    second = replace(first, ranks=8 - first.ranks)
    a, b = scenes([first, second], 0)
    assert a.names == b.names and np.array_equal(a.positions, b.positions)
    assert (pairs_of(a, a.kept), pairs_of(b, b.kept)) == (HOUSE[:2], HOUSE[:-3:-1])


def test_relations_are_named_only_where_the_types_do_not_tell_them():
    (scene,) = scenes([typed()])
    assert [scene.kind_names[kind] for kind in scene.kinds] == ["paper"] * 3 + ["author"]
    assert scene.relations == [""] * 3 and scene.directed.tolist() == [False, True, False]
    layout = Layout({"paper": 3}, {CITES: 1, ("paper", "extends", "paper"): 1}, hetero=True)
    (scene,) = scenes([build(layout, [0, 1], [[1, 2], [0, 0]], [0, 1], size=2, anchors=(0,))])
    assert scene.relations == ["cites", "extends"]


@pytest.mark.parametrize(
    "graph", [nx.house_graph(), nx.cycle_graph(6), nx.grid_2d_graph(3, 3), nx.balanced_tree(2, 3)]
)
def test_motifs_are_laid_out_with_even_edges_and_no_nodes_on_each_other(graph):
    ends = np.array(nx.convert_node_labels_to_integers(graph).edges).T
    points = place(len(graph), ends, np.ones(ends.shape[1], dtype=bool))
    lengths = np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
    assert lengths.min() > 0.85 and lengths.max() < 1.4 and pdist(points).min() > 0.6


def test_a_molecule_has_its_atoms_and_bond_orders():
    pytest.importorskip("rdkit")
    (scene,) = scenes([molecule()])
    assert molecules.symbols(scene.molecule) == ["O", "N⁺", "O⁻"] + [""] * 6
    orders = [order for _, _, order in molecules.bonds(scene.molecule)]
    assert orders[:3] == [2, 1, 1] and sum(orders[3:]) == 9
    assert molecules.parse("O", 3, np.array([[0, 0], [1, 2]])).GetNumAtoms() == 3


def test_a_prototype_of_molecules_shows_elements_in_place_of_codes():
    pytest.importorskip("rdkit")
    e = molecule()
    e = replace(e, layout=replace(e.layout, x={NODE: torch.tensor([[8], [7], [8]] + [[6]] * 6)}))
    assert sorted(prototype_scene(gx.prototypes([e] * 3)[0]).names) == ["C", "N", "O", "O"]


@pytest.mark.parametrize("smiles", ["c1ccccc1[N+](=O)[O-]", "CC", "not a molecule"])
def test_a_smiles_string_of_another_graph_is_never_drawn(smiles):
    pytest.importorskip("rdkit")
    e = molecule()
    with pytest.warns(UserWarning, match="does not match"):
        (scene,) = scenes([replace(e, layout=replace(e.layout, smiles=smiles))])
    assert scene.molecule is None and scene.names == list("ONOCCCCCC")


def test_without_rdkit_a_molecule_is_a_graph(monkeypatch):
    monkeypatch.setattr(molecules, "find_spec", lambda _: None)
    with pytest.warns(UserWarning, match="pip install rdkit"):
        assert scenes([molecule()])[0].molecule is None
