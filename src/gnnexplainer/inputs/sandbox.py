"""Runs a user's model for inference and leaves no trace of it, however the run ends."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch.nn import Module

T = TypeVar("T")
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
    roots = [item for item in found if isinstance(item, Module)]
    # Layers in a plain list are no children of their module.
    lists = (
        value
        for root in roots
        for module in root.modules()
        for value in vars(module).values()
        if type(value) is list
    )
    return list(
        dict.fromkeys([*roots, *(item for items in lists for item in items if isinstance(item, Module))])
    )


def sandbox(
    roots: list[Module], device: torch.device, work: Callable[[], T], undo: Callable[[], None] | None = None
) -> T:
    """Does some work in evaluation mode, without gradients, compilation or caches, and then `undo`."""
    modules = [module for root in roots for module in root.modules()]
    saved = [(module, module.training, dict(module.__dict__)) for module in modules]
    tables = [(table, table.copy()) for module in modules for table in _tables(module)]
    settings: list[tuple[Any, Any]] = [
        (random.setstate, random.getstate()),
        (np.random.set_state, np.random.get_state()),
        (torch.set_rng_state, torch.get_rng_state()),
        (torch.set_grad_enabled, torch.is_grad_enabled()),
        (torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled()),
    ]
    if device.type == "cuda":
        settings.append((partial(torch.cuda.set_rng_state, device=device), torch.cuda.get_rng_state(device)))

    try:
        try:
            torch.set_grad_enabled(False)
            torch.backends.mha.set_fastpath_enabled(False)  # that kernel has no gradient
            for root in roots:
                root.eval()
            for module, _, attributes in saved:
                # A layer with cached=True would answer for the graph that it saw first.
                module.__dict__.update({key: None for key in attributes if key[:8] == "_cached_"})
            with torch.compiler.set_stance("force_eager"):
                return work()
        finally:
            _restore(saved, tables, settings, undo)
    except KeyboardInterrupt:  # it may have cut the restoring short
        _restore(saved, tables, settings, undo)
        raise


def _tables(module: Module) -> list[Any]:
    """Where a forward pass may leave something: buffers, parameters, and lists or dicts of its own."""
    own = [value for key, value in vars(module).items() if key not in _PYTORCH_STATE]
    return [table for table in (module._buffers, module._parameters, *own) if type(table) in (dict, list)]


def _restore(
    saved: list[Any], tables: list[Any], settings: list[Any], undo: Callable[[], None] | None
) -> None:
    if undo:
        undo()
    for module, training, attributes in saved:
        module.__dict__.update(attributes)
        for key in module.__dict__.keys() - attributes.keys():
            del module.__dict__[key]
        if module.training != training:  # TorchScript keeps it elsewhere
            module.training = training
    for table, before in tables:
        table.clear()
        (table.update if isinstance(table, dict) else table.extend)(before)
    for put, value in settings:
        put(value)
