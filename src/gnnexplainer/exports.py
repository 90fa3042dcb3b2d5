"""Explanations as other libraries' objects, and as tables."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import torch

from gnnexplainer.explanation import Explanation
from gnnexplainer.layout import EDGE, NODE, EdgeType
from gnnexplainer.storage import StrPath, replacing

TARGET_COLUMNS = [
    *("target", "name", "label", "class", "predicted", "size"),
    *("full", "kept", "removed", "ok", "top_features", "method"),
]
EDGE_COLUMNS = [
    *("explanation", "name", "rank", "source", "destination", "directed", "score", "effect", "spread"),
    *("relation", "source_type", "destination_type", "source_number", "destination_number"),
]
OPTIONAL_COLUMNS = ["effect", "spread", "relation", "source_type", "destination_type"]
FEATURE_COLUMNS = ["explanation", "name", "rank", "feature", "of", "score"]

# What a spreadsheet would take for a formula. A signed number is only a number.
_FORMULA = re.compile(r"^(?![+-]\d+(\.\d+)?\Z)(?=[\t\r]|\s*[=+\-@])")


def to_networkx(e: Explanation, size: int | None = None) -> nx.Graph:
    """See `Explanation.to_networkx`."""
    layout, size = e.layout, e.size if size is None else size
    chosen, directed = e.units(e.ranks < size)
    if one_way := bool(directed.any()):
        chosen = np.flatnonzero(e.ranks < size)
    pairs = e.ends[:, chosen].T.tolist()
    parallel = len({tuple(pair if one_way else sorted(pair)) for pair in pairs}) < len(pairs)
    graph = [[nx.Graph, nx.MultiGraph], [nx.DiGraph, nx.MultiDiGraph]][one_way][parallel]()
    graph.graph.update(name=e.title, label=e.label, method=e.method, **vars(e.check))

    nodes = dict.fromkeys([*e.anchors, *(node for pair in pairs for node in pair)])
    keys = {node: layout.node(node) if layout.hetero else int(node) for node in nodes}
    for node, key in keys.items():
        kind = {"type": layout.node(node)[0]} if layout.hetero else {}
        graph.add_node(key, name=layout.node_name(node), target=node in e.anchors, **kind)
    for i, (source, destination) in zip(chosen, pairs, strict=True):
        about: dict[str, Any] = {"score": float(e.scores[i]), "rank": int(e.ranks[i])}
        if layout.hetero:
            about["relation"] = layout.edge(e.edges[i])[0][1]
        graph.add_edge(keys[source], keys[destination], **about)
    return graph


def to_pyg(e: Explanation, data: Any = None) -> Any:
    """See `Explanation.to_pyg`."""
    from torch_geometric import explain  # Tables need not wait for this import.

    layout = e.layout
    result = explain.HeteroExplanation() if layout.hetero else explain.Explanation()
    node_masks = e.node_mask() if layout.hetero else {NODE: e.node_mask()}
    edge_masks = e.edge_mask() if layout.hetero else {EDGE: e.edge_mask()}

    def store(graph: Any, kind: str | EdgeType) -> Any:
        return graph[kind] if layout.hetero else graph

    for kind, mask in node_masks.items():
        features = torch.tensor(e.node_features.get(kind, [1.0]), dtype=mask.dtype)
        store(result, kind).update({"node_mask": mask[:, None] * features, "num_nodes": len(mask)})
        own = None if kind in layout.x_rows else layout.x.get(kind)
        x = own if data is None else getattr(store(data, kind), "x", None)
        store(result, kind).x = None if x is None else x.cpu()
    for relation, mask in edge_masks.items():
        edge_index = layout.edge_index.get(relation) if data is None else store(data, relation).edge_index
        if edge_index is not None and edge_index.size(1) != len(mask):
            raise ValueError(
                f"`data` has {edge_index.size(1)} edges where the explained graph had {len(mask)}. "
                "Pass the graph that was explained."
            )
        store(result, relation).edge_mask = mask
        store(result, relation).edge_index = None if edge_index is None else edge_index.cpu()
    if e.task == "node":
        result.index = torch.tensor([layout.node(e.anchors[0])[1]])
    return result


def to_dataframe(found: Sequence[Explanation]) -> pd.DataFrame:
    """See `Explanations.to_dataframe`."""
    rows = [
        (
            *(e.target, e.name, e.label, e.layout.class_name(e.label), e.predicted, e.size),
            *(e.check.full, e.check.kept, e.check.removed, e.check.ok),
            *([name for name, _ in e.named_features()], e.method),
        )
        for e in found
    ]
    return pd.DataFrame(rows, columns=TARGET_COLUMNS).rename_axis("explanation")


def write_tables(found: Sequence[Explanation], folder: StrPath) -> list[Path]:
    """See `Explanations.write_tables`."""
    targets = to_dataframe(found).reset_index()
    targets["target"] = [e.target if isinstance(e.target, int) else str(e.target) for e in found]
    targets["top_features"] = targets["top_features"].map(", ".join)
    edges = pd.DataFrame(_edge_rows(found), columns=EDGE_COLUMNS)
    unused = [name for name in OPTIONAL_COLUMNS if edges[name].isna().all()]
    tables = {
        Path(folder, "targets.csv"): targets,
        Path(folder, "edges.csv"): edges.drop(columns=unused),
        Path(folder, "features.csv"): pd.DataFrame(_feature_rows(found), columns=FEATURE_COLUMNS),
    }
    for path, table in tables.items():
        write_csv(table, path)
    return list(tables)


def write_csv(table: pd.DataFrame, path: StrPath) -> None:
    """Write a table atomically, with an apostrophe before any text that a spreadsheet would run."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = [
            _FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in table[name].tolist()
        ]
    with replacing(path) as file:  # The byte-order mark tells Excel that the file is UTF-8.
        safe.to_csv(file, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)


def _edge_rows(found: Sequence[Explanation]) -> Iterator[tuple[Any, ...]]:
    for number, e in enumerate(found):
        layout, name = e.layout, e.name
        chosen, directed = e.units(e.ranks < e.size)
        for i, one_way in zip(chosen.tolist(), directed.tolist(), strict=True):
            ends = e.ends[:, i].tolist()
            source, relation, destination = layout.edge(e.edges[i])[0] if layout.hetero else (None,) * 3
            values = [None if v is None else round(v.item(i), 6) for v in (e.scores, e.effects, e.spreads)]
            yield (
                *(number, name, e.ranks.item(i), *map(layout.node_name, ends), one_way, *values),
                *(relation, source, destination, *(layout.node(node)[1] for node in ends)),
            )


def _feature_rows(found: Sequence[Explanation]) -> Iterator[tuple[Any, ...]]:
    for number, e in enumerate(found):
        for of, named in (("nodes", e.named_features()), ("edges", e.named_edge_features())):
            for rank, (feature, score) in enumerate(named):
                yield number, e.name, rank, feature, of, round(score, 6)
