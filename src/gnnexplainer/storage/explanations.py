"""Saved explanations: each field of `Explanation` is one column of the archive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnnexplainer.explanation import Check, Explanation, Explanations
from gnnexplainer.storage import layouts
from gnnexplainer.storage.archive import read_archive, reporting_damage, write_archive
from gnnexplainer.storage.atomic import StrPath
from gnnexplainer.storage.ragged import pack, unpack

KIND = "explanations"
VERSION = 1

_PLAIN = ("task", "output", "method", "path", "label", "predicted", "size", "num_features")
_NESTED = ("target", "anchors")  # tuples, which JSON turns into lists
_ARRAYS = {
    "edges": 0,
    "ends": 1,
    "scores": 0,
    "ranks": 0,
    "curve": 0,
    "embedding": 0,
    "spreads": 0,
    "effects": 0,
    "edge_types": 0,
}
_BY_TYPE = ("node_features", "edge_features")


def save(found: Sequence[Explanation], path: StrPath) -> None:
    """Write explanations to one file, atomically, with the names and feature rows that they touch."""
    schemas, arrays = layouts.encode(found)
    header: dict[str, Any] = {name: [getattr(e, name) for e in found] for name in _PLAIN + _NESTED}
    for name, axis in _ARRAYS.items():
        arrays |= pack(name, [getattr(e, name) for e in found], axis)
    for name in _BY_TYPE:
        header[name] = list(dict.fromkeys(kind for e in found for kind in getattr(e, name)))
        for i, kind in enumerate(header[name]):
            arrays |= pack(f"{name}/{i}", [getattr(e, name).get(kind) for e in found])
    checks = [(e.check.full, e.check.kept, e.check.removed, e.check.ok) for e in found]
    arrays["check"] = np.array(checks, dtype=np.float64)
    write_archive(path, KIND, VERSION, header | {"layouts": schemas}, arrays)


def load(path: StrPath) -> Explanations:
    """Read what `Explanations.save` wrote. It needs neither the model nor the graph, and runs no code.

    Raises a ValueError if the file is truncated, of another kind, or of a newer version.
    """
    header, arrays = read_archive(path, KIND, VERSION)
    with reporting_damage(path):
        columns = {name: header[name] for name in _PLAIN}
        columns |= {name: [_tuples(value) for value in header[name]] for name in _NESTED}
        columns |= {name: unpack(name, arrays, axis) for name, axis in _ARRAYS.items()}
        columns["layout"] = layouts.decode(header["layouts"], arrays)
        columns["check"] = [Check(a, b, c, bool(ok)) for a, b, c, ok in arrays["check"].tolist()]
        for name in _BY_TYPE:
            columns[name] = [{} for _ in header["target"]]
            for i, kind in enumerate(map(_tuples, header[name])):
                for by_type, scores in zip(columns[name], unpack(f"{name}/{i}", arrays), strict=True):
                    if scores is not None:
                        by_type[kind] = scores
        rows = zip(*columns.values(), strict=True)
        return Explanations(Explanation(**dict(zip(columns, row, strict=True))) for row in rows)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
