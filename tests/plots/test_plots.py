import base64
import io
import re
from dataclasses import replace
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from matplotlib.text import Text

import gnnexplainer as gx
from gnnexplainer.drawing.style import INK
from gnnexplainer.layout import NODE
from gnnexplainer.metrics import FidelityCurves
from gnnexplainer.plots.painting import SCORES
from tests.handmade import AWKWARD, HOUSE, awkward, molecule, plain, typed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CURVES = FidelityCurves(
    np.array([2, 0, 1]), np.array([[1, 0, 0.25], [0.5, 0, 0.25]]), np.array([[0, 1, 0.5]] * 2)
)


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def words(figure):
    """All text of the drawn figure. Text that Matplotlib would read as a formula must be literal."""
    figure.draw_without_rendering()
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
    return [text.get_text() for text in texts]


def edges_of(ax):
    return [patch for patch in ax.patches if isinstance(patch, FancyArrowPatch)]


def test_the_subgraph_is_thick_the_surroundings_faded_and_the_target_ringed():
    e = plain()
    ax = e.plot().axes[0]
    edges = edges_of(ax)
    assert [edge.get_alpha() == 1 for edge in edges] == [True] * 6 + [False] * 3
    assert edges[5].get_linewidth() > 2 * edges[6].get_linewidth()
    (ringed,) = [
        c for c in ax.collections if len(c.get_offsets()) and tuple(c.get_edgecolor()[0, :3]) == to_rgb(INK)
    ]
    assert [t.get_position() for t in ax.texts if t.get_text() == "0"] == [tuple(*ringed.get_offsets())]
    assert len(edges_of(e.plot(surroundings=0).axes[0])) == 6


@pytest.mark.parametrize("score", [0.0, 0.1, 1.0])
def test_equal_scores_get_their_colour_on_an_absolute_scale(score):
    figure = plain(scores=np.full(18, score, dtype=np.float32)).plot()
    assert {edge.get_edgecolor()[:3] for edge in edges_of(figure.axes[0])} == {SCORES(score)[:3]}
    assert figure.axes[1].get_ylim() == (0, 1)


def test_scores_get_darker_so_that_they_read_without_colour():
    luminance = SCORES(np.linspace(0, 1, 11))[:, :3] ** 2.2 @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(luminance) < 0).all()


def test_only_directed_edges_have_heads_and_types_differ_in_shape():
    figure = typed().plot()
    heads = [isinstance(edge.get_arrowstyle(), ArrowStyle.CurveFilledB) for edge in edges_of(figure.axes[0])]
    assert heads == [False, True, False]
    legend = figure.axes[0].get_legend()
    markers = {t.get_text(): h.get_marker() for t, h in zip(legend.texts, legend.legend_handles, strict=True)}
    assert markers["paper"] != markers["author"]
    assert {"Ada", "paper 0", "paper 2"} <= set(words(figure))


def test_signs_links_and_a_failed_check_are_shown():
    effects = np.tile([1, -1] + [1] * 7, 2)
    figure = plain(anchors=(0, 4), effects=effects, check=gx.Check(0.9, 0.2, 0.8, False)).plot()
    assert [i for i, edge in enumerate(edges_of(figure.axes[0])) if edge.get_linestyle() != "-"] == [1, 9]
    expected = {"speaks against", "explained link", "6 edges: alone 0.20, without 0.80; does NOT hold"}
    assert expected <= set(words(figure))


def test_names_stay_text_in_every_picture():
    e = awkward(label=0, node_features={NODE: np.array([0.2, 1, 0.5], dtype=np.float32)})
    assert set(AWKWARD[1:5]) <= set(words(e.plot()))
    assert set(AWKWARD[:3]) <= set(words(gx.plots.features(e)))
    assert set(AWKWARD[:5]) <= set(words(gx.plots.fidelity(dict.fromkeys(AWKWARD[:5], CURVES))))
    assert any(AWKWARD[3] in text for text in words(gx.plots.compare({AWKWARD[3]: e, "b": e})))
    assert any("$x$" in text for text in words(gx.prototypes([e])[0].plot()))


def test_a_hub_is_readable_and_says_what_is_left_out():
    about = {"node_names": {NODE: [f"account {i}" for i in range(5001)]}}
    figure = plain([(0, leaf) for leaf in range(1, 5001)], size=3000, about=about).plot()
    assert {"the best 60 of 3,000 edges", "account 0\n4,940+ more"} <= set(words(figure))
    boxes = [text.get_window_extent() for text in figure.axes[0].texts if "account" in text.get_text()]
    assert len(boxes) > 10
    assert not any(a.shrunk(0.9, 0.8).overlaps(b.shrunk(0.9, 0.8)) for a, b in combinations(boxes, 2))


