"""Layouts as a header and arrays, cut down to the nodes that explanations touch.

The graphs of a collection share one *schema* (types, feature names, class names), stored once.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from gnnexplainer.explanation import Explanation
from gnnexplainer.layout import Layout
from gnnexplainer.storage.ragged import pack, unpack

Arrays = dict[str, np.ndarray]


def encode(found: Sequence[Explanation]) -> tuple[list[dict[str, Any]], Arrays]:
    """A header for each schema, and arrays; `layout` holds each explanation's layout number."""
    users: dict[Layout, list[Explanation]] = defaultdict(list)
    for e in found:
        users[e.layout].append(e)
    groups: dict[tuple[Any, ...], list[Layout]] = defaultdict(list)
    for layout in users:
        groups[_schema(layout)].append(layout)

    headers = []
    arrays: Arrays = {}
    for number, layouts in enumerate(groups.values()):
        header, own = _encode_group(layouts, [_touched(layout, users[layout]) for layout in layouts])
        headers.append(header)
        arrays |= {f"layouts/{number}/{name}": array for name, array in own.items()}
    order = {layout: i for i, layout in enumerate(layout for group in groups.values() for layout in group)}
    return headers, arrays | {"layout": np.array([order[e.layout] for e in found], dtype=np.int64)}


def decode(headers: Sequence[Mapping[str, Any]], arrays: Arrays) -> list[Layout]:
    """Each explanation's layout."""
    layouts = []
    for number, header in enumerate(headers):
        prefix = f"layouts/{number}/"
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        layouts += _decode_group(header, own)
    return [layouts[number] for number in arrays["layout"].tolist()]


def _schema(layout: Layout) -> tuple[Any, ...]:
    return (
        layout.hetero,
        tuple(layout.node_counts),
        tuple(layout.edge_counts),
        tuple(layout.class_names),
        tuple(layout.node_names),
        tuple((kind, x.shape[1:], x.dtype) for kind, x in layout.x.items()),
        tuple((kind, *names) for kind, names in layout.feature_names.items()),
        tuple((kind, *names) for kind, names in layout.edge_feature_names.items()),
    )


def _touched(layout: Layout, found: Sequence[Explanation]) -> Arrays:
    """For each node type, the numbers of the nodes to keep. An explained graph keeps all."""
    if any(e.task == "graph" for e in found):
        return {kind: np.arange(count) for kind, count in layout.node_counts.items()}
    touched = np.zeros(sum(layout.node_counts.values()), dtype=bool)
    touched[np.concatenate([e.ends for e in found], axis=1)] = True
    touched[[node for e in found for node in e.anchors]] = True
    return {
        kind: np.flatnonzero(touched[start : start + layout.node_counts[kind]])
        for kind, start in layout.node_starts.items()
    }


def _feature_rows(layout: Layout, kind: str, numbers: np.ndarray) -> np.ndarray:
    x = layout.x[kind]
    if len(numbers) < len(x):
        x = x[
            torch.from_numpy(layout.x_rows[kind].searchsorted(numbers) if kind in layout.x_rows else numbers)
        ]
    return (x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True)  # NumPy has no bfloat16


def _encode_group(layouts: Sequence[Layout], touched: Sequence[Arrays]) -> tuple[dict[str, Any], Arrays]:
    first, each = layouts[0], list(zip(layouts, touched, strict=True))
    header = {
        "hetero": first.hetero,
        "node_types": list(first.node_counts),
        "edge_types": list(first.edge_counts),
        "class_names": _texts(first.class_names),
        "feature_names": {kind: _texts(names) for kind, names in first.feature_names.items()},
        "edge_feature_names": [(kind, _texts(names)) for kind, names in first.edge_feature_names.items()],
        "node_names": {
            kind: [[str(layout.node_names[kind][n]) for n in nodes[kind].tolist()] for layout, nodes in each]
            for kind in first.node_names
        },
        "names": [layout.name for layout in layouts],
        "smiles": [layout.smiles for layout in layouts],
    }
    arrays = {
        "node_counts": np.array([list(layout.node_counts.values()) for layout in layouts], dtype=np.int64),
        "edge_counts": np.array([list(layout.edge_counts.values()) for layout in layouts], dtype=np.int64),
    }
    for i, kind in enumerate(first.node_counts):
        arrays |= pack(f"nodes/{i}", [nodes[kind] for nodes in touched])
        if kind in first.x:
            arrays |= pack(f"x/{i}", [_feature_rows(layout, kind, nodes[kind]) for layout, nodes in each])
    return header, arrays


def _decode_group(header: Mapping[str, Any], arrays: Arrays) -> list[Layout]:
    node_types, edge_types = header["node_types"], [tuple(kind) for kind in header["edge_types"]]
    nodes = {kind: unpack(f"nodes/{i}", arrays) for i, kind in enumerate(node_types)}
    x = {kind: unpack(f"x/{i}", arrays) for i, kind in enumerate(node_types) if f"x/{i}" in arrays}
    edge_feature_names = {tuple(kind): names for kind, names in header["edge_feature_names"]}
    layouts = []
    for i, counts in enumerate(arrays["node_counts"].tolist()):
        node_counts = dict(zip(node_types, counts, strict=True))
        partial = {kind: rows[i] for kind, rows in nodes.items() if len(rows[i]) < node_counts[kind]}
        layouts.append(
            Layout(
                node_counts=node_counts,
                edge_counts=dict(zip(edge_types, arrays["edge_counts"][i].tolist(), strict=True)),
                hetero=header["hetero"],
                x={kind: torch.from_numpy(rows[i]) for kind, rows in x.items()},
                x_rows={kind: rows for kind, rows in partial.items() if kind in x},
                node_names={
                    kind: dict(zip(partial[kind].tolist(), names[i], strict=True))
                    if kind in partial
                    else names[i]
                    for kind, names in header["node_names"].items()
                },
                feature_names=header["feature_names"],
                edge_feature_names=edge_feature_names,
                class_names=header["class_names"],
                name=header["names"][i],
                smiles=header["smiles"][i],
            )
        )
    return layouts


def _texts(names: Sequence[Any]) -> list[str]:
    return [str(name) for name in names]
