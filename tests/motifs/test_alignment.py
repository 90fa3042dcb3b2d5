from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnexplainer.motifs.alignment import align
from gnnexplainer.motifs.shape import Shape, listed


@st.composite
def shapes(draw, nodes=6):
    """With two colours, loops, parallel edges, and a directed and an undirected kind of edge."""
    count = draw(st.integers(1, nodes))
    node = st.integers(0, count - 1)
    edges = draw(st.lists(st.tuples(node, node, st.integers(0, 1)), max_size=9))
    colours = draw(st.lists(st.integers(0, 1), min_size=count, max_size=count))
    return Shape(tuple(colours), tuple(sorted({listed(*edge) for edge in edges})), 0)


def plain(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return Shape(
        (0,) * len(graph), tuple(sorted(listed(u, v, int(graph.is_directed())) for u, v in graph.edges)), 0
    )


def shared(centre, shape, to):
    alike = [
        image >= 0 and shape.colours[image] == colour
        for image, colour in zip(to, centre.colours, strict=True)
    ]
    return sum(
        alike[u] and alike[v] and listed(to[u], to[v], kind) in shape.edges for u, v, kind in centre.edges
    )


@settings(max_examples=200)
@given(shapes(nodes=8), st.randoms())
def test_renumbering_keeps_the_canonical_shape(shape, random):
    order = random.sample(range(len(shape.colours)), len(shape.colours))
    assert shape.take(order).canonical() == shape.canonical()


@pytest.mark.parametrize(
    "graph",
    [
        nx.frucht_graph(),  # every node has degree 3, and yet no two are alike
        nx.petersen_graph(),
        nx.disjoint_union_all(map(nx.cycle_graph, [3, 3, 6, 4])),
        nx.disjoint_union_all(nx.cycle_graph(n, nx.DiGraph) for n in [2, 2, 4]),
        nx.windmill_graph(8, 3),
        nx.complete_bipartite_graph(2, 30),
        nx.balanced_tree(2, 5),
        nx.random_regular_graph(4, 14, seed=1),
    ],
)
def test_nodes_that_look_alike_do_not_fool_the_canonical_order(graph):
    shape, random = plain(graph), np.random.default_rng(0)
    assert len({shape.take(random.permutation(len(graph)).tolist()).canonical() for _ in range(6)}) == 1


@settings(max_examples=100)
@given(shapes(nodes=4), shapes(nodes=5))
def test_alignment_equals_exhaustive_search(centre, shape):
    count = len(centre.colours)
    choices = set(permutations([*range(len(shape.colours)), *[-1] * count], count))
    found = align(centre, [shape])
    assert found.common[0] == max(shared(centre, shape, to) for to in choices)
    for to in found.images[0].tolist():
        assert shared(centre, shape, to) == found.common[0]
        assert len(set(to) - {-1}) == count - to.count(-1)


@given(shapes(), st.lists(shapes(nodes=20), min_size=2, max_size=5))
def test_an_alignment_does_not_depend_on_its_batch(centre, others):
    alone = [align(centre, [shape]).images[0] for shape in others]
    np.testing.assert_array_equal(align(centre, others).images, alone)


def test_a_ring_is_found_among_many_branches():
    graph = nx.balanced_tree(2, 4)
    nx.add_cycle(graph, [30, 31, 32, 33, 34, 35])
    assert align(plain(nx.cycle_graph(6)), [plain(graph)]).common[0] == 6
