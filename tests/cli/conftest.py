from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gnnexplainer.cli import main


@pytest.fixture
def command(capsys, caplog):
    """Runs a command line, given as one string and any further arguments that hold spaces."""

    def run(line, *more, code=0):
        capsys.readouterr()
        caplog.clear()
        found = main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert found == code, err
        return SimpleNamespace(out=out, err=caplog.text + err)

    return run


@pytest.fixture(scope="session")
def trained_bank(tmp_path_factory):
    """Tables in which an account is a fraud just if it has paid a casino, and a model trained on them."""
    folder, rng = tmp_path_factory.mktemp("bank"), np.random.default_rng(0)
    accounts = ["NA", "=1+1", "Zoë\x1b[2J", *(f"{number:03}" for number in range(3, 120))]
    shops, casinos = [f"shop{i}" for i in range(30)], [f"casino{i}" for i in range(12)]
    edges = [(account, shop) for account in accounts for shop in rng.choice(shops, rng.integers(1, 4), False)]
    edges += [(account, rng.choice(casinos)) for account in accounts[::2]]
    nodes = pd.DataFrame(
        {
            "id": accounts + shops + casinos,
            "kind": ["person"] * 120 + ["shop"] * 30 + ["casino"] * 12,
            "age": rng.integers(1000, 9000, 162),
            "fraud": ["yes", "no"] * 60 + [""] * 42,
        }
    )
    nodes.to_csv(folder / "nodes.csv", index=False)
    pd.DataFrame(edges, columns=["payer", "payee"]).to_csv(folder / "edges.csv", index=False)
    with chdir(folder):
        line = (
            "train --edges edges.csv --nodes nodes.csv --label fraud --layers 1 --steps 60 --out bank.model"
        )
        assert main(line.split()) == 0
    return folder


@pytest.fixture
def bank(trained_bank, tmp_path, monkeypatch):
    """The working folder holds edges.csv, nodes.csv and bank.model."""
    for path in trained_bank.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path
