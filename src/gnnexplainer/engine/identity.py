"""Follows edge numbers through whatever a model does to its `edge_index`."""

import torch
from torch import Tensor

from gnnexplainer.engine.tape import RESHAPES, Node, ancestors

# Operations that only move elements, and the places of the arguments whose elements they move.
_MOVES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(RESHAPES, (0,)),
    **dict.fromkeys(("select", "slice", "expand", "repeat", "t", "transpose", "permute", "flip"), (0,)),
    **dict.fromkeys(("roll", "cat", "stack", "index", "index_select", "gather", "masked_select"), (0,)),
    **dict.fromkeys(("select_scatter", "slice_scatter", "write_through"), (0, 1)),
    "index_put": (0, 2),
}
_LOOKUPS = {"index", "index_select", "gather", "searchsorted", "bucketize"}


class Identity:
    """For each element of an integer tensor, the unit of the user's edge that it stands for; -1 for none.

    Loops that the model adds, and indices such as `batch`, stand for no edge.
    """

    def __init__(self, inputs: dict[Node, Tensor], pointers: dict[Node, Node]) -> None:
        self._pointers = pointers
        self._known: dict[Node, Tensor | None] = dict(inputs)
        self._reaches = dict.fromkeys([*inputs, *pointers], True)

    def __call__(self, node: Node) -> Tensor | None:
        if node not in self._known:
            whole = node.dtype == torch.bool or not self.reaches(node)
            self._known[node] = None if whole else self._follow(node)
        return self._known[node]

    def reaches(self, node: Node) -> bool:
        """Whether a node is made of integers that come from the edges. Cheaper than following them."""
        if node not in self._reaches:
            self._reaches[node] = not node.dtype.is_floating_point and any(map(self.reaches, node.inputs))
        return self._reaches[node]

    def _follow(self, node: Node) -> Tensor | None:
        if node.name in _MOVES and (moved := self._move(node)) is not None:
            return moved
        if node.name == "sort" and node.pick == 0 and (unsorted := self(node.args[0])) is not None:
            order = node.op(node.args[0].tensor(), *node.args[1:], **node.kwargs)[1]
            return unsorted.gather(node.argument("dim"), order)
        if node.name == "repeat_interleave":  # the rows of a compressed matrix, from its pointers
            entries = [self._pointers[source] for source in ancestors(node) if source in self._pointers]
            return self(entries[-1]) if entries and entries[-1].shape == node.shape else None
        if node.name in _LOOKUPS:  # as in cluster[edge_index]
            sources = [
                source for source in node.inputs[node.name != "bucketize" :] if source.shape == node.shape
            ]
        elif node.name in ("_to_copy", "where") or torch.Tag.pointwise in getattr(node.op, "tags", ()):
            sources = node.inputs
        else:
            return None
        edges = None
        for source in sources:
            if (found := self(source)) is not None:
                edges = found if edges is None else torch.maximum(edges, found)
        return None if edges is None else edges.expand(node.shape)

    def _move(self, node: Node) -> Tensor | None:
        args = [node.args[place] for place in _MOVES[node.name]]
        moved = {item: self(item) for arg in args for item in (arg if type(arg) is tuple else [arg])}
        if all(edges is None for edges in moved.values()):
            return None
        nothing = torch.full((), -1, dtype=torch.int32, device=node.device)

        def get(source: Node) -> Tensor:
            if source not in moved:
                return source.tensor()
            return nothing.expand(source.shape) if (edges := moved[source]) is None else edges

        return node.run(get)
