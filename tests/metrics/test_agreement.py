from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from gnnexplainer import metrics
from tests.handmade import CITES, HOUSE, WRITES, WRITTEN, plain, typed

CASES = st.lists(st.tuples(st.sampled_from([0, 0.25, 0.5, 1]), st.booleans()), min_size=2, max_size=6)


def test_a_worked_example():
    scores, truth = [0.1, 0.4, 0.35, 0.8], [False, False, True, True]
    assert metrics.auc(scores, truth) == 0.75
    assert metrics.average_precision(torch.tensor(scores), truth) == pytest.approx((1 + 2 / 3) / 2)
    assert [metrics.precision_at_k(scores, truth, k) for k in (1, 2, 8)] == [1, 0.5, 0.25]
    assert metrics.auc(scores, truth, among=[True, False, True, True]) == 1


@given(CASES)
def test_auc_and_average_precision_equal_their_definitions(case):
    scores, truth = map(np.array, zip(*case, strict=True))
    assume(0 < truth.sum() < len(truth))
    wins = np.sign(scores[truth, None] - scores[~truth]).mean() / 2 + 0.5
    assert metrics.auc(scores, truth) == pytest.approx(wins)
    precisions = [truth[scores >= score].mean() for score in scores[truth]]
    assert metrics.average_precision(scores, truth) == pytest.approx(np.mean(precisions))


@given(CASES, st.integers(1, 7))
def test_precision_is_the_mean_over_all_ways_to_break_ties(case, k):
    tops = [sorted(order, key=lambda pair: -pair[0])[:k] for order in permutations(case)]
    expected = np.mean([sum(true for _, true in top) / k for top in tops])
    assert metrics.precision_at_k(*zip(*case, strict=True), k) == pytest.approx(expected)


def test_an_undirected_edge_counts_once():
    truth = np.tile([True, False, True] + [False] * 6, 2)
    assert metrics.precision_at_k(plain(), truth, 3) == pytest.approx(2 / 3)
    assert metrics.precision_at_k([plain(), plain()], [truth, ~truth], 1) == 0.5


def test_explanations_are_pooled_with_their_unscored_edges_at_zero():
    found = [typed(), typed()]
    truths = [
        {WRITES: torch.tensor([1, 0, 1]), WRITTEN: torch.tensor([1, 0, 1])},
        {CITES: torch.tensor([True, False])},
    ]
    scores = torch.cat([mask for e in found for mask in e.edge_mask().values()])
    flat = [1, 0, 1, 1, 0, 1, 0, 0] + [0] * 6 + [1, 0]
    assert metrics.auc(found, truths) == pytest.approx(metrics.auc(scores, flat))
    assert metrics.average_precision(found, truths) == pytest.approx(metrics.average_precision(scores, flat))
    assert metrics.precision_at_k(found, truths, 2) == 0.5


def test_stability_is_the_mean_overlap_of_all_pairs():
    order = np.arange(len(HOUSE))
    first, swapped = plain(size=2), plain(size=2)
    swapped.ranks[:] = np.tile([0, 2, 1, *order[3:]], 2)
    runs = [[first, plain(size=0)], [first, plain(size=0)], [swapped, plain(size=0)]]
    assert metrics.stability(runs) == pytest.approx([(1 + 1 / 3 + 1 / 3) / 3, 1])
    assert metrics.stability(runs, size=3).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.auc([1, 0], [False, False]), "marks none"),
        (lambda: metrics.auc([1, 0], [True, True]), "marks every edge"),
        (lambda: metrics.auc([np.nan, 0], [True, False]), "NaN"),
        (lambda: metrics.auc([], []), "no explanations"),
        (lambda: metrics.auc(plain(), [True, False]), "each of 18 edges"),
        (lambda: metrics.auc([plain()], [np.ones(18)] * 2), "2 masks for 1"),
        (lambda: metrics.auc(typed(), {"cites": [1, 0]}), "no edge type cites"),
        (lambda: metrics.precision_at_k([1, 0], [True, False], 0), "at least 1"),
        (lambda: metrics.stability([[plain()]]), "two or more"),
        (lambda: metrics.stability([plain(), plain()]), "two or more"),
        (lambda: metrics.stability([[plain()], [plain(anchors=(1,))]]), "different targets"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
