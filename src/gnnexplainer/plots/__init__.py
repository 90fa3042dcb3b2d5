"""Matplotlib pictures of results. Each function returns its figure, and draws on your axes if given."""

from gnnexplainer.plots.charts import features, fidelity
from gnnexplainer.plots.graphs import compare, explanation, grid, prototype, prototypes

__all__ = ["compare", "explanation", "features", "fidelity", "grid", "prototype", "prototypes"]
