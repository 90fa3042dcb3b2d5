"""Works out which nodes a heterogeneous model predicts for, which PyG's call does not say."""

import copy
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

from gnnexplainer.pyg.call import LINKS, Stored, call, edge_types, evaluate, same


def node_type(model: Any, data: Any, arguments: Mapping[str, Any], rows: int) -> str:
    """The type with a node for each row; among several, the one whose renumbering the rows follow."""
    kinds = [kind for kind in data.node_types if data[kind].num_nodes == rows]
    if len(kinds) > 1:
        before, after = (
            evaluate(partial(call, arguments), model, graph) for graph in (data, _renumbered(data))
        )
        kinds = [kind for kind in kinds if same(before.roll(_shift(data, kind), 0), after)]
    return _only(kinds, f"the type of the nodes behind the model's {rows} rows", repr(data.node_types[0]))


def link_type(model: Any, data: Any, arguments: Mapping[str, Any], name: str) -> tuple[str, str, str]:
    """The types whose renumbering, applied to the links too, leaves the model's output as it is."""
    if isinstance(arguments[name], Stored):
        return _only(arguments[name].kinds, "the links' edge type", repr(edge_types(data)[0]))
    pairs, moved = arguments[name].reshape(2, -1), _renumbered(data)
    before, found = evaluate(partial(call, arguments), model, data), []
    for ends in product(data.node_types, repeat=2):
        if all(side.max() < data[end].num_nodes for end, side in zip(ends, pairs, strict=True)):
            after = evaluate(partial(call, {**arguments, name: _moved(data, ends, pairs)}), model, moved)
            found += [ends] * same(before, after)
    source, destination = _only(found, "the links' edge type", repr(edge_types(data)[0]))
    relations = (kind for kind in edge_types(data) if kind[::2] == (source, destination))
    return next(relations, (source, "to", destination))


def _only(kinds: Any, what: str, example: str) -> Any:
    if len(kinds) != 1:
        raise ValueError(f"Cannot tell {what}. Name it, as in GNNExplainer(target_type={example}).")
    return kinds[0]


def _shift(data: Any, kind: str) -> int:
    return 1 + data.node_types.index(kind)


def _moved(data: Any, ends: Any, pairs: Tensor) -> Tensor:
    sides = zip(ends, pairs, strict=True)
    return torch.stack([(side + _shift(data, end)) % data[end].num_nodes for end, side in sides])


def _renumbered(data: Any) -> Any:
    """The same graph, with each type's node numbers rotated by another amount."""
    moved = copy.copy(data)
    for kind in data.node_types:
        moved[kind].update({key: rows.roll(_shift(data, kind), 0) for key, rows in data[kind].items()})
    for kind, key in product(data.edge_types, ("edge_index", LINKS)):
        if key in data[kind]:
            moved[kind][key] = _moved(data, kind[::2], data[kind][key])
    return moved
