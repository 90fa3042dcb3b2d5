"""A user's own model: its code from a Python file, and its weights from a file that can run none."""

import importlib.util
import pickle
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gnnexplainer.tables.npz import load_arrays
from gnnexplainer.tables.table import listing

MODULE = "gnnexplainer_user_model"
STATE_KEYS = ("state_dict", "model_state_dict", "model")  # where training scripts put the weights


def load_own_model(path: Path, name: str, weights: Path | None) -> nn.Module:
    """`name` in the file is a model, or a class or function that makes one from no arguments."""
    module = _import(path)
    if not hasattr(module, name):
        offered = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == MODULE]
        raise ValueError(f"{path} defines no {name!r}. It defines {listing(offered)}.")
    model = getattr(module, name)
    if isinstance(model, type) and weights is None:
        raise ValueError(f"{name} is a class, so its weights would be random. Pass --weights FILE.")
    if callable(model) and not isinstance(model, nn.Module):
        try:
            model = model()
        except Exception as error:
            remedy = (
                "Name a class or function that needs no arguments, such as `def build(): return Net(16, 3)`."
            )
            raise ValueError(f"{name}() failed{_failure(path, error)}. {remedy}") from error
    if not isinstance(model, nn.Module):
        raise ValueError(f"{path}:{name} gives a {type(model).__name__}, not a torch.nn.Module.")
    if weights:
        try:
            model.load_state_dict(_read_weights(weights))
        except RuntimeError as error:
            raise ValueError(f"{weights} does not fit {name}: {' '.join(str(error).split())}") from error
    return model.eval()


def _import(path: Path) -> Any:
    path.stat()
    spec = importlib.util.spec_from_file_location(MODULE, path)
    assert spec and spec.loader
    module = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # The file may import its neighbours.
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"Importing {path} failed{_failure(path, error)}") from error
    return module


def _failure(path: Path, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == path.resolve()]
    return f"{f' in line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"


def _read_weights(path: Path) -> Mapping[str, Any]:
    path.stat()
    if path.suffix.lower() == ".npz":
        return {name: torch.from_numpy(array) for name, array in load_arrays(path).items()}
    try:
        # For a name that ends in .safetensors, PyTorch reads that format.
        state = torch.load(str(path), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            f"{path} holds more than tensors, and loading it could run code. "
            "Save the weights alone: torch.save(model.state_dict(), FILE)."
        ) from error
    except Exception as error:  # Bad bytes raise nearly anything.
        raise ValueError(f"{path} cannot be read as weights: {type(error).__name__}: {error}") from error
    if not isinstance(state, Mapping):
        raise ValueError(f"{path} holds a {type(state).__name__}, not a state dict.")
    return next((state[key] for key in STATE_KEYS if isinstance(state.get(key), Mapping)), state)
