"""Models that run, but whose explanations would be about something else than the user thinks."""

import warnings

import numpy as np

from gnnexplainer.engine.masking import is_masked_segment
from gnnexplainer.engine.proof import agree
from gnnexplainer.engine.segments import Segment
from gnnexplainer.engine.subject import Subject
from gnnexplainer.engine.tape import Node, ancestors


def refuse_other_graphs(subject: Subject) -> None:
    """A model that reads edges that we cannot delete would seem not to need any."""
    tape, count = subject.tape, sum(subject.graph.layout.node_counts.values())

    def is_foreign(node: Node) -> bool:
        if type(node.op) is Segment:
            sources = ancestors(*node.op.chosen)
            return tape.inputs.isdisjoint(sources) or any(n.shape[:-1] == (2,) for n in sources)
        matrix = node.args[0] if node.name in ("mm", "bmm") else None
        return (
            matrix is not None
            and matrix.shape[-2:] == (count, count)
            and node.featured
            and not matrix.featured
        )

    if tape.output.masked or not agree(subject, subject.empty, tape.full):
        return
    if any(map(is_foreign, ancestors(tape.output))):
        raise ValueError(
            "The model passes messages over edges other than the data's edge_index (a graph that it has "
            "stored, or another attribute), so deleting those changes nothing. Put all its edges into "
            "edge_index, and hand them to it with forward=lambda model, data: ..."
        )
    if subject.graph.edge_count:
        warnings.warn("No edge reaches the model's output, so only features can explain it.", stacklevel=2)


def refuse_other_types(subject: Subject) -> None:
    """Where two node types are equally many, an output's shape does not say whose rows it has."""
    graph, counts = subject.graph, list(subject.graph.layout.node_counts.values())
    if subject.task != "node" or counts.count(subject.rows) < 2 or subject.kind in subject.head.place:
        return
    for node in reversed(ancestors(subject.tape.output)):
        groups = node.op.groups if is_masked_segment(node) else None
        if groups and groups.count == subject.rows and (edges := groups.unit >= 0).any():
            nodes = groups.group[edges] + graph.layout.node_starts[subject.kind]
            if not np.all((graph.units.ends[:, groups.unit[edges]] == nodes).any(0)):
                raise ValueError(
                    f"The model's output does not seem to be about {subject.kind!r} nodes. Name the type "
                    "that it predicts, or return a dict by type through forward=."
                )
            return
