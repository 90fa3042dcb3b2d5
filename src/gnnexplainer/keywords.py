"""Errors for an unknown option or value that say what was probably meant."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# What other explainers call our options.
_SYNONYMS = {"epochs": "steps", "index": "nodes", "target": "label", "top_k": "size", "random_state": "seed"}
# For each class, which of its methods takes an option.
_HOMES: defaultdict[str, dict[str, str]] = defaultdict(dict)


def refuse_unknown(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raises a TypeError for the first of the names `given` that is not `known`."""
    known = list(known)
    for name in (name for name in given if name not in known):
        meant = get_close_matches(_SYNONYMS.get(name, name), known, n=1)
        guess = f" Did you mean {meant[0]!r}?" if meant else ""
        raise TypeError(f"{owner} has no option {name!r}.{guess} Its options are {', '.join(known)}.")


def known_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes a function answer an unknown keyword with `refuse_unknown`, or with the method that takes it."""
    owner = function.__qualname__.removesuffix(".__init__")
    known = [name for name in inspect.signature(function).parameters if name != "self"]
    homes = _HOMES[owner.partition(".")[0]]
    homes.update(dict.fromkeys(known, owner))

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name in (name for name in kwargs if name in homes and name not in known):
            raise TypeError(f"{owner} has no option {name!r}. Pass it to {homes[name]}(...) instead.")
        refuse_unknown(owner, kwargs, known)
        return function(*args, **kwargs)

    return checked


def check_choice(name: str, value: Any, choices: list[Any]) -> None:
    """Raises a ValueError unless an option has one of its values."""
    if getattr(value, "ndim", 0) or value not in choices:
        raise ValueError(f"{name}={value!r} is unknown. Choose from {', '.join(map(repr, choices))}.")
