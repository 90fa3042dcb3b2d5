"""The parts of training: samples, splits and scores."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from gnnexplainer.trained import Shape, StandardGNN
from gnnexplainer.trained.sampling import Sampler
from gnnexplainer.trained.scores import class_scores
from gnnexplainer.trained.splits import random_split
from gnnexplainer.trained.tasks import run


@given(
    st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=6), st.integers(0, 19)
)
def test_a_sample_of_few_edges_gives_the_whole_graphs_outputs(pairs, seed):
    torch.manual_seed(seed)
    graph = Data(torch.randn(20, 3), torch.tensor(pairs).T, torch.randn(len(pairs), 2))
    network = StandardGNN(Shape("node", 3, 2, 2, directed=True, layers=2, width=4))
    seeds = np.array([pairs[0][1], seed])
    sample, rows, _ = Sampler(graph, 2, np.random.default_rng(seed)).around(seeds)
    torch.testing.assert_close(run(network, sample)[rows], run(network, graph)[seeds])


def test_a_hubs_sampled_edges_stand_for_all_of_them():
    star = Data(torch.ones(101, 1), torch.stack([torch.arange(1, 101), torch.zeros(100, dtype=torch.long)]))
    sampler, totals = Sampler(star, 1, np.random.default_rng(0)), np.zeros(100)
    for _ in range(1000):
        sample, _, edges = sampler.around(np.array([0]))
        assert len(set(edges)) == 12
        totals[edges] += sample.multiplicity[:, 0].numpy()
    assert totals.sum() == pytest.approx(100 * 1000)
    assert totals / 1000 == pytest.approx(1, abs=0.35)


@given(st.lists(st.integers(0, 2), min_size=3, max_size=200))
def test_a_split_uses_each_example_once_and_shares_out_the_classes(labels):
    y = np.array(labels)
    split = random_split(np.arange(len(y)), y, np.random.default_rng(0))
    assert sorted(np.concatenate(split)) == list(range(len(y)))
    for part in split:
        assert len(part)
        assert np.bincount(y[part], minlength=3) == pytest.approx(
            np.bincount(y, minlength=3) * len(part) / len(y), abs=1.01
        )


def test_scores_of_a_known_case():
    logits = np.array([[0, -2], [0, -1], [0, 2], [0, 1]])
    scores = class_scores(logits, np.array([0, 0, 0, 1]), np.array([1, 1, 0]))
    assert scores == pytest.approx(
        {"accuracy": 0.75, "baseline_accuracy": 0.25, "balanced_accuracy": 5 / 6, "auc": 2 / 3}
    )
