import copy
from argparse import Namespace

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv

from gnnexplainer.inputs.fingerprint import fingerprint

TEMPERATURE = 1.0


@pytest.mark.parametrize("local", [False, True])
def test_one_number_of_a_large_tensor_counts(local):
    x = torch.zeros(200_000, 64)
    before = fingerprint([x], local=local)
    x.numpy()[123_457, 33] = 1
    assert fingerprint([x], local=local) != before


@given(
    st.sampled_from([torch.bfloat16, torch.float64, torch.int32, torch.bool]),
    st.integers(0, 3),
    st.integers(0, 3),
)
def test_values_count_and_the_order_in_memory_does_not(dtype, rows, columns):
    x = (torch.arange(rows * columns).view(rows, columns) % 3).to(dtype)
    assert fingerprint([x]) == fingerprint([x.t().contiguous().t()]) != fingerprint([x.reshape(-1)])
    assert fingerprint([x[:, :1]]) == fingerprint([x[:, :1].clone()])


def test_different_things_differ():
    eye, flipped = torch.eye(2), torch.eye(2).flip(0)
    things = [
        *(eye, flipped, eye.to_sparse(), flipped.to_sparse(), eye.double(), eye.numpy(), flipped.numpy()),
        *(scipy.sparse.eye(2), scipy.sparse.eye(3), np.array(["a"]), np.array(["a"], dtype=object)),
        *([[1], [2]], [[1, 2]], [[1], [[2]]], 1, "1", 1.0, None, {1}, {2}, {"a": 1}, {"b": 1}),
        *(Namespace(a=1), Namespace(a=2), torch.relu, torch.tanh, lambda x: x + 1, lambda x: x + 2),
        *(Data(x=eye), Data(pos=eye), Data(x=eye, node_names=["a", "b"]), Data(x=eye, node_names=["b", "a"])),
    ]
    assert len({fingerprint([thing]) for thing in things}) == len(things)


def test_a_function_is_known_by_the_variables_that_it_reads(monkeypatch):
    scale = 1

    def forward(x):
        return scale * x / TEMPERATURE

    seen = {fingerprint([forward])}
    scale = 2
    seen.add(fingerprint([forward]))
    monkeypatch.setitem(globals(), "TEMPERATURE", 3.0)
    assert len({*seen, fingerprint([forward])}) == 3


def test_a_model_is_the_same_after_use_and_as_a_copy():
    model = GCNConv(2, 2, cached=True)
    model.owners = [model]
    before = fingerprint([model])
    assert (
        fingerprint([copy.deepcopy(model)]) == fingerprint([torch.compile(model, backend="eager")]) == before
    )
    model.eval()(torch.eye(2), torch.tensor([[0], [1]])).sum().backward()
    assert fingerprint([model]) == before
