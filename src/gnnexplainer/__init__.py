"""Why a graph neural network made a prediction: the subgraph and features behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnnexplainer import metrics, plots
    from gnnexplainer.counterfactuals import Counterfactual, counterfactual
    from gnnexplainer.explainer import Explainer, explain
    from gnnexplainer.explanation import Check, Explanation, Explanations
    from gnnexplainer.motifs import Prototype, prototypes
    from gnnexplainer.storage import load

__version__ = "0.1.0"
__all__ = [
    "Check",
    "Counterfactual",
    "Explainer",
    "Explanation",
    "Explanations",
    "Prototype",
    "counterfactual",
    "explain",
    "load",
    "metrics",
    "plots",
    "prototypes",
]

# Names load on first use, so that the command can print its help without importing PyTorch.
_HOMES = {
    "Check": "explanation",
    "Counterfactual": "counterfactuals",
    "Explainer": "explainer",
    "Explanation": "explanation",
    "Explanations": "explanation",
    "Prototype": "motifs",
    "counterfactual": "counterfactuals",
    "explain": "explainer",
    "load": "storage",
    "prototypes": "motifs",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
