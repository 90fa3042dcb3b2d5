"""The MODEL file: the network's shape and weights, and how to read and encode its tables."""

from dataclasses import asdict, dataclass

import torch

from gnnexplainer.storage import StrPath, read_archive, write_archive
from gnnexplainer.storage.archive import reporting_damage
from gnnexplainer.tables.encoding import Encoding
from gnnexplainer.tables.source import Keys
from gnnexplainer.trained.network import Shape, StandardGNN

KIND = "model"
VERSION = 1


@dataclass(frozen=True)
class Trained:
    """A network with what it takes to use it on other files."""

    network: StandardGNN
    encoding: Encoding
    keys: Keys
    fill_missing: bool


def save_model(trained: Trained, path: StrPath) -> None:
    """Write the file atomically."""
    header = {
        "shape": asdict(trained.network.shape),
        "encoding": asdict(trained.encoding),
        "keys": asdict(trained.keys),
        "fill_missing": trained.fill_missing,
    }
    weights = {name: value.cpu().numpy() for name, value in trained.network.state_dict().items()}
    write_archive(path, KIND, VERSION, header, weights)


def load_model(path: StrPath) -> Trained:
    """Read a file that `save_model` wrote. This never runs code."""
    header, weights = read_archive(path, KIND, VERSION)
    with reporting_damage(path):
        with torch.device("meta"):  # No memory and no random numbers go into weights that are replaced.
            network = StandardGNN(Shape(**header["shape"]))
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()}, assign=True)
        encoding = Encoding.from_dict(header["encoding"])
        return Trained(network.eval(), encoding, Keys(**header["keys"]), header["fill_missing"])
