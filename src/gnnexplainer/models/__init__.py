"""Reference models for the demo and the benchmarks, their training, and published checkpoints."""

from gnnexplainer.models.checkpoints import checkpoint
from gnnexplainer.models.networks import GraphClassifier, HeteroSAGE, LinkPredictor, PaperGNN
from gnnexplainer.models.training import ARCHITECTURES, accuracy, arguments, train

__all__ = [
    "ARCHITECTURES",
    "GraphClassifier",
    "HeteroSAGE",
    "LinkPredictor",
    "PaperGNN",
    "accuracy",
    "arguments",
    "checkpoint",
    "train",
]
