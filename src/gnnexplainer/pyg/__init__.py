"""A drop-in for PyG's `GNNExplainer`: change the import, and keep the rest."""

from gnnexplainer.pyg.algorithm import GNNExplainer

__all__ = ["GNNExplainer"]
