"""Finds the prediction in what a model returns, and works out what its numbers are."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.explanation import Output, Task

Squash = Literal["none", "softmax", "sigmoid"]
Place = tuple[Any, ...]

_PREDICTION_KEYS = (
    "logits",
    "logit",
    "out",
    "output",
    "pred",
    "prediction",
    "predictions",
    "y",
    "y_pred",
    "probs",
)


class Head(NamedTuple):
    """How to read the model's result."""

    place: Place  # the keys that lead to the prediction
    output: Output
    squash: Squash  # what the model has done to its logits

    def logits(self, values: Tensor) -> Tensor:
        """Undoes the squashing."""
        return values if self.squash == "none" else logits_of(values, binary=self.squash == "sigmoid")


def logits_of(probabilities: Tensor, binary: bool) -> Tensor:
    """Finite logits that give these probabilities under a softmax or, if `binary`, a sigmoid."""
    limits = torch.finfo(probabilities.dtype)
    logits = probabilities.clamp(min=limits.tiny).log()
    return logits - (1 - probabilities).clamp(min=limits.eps / 4).log() if binary else logits


def fetch(result: Any, place: Place, rows: int) -> Tensor:
    """The prediction as [rows, C]."""
    for key in place:
        result = result[key]
    values = result if isinstance(result, Tensor) else torch.as_tensor(result)
    values = values if values.dim() == 2 and len(values) == rows else values.reshape(rows, -1)
    return values if values.is_floating_point() else values.float()


def locate(
    result: Any, rows: int, task: Task, kind: Any, y: Any, last: Callable[[list[Any]], list[int]]
) -> Place:
    """Where the prediction is in a tensor, tuple or dict. `last` says which tensors no other comes from."""
    found = dict(_tensors(result, (), kind))
    fitting = {place: value for place, value in found.items() if _has_rows(value.shape, rows)}
    if not fitting:
        shapes = ", ".join(str(list(value.shape)) for value in found.values()) or f"a {type(result).__name__}"
        raise ValueError(
            f"The model returned {shapes}, but explaining {task}s needs one row for each of {rows} {task}s. "
            "Use nodes=, links= or graphs= to match what the model predicts, or pass "
            "forward=lambda model, data: ... that returns those rows."
        )
    places = [place for place in fitting if torch.as_tensor(fitting[place]).is_floating_point()] or list(
        fitting
    )
    places = [place for place in places if fitting[place].ndim] or places  # a loss is no prediction
    places = [place for place in places if place[-1:] and place[-1] in _PREDICTION_KEYS][:1] or places
    if len(places) > 1 and isinstance(y, Tensor) and y.numel() and not y.is_floating_point():
        matching = [place for place in places if fitting[place].shape[-1:] == (int(y.max()) + 1,)]
        places = matching or places
    if len(places) > 1:
        places = [places[number] for number in last([fitting[place] for place in places])]
    if len(places) != 1:
        raise ValueError(
            f"The model returns several tensors that could be its prediction (at {[*map(list, fitting)]}). "
            "Pick one: forward=lambda model, data: model(...)[0]."
        )
    return places[0]


def _has_rows(shape: tuple[int, ...], rows: int) -> bool:
    sizes = [size for size in shape if size != 1]
    return len(sizes) <= 1 if rows == 1 else len(sizes) <= 2 and sizes[:1] == [rows]


def _tensors(result: Any, place: Place, kind: Any) -> list[tuple[Place, Any]]:
    if isinstance(result, Tensor | np.ndarray):
        return [(place, result)]
    if isinstance(result, Mapping):
        keys = [kind] if kind in result else [key for key in result if not isinstance(key, tuple)]
    else:
        keys = list(range(len(result))) if isinstance(result, tuple | list) else []
    return [pair for key in keys for pair in _tensors(result[key], (*place, key), kind)]


def interpret(
    values: Tensor, last_step: str, declared: Output | None, task: Task, y: Any
) -> tuple[Output, Squash]:
    """What outputs [rows, C] are, from the model's last operation and the type (not the values) of `y`."""
    columns = values.shape[1]
    bounded = bool(((values >= 0) & (values <= 1)).all())
    sums_to_one = bounded and columns > 1 and bool(((values.sum(1) - 1).abs() < 1e-4).all())
    # Outside PyTorch there is no last operation to look at.
    sigmoid = last_step == "sigmoid" or (last_step == "leaf" and bounded and not sums_to_one)
    softmax = last_step in ("_softmax", "_log_softmax") or sums_to_one
    if softmax and columns == 1:
        raise ValueError(
            "The model takes a softmax over its one column, which is always 1. Use a sigmoid there."
        )

    output = declared
    links = task == "link"  # a link's one column is a logit, unless its labels say otherwise
    if output is None and not softmax and isinstance(y, Tensor) and y.numel() and _fits(y, columns):
        known = y[y == y]
        if columns > 1 and (y >= 0).all() and ((y.sum(-1) - 1).abs() < 1e-4).all():  # one-hot or soft
            output = "multilabel" if sigmoid else "multiclass"
        elif not ((known == 0) | (known == 1)).all() and not (known.abs() == 1).all():
            measured = y.is_floating_point() and not (sigmoid and links)
            output, links = "regression" if measured else None, False
        else:
            output = "binary" if columns == 1 else "multilabel"
    if output is None and columns > 1:
        output = "multilabel" if sigmoid else "multiclass"
    if output is None and (sigmoid or links):
        output = "binary"
    if output is None:
        raise ValueError(
            "The model returns a single column, which could be a logit or a regression. "
            'Pass output="binary" or output="regression".'
        )
    if output != "regression" and (output == "binary") != (columns == 1):
        raise ValueError(
            f'output="{output}" does not fit a model with {columns} output column(s): one column is '
            '"binary" or "regression"; several are "multiclass", "multilabel" or "regression".'
        )
    if output == "regression":
        return output, "none"
    if sigmoid:
        return output, "sigmoid"
    return output, "softmax" if softmax and last_step != "_log_softmax" and output == "multiclass" else "none"


def _fits(y: Tensor, columns: int) -> bool:
    return (y.dim() <= 1 or y.shape[-1] == 1) if columns == 1 else y.dim() == 2 and y.shape[1] == columns
