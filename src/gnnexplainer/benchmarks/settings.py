"""What a run of the benchmarks covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gnnexplainer.benchmarks.answers import PYG
from gnnexplainer.benchmarks.source import Source

METHODS = ("gnnexplainer", "paper", "grad", "attention", "distance", "random", PYG)


@dataclass(frozen=True)
class Settings:
    """Each table is a function from these to its cells."""

    source: Source = field(default_factory=Source)
    methods: Sequence[str] = METHODS
    seeds: int = 5
    only: Sequence[str] = ()  # parts of the names of the data sets or rows to run; none is all
    every: int = 1  # each nth target alone, and generated large graphs n times smaller
    device: str = "cpu"  # of the speed tables

    def wants(self, name: str) -> bool:
        """Whether a data set or row is asked for."""
        return not self.only or any(part.casefold() in name.casefold() for part in self.only)
