import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from gnnexplainer.inputs.graph import Graph
from tests.engine.truth import typed_graph

edge_lists = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=14
)


def units(edges, undirected=None):
    table = torch.tensor(edges)
    data = Data(edge_index=table[:, :2].t(), edge_attr=table[:, 2:].float(), num_nodes=5)
    return Graph(data, undirected).units.of_edge


@given(edge_lists, st.booleans())
def test_edges_share_a_unit_exactly_when_nothing_tells_them_apart(edges, both_ways):
    edges = edges + [(v, u, mark) for u, v, mark in edges] * both_ways
    names = [(*sorted((u, v)), mark) if both_ways else (u, v, mark) for u, v, mark in edges]
    found = units(edges, None if both_ways else False)
    assert len(set(found)) == len(set(names)) == len(set(zip(found, names, strict=True)))


@given(edge_lists, st.randoms(use_true_random=False))
def test_units_do_not_depend_on_the_order_of_the_edges(edges, random):
    order = random.sample(range(len(edges)), len(edges))
    assert np.array_equal(units([edges[i] for i in order]), units(edges)[order])


def test_one_edge_without_its_reverse_makes_a_graph_directed():
    edges = [(0, 1, 0), (1, 0, 0), (1, 2, 0)]
    assert units(edges).tolist() == [0, 1, 2]
    assert units(edges, undirected=True).tolist() == [0, 0, 1]


def test_a_relation_is_tied_to_its_reverse_and_to_no_other():
    graph = Graph(typed_graph(), None)
    writes, written, cites, _ = (graph.units.of_edge[span] for span in graph.spans.values())
    assert np.array_equal(writes, written)
    assert len({*writes, *cites}) == len(writes) + len(cites)
