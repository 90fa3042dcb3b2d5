from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN

import gnnexplainer as gx
from gnnexplainer import datasets, metrics, models

# Nodes 1 to 3 send 4, 2 and -1 to node 0, so that its sum is 5. The last edge cannot reach it.
STAR = Data(x=torch.tensor([[0.0], [4], [2], [-1]]), edge_index=torch.tensor([[1, 2, 3, 1], [0, 0, 0, 2]]))
HEADS = {
    "regression": lambda total: total,
    "binary": lambda total: total,
    "multiclass": lambda total: torch.cat([0 * total, total], dim=1),
    "multilabel": lambda total: torch.cat([-total, total], dim=1),
}


def star(output, **options):
    """An explainer, and an explanation of node 0 that ranks the edges in order and keeps the first."""

    def model(x, edge_index):
        return HEADS[output](torch.zeros_like(x).index_add(0, edge_index[1], x[edge_index[0]]))

    explainer = gx.Explainer(model, STAR, output=output)
    (e,) = explainer.explain(nodes=[0], method="distance", features=False, **options)
    return explainer, [replace(e, ranks=e.edges.astype(np.int32), size=1)]


@pytest.mark.parametrize("output", HEADS)
def test_fidelity_curves_are_those_of_the_known_sums(output):
    value = np.asarray if output == "regression" else expit
    curves = metrics.fidelity_curves(*star(output), sizes=range(5))
    assert curves.sizes.tolist() == [0, 1, 2, 3, 4]
    assert curves.plus[0] == pytest.approx(abs(value(5) - value([5, 1, -1, 0, 0])), abs=1e-6)
    assert curves.minus[0] == pytest.approx(abs(value(5) - value([0, 4, 6, 5, 5])), abs=1e-6)
    assert np.ravel(metrics.fidelity(*star(output))).tolist() == [curves.plus[0, 1], curves.minus[0, 1]]


@pytest.mark.parametrize(("output", "label"), [("binary", None), ("multiclass", None), ("multilabel", 0)])
def test_a_drop_has_a_sign_and_a_flip_is_a_changed_prediction(output, label):
    case = star(output, label=label)
    drop = metrics.fidelity(*case, size=2, measure="drop")
    assert np.ravel(drop) == pytest.approx(expit(5) - expit([-1, 6]), abs=1e-6)
    assert np.ravel(metrics.fidelity(*case, size=2, measure="flip")).tolist() == [1, 0]
    assert np.ravel(metrics.fidelity(*case, size=1, measure="flip")).tolist() == [0, 0]


def test_robust_fidelity_is_the_expectation_over_its_deletions():
    case = star("regression")
    plus, minus = metrics.robust_fidelity(*case, alpha_plus=0.25, alpha_minus=0.5, samples=600)
    assert plus[0] == pytest.approx(0.25 * 4, abs=0.2)
    assert minus[0] == pytest.approx((0 + 2 + 1 + 1) / 4, abs=0.1)
    ends = metrics.robust_fidelity(*case, alpha_plus=1, alpha_minus=0, samples=2)
    np.testing.assert_allclose(ends, metrics.fidelity(*case))


@pytest.mark.parametrize("output", HEADS)
def test_unfaithfulness_follows_the_divergence(output):
    p, q = expit([5, -5]), expit([4, -4])
    divergence = (1 / 5) ** 2 / 2 if output == "regression" else (p * np.log(p / q)).sum()
    assert metrics.unfaithfulness(*star(output)) == pytest.approx([1 - np.exp(-divergence)], rel=1e-2)
    assert metrics.unfaithfulness(*star(output), size=3) == pytest.approx([0], abs=1e-7)


def test_sparsity_counts_the_edges_that_reach_the_target():
    explainer, found = star("binary")
    isolated = explainer.explain(nodes=[3], features=False)
    assert metrics.sparsity(explainer, [*found, *isolated]) == pytest.approx([2 / 3, 1])


