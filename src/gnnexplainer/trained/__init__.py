"""The standard GNN of `gnnexplainer train`: its layers, its training and its file."""

from gnnexplainer.trained.files import Trained, load_model, save_model
from gnnexplainer.trained.network import Shape, StandardGNN

__all__ = ["Shape", "StandardGNN", "Trained", "load_model", "save_model"]
