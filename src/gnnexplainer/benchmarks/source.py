"""Where the benchmarks get their data and models."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from torch import nn

from gnnexplainer import datasets, models


@dataclass(frozen=True)
class Source:
    """Data sets from a folder, or generated if there is none; models trained once each."""

    folder: str | PathLike[str] | None = None
    cache: str | PathLike[str] | None = None  # for trained weights
    _made: dict[Any, Any] = field(default_factory=dict, repr=False)

    def has(self, name: str) -> bool:
        """Whether there is a place to look for the data set."""
        return self.folder is not None or name in datasets.GENERATORS

    def data(self, name: str) -> Any:
        """One of `datasets.NAMES`."""
        if not self.has(name):
            raise ValueError(f"{name} cannot be generated: name the folder that holds it (--data).")
        if name not in self._made:
            self._made[name] = (
                datasets.load(name, self.folder) if self.folder else datasets.GENERATORS[name]()
            )
        return self._made[name]

    def model(self, name: str, architecture: str, seed: int = 0) -> nn.Module:
        """One of `models.ARCHITECTURES` trained on a data set, or the set's "checkpoint"."""
        key = name, architecture, seed
        if architecture == "checkpoint":
            if self.folder is None:
                raise ValueError(
                    f"The checkpoint for {name} is a file: name the folder that holds it (--data)."
                )
            return models.checkpoint(name, self.folder)
        if key not in self._made:
            self._made[key] = models.train(architecture, self.data(name), seed=seed, cache=self.cache)
        return self._made[key]
