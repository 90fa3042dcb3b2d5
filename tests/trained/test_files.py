"""The MODEL file."""

from pathlib import Path

import pytest
import torch

from gnnexplainer.storage import read_archive, write_archive
from gnnexplainer.trained import load_model, save_model
from gnnexplainer.trained.files import KIND, VERSION

FIXTURE = Path(__file__).with_name("version-1.model")
X = torch.tensor([[1.0, 0, 30], [0, 1, 40], [0, 1, 50]])
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.tensor([[5.0], [5], [7], [7]])
LOGITS = [[0.5561, 0.34163], [0.50476, 0.32858], [0.54294, 0.33789]]


def test_version_1_still_gives_its_outputs(tmp_path):
    state = torch.get_rng_state()
    save_model(load_model(FIXTURE), tmp_path / "again")
    assert torch.equal(torch.get_rng_state(), state)
    for trained in map(load_model, [FIXTURE, tmp_path / "again"]):
        assert trained.encoding.feature_names == ["city=Köln", "city=Paris", "age"]
        assert (trained.encoding.classes, trained.keys.id) == (["no", "yes"], "account")
        torch.testing.assert_close(trained.network(X, *EDGES), torch.tensor(LOGITS), atol=1e-4, rtol=0)


def test_a_truncated_file_is_named(tmp_path):
    (tmp_path / "m").write_bytes(FIXTURE.read_bytes()[:-40])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load_model(tmp_path / "m")


def test_newer_and_incomplete_files_are_named(tmp_path):
    header, weights = read_archive(FIXTURE, KIND, VERSION)
    write_archive(tmp_path / "m", KIND, VERSION + 1, header, weights)
    with pytest.raises(ValueError, match="Upgrade"):
        load_model(tmp_path / "m")
    del weights["head.bias"]
    write_archive(tmp_path / "m", KIND, VERSION, header, weights)
    with pytest.raises(ValueError, match="damaged"):
        load_model(tmp_path / "m")
