"""Points a tape of some links at as many others, without running the model on the whole graph again."""

from dataclasses import replace

import torch
from torch import Tensor

from gnnexplainer.engine.masking import causes
from gnnexplainer.engine.segments import Segment
from gnnexplainer.engine.tape import Node, in_order, substitute


def relink(output: Node, decisions: list[Node], links: Node, pairs: Tensor) -> tuple[Node, Node] | None:
    """The output and the leaf for other pairs; None unless the model only looks its links' nodes up."""
    moved = {links: replace(links, value=pairs)}
    for node in in_order([output, *decisions], causes):
        if not any(source in moved for source in causes(node)):
            continue
        resizes = torch.Tag.dynamic_output_shape in getattr(node.op, "tags", ()) and node.name != "index"
        if resizes or node.dtype == torch.bool or type(node.op) is Segment or node in decisions:
            return None
        for source in node.inputs:
            if source not in moved:
                source.value = source.tensor()  # the nodes' embeddings, kept from now on
        args = (substitute(arg, lambda source: moved.get(source, source), False) for arg in node.args)
        moved[node] = replace(node, args=tuple(tuple(a) if type(a) is list else a for a in args), value=None)
    return (moved[output], moved[links]) if output in moved else None
