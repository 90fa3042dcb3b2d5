"""A graph, or a collection of graphs, from NumPy arrays under PyG's names."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from gnnexplainer.tables.limits import require_memory_for_file
from gnnexplainer.tables.source import Collection, Source, counting, node_rows
from gnnexplainer.tables.table import Table, listing, numbered

NAMES = (
    *("edge_index", "x", "y", "edge_attr", "edge_weight", "graph_id"),
    *("node_names", "feature_names", "edge_feature_names"),
)


def load_arrays(path: Path, names: tuple[str, ...] | None = None) -> dict[str, np.ndarray]:
    """The arrays of an `.npz` file, or those of them in `names`. Pickled objects are refused."""
    try:
        with ZipFile(path) as archive:
            require_memory_for_file(path, 3 * sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as stored:
            return {name: np.asarray(stored[name]) for name in stored if names is None or name in names}
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(
            f"{path} cannot be read: {error}. Write it with numpy.savez, from arrays of numbers or strings."
        ) from error


def read_npz(path: Path) -> Source:
    """Only `edge_index` is required. With `graph_id`, `y` has an entry for each graph."""
    arrays = load_arrays(path, NAMES)
    ends = arrays.get("edge_index")
    if ends is None or ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError(
            f"{path} needs an array 'edge_index' of integers, with the shape [2, edges]. "
            f"The arrays that are read are {listing(NAMES)}."
        )
    sized = [np.atleast_1d(arrays[name]) for name in ("x", "graph_id", "node_names", "y") if name in arrays]
    count = len(sized[0]) if sized else int(ends.max(initial=-1)) + 1
    require_memory_for_file(path, 64 * count)

    def table(unit: str, rows: int, columns: Mapping[str, np.ndarray]) -> Table:
        return numbered(path, unit, rows, columns, start=0)

    def column(name: str, rows: int) -> dict[str, np.ndarray]:
        if name in arrays and arrays[name].shape not in [(rows,), (rows, 1)]:
            raise ValueError(f"{path}: {name!r} has the shape {[*arrays[name].shape]}, not [{rows}].")
        return {name: arrays[name].reshape(rows)} if name in arrays else {}

    def matrix(name: str, rows: int, names: str) -> dict[str, np.ndarray]:
        values = arrays.get(name, np.empty((rows, 0)))
        if values.ndim not in (1, 2) or len(values) != rows or values.dtype.kind not in "biuf":
            raise ValueError(f"{path}: {name!r} must hold numbers in {rows} rows, not {[*values.shape]}.")
        values = np.ascontiguousarray(np.atleast_2d(values.T), dtype=np.float32)
        labels = column(names, len(values)).get(names, [f"{name}[{i}]" for i in range(len(values))])
        if len({*map(str, labels), "y"}) <= len(labels):
            raise ValueError(f"{path}: {names!r} must differ from one another and from 'y'.")
        return dict(zip(map(str, labels), values, strict=True))

    features, graphs = matrix("x", count, "feature_names"), None
    if "graph_id" in arrays:
        ids, of_node = np.unique(column("graph_id", count)["graph_id"], return_inverse=True)
        graph_ids = table("graph", len(ids), {"graph_id": ids}).text("graph_id")
        graphs = Collection(table("graph", len(ids), column("y", len(ids))), graph_ids, of_node)
    else:
        features |= column("y", count)
    names = table("node", count, column("node_names", count))
    node_ids = names.ids("node_names") if names.columns else counting(count, 0)
    rows = ends.shape[1]
    edges = table("edge", rows, matrix("edge_attr", rows, "edge_feature_names") | column("edge_weight", rows))
    ends = node_rows(edges, ends, count, 0)
    label = "y" if "y" in arrays else None
    return Source("npz", table("node", count, features), node_ids, edges, ends, graphs, label)
