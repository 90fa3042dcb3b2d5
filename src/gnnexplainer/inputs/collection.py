"""The graphs that `graphs=` numbers, loaded as they are needed and joined into batches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from gnnexplainer.inputs.caller import Caller
from gnnexplainer.inputs.convert import as_collection
from gnnexplainer.inputs.graph import Graph
from gnnexplainer.inputs.sandbox import sandbox
from gnnexplainer.inputs.stores import as_rows, describe, feature_key, store_of
from gnnexplainer.layout import Layout

MOST_GRAPHS = 1024
MOST_EDGES = 400_000
# Features are drawn from, and the type of the labels is read off, this many evenly spread graphs.
SAMPLE = 64
_NAMES = ["node_names", "feature_names", "edge_feature_names", "class_names"]


class Member(NamedTuple):
    number: int
    data: Any
    layout: Layout


class Collection:
    def __init__(self, source: Any, caller: Caller) -> None:
        self.graphs, self._caller = as_collection(source), caller
        self._pools: dict[Any, Tensor] = {}

    def __len__(self) -> int:
        return len(self.graphs)

    def batches(self, numbers: np.ndarray) -> Iterator[tuple[int, list[Member]]]:
        """Runs of graphs that can be batched, each with its place in `numbers`."""
        batch: list[Member] = []
        edges, kinds = 0, None
        for place, number in enumerate(numbers.tolist()):
            data = self._caller.prepare(self.load(number))
            member = Member(number, data, describe(data))
            own = [
                *member.layout.node_counts,
                *member.layout.edge_counts,
                *(sorted(store.to_dict()) for store in data.stores),
            ]
            if batch and (own != kinds or len(batch) == MOST_GRAPHS or edges > MOST_EDGES):
                yield place - len(batch), batch
                batch, edges = [], 0
            batch.append(member)
            edges, kinds = edges + sum(member.layout.edge_counts.values()), own
        if batch:
            yield len(numbers) - len(batch), batch

    def join(self, members: Sequence[Member], undirected: bool | None) -> Graph:
        """One graph made of some, as a PyG loader would give it to the model."""
        try:
            if "adj" in members[0].data:
                return Graph(members[0].data, undirected)
            batch = Batch.from_data_list([member.data for member in members], exclude_keys=_NAMES)
            return Graph(batch, undirected, [member.layout for member in members])
        except (ValueError, RuntimeError) as error:
            for number, data, _ in members:  # name the graph that is at fault
                try:
                    Graph(data, undirected)
                except ValueError as fault:
                    raise ValueError(f"Graph {number}: {fault}") from None
            raise ValueError(
                f"The graphs cannot be batched: {error} Give them attributes of equal widths."
            ) from None

    def pool(self, kind: Any) -> Tensor:
        """The rows that a kind's features are drawn from, sorted so that no order in the data matters."""
        if kind not in self._pools:
            prepared = (self._caller.prepare(graph) for graph in self._sample)
            found = (as_rows(store_of(data, kind).get(feature_key(kind))) for data in prepared)
            rows = torch.cat([part for part in found if part is not None])
            mix = torch.arange(1, rows.shape[1] + 1, dtype=torch.float64, device=rows.device).sqrt()
            self._pools[kind] = rows[(rows.double() * mix).sum(1).argsort(stable=True)]
        return self._pools[kind]

    @cached_property
    def labels(self) -> Tensor | None:
        """The `y` of a sample of the graphs, one row for each."""
        found = [
            torch.as_tensor(y).reshape(-1)
            for graph in self._sample
            if _is_numeric(y := getattr(graph, "y", None))
        ]
        return torch.stack(found) if len({y.shape for y in found}) == 1 else None

    def load(self, number: int) -> Any:
        """One graph as the user holds it."""
        if getattr(self.graphs, "transform", None) is None:
            return self.graphs[number]
        return sandbox([], torch.device("cpu"), lambda: self.graphs[number])  # it may draw random numbers

    @cached_property
    def _sample(self) -> list[Any]:
        return [
            self.load(number)
            for number in np.unique(np.linspace(0, len(self) - 1, SAMPLE).astype(int)).tolist()
        ]


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Tensor | int | float)
