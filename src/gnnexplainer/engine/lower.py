"""Turns a tape into a program over rows, by asking each operation's rule where its rows come from."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from gnnexplainer.engine.program import Features, Map, Program, Read, Table
from gnnexplainer.engine.rules import Unsliceable, rule_for
from gnnexplainer.engine.tape import HALF, Node, ancestors, substitute

Known = dict[tuple[Node, int], Read]


def lower(output: Node, features: Mapping[Node, Any], known: Known) -> Program:
    """The program for the rows of `output`, in which `features` (leaves and their kinds) may vary.

    `known` has what is lowered already, and is left with what this output needs.
    Raises `Unsliceable`, naming the operation, if a row cannot be computed apart from the others.
    """
    depth, nodes = sys.getrecursionlimit(), set(ancestors(output))
    for key in [key for key in known if key[0] not in nodes]:
        del known[key]
    sys.setrecursionlimit(depth + 8 * len(nodes))
    try:
        return Program(Lowering(features, output, known).rows(output, 0), output.device)
    finally:
        sys.setrecursionlimit(depth)


class Lowering:
    """What rules build with. A tensor whose rows lie along `axis` becomes a value with that axis first."""

    def __init__(self, features: Mapping[Node, Any], output: Node, known: Known) -> None:
        self.dtype = torch.float32 if output.dtype in HALF else output.dtype
        self._features = features
        self._known = known

    def live(self, node: Node) -> bool:
        """Whether a node can differ from what was recorded."""
        return node.masked or (node.featured and bool(self._features))

    def rows(self, node: Node, axis: int) -> Read:
        """The node, as rows along an axis."""
        if (node, axis) not in self._known:
            self._known[node, axis] = self._lower(node, axis)
        return self._known[node, axis]

    def whole(self, node: Node, user: Node) -> Tensor:
        """A node of which every row of `user` needs all."""
        if self.live(node):
            raise Unsliceable(user)
        return node.constant()

    def map(
        self, node: Node, axis: int, reads: list[Read], function: Callable[..., Tensor], algebra: str = ""
    ) -> Read:
        """The node as a function of rows, with the row axis first in all of them."""
        shape = node.shape[:axis] + node.shape[axis + 1 :]
        return Read(Map(node.shape[axis], shape, reads, function, algebra))

    def rowwise(self, node: Node, axis: int, axes: Mapping[int, int], algebra: str = "") -> Read:
        """The node's own operation on rows: `axes` maps an argument's place to its row axis."""
        reads: list[Read] = []
        places: list[tuple[int, int | None, int]] = []
        args = []
        for place, arg in enumerate(node.args):
            if place in axes:
                many = type(arg) is tuple
                for number, item in enumerate(arg if many else [arg]):
                    reads.append(self.rows(item, axes[place]))
                    places.append((place, number if many else None, axes[place]))
            args.append(arg if place in axes else substitute(arg, lambda item: self.whole(item, node), True))
        kwargs = {
            key: substitute(arg, lambda item: self.whole(item, node), True)
            for key, arg in node.kwargs.items()
        }
        op, pick = node.op, node.pick

        def general(*inputs: Tensor) -> Tensor:
            given = [list(arg) if type(arg) is tuple else arg for arg in args]
            for tensor, (place, number, row_axis) in zip(inputs, places, strict=True):
                tensor = tensor.movedim(0, row_axis) if row_axis else tensor
                if number is None:
                    given[place] = tensor
                else:
                    given[place][number] = tensor
            result = op(*given, **kwargs) if pick is None else op(*given, **kwargs)[pick]
            return result.movedim(axis, 0) if axis else result

        if axis or pick is not None or places != [(place, None, 0) for place in range(len(places))]:
            return self.map(node, axis, reads, general, "" if axis else algebra)
        rest = args[len(places) :]
        return self.map(node, axis, reads, lambda *inputs: op(*inputs, *rest, **kwargs), algebra)

    def _lower(self, node: Node, axis: int) -> Read:
        if node in self._features:
            if axis:
                raise Unsliceable(node)
            return Read(Features(node.shape[0], node.shape[1:], (), self._features[node]))
        if self.live(node):
            return rule_for(node)(self, node, axis)
        if node.value is None and node.dtype.is_floating_point and not _is_at_hand(node):
            try:  # it was too large to keep, so only the rows that are needed are computed again
                return rule_for(node)(self, node, axis)
            except Unsliceable:
                pass
        return Read(Table.of(node.constant().movedim(axis, 0)))


def _is_at_hand(node: Node) -> bool:
    source = node.through(("reshape", "unsqueeze", "squeeze", "expand", "detach", "t", "select", "slice"))
    return source.value is not None or source.name == "fill"
