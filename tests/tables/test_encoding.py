"""Columns become the same features in every file, and the label never does."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnnexplainer.tables.encoding import Encoding, fit_encoding
from gnnexplainer.tables.graphs import separate, to_graph
from gnnexplainer.tables.source import Collection, Source, counting
from gnnexplainer.tables.table import numbered


def source_of(nodes, ends=((), ()), edges=None, of_node=None):
    count, ends = len(next(iter(nodes.values()))), np.array(ends, dtype=np.int64)
    graphs = None
    if of_node is not None:
        total = max(of_node) + 1
        graphs = Collection(numbered("g", "row", total, {}), counting(total, 0), np.array(of_node))
    tables = numbered("nodes", "row", count, nodes), numbered("edges", "row", ends.shape[1], edges or {})
    return Source("npz", tables[0], counting(count, 0), tables[1], ends, graphs)


def test_another_file_is_encoded_like_the_first(caplog):
    first = source_of({"city": ["b", "a", "c"], "age": ["1", "2", "6"], "y": ["no", "yes", "no"]})
    stored = json.loads(json.dumps(asdict(fit_encoding(first, "node", "y"))))
    other = source_of({"extra": [1, 2, 3], "y": ["yes"] * 3, "Age": ["5", "", "7"], "city": ["C", "new", ""]})
    graph = to_graph(other, Encoding.from_dict(stored), fill_missing=True)
    assert graph.x.tolist() == [[0, 0, 1, 5], [0, 0, 0, 3], [0, 0, 0, 7]]
    assert "y" not in graph
    assert "row 2: 'new' in column 'city' is new to the model" in caplog.text
    with pytest.raises(ValueError, match=r"no column 'age'.*trained with that column"):
        to_graph(source_of({"city": ["a"]}), Encoding.from_dict(stored))


@pytest.mark.parametrize(
    ("cells", "regression", "classes", "labels"),
    [
        (["10", "2", "2.0", "NA"], None, ["2", "10"], [1, 0, 0, np.nan]),
        (["007", "1", "", "1"], None, ["1", "007"], [1, 0, np.nan, 0]),
        (["EU", "NA", "", "EU"], None, ["EU", "NA"], [0, 1, np.nan, 0]),
        ([True, False, True, None], None, ["false", "true"], [1, 0, 1, np.nan]),
        (["1", "2", "3+", "1"], False, ["1", "2", "3+"], [0, 1, 2, 0]),
        (["0.5", "2", "", "1"], None, None, [0.5, 2, np.nan, 1]),
        (["1", "2", "1", "2"], True, None, [1, 2, 1, 2]),
        (list(range(30)), None, None, list(range(30))),
    ],
)
def test_labels_are_classes_or_a_quantity(cells, regression, classes, labels):
    source = source_of({"y": cells})
    encoding = fit_encoding(source, "node", "y", regression=regression)
    assert encoding.classes == classes
    assert encoding.feature_names == ["constant"]
    np.testing.assert_array_equal(encoding.labels(source), labels)


def test_names_are_left_out_and_rare_categories_capped(caplog):
    nodes = {
        "name": [f"n{i}" for i in range(300)],
        "town": ["zurich"] * 100 + [f"t{i}" for i in range(200)],
        "zip": [10, 2] * 150,
        "secret": list(range(300)),
        "y": ["a", "b"] * 150,
    }
    encoding = fit_encoding(source_of(nodes), "node", "y", categorical=["zip"], ignore=["secret"])
    assert [feature.column for feature in encoding.nodes] == ["town", "zip"]
    assert encoding.feature_names[99:] == ["town=zurich", "zip=2", "zip=10"]
    assert "'name' is left out" in caplog.text
    with pytest.raises(ValueError, match="Did you mean 'secret'"):
        fit_encoding(source_of(nodes), "node", "y", ignore=["secrets"])


ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 1)), min_size=1, max_size=12)


@given(ROWS, st.booleans())
def test_an_undirected_edge_is_there_once_in_each_direction(rows, directed):
    *ends, amounts = zip(*rows, strict=True)
    source = source_of({"y": list("abab")}, ends, {"amount": list(amounts)})
    graph = to_graph(source, fit_encoding(source, "node", "y", directed=directed))
    found = list(zip(*graph.edge_index.tolist(), graph.edge_attr[:, 0].tolist(), strict=True))
    assert sorted(found) == sorted(rows if directed else {*rows, *((v, u, a) for u, v, a in rows)})


def test_interleaved_graphs_come_apart():
    source = source_of({"n": [0, 1, 2, 3, 4]}, [[3, 4], [1, 0]], {"w": [7, 8]}, of_node=[1, 0, 2, 0, 1])
    graphs, members = separate(to_graph(source, fit_encoding(source, "graph", None, directed=True)))
    assert [nodes.tolist() for nodes in members] == [[1, 3], [0, 4], [2]]
    assert [graph.x[:, 0].tolist() for graph in graphs] == [[1, 3], [0, 4], [2]]
    assert [graph.edge_index.tolist() for graph in graphs] == [[[1], [0]], [[1], [0]], [[], []]]
    assert [graph.edge_attr.tolist() for graph in graphs] == [[[7]], [[8]], []]
    with pytest.raises(ValueError, match="row 1: the edge joins two different graphs"):
        source_of({"n": [0, 1]}, [[0], [1]], of_node=[0, 1])
