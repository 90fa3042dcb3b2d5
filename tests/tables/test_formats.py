"""GraphML, NumPy arrays, TU folders and SMILES."""

import networkx as nx
import numpy as np
import pytest
from torch_geometric.io import read_tu_data

from gnnexplainer.tables.encoding import fit_encoding
from gnnexplainer.tables.files import Dialect
from gnnexplainer.tables.graphml import read_graphml
from gnnexplainer.tables.graphs import to_graph, to_named
from gnnexplainer.tables.npz import read_npz
from gnnexplainer.tables.smiles import read_smiles
from gnnexplainer.tables.source import Keys
from gnnexplainer.tables.tu import read_tu

TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "0\n1\n2\n0\n1\n",
    "node_attributes": "0.5, 1\n1.5, 2\n2.5, 3\n3.5, 4\n4.5, 5\n",
    "edge_labels": "1\n1\n0\n0\n",
}


def test_graphml_attributes_are_columns(tmp_path):
    graph = nx.Graph([("007", "Zoë", {"amount": 2.5})], node_default={"age": 9})
    nx.set_node_attributes(graph, {"007": {"age": 3, "y": "a"}, "Zoë": {"y": "b"}})
    nx.write_graphml(graph, tmp_path / "g.graphml")
    source = read_graphml(tmp_path / "g.graphml", directed=False)
    data = to_named(source, fit_encoding(source, "node", "y"))
    assert (data.node_names, data.x.tolist()) == (["007", "Zoë"], [[3], [9]])
    assert (data.edge_index.tolist(), data.edge_attr.tolist()) == ([[0, 1], [1, 0]], [[2.5], [2.5]])

    graph.nodes["007"]["height"] = 1.8
    nx.write_graphml(graph, tmp_path / "g.graphml")
    source = read_graphml(tmp_path / "g.graphml", directed=False)
    with pytest.raises(ValueError, match="node 'Zoë': the value in column 'height' is missing"):
        to_graph(source, fit_encoding(source, "node", "y"))
    (tmp_path / "g.graphml").write_text("<graphml>\n<graph")
    with pytest.raises(ValueError, match=r"cannot be read as GraphML.*line 2"):
        read_graphml(tmp_path / "g.graphml", directed=False)


def test_npz_keeps_the_label_and_masks_out_of_the_features(tmp_path):
    arrays = {"x": [[1, 2], [3, 4], [5, 6]], "y": [1, 0, 1], "train_mask": [True, False, True]}
    np.savez(tmp_path / "g.npz", edge_index=[[0], [2]], node_names=["a", "b", "c"], **arrays)
    source = read_npz(tmp_path / "g.npz")
    data = to_named(source, fit_encoding(source, "node", source.label, directed=True))
    assert (data.x.tolist(), data.edge_index.tolist()) == (arrays["x"], [[0], [2]])
    assert (data.node_names, data.feature_names) == (["a", "b", "c"], ["x[0]", "x[1]"])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1.0]]}, "needs an array 'edge_index'"),
        ({"edge_index": [[0, 0], [1, 2]], "x": [[1], [2]]}, "edge 1: an end is not one of the nodes 0 to 1"),
        ({"edge_index": [[0], [1]], "x": [[1], [2]], "y": [1, 2, 3]}, r"'y' has the shape \[3\], not \[2\]"),
        ({"edge_index": [[0], [1]], "x": np.array([{}, {}])}, "cannot be read.*allow_pickle"),
    ],
)
def test_bad_arrays_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "g.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read_npz(tmp_path / "g.npz")


def write_tu(folder, **changes):
    for name, text in (TU | changes).items():
        (folder / f"T_{name}.txt").write_text(text)
    return folder


def test_a_tu_folder_gives_the_features_that_pyg_does(tmp_path):
    source = read_tu(write_tu(tmp_path))
    encoding = fit_encoding(source, "graph", source.label)
    graphs, (theirs, _, _) = to_named(source, encoding), read_tu_data(str(tmp_path), "T")
    assert [row for graph in graphs for row in graph.x.tolist()] == theirs.x.tolist()
    assert [row for graph in graphs for row in graph.edge_attr.tolist()] == theirs.edge_attr.tolist()
    assert encoding.labels(source).tolist() == theirs.y.tolist()
    assert [(graph.name, graph.node_names) for graph in graphs] == [("1", ["1", "2"]), ("2", ["3", "4", "5"])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": "1, 2\n0, 1\n"}, r"T_A\.txt, row 2: an end is not one of the nodes 1 to 5"),
        ({"graph_labels": "1\n"}, r"T_graph_labels\.txt has 1 rows, but there are 2 graphs"),
        ({"graph_indicator": "1\n1\n3\n3\n3\n"}, r"T_graph_indicator\.txt, row 3.*without a gap"),
    ],
)
def test_a_broken_tu_folder_is_named(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        read_tu(write_tu(tmp_path, **change))


def test_molecules_have_atoms_in_the_order_of_their_smiles(tmp_path, caplog):
    pytest.importorskip("rdkit")
    (tmp_path / "m.csv").write_text("name;SMILES;weight;y\nacetate;CC(=O)[O-];59;a\nacetate;[Na+];23;b\n")
    source = read_smiles(tmp_path / "m.csv", Dialect(), Keys())
    acetate, sodium = to_named(source, fit_encoding(source, "graph", "y"))
    assert acetate.node_names == ["C0", "C1", "O2", "O3"]
    assert acetate.feature_names == ["element=C", "element=Na", "element=O", "charge"]
    assert acetate.x.tolist() == [[1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 1, -1]]
    double = acetate.edge_attr[:, acetate.edge_feature_names.index("bond=double")] == 1
    assert acetate.edge_index[:, double].tolist() == [[1, 2], [2, 1]]
    assert (sodium.name, sodium.smiles, sodium.num_edges) == ("acetate@3", "[Na+]", 0)
    assert "row 3: 'acetate' in column 'name' is a repeated" in caplog.text


@pytest.mark.parametrize("bad", ["C1CC", "", "CC O", "CCé"])
def test_a_bad_smiles_string_is_reported_with_its_row(tmp_path, caplog, bad):
    pytest.importorskip("rdkit")
    path = tmp_path / "m.csv"
    path.write_text(f"smiles,y\nCCO,a\n{bad},b\nCC,b\n", encoding="utf-8")
    message = f"m.csv, row 3: {bad!r} is not a valid SMILES string"
    with pytest.raises(ValueError, match=message):
        read_smiles(path, Dialect(), Keys())
    with pytest.raises(ValueError, match=message):
        read_smiles(path, Dialect(), Keys(), skip_bad=True, wanted=["2"])
    source = read_smiles(path, Dialect(), Keys(), skip_bad=True)
    assert (source.graphs.ids.to_pylist(), source.graphs.smiles) == (["1", "3"], ["CCO", "CC"])
    assert fit_encoding(source, "graph", "y").labels(source).tolist() == [0, 1]
    assert message in caplog.text
