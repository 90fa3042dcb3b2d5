"""Replays a whole tape under masks, for the models that cannot be sliced."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from gnnexplainer.engine.masking import is_masked_segment
from gnnexplainer.engine.subject import Tape
from gnnexplainer.engine.tape import Node, in_order


class Replay:
    """Differentiable in the masks and, optionally, the features.

    Discrete choices, such as the nodes that a top-k pooling keeps, stay as they were recorded.
    """

    def __init__(self, tape: Tape, features: bool) -> None:
        def varies(node: Node) -> bool:
            return node.dtype.is_floating_point and (node.masked or (features and node.featured))

        order = in_order([tape.output], lambda node: node.inputs if varies(node) else ())
        self._tape = tape
        self._steps = [node for node in order if varies(node) and node.op is not None]
        self._constants = {node: node.constant() for node in order if not varies(node) or node.op is None}

    def __call__(self, mask: Tensor | None, features: Mapping[Any, Tensor] | None = None) -> Tensor:
        """The logits [rows, C] under a mask [U], with the feature rows of some kinds replaced."""
        known = dict(self._constants)
        for node, kind in self._tape.features.items():
            if features and kind in features:
                known[node] = features[kind].reshape(node.shape)
        padded = None if mask is None else torch.nn.functional.pad(mask, (1, 0), value=1.0)
        for node in self._steps:
            if padded is not None and is_masked_segment(node):
                values = known[node.args[0]]
                known[node] = node.op(values, node.op.groups.weights(padded.to(values.dtype)))
            else:
                known[node] = node.run(known.__getitem__, wide=True)
        return known[self._tape.output]
