"""How good explanations are: by deleting edges from the model's input, over seeds, and against a truth."""

from gnnexplainer.metrics.agreement import auc, average_precision, precision_at_k, stability
from gnnexplainer.metrics.deletion import (
    Fidelity,
    FidelityCurves,
    characterization_score,
    fidelity,
    fidelity_curves,
    robust_fidelity,
    sparsity,
    unfaithfulness,
)

__all__ = [
    "Fidelity",
    "FidelityCurves",
    "auc",
    "average_precision",
    "characterization_score",
    "fidelity",
    "fidelity_curves",
    "precision_at_k",
    "robust_fidelity",
    "sparsity",
    "stability",
    "unfaithfulness",
]
