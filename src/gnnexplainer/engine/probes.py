"""Reads two things off a tape that users would otherwise have to supply: attention and embeddings."""

import numpy as np
from torch import Tensor

from gnnexplainer.engine.masking import is_masked_segment
from gnnexplainer.engine.segments import Segment
from gnnexplainer.engine.subject import Subject
from gnnexplainer.engine.tape import RESHAPES, ancestors


def attention(subject: Subject) -> np.ndarray:
    """Each unit's weight [U] in the softmaxes over edges, averaged over heads, layers and tied edges."""
    nodes, graph = ancestors(subject.tape.output), subject.graph
    sums = {node.args[0].through(RESHAPES): node.op for node in nodes if is_masked_segment(node)}
    total, count = np.zeros(graph.unit_count + 1), np.zeros(graph.unit_count + 1)
    for node in nodes:
        if node.name == "div" and (top := node.inputs[0].through(RESHAPES)).name == "exp" and top in sums:
            unit, weights = sums[top].groups.unit, node.tensor()
            if len(unit):
                weights = weights.movedim(sums[top].dim, 0) if weights.dim() == len(top.shape) else weights
                np.add.at(total, unit, weights.reshape(len(unit), -1).float().mean(1).cpu().numpy())
                np.add.at(count, unit, 1)
        elif node.name == "_softmax" and node.masked and _is_square(node.shape, subject):
            weights = node.tensor().squeeze(0)
            matrix = (weights.mean(-1) if weights.dim() == 3 else weights).float().cpu().numpy()
            np.add.at(total, graph.units.of_edge, matrix[tuple(graph.ends)])
            np.add.at(count, graph.units.of_edge, 1)
    if not count.any() and graph.edge_count:
        raise ValueError(
            'method="attention" needs a model with attention over edges, such as GAT or TransformerConv, '
            'and this one has none. Use the default method, or method="grad".'
        )
    return (total / np.maximum(count, 1))[:-1]


def _is_square(shape: tuple[int, ...], subject: Subject) -> bool:
    """Whether a shape is that of dense attention: [N, N], or [1, N, N, heads]."""
    data = subject.graph.data
    return "adj" in data and (shape[-2:] if len(shape) < 4 else shape[1:3]) == tuple(data.adj.shape)


def embeddings(subject: Subject) -> Tensor:
    """[rows, h]: what the last linear layer or dot product sees of each target; else the outputs."""
    tape = subject.tape
    if subject.task == "node":
        aligned = tape.hidden is not None and tape.hidden.shape[0] == subject.rows
        return tape.hidden.constant() if tape.hidden and aligned else tape.full
    node = tape.output
    while type(node.op) is not Segment and not node.name.startswith("index"):
        sources = [source for source in node.inputs if source.masked and source.shape[:1] == (subject.rows,)]
        if not sources:
            break
        if node.name in ("mm", "addmm", "sum"):
            return sources[0].constant().reshape(subject.rows, -1)
        node = sources[0]
    return tape.full
