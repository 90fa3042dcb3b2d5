from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gnnexplainer as gx
from gnnexplainer.layout import NODE
from gnnexplainer.storage import read_archive, write_archive
from tests.handmade import CITES, assert_same, awkward, molecule, plain, typed


def through_a_file(found, folder):
    gx.Explanations(found).save(folder / "found.gx")
    return gx.load(folder / "found.gx")


def test_every_kind_of_explanation_comes_back_from_one_file_and_again(tmp_path):
    signs = np.linspace(-1, 1, 18, dtype=np.float32)
    found = [
        awkward(),
        typed(),
        molecule(),
        plain(anchors=(0, 4), directed=True, output="regression"),
        replace(typed(target=(CITES, (2, 0))), task="link", anchors=(2, 0)),
        plain([], size=0, node_features={}, about={"x": {}}),
        plain(effects=signs, spreads=abs(signs), check=gx.Check(np.inf, 0.5, 0.25, False)),
        molecule(target=7),
    ]
    once = through_a_file(found, tmp_path)
    for original, *copies in zip(found, once, through_a_file(once, tmp_path), strict=True):
        for copy in copies:
            assert_same(copy, original)


@given(st.data())
def test_any_graph_with_any_names_comes_back(tmp_path_factory, data):
    nodes = st.integers(0, 11)
    names = data.draw(st.lists(st.text(), min_size=12, max_size=12))
    found = []
    for pairs in data.draw(st.lists(st.lists(st.tuples(nodes, nodes), max_size=8), max_size=4)):
        anchors = tuple(data.draw(st.lists(nodes, max_size=2)))
        about = {"node_names": {NODE: names}, "class_names": names[:2]}
        found.append(plain(pairs, size=len(pairs) // 2, anchors=anchors, nodes=12, about=about))
    for copy, original in zip(through_a_file(found, tmp_path_factory.mktemp("any")), found, strict=True):
        assert_same(copy, original)


def test_only_touched_nodes_are_stored_and_the_layout_stays_shared(tmp_path):
    names = [f"customer {i}" for i in range(50_000)]
    first = plain(
        [(7, 40_000), (7, 9)], size=1, anchors=(7,), nodes=50_000, about={"node_names": {NODE: names}}
    )
    alone = replace(plain([], size=0, anchors=(123,)), layout=first.layout)
    a, b = through_a_file([first, alone], tmp_path)
    assert a.layout is b.layout
    assert a.layout.x_rows[NODE].tolist() == list(a.layout.node_names[NODE]) == [7, 9, 123, 40_000]
    assert (tmp_path / "found.gx").stat().st_size < 10_000
    assert_same(a, first)
    assert_same(through_a_file([b], tmp_path)[0], alone)


@pytest.mark.parametrize("dtype", [torch.int64, torch.float16, torch.bfloat16, torch.float64, torch.bool])
def test_features_of_any_dtype_keep_their_values(tmp_path, dtype):
    e = plain(about={"x": {NODE: torch.arange(30).view(10, 3).to(dtype)}}, nodes=10)
    (copy,) = through_a_file([e], tmp_path)
    assert_same(copy, e)
    assert copy.layout.x[NODE].is_floating_point() == dtype.is_floating_point


@pytest.mark.parametrize("name", ["scores", "check", "layout"])
def test_columns_that_disagree_are_damage(tmp_path, name):
    through_a_file([plain(), typed()], tmp_path)
    header, arrays = read_archive(tmp_path / "found.gx", "explanations", 1)
    write_archive(tmp_path / "found.gx", "explanations", 1, header, arrays | {name: arrays[name][1:]})
    with pytest.raises(ValueError, match=r"found\.gx is truncated or damaged"):
        gx.load(tmp_path / "found.gx")


def version_1():
    """What the fixture holds. The file itself is never rewritten: a new version gets a new one."""
    signs = np.linspace(-1, 1, 18, dtype=np.float32)
    return [
        awkward(),
        typed(),
        molecule(),
        plain(anchors=(0, 4), nodes=50, effects=signs, spreads=abs(signs), edge_types=np.arange(18) % 3),
    ]


def test_a_file_of_version_1_still_loads():
    found = gx.load(Path(__file__).with_name("explanations-v1.gx"))
    for saved, original in zip(found, version_1(), strict=True):
        assert_same(saved, original)
    assert found[1].subgraph[CITES].tolist() == [0]
    assert found[2].layout.smiles == "O=[N+]([O-])c1ccccc1"


def test_no_field_is_forgotten(tmp_path):
    through_a_file([plain()], tmp_path)
    header, arrays = read_archive(tmp_path / "found.gx", "explanations", 1)
    assert {field.name for field in fields(gx.Explanation)} <= {*header, *arrays}
