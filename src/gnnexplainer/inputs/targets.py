"""Reads and checks what is to be explained."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from gnnexplainer.explanation import Task
from gnnexplainer.layout import EDGE, NODE, Layout


@dataclass(frozen=True)
class Targets:
    task: Task
    kind: Any  # the node type or edge type; None for graphs
    numbers: np.ndarray  # [T], or [T, 2] for links; within their types
    public: list[Any]  # as `Explanation.target`

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> "Targets":
        return Targets(self.task, self.kind, self.numbers[span], self.public[span])

    def anchors(self, layout: Layout) -> np.ndarray:
        """[T, 1], [T, 2] or [T, 0] flat nodes."""
        if self.task == "graph":
            return np.empty((len(self), 0), dtype=np.int64)
        kinds = [self.kind] if self.task == "node" else self.kind[::2]
        return self.numbers.reshape(len(self), len(kinds)) + np.array(
            [layout.node_starts[kind] for kind in kinds]
        )


def chosen_task(nodes: Any, links: Any, graphs: Any) -> tuple[Task, Any]:
    """Which of the three was given, and its value."""
    offered: dict[Task, Any] = {"node": nodes, "link": links, "graph": graphs}
    given = [(task, value) for task, value in offered.items() if value is not None]
    if len(given) != 1:
        raise ValueError("Say what to explain with exactly one of nodes=[3], links=[(0, 5)] or graphs=[0].")
    return given[0]


def read_graphs(wanted: Any, count: int) -> Targets:
    numbers = _numbers(wanted, count, "graph")
    return Targets("graph", None, numbers, numbers.tolist())


def read_on_graph(task: Task, wanted: Any, layout: Layout, labels: Mapping[Any, int] | None) -> Targets:
    """Nodes or links. `labels` numbers the nodes of a NetworkX graph."""
    kind: Any = NODE if task == "node" else EDGE
    if layout.hetero:
        kind, wanted = _typed(task, wanted, layout)
    if task == "node":
        wanted = _relabel([wanted] if labels and _is_label(wanted, labels) else wanted, labels)
        numbers = _numbers(wanted, layout.node_counts[kind], "node")
    else:
        pairs = np.asarray([_relabel(pair, labels) for pair in wanted]) if labels else _array(wanted)
        if pairs.shape == (2, 2) and isinstance(wanted, Tensor):
            raise ValueError(
                "A 2 x 2 tensor of links could be rows or columns of pairs. Pass a list: [(u, v), (u, v)]."
            )
        if pairs.ndim == 2 and len(pairs) == 2 and pairs.shape[1] != 2:
            pairs = pairs.T  # laid out as an edge_label_index
        if pairs.size and (pairs.ndim > 2 or pairs.shape[-1:] != (2,)):
            raise ValueError(f"links= needs pairs of nodes, such as [(0, 5)], not shape {list(pairs.shape)}.")
        sides = zip(pairs.reshape(-1, 2).T, kind[::2], strict=True)
        numbers = np.stack([_numbers(side, layout.node_counts[end], "node") for side, end in sides], axis=1)
    name = list(labels).__getitem__ if labels else int
    public = [name(item) if task == "node" else tuple(map(name, item)) for item in numbers.tolist()]
    return Targets(task, kind, numbers, [(kind, item) for item in public] if layout.hetero else public)


def read_labels(label: Any, count: int) -> np.ndarray | None:
    """One label for each target, or None for the predicted ones."""
    if label is None:
        return None
    labels = _array(label)
    if labels.dtype.kind not in "iub" or labels.ndim > 1 or labels.size not in (1, count):
        raise ValueError(
            f"label= must be a class number, or one for each of the {count} targets, not {label!r}."
        )
    return np.broadcast_to(labels.astype(np.int64), count)


def _typed(task: Task, wanted: Any, layout: Layout) -> tuple[Any, Any]:
    nodes = list(layout.node_counts)
    if isinstance(wanted, tuple | list) and len(wanted) == 2:
        kind = tuple(wanted[0]) if isinstance(wanted[0], list) else wanted[0]
        if task == "node" and isinstance(kind, str) and kind in nodes:
            return kind, wanted[1]
        if (
            task == "link"
            and isinstance(kind, tuple)
            and len(kind) == 3
            and kind[0] in nodes
            and kind[2] in nodes
        ):
            return kind, wanted[1]
    kinds: list[Any] = nodes if task == "node" else list(layout.edge_counts)
    example = (kinds[0], [3] if task == "node" else [(0, 5)])
    raise ValueError(f"On a heterogeneous graph, name a type: {task}s={example}. This graph has {kinds}.")


def _is_label(value: Any, labels: Mapping[Any, int]) -> bool:
    return isinstance(value, str | int | tuple) and value in labels


def _relabel(wanted: Any, labels: Mapping[Any, int] | None) -> Any:
    if labels is None:
        return wanted
    try:
        return [labels[label] for label in (wanted.tolist() if hasattr(wanted, "tolist") else wanted)]
    except KeyError as error:
        raise ValueError(f"The graph has no node {error}. Name nodes as in graph.nodes.") from None


def _array(values: Any) -> np.ndarray:
    if isinstance(values, Tensor):
        return values.cpu().numpy()
    several = hasattr(values, "__iter__") and not isinstance(values, np.ndarray | str)
    return np.asarray([v.tolist() if isinstance(v, Tensor) else v for v in values] if several else values)


def _numbers(wanted: Any, count: int, what: str) -> np.ndarray:
    numbers = np.atleast_1d(_array(wanted))
    if numbers.dtype == bool and numbers.shape == (count,):
        return numbers.nonzero()[0]
    if numbers.ndim == 2 and 1 in numbers.shape:  # as from mask.nonzero() or torch.where(mask)
        numbers = numbers.ravel()
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise ValueError(
            f"Give {what}s as whole numbers, such as [3, 17], or as a mask of length {count}; "
            f"these are {numbers.dtype} of shape {list(numbers.shape)}."
        )
    if (outside := numbers[(numbers < 0) | (numbers >= count)]).size:
        raise ValueError(
            f"{what.title()} {outside[0]} is out of range: choose from the {count} {what}s 0 to {count - 1}."
        )
    return numbers.astype(np.int64)
