import os
import pickle
import re
import shutil

import numpy as np
import pytest
import torch

from gnnexplainer import datasets


class MakesFolder:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def write_tu(raw, name):
    """A path 1 - 2 - 3 with its edges unsorted, an edge 4 - 5, and a graph of one node."""
    raw.mkdir(parents=True)
    files = {
        "A": ["3, 2", "2, 3", "4, 5", "5, 4", "1, 2", "2, 1"],
        "edge_gt": "110000",
        "graph_indicator": "111223",
        "graph_labels": "020",
    } | ({"node_labels": "041003"} if name == "Mutagenicity" else {})
    for part, lines in files.items():
        (raw / f"{name}_{part}.txt").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("name", datasets.NAMES)
def test_missing_data_says_where_to_put_it_and_nothing_is_written(name, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"put .* in {re.escape(str(tmp_path / name))}"):
        datasets.load(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(ValueError, match=r"'cora'.*Cora"):
        datasets.load("cora", tmp_path)


def test_the_truth_is_matched_by_ends_and_not_by_position(tmp_path):
    write_tu(tmp_path / "Mutagenicity" / "raw", "Mutagenicity")
    before = sorted(tmp_path.rglob("*"))
    first, second, third = datasets.load("Mutagenicity", tmp_path)
    assert first.edge_index[:, first.edge_truth].T.tolist() == [[1, 2], [2, 1]]
    assert [first.feature_names[atom] for atom in first.x.argmax(1)] == ["C", "N", "O"]
    assert (second.edge_index.tolist(), int(second.y)) == ([[0, 1], [1, 0]], 1)
    assert (third.num_nodes, third.num_edges) == (1, 0)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_path_that_pyg_would_misread_is_refused(tmp_path):
    write_tu(tmp_path / "data[1]" / "Mutagenicity" / "raw", "Mutagenicity")
    with pytest.raises(ValueError, match="wildcards"):
        datasets.load("Mutagenicity", tmp_path / "data[1]")


def test_reddit_is_read_from_its_archive(tmp_path):
    write_tu(tmp_path / "loose" / "raw", "REDDIT-BINARY")
    shutil.make_archive(str(tmp_path / "REDDIT-BINARY"), "zip", tmp_path / "loose")
    graphs = datasets.load("REDDIT-BINARY", tmp_path)
    assert [(g.num_nodes, g.num_edges, int(g.y)) for g in graphs] == [(3, 4, 0), (2, 2, 1), (1, 0, 0)]
    (tmp_path / "REDDIT-BINARY.zip").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="damaged"):
        datasets.load("REDDIT-BINARY", tmp_path)


def test_a_planetoid_pickle_cannot_run_code(tmp_path):
    raw = tmp_path / "Cora" / "raw"
    raw.mkdir(parents=True)
    for part in ("x", "tx", "allx", "y", "ty", "ally", "test.index"):
        (raw / f"ind.cora.{part}").write_bytes(pickle.dumps([]))
    (raw / "ind.cora.graph").write_bytes(pickle.dumps(MakesFolder(tmp_path / "ran")))
    with pytest.raises(ValueError, match=r"ind\.cora\.graph .*mkdir"):
        datasets.load("Cora", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_array_of_objects_cannot_run_code(tmp_path):
    (tmp_path / "BA-Shapes").mkdir()
    np.savez(tmp_path / "BA-Shapes" / "BA-Shapes.npz", x=np.array([MakesFolder(tmp_path / "ran")]))
    with pytest.raises(ValueError, match=r"BA-Shapes\.npz is damaged"):
        datasets.load("BA-Shapes", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_benzenes_truth_is_the_bonds_of_its_rings(public_data):
    chem = pytest.importorskip("rdkit.Chem")
    ring = chem.MolFromSmarts("c1ccccc1")
    for graph in datasets.load("Benzene", public_data)[::40]:
        rings = chem.MolFromSmiles(graph.smiles).GetSubstructMatches(ring)
        bonds = [any({u, v} <= set(atoms) for atoms in rings) for u, v in graph.edge_index.T.tolist()]
        assert graph.edge_truth.tolist() == bonds


def test_acm_has_each_relation_and_its_reverse(public_data):
    data = datasets.load("ACM", public_data)
    assert data.validate()
    assert data.num_nodes_dict == {"paper": 4019, "author": 7167, "subject": 60}
    assert torch.equal(data["by"].edge_index.flip(0), data["rev_by"].edge_index)
