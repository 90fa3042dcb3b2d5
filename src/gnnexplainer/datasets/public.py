"""Public data sets, read from a folder. Nothing is downloaded, and nothing is written there."""

import pickle
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.io import read_planetoid_data, read_tu_data
from torch_geometric.transforms import NormalizeFeatures
from torch_geometric.utils import cumsum

from gnnexplainer.datasets.splits import MASKS, random_split, separate
from gnnexplainer.datasets.synthetic import CLASS_NAMES, FEATURES

_SPLIT_SEED = 42  # that of Holdijk et al. (2021), so that their checkpoints meet their own test sets
_PLANETOID_PICKLES = ("x", "tx", "allx", "y", "ty", "ally", "graph")
_PLANETOID_CLASSES = {
    ("__builtin__", "list"),
    ("collections", "defaultdict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("scipy.sparse.csr", "csr_matrix"),
}
_TU_ATOMS = ["C", "O", "Cl", "H", "N", "F", "Br", "S", "P", "I", "Na", "K", "Li", "Ca"]
_ZINC_ATOMS = ["C", "N", "O", "S", "F", "P", "Cl", "Br", "Na", "Ca", "I", "B", "H", "other"]


def load(name: str, folder: str | PathLike[str]) -> Any:
    """Reads one of `NAMES` from `folder/name`: a `Data`, a `HeteroData` or a list of `Data`.

    Cora's and CiteSeer's features come with each row scaled to sum to 1.
    """
    if name not in _READERS:
        raise ValueError(f"There is no data set {name!r}. Choose one of: {', '.join(NAMES)}.")
    return _READERS[name](name, Path(folder) / name)


def read_arrays(path: Path, *keys: str) -> dict[str, Tensor]:
    """The named arrays of an `.npz` file, or all of them."""
    try:
        with np.load(_require(path), allow_pickle=False) as arrays:
            return {key: torch.from_numpy(arrays[key]) for key in keys or arrays}
    except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged, or is not the expected file of arrays: {error}") from error


def _require(path: Path, source: str = "the manual's page on figures lists the sources") -> Path:
    if not path.is_file():
        raise FileNotFoundError(f"Missing data: put {path.name} in {path.parent} ({source}).")
    return path


def _planted(name: str, home: Path) -> Data:
    arrays = read_arrays(home / f"{name}.npz", "x", "edge_index", "y", "edge_truth", *MASKS)
    return Data(**arrays, class_names=CLASS_NAMES[name])


def _ba_2motifs(name: str, home: Path) -> list[Data]:
    union = read_arrays(home / f"{name}.npz", "x", "edge_index", "y", "edge_truth", "graph_id", *MASKS)
    return separate(union, union.pop("graph_id"), class_names=CLASS_NAMES[name])


def _benzene(name: str, home: Path) -> list[Data]:
    keys = ("x", "edge_index", "edge_attr", "y", "train_mask", "test_mask", "graph_id", "truth_sets")
    union = read_arrays(home / f"{name}.npz", *keys)
    ring, atom = union.pop("truth_sets").numpy()
    single = np.bincount(ring)[ring] == 6  # the other sets are unions of rings
    rings = csr_array((single.astype(float), (atom, ring)), shape=(len(union["x"]), ring.max() + 1))
    u, v = union["edge_index"].numpy()
    union["edge_truth"] = torch.from_numpy((rings[u] * rings[v]).sum(axis=1) > 0)
    union["val_mask"] = torch.zeros_like(union["test_mask"])
    graphs = separate(
        union,
        union.pop("graph_id"),
        class_names=["no benzene ring", "benzene ring"],
        feature_names=_ZINC_ATOMS,
        edge_feature_names=["single", "double", "triple", "aromatic", "other"],
    )
    table = pd.read_csv(_require(home / f"{name}.csv"), usecols=["mol_id", "smiles"], dtype=str)
    for graph, mol_id, smiles in zip(graphs, table["mol_id"], table["smiles"], strict=True):
        graph.name, graph.smiles = mol_id, smiles
    return graphs


def _acm(name: str, home: Path) -> HeteroData:
    arrays = read_arrays(home / f"{name}.npz", "paper_x", "paper_author", "paper_subject", "y", *MASKS)
    data = HeteroData()
    data["paper"].update({"x": arrays["paper_x"], **{key: arrays[key] for key in ("y", *MASKS)}})
    data["author"].x = torch.ones(int(arrays["paper_author"][1].max()) + 1, 1)
    data["subject"].x = torch.eye(int(arrays["paper_subject"][1].max()) + 1)
    for kind, relation in (("author", "by"), ("subject", "about")):
        data["paper", relation, kind].edge_index = arrays[f"paper_{kind}"]
        data[kind, f"rev_{relation}", "paper"].edge_index = arrays[f"paper_{kind}"].flip(0)
    return data


def _tu_file(name: str, home: Path, part: str) -> Path:
    return _require(home / "raw" / f"{name}_{part}.txt", "a text file in the TUDataset format")


def _tu_union(name: str, home: Path) -> tuple[dict[str, Tensor], Tensor]:
    """All graphs of a TU folder as one, and each node's graph."""
    if set(str(home.absolute())) & set("*?["):
        raise ValueError(f"PyG's reader takes *, ? and [ for wildcards: move {home} to a path without them.")
    _tu_file(name, home, "A"), _tu_file(name, home, "graph_labels")
    graph_id = torch.from_numpy(np.loadtxt(_tu_file(name, home, "graph_indicator"), dtype=np.int64) - 1)
    data, slices, _ = read_tu_data(str(home / "raw"), name)
    union = {key: data[key] for key in slices}
    starts = cumsum(torch.bincount(graph_id))
    union["edge_index"] += starts[torch.repeat_interleave(slices["edge_index"].diff())]
    return union | random_split(len(data.y), _SPLIT_SEED), graph_id


def _mutagenicity(name: str, home: Path) -> list[Data]:
    _tu_file(name, home, "node_labels")
    union, graph_id = _tu_union(name, home)
    if (truth := home / "raw" / f"{name}_edge_gt.txt").is_file():
        # The truth follows the file's order and PyG sorts the edges, so they are matched by their ends.
        pairs = np.loadtxt(_tu_file(name, home, "A"), dtype=np.int64, delimiter=",") - 1
        true_u, true_v = torch.from_numpy(pairs[np.loadtxt(truth) == 1].T)
        u, v = union["edge_index"]
        union["edge_truth"] = torch.isin(u * len(graph_id) + v, true_u * len(graph_id) + true_v)
    return separate(union, graph_id, class_names=["mutagen", "non-mutagen"], feature_names=_TU_ATOMS)


def _reddit(name: str, home: Path) -> list[Data]:
    archive = home.with_name(f"{name}.zip")
    if not home.is_dir() and archive.is_file():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                with zipfile.ZipFile(archive) as packed:
                    packed.extractall(scratch, [f for f in packed.namelist() if f.startswith("raw/")])
                return _reddit(name, Path(scratch))
            except (FileNotFoundError, zipfile.BadZipFile) as error:
                message = f"{archive} is damaged or has no folder raw. Put the text files in {home / 'raw'}."
                raise ValueError(message) from error
    union, graph_id = _tu_union(name, home)
    return separate({"x": torch.ones(len(graph_id), FEATURES), **union}, graph_id)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _PLANETOID_CLASSES:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return super().find_class(module, name)


def _planetoid(name: str, home: Path) -> Data:
    paths = [
        _require(home / "raw" / f"ind.{name.lower()}.{part}", "from github.com/kimiyoung/planetoid")
        for part in (*_PLANETOID_PICKLES, "test.index")
    ]
    with warnings.catch_warnings(action="ignore"):  # the pickles name modules that have since moved
        # PyG unpickles without limits, so it only gets files that have proved to hold plain arrays.
        for path in paths[:-1]:
            try:
                with path.open("rb") as file:
                    _ArraysOnly(file, encoding="latin1").load()
            except (EOFError, pickle.UnpicklingError) as error:
                raise ValueError(f"{path} is not a Planetoid file of plain arrays: {error}.") from error
        return NormalizeFeatures()(read_planetoid_data(str(home / "raw"), name))


_READERS: dict[str, Callable[[str, Path], Any]] = {
    "BA-Shapes": _planted,
    "BA-Community": _planted,
    "Tree-Cycles": _planted,
    "Tree-Grid": _planted,
    "BA-2motifs": _ba_2motifs,
    "Mutagenicity": _mutagenicity,
    "Benzene": _benzene,
    "REDDIT-BINARY": _reddit,
    "Cora": _planetoid,
    "CiteSeer": _planetoid,
    "ACM": _acm,
}
NAMES = tuple(_READERS)
