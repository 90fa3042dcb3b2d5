"""The graphs of a mini-batch, cut out one by one as they are needed."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from gnnexplainer.inputs.caller import Forward
from gnnexplainer.inputs.stores import store_of
from gnnexplainer.pyg.call import Stored, call, edge_types, evaluate, node_types, same

BATCH_NAMES = ("batch", "batch_index", "batch_idx")
COUNT_NAMES = ("batch_size", "num_graphs", "size")


def split(model: Any, data: Any, arguments: Mapping[str, Any], count: int) -> "Graphs":
    """The graphs of a batch, unless edges join them or the model gives one of them another output alone."""
    graphs = Graphs(model, data, arguments, count, whole=False)
    if graphs.width == count:
        return graphs
    together = evaluate(partial(call, arguments), model, data)[-1]
    with suppress(RuntimeError, ValueError, IndexError):
        if same(together, evaluate(graphs.forward, model, Batch.from_data_list([graphs[count - 1]]))):
            return graphs
    return Graphs(model, data, arguments, count, whole=True)


class Graphs(Sequence[Any]):
    """One graph for each of `count` output rows: the row's own, or if `whole`, the entire batch."""

    def __init__(self, model: Any, data: Any, arguments: Mapping[str, Any], count: int, whole: bool) -> None:
        self._data, self._count = data, count
        self._arguments = dict(arguments)
        self._batch = next((a.key for a in arguments.values() if _is_batch(a)), None)
        if self._batch is None and count > 1:
            raise ValueError(
                f"The model has outputs for {count} graphs, but nothing says which node is in which. "
                "Pass batch=data.batch."
            )
        owners = {kind: self._owners(kind) for kind in node_types(data)}
        for kind in edge_types(data):
            source, destination = store_of(data, kind).edge_index
            owners[kind] = owners[kind[0]][source]
            whole |= bool((owners[kind] != owners[kind[2]][destination]).any())
        self._by_graph = {kind: _groups(owner, count) for kind, owner in owners.items()}
        self.width = count if whole else 1  # the output rows of one graph
        self._counts = [
            n for n in COUNT_NAMES if isinstance(given := arguments.get(n), int) and given == count
        ]
        self._per_graph: dict[str, Tensor] = {}
        for name, value in arguments.items():
            if _is_batch(value) and self.width == 1:
                self._arguments[name] = value._replace(key="batch")
            elif _is_batch(value):
                self._arguments[name] = value._replace(key="whole_batch")
            elif name == "ptr" and self.width == 1:
                self._arguments[name] = Stored("ptr", None)
            elif isinstance(value, Tensor) and value.shape[:1] == (count,) and "index" not in name:
                self._per_graph[name] = value
                self._arguments[name] = Stored(f"graph_{name}", None)
        # A model that can take a batch is given one, so that it can run on many graphs at once.
        formals = getattr(model.forward, "__code__", None) and inspect.signature(model.forward).parameters
        if self._batch is None and isinstance(data, Data) and "batch" in (formals or ()):
            self._arguments["batch"] = Stored("batch", None)

    @property
    def forward(self) -> Forward:
        """The model's output for a batch of these graphs, one row for each."""
        return partial(_call_on_graphs, self._arguments, self._counts, self.width)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: Any) -> Any:
        graph, members, whole = type(self._data)(), self.members(number), self.width > 1
        for kind, chosen in members.items():
            store = store_of(graph, kind)
            for key, value in store_of(self._data, kind).items():
                if key == self._batch and whole:
                    store["whole_batch"] = value  # PyG offsets it by its name when it joins graphs
                elif key == "edge_index" and not isinstance(kind, str):
                    ends = zip(kind[::2], value[:, chosen], strict=True)
                    store[key] = torch.stack([torch.searchsorted(members[end], side) for end, side in ends])
                elif key not in (self._batch, "edge_index", "num_nodes") and self._owns(kind, key, value):
                    store[key] = value[chosen]
            if isinstance(kind, str):
                store.num_nodes = len(chosen)
        for name, value in self._per_graph.items():
            graph[f"graph_{name}"] = value if whole else value[number : number + 1]
        graph["output_row"] = torch.tensor([number if whole else 0], device=chosen.device)
        return graph

    def members(self, number: int) -> dict[Any, Tensor]:
        """For each node type and edge type, the batch's numbers of those in one graph, sorted."""
        if self.width > 1:
            return {kind: torch.cat(groups).sort().values for kind, groups in self._by_graph.items()}
        return {kind: groups[number] for kind, groups in self._by_graph.items()}

    def _owners(self, kind: str) -> Tensor:
        store = store_of(self._data, kind)
        edges = store_of(self._data, edge_types(self._data)[0]).edge_index
        return store[self._batch] if self._batch else edges.new_zeros(store.num_nodes)

    def _owns(self, kind: Any, key: str, value: Tensor) -> bool:
        """Whether an attribute is that of this kind. Without types, nodes and edges share one store."""
        if not isinstance(self._data, Data):
            return True
        of_edges = len(value) == self._data.num_edges and (
            len(value) != self._data.num_nodes or "edge" in key
        )
        return of_edges != isinstance(kind, str)


def _call_on_graphs(
    arguments: Mapping[str, Any], counts: list[str], width: int, model: Any, data: Any
) -> Tensor:
    rows = data["output_row"]
    output = call({**arguments, **dict.fromkeys(counts, len(rows) * width)}, model, data)
    if width > 1:
        return output[torch.arange(len(rows), device=rows.device) * width + rows]
    if len(rows) > 1 and not any(map(_is_batch, arguments.values())):
        raise ValueError("it takes no batch")
    return output


def _is_batch(argument: Any) -> bool:
    return isinstance(argument, Stored) and argument.key in BATCH_NAMES


def _groups(owner: Tensor, count: int) -> tuple[Tensor, ...]:
    return owner.argsort(stable=True).split(owner.bincount(minlength=count).tolist())