def test_a_molecule_is_a_structural_formula_with_its_subgraph_highlighted():
    pytest.importorskip("rdkit")
    e = molecule()
    images = [replace(e, size=size).plot().axes[0].images[0].get_array() for size in (0, 1, 3)]
    coloured = [int((image[..., 0] - image[..., 2] > 0.2).sum()) for image in images]
    assert 0 == coloured[0] < coloured[1] < coloured[2]


def test_every_picture_draws_on_given_axes_and_makes_no_other_figure():
    figure, axes = plt.subplots(3, 3)
    e, p = plain(), gx.prototypes([plain()])
    returned = [
        e.plot(axes[0, 0], key=False),
        gx.plots.features(e, ax=axes[0, 1]),
        gx.plots.fidelity(CURVES, ax=axes[0, 2]),
        gx.plots.grid([e], axes[1, :1]),
        gx.plots.compare([e, e], axes[1, 1:]),
        p[0].plot(axes[2, 0]),
        gx.plots.prototypes(p * 2, axes[2, 1:]),
    ]
    assert all(each is figure for each in returned) and len(plt.get_fignums()) == 1
    assert all(ax.has_data() for ax in axes.flat)


def test_a_grid_takes_every_task_and_an_empty_explanation():
    found = [
        plain(),
        plain([], size=0),
        plain([], size=0, anchors=()),
        plain([(0, 0), (0, 1), (0, 1)], size=3),
    ]
    figure = gx.plots.grid(found, columns=2)
    assert [len(ax.patches) for ax in figure.axes[:4]] == [9, 0, 0, 3]
    assert "Graph 0: class 1 (0.97)" in words(figure)


def test_compare_has_a_column_a_method_and_a_row_a_target():
    ours = [plain(), plain(anchors=(1,))]
    theirs = [replace(e, method="grad", size=2) for e in ours]
    axes = gx.plots.compare([ours, theirs]).axes[:4]
    titles = [ax.get_title().split(":")[0] for ax in axes]
    assert titles == ["gnnexplainer\nNode 0", "grad\nNode 0", "gnnexplainer\nNode 1", "grad\nNode 1"]


def test_features_are_sorted_averaged_and_named():
    other = plain(node_features={NODE: np.array([1, 0, 0], dtype=np.float32)})
    ax = gx.plots.features([plain(), other]).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["feature 0", "feature 2"]
    assert [bar.get_width() for bar in ax.patches] == [0.625, 0.375] and ax.get_xlim() == (0, 1)
    assert "cites: section" in words(gx.plots.features(typed(), edges=True))


def test_fidelity_draws_the_means_in_order_of_size():
    plus, minus = gx.plots.fidelity({"ours": CURVES}).axes
    assert plus.lines[0].get_xydata().tolist() == [[0, 0], [1, 0.25], [2, 0.75]]
    assert minus.lines[0].get_ydata().tolist() == [1, 0.5, 0]


def test_a_prototypes_edges_are_coloured_by_their_support():
    (p,) = gx.prototypes([plain(HOUSE[:6])] * 4, limit=1)
    p = replace(p, edges=(replace(p.edges[0], support=0.75), *p.edges[1:]))
    figure = p.plot()
    assert [edge.get_edgecolor() for edge in edges_of(figure.axes[0])] == [SCORES(0.75)] + [SCORES(1.0)] * 5
    assert "Class 1: 100% (4 of 4)" in words(figure)
    assert "no edges" in words(replace(p, nodes=(), edges=()).plot())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: gx.plots.grid([]), "nothing to draw"),
        (lambda: gx.plots.grid([plain()] * 101), r"limit is 100.*found\[:8\]"),
        (lambda: gx.plots.grid([plain()] * 2, plt.subplots()[1]), "only 1 axes"),
        (lambda: gx.plots.compare([plain(), plain(anchors=(1,))]), "same targets"),
        (lambda: gx.plots.features(plain(node_features={})), "features=True"),
        (lambda: gx.plots.explanation([plain()]), r"plots\.grid"),
        (lambda: gx.plots.fidelity([plain()]), "fidelity_curves"),
        (lambda: plain().plot(surroundings=-1), "0 draws none"),
    ],
)
def test_a_mistake_names_its_remedy(draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw()


def test_notebooks_get_escaped_text_and_one_picture():
    for result in (awkward(), gx.Explanations([awkward()] * 5)):
        html = result._repr_html_()
        assert "&lt;script&gt;" in html and "<script" not in html
        (picture,) = re.findall(r'base64,([^"]+)"', html)
        assert plt.imread(io.BytesIO(base64.b64decode(picture))).std() > 0.01
    assert plt.get_fignums() == []
    assert "0 explained" in gx.Explanations([])._repr_html_()