def test_the_characterization_score_is_a_harmonic_mean():
    score = metrics.characterization_score
    assert score([1, 0.5, 0, 0, 1], [0, 0, 0, 1, 1]) == pytest.approx([1, 2 / 3, 0, 0, 0])
    assert score(0.5, 0.2, weight=0.25) == pytest.approx(1 / (0.25 / 0.5 + 0.75 / 0.8))
    assert score([0.3, 0.3], [0.5, 1], weight=1) == pytest.approx([0.3, 0.3])


@given(st.integers(0, 99), st.booleans())
def test_fidelity_equals_the_models_own_output_on_random_graphs(seed, undirected):
    data = datasets.power_law(12, 30, features=4, seed=seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = GCN(4, 8, 2, 3).eval()
    explainer = gx.Explainer(model, data, undirected=undirected)
    found = explainer.explain(nodes=[5, 0, 5], method="random", size=3, features=False, seed=seed)
    for e, plus, minus in zip(found, *metrics.fidelity(explainer, found), strict=True):
        inside = torch.isin(torch.arange(data.num_edges), e.subgraph)
        full, removed, kept = (
            model(data.x, data.edge_index[:, keep])[e.target].softmax(0)[e.label].item()
            for keep in (inside | ~inside, ~inside, inside)
        )
        assert (plus, minus) == pytest.approx((abs(full - removed), abs(full - kept)), abs=1e-5)


def graphs():
    data = datasets.ba_2motifs(graphs=4)
    return gx.Explainer(models.train("gin-3x32", data, steps=5), data), {"graphs": [3, 0]}


def links():
    data = datasets.hold_out_links(datasets.power_law(30, 120))
    model = models.train("link-2x64", data, steps=5)
    return gx.Explainer(model, data, output="binary"), {"links": [(0, 1), (7, 3)]}


def types():
    plain, data = datasets.power_law(20, 60, features=4), HeteroData()
    data["a"].update({"x": plain.x, "y": plain.y, "train_mask": plain.train_mask})
    data["b"].x = plain.x[:, :2]
    data["a", "to", "b"].edge_index = plain.edge_index[:, :30]
    data["b", "rev_to", "a"].edge_index = plain.edge_index[:, :30].flip(0)
    nodes = plain.edge_index[0, :2].tolist()
    return gx.Explainer(models.train("hetero-2x64", data, steps=5), data), {"nodes": ("a", nodes)}


@pytest.mark.parametrize("task", [graphs, links, types])
def test_every_task_agrees_with_its_checks_alone_and_together(task):
    explainer, targets = task()
    found = explainer.explain(**targets, method="random", size=1, features=False)
    full, kept, removed = np.array([[e.check.full, e.check.kept, e.check.removed] for e in found]).T
    assert abs(full - removed).max() > 0
    np.testing.assert_allclose(metrics.fidelity(explainer, found), abs(full - [removed, kept]), atol=1e-5)
    together = np.array(metrics.robust_fidelity(explainer, found, samples=5))
    np.testing.assert_allclose(
        metrics.robust_fidelity(explainer, found[1], samples=5), together[:, 1:], atol=1e-5
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda explainer, found: metrics.fidelity(explainer, []), "no explanations"),
        (lambda *case: metrics.fidelity(*case, size=-1), "0 or more"),
        (lambda *case: metrics.fidelity(*case, measure="abs"), "measure must be"),
        (lambda *case: metrics.fidelity_curves(*case, sizes=[]), "at least one size"),
        (lambda *case: metrics.robust_fidelity(*case, alpha_plus=2), "from 0 to 1"),
        (lambda *case: metrics.characterization_score(*metrics.fidelity(*case)), "regressor"),
        (lambda explainer, _: metrics.fidelity(explainer, star("binary", label=0)[1]), "kind of output"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(*star("regression"))


def test_an_explainer_that_ties_directions_cannot_judge_directed_explanations():
    data = datasets.star(4)
    model = models.train("gcn-2x16", data, steps=1)
    found = gx.explain(model, data, nodes=[1], undirected=False, method="random", features=False)
    with pytest.raises(ValueError, match="undirected=False"):
        metrics.fidelity(gx.Explainer(model, data), found)
    with pytest.raises(TypeError, match=r"gx\.Explainer"):
        metrics.fidelity(model, found)
