"""Runs a user's model for inference and leaves no trace of it, however the run ends."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn import Module

_PYTORCH_STATE = frozenset(vars(Module()))


def modules_of(*callables: Any) -> list[Module]:
    """The modules behind some callables: themselves, a method's owner, or what a function closes over."""
    found: list[Any] = []
    for function in callables:
        found += [function, getattr(function, "__self__", None), getattr(function, "func", None)]
        found += getattr(function, "args", ()) if hasattr(function, "func") else ()
        if code := getattr(function, "__code__", None):
            found += [cell.cell_contents for cell in function.__closure__ or ()]
            found += [function.__globals__.get(name) for name in code.co_names]
        elif not isinstance(function, Module):
            found += getattr(function, "__dict__", {}).values()
    return list(dict.fromkeys(item for item in found if isinstance(item, Module)))


@contextmanager
def sandbox(roots: list[Module], device: torch.device) -> Iterator[None]:
    """Evaluation mode without gradients, compilation or caches; afterwards all is as it was."""
    modules = [module for root in roots for module in root.modules()]
    saved = [(module, module.training, dict(module.__dict__)) for module in modules]
    registries = [(table, table.copy()) for module in modules for table in _tables(module)]
    states = random.getstate(), np.random.get_state(), torch.backends.mha.get_fastpath_enabled()
    with ExitStack() as stack:
        stack.callback(_restore, saved, registries, states)
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        torch.backends.mha.set_fastpath_enabled(False)  # that kernel has no gradient
        for root in roots:
            root.eval()
        for module, _, attributes in saved:
            # A layer with cached=True would answer for the graph that it saw first.
            module.__dict__.update({key: None for key in attributes if key.startswith("_cached_")})
        yield


def _tables(module: Module) -> list[Any]:
    """Where a forward pass may leave something: buffers, parameters, and lists or dicts of its own."""
    own = [value for key, value in vars(module).items() if key not in _PYTORCH_STATE]
    return [table for table in (module._buffers, module._parameters, *own) if type(table) in (dict, list)]


def _restore(saved: list[Any], registries: list[Any], states: Any) -> None:
    for module, training, attributes in saved:
        module.__dict__.update(attributes)
        for key in module.__dict__.keys() - attributes.keys():
            del module.__dict__[key]
        if module.training != training:  # TorchScript keeps it elsewhere
            module.training = training
    for table, before in registries:
        table.clear()
        (table.update if isinstance(table, dict) else table.extend)(before)
    random.setstate(states[0])
    np.random.set_state(states[1])
    torch.backends.mha.set_fastpath_enabled(states[2])
