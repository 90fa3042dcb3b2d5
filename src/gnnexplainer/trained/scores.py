"""How well a network does on held-out examples, beside what no model at all would reach."""

import numpy as np
from scipy.stats import rankdata


def class_scores(logits: np.ndarray, y: np.ndarray, y_train: np.ndarray) -> dict[str, float]:
    """Accuracy, that of always naming the commonest class, the mean over classes, and for two their AUC."""
    y = y.astype(int)
    right = logits.argmax(1) == y
    scores = {
        "accuracy": right.mean(),
        "baseline_accuracy": (y == np.bincount(y_train.astype(int)).argmax()).mean(),
        "balanced_accuracy": np.mean([right[y == label].mean() for label in np.unique(y)]),
    }
    if logits.shape[1] == 2 and 0 < (positives := y.sum()) < len(y):
        ranks = rankdata(logits[:, 1] - logits[:, 0])[y == 1]
        scores["auc"] = (ranks.mean() - (positives + 1) / 2) / (len(y) - positives)
    return {name: float(value) for name, value in scores.items()}


def regression_scores(values: np.ndarray, y: np.ndarray, y_train: np.ndarray) -> dict[str, float]:
    """The root mean squared error, that of always naming the mean, and the mean absolute error."""
    errors = values[:, 0] - y
    return {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "baseline_rmse": float(np.sqrt(np.mean((y - y_train.mean()) ** 2))),
        "mae": float(np.abs(errors).mean()),
    }
