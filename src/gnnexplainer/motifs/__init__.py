"""Prototypes: what the explanations of a whole class have in common."""

from gnnexplainer.motifs.find import prototypes
from gnnexplainer.motifs.prototype import Edge, Node, Prototype, Prototypes

__all__ = ["Edge", "Node", "Prototype", "Prototypes", "prototypes"]
