import csv
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.explain import Explanation, HeteroExplanation

import gnnexplainer as gx
from gnnexplainer.exports import write_csv
from gnnexplainer.layout import EDGE, Layout
from tests.handmade import AWKWARD, CITES, HOUSE, WRITES, awkward, build, molecule, plain, typed


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_an_undirected_subgraph_becomes_a_graph_with_names_and_scores(tmp_path):
    e = awkward()
    graph = e.to_networkx()
    assert type(graph) is nx.Graph
    assert nx.utils.edges_equal(graph.edges, HOUSE[:6])
    assert dict(graph.nodes(data="name")) == dict(enumerate(AWKWARD[:5]))
    assert [node for node, target in graph.nodes(data="target") if target] == [0]
    assert graph.edges[1, 2] == {"rank": 2, "score": e.edge_mask()[2].item()}
    assert nx.utils.edges_equal(e.to_networkx(size=8).edges, HOUSE[:8])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    assert nx.read_graphml(tmp_path / "g.graphml").graph["kept"] == e.check.kept


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=8), st.booleans(), st.integers(0, 8)
)
def test_no_edge_is_lost_to_loops_or_duplicates(pairs, directed, size):
    size = min(size, len(pairs))
    graph = plain(pairs, size=size, directed=directed).to_networkx()
    order = tuple if directed else sorted
    assert sorted(map(order, graph.edges())) == sorted(map(order, pairs[:size]))
    assert graph.is_directed() == (directed and any(u != v for u, v in pairs[:size]))
    assert 0 in graph


def test_equal_names_stay_different_nodes():
    assert [name for _, name in molecule().to_networkx().nodes(data="name")] == list("ONOC")


def test_types_and_relations_are_kept():
    assert sorted(typed().to_networkx().edges(data="relation")) == [
        (("author", 0), ("paper", 0), "writes"),
        (("paper", 0), ("author", 0), "rev_writes"),
        (("paper", 2), ("paper", 0), "cites"),
    ]


def test_a_relation_tied_to_its_reverse_within_one_type_keeps_its_direction():
    layout = Layout({"paper": 2}, {CITES: 1, ("paper", "rev_cites", "paper"): 1}, hetero=True)
    e = build(layout, [0, 1], [[1, 0], [0, 1]], [0, 0], size=1, anchors=(0,))
    assert [part.tolist() for part in e.units(e.ranks < 1)] == [[0], [True]]


def test_pygs_own_views_work_on_the_export():
    e = plain()
    edge_index = torch.from_numpy(e.ends).long()
    e = replace(e, layout=replace(e.layout, edge_index={EDGE: edge_index}))
    theirs = e.to_pyg()
    assert isinstance(theirs, Explanation) and theirs.validate()
    assert torch.equal(theirs.edge_mask, e.edge_mask()) and theirs.index.tolist() == [0]
    assert torch.equal(theirs.node_mask, torch.outer(e.node_mask(), e.feature_scores))
    top = theirs.threshold("hard", value=0.5).get_explanation_subgraph()
    assert top.num_nodes < 8 and (top.edge_mask == 1).all()
    assert torch.equal(theirs.edge_index[:, theirs.edge_mask > 0.5], edge_index[:, e.subgraph])


def test_a_saved_explanation_takes_its_graph_as_an_argument(tmp_path):
    e = plain(nodes=20, node_features={})
    data = Data(x=e.layout.x["node"], edge_index=torch.from_numpy(e.ends).long())
    gx.Explanations([e]).save(tmp_path / "e.gx")
    (saved,) = gx.load(tmp_path / "e.gx")
    assert saved.to_pyg().validate() and saved.to_pyg().x is None
    assert saved.to_pyg().node_mask.shape == (20, 1)
    assert torch.equal(saved.to_pyg(data).x, data.x)
    with pytest.raises(ValueError, match="has 2 edges where the explained graph had 18"):
        saved.to_pyg(Data(edge_index=data.edge_index[:, :2]))


def test_a_heterogeneous_export_has_a_mask_for_each_type():
    e = typed()
    theirs = e.to_pyg()
    assert isinstance(theirs, HeteroExplanation) and theirs.validate_masks()
    assert torch.equal(theirs[WRITES].edge_mask, e.edge_mask()[WRITES])
    assert theirs["paper"].node_mask[0].tolist() == [0.5, 0, 1, 0]
    assert theirs["author"].node_mask.tolist() == [[1], [0], [0]]


def test_the_dataframe_has_each_targets_check_and_unchanged_names():
    found = gx.Explanations([awkward(), typed(check=gx.Check(0.9, 0.3, 0.8, False))])
    table = found.to_dataframe()
    assert table["target"].tolist() == [0, ("paper", 0)]
    assert table["class"].tolist() == ["=1+1", "networks"]
    assert table.loc[1, ["full", "kept", "removed", "ok", "size"]].tolist() == [0.9, 0.3, 0.8, False, 2]
    assert table["top_features"].tolist() == [["=1+1", AWKWARD[0]], ["paper: radio", "paper: graph"]]


def test_tables_list_each_edge_once_and_hold_no_formula(tmp_path):
    signed = typed(effects=np.array([-1, 0, -1, 0, 2], dtype=np.float32))
    targets, edges, features = map(
        rows_of, gx.Explanations([awkward(), signed]).write_tables(tmp_path / "new")
    )
    assert [(row["class"], row["ok"]) for row in targets] == [("'=1+1", "True"), ("networks", "True")]
    assert [(row["source"], row["destination"]) for row in edges[:2]] == [
        (AWKWARD[0], "$x$"),
        (AWKWARD[0], "'=1+1"),
    ]
    shown = ["explanation", "source", "relation", "directed", "effect", "source_type", "source_number"]
    assert [[row[name] for name in shown] for row in edges[6:]] == [
        ["1", "Ada", "writes", "False", "-1.0", "author", "0"],
        ["1", "paper 2", "cites", "True", "2.0", "paper", "2"],
    ]
    assert [(row["feature"], row["of"]) for row in features[::4]] == [
        ("'=1+1", "nodes"),
        ("cites: section", "edges"),
    ]


def test_only_text_that_a_spreadsheet_would_run_is_changed(tmp_path):
    risky = ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1"]
    harmless = ["-1", "+2.5", "a=b", "007", "NA", "Zoë", 'a "b",\nc']
    write_csv(pd.DataFrame({"name": risky + harmless, "value": -0.5}), tmp_path / "t.csv")
    rows = rows_of(tmp_path / "t.csv")
    assert [row["name"] for row in rows] == [f"'{text}" for text in risky] + harmless
    assert {row["value"] for row in rows} == {"-0.5"}


def test_no_explanations_give_tables_with_headings_alone(tmp_path):
    tables = [pd.read_csv(path) for path in gx.Explanations([]).write_tables(tmp_path)]
    assert [(len(table), table.columns[0]) for table in tables] == [(0, "explanation")] * 3
