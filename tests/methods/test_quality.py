"""The default's figures on trained models."""

import pytest

from gnnexplainer.benchmarks import quality
from gnnexplainer.benchmarks.source import Source


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return Source(None, tmp_path_factory.mktemp("models"))


def test_the_house_is_found_and_keeps_the_prediction(generated):
    scores = quality.planted(generated, "BA-Shapes")
    assert scores["auc"] >= 0.995 and scores["precision"] >= 0.9 and scores["keeps"] >= 0.95


def test_the_cycle_is_told_from_the_tree(generated):
    ours, distance = (
        quality.planted(generated, "Tree-Cycles", method) for method in ("gnnexplainer", "distance")
    )
    assert ours["auc"] >= distance["auc"] + 0.15 and ours["keeps"] >= 0.95


def test_the_best_edges_do_not_depend_on_the_seed(generated):
    assert quality.stability(generated)["overlap"] >= 0.9


def test_the_informative_features_rank_first(generated):
    assert quality.informative_features(generated)["first"] >= 0.9


@pytest.mark.parametrize(("name", "minus", "plus"), [("Cora", 0.009, 0.30), ("CiteSeer", 0.020, 0.21)])
def test_the_worst_edges_are_idle_and_the_best_are_needed(public_data, name, minus, plus):
    scores = quality.faithfulness(Source(public_data, None), name)
    assert scores["minus"] <= minus and scores["plus"] >= plus
