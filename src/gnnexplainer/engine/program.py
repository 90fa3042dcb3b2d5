"""A model as a program over rows. Slicing a program gives a program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.product import Pattern
from gnnexplainer.engine.segments import Groups, Kind, reduce
from gnnexplainer.engine.tape import in_order


@dataclass(frozen=True, eq=False)
class Read:
    """Rows `index` of a value; without an index, its rows as they are."""

    value: "Value"
    index: np.ndarray | None = None

    def at(self, rows: np.ndarray) -> "Read":
        return Read(self.value, rows if self.index is None else self.index[rows])


class Masks:
    """The state of the edges in one run: soft weights, a hard choice, or neither for all present."""

    def __init__(self, soft: Tensor | None = None, keep: np.ndarray | None = None) -> None:
        self._soft = None if soft is None else torch.nn.functional.pad(soft, (1, 0), value=1.0)
        self._keep = None if keep is None else np.append(keep, True)
        self._known: dict[Groups, Any] = {}

    def weights(self, groups: Groups) -> Tensor | None:
        """Each entry's soft mask."""
        if self._soft is None:
            return None
        if groups not in self._known:
            self._known[groups] = groups.weights(self._soft)
        return self._known[groups]

    def survivors(self, groups: Groups) -> tuple[np.ndarray, Groups] | None:
        """The entries that a hard choice leaves, and their groups."""
        if self._keep is None or groups.unit is None:
            return None
        if groups not in self._known:
            left = self._keep.take(groups.unit).nonzero()[0]
            self._known[groups] = left, Groups(groups.group[left], groups.count, None, groups.device, True)
        return self._known[groups]


@dataclass(eq=False)
class Value:
    """A tensor [rows, *shape]."""

    rows: int
    shape: tuple[int, ...]
    reads: Sequence[Read]

    def __post_init__(self) -> None:
        self.live: bool = any(read.value.live for read in self.reads)  # whether masks or features reach it
        self.steady: bool = all(read.value.steady for read in self.reads)  # whether soft masks leave it be

    def run(self, inputs: list[Tensor], masks: Masks) -> Tensor:
        raise NotImplementedError


@dataclass(eq=False)
class Table(Value):
    """A constant."""

    data: Tensor

    @classmethod
    def of(cls, data: Tensor) -> "Table":
        return cls(len(data), tuple(data.shape[1:]), (), data)

    def run(self, inputs: list[Tensor], masks: Masks) -> Tensor:
        return self.data


@dataclass(eq=False)
class Features(Value):
    """Rows of a feature matrix, which each run supplies."""

    kind: Any
    owner: np.ndarray | None = None  # once sliced: each row's target
    source: np.ndarray | None = None  # and its row in the matrix

    def __post_init__(self) -> None:
        self.live, self.steady = True, False


@dataclass(eq=False)
class Map(Value):
    """Each row is a function of the same row of each read."""

    function: Callable[..., Tensor]
    algebra: str = ""  # "add", "mul" or "div" of its two reads, "scale" of its one, or "cat" of all

    def run(self, inputs: list[Tensor], masks: Masks) -> Tensor:
        return self.function(*inputs)


@dataclass(eq=False)
class Concat(Value):
    """The rows of its reads, one after another."""

    sizes: Sequence[int]

    def run(self, inputs: list[Tensor], masks: Masks) -> Tensor:
        return torch.cat(inputs)


@dataclass(eq=False)
class Reduce(Value):
    """Each row reduces a group of entries. The reads are the entries' values and, optionally, weights."""

    kind: Kind
    groups: Groups
    dtype: torch.dtype
    _pattern: Pattern | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.live |= self.groups.unit is not None
        self.steady &= self.groups.unit is None or self.kind == "shift"
        # A fused reduction gathers its values itself, and never holds one for each entry.
        self.fused = self.kind == "sum" and prod(self.shape) > 1

    def run(self, inputs: list[Tensor], masks: Masks) -> Tensor:
        groups, mask, source = self.groups, masks.weights(self.groups), inputs[0].to(self.dtype)
        left = masks.survivors(groups)
        if left is not None:
            chosen, groups = torch.from_numpy(left[0]).to(groups.device), left[1]
        if not self.fused:
            source = source if left is None else source.index_select(0, chosen)
            return reduce(self.kind, source, groups.index, groups.count, mask)
        if not len(groups.group):
            return source.new_zeros(groups.count, *self.shape)

        heads = prod(self.reads[1].value.shape) if len(inputs) > 1 else 1
        if len(inputs) > 1:
            weights = inputs[1].to(self.dtype).reshape((-1, heads) if heads > 1 else -1)
            weights = weights if left is None else weights.index_select(0, chosen)
            mask = weights if mask is None else weights * (mask[:, None] if heads > 1 else mask)
        index = self.reads[0].index
        if left is not None:
            return Pattern(groups, left[0] if index is None else index[left[0]], len(source), heads).multiply(
                source, mask
            )
        if self._pattern is None:
            self._pattern = Pattern(
                groups, np.arange(len(source)) if index is None else index, len(source), heads
            )
        return self._pattern.multiply(source, mask)


def gathers_itself(value: Value, place: int) -> bool:
    """Whether a value applies the index of one of its reads itself, as it runs."""
    return place == 0 and isinstance(value, Reduce) and value.fused


class _Step(NamedTuple):
    run: Callable[[list[Tensor], Masks], Tensor]
    inputs: list[int]  # the numbers of earlier steps
    steady: bool


class Program:
    """The values that an output depends on, in the order in which they run."""

    def __init__(self, output: Read, device: torch.device) -> None:
        self.output, self.device = output, device
        self.values = in_order([output.value], lambda value: [read.value for read in value.reads])
        self.features = [value for value in self.values if isinstance(value, Features)]
        self._steady: list[Any] | None = None
        self._numbers: dict[Any, int] = {}  # the step of each value and of each gather

    def run(self, masks: Masks, features: Sequence[Tensor] = ()) -> Tensor:
        """The output, given a tensor for each of `self.features`."""
        return self._continue([*features, *[None] * (len(self._steps) - len(features))], masks)

    def whole_values(self) -> dict[Value, Tensor]:
        """Every value, with all edges present."""
        results: list[Any] = [None] * len(self._steps)
        self._continue(results, Masks())
        return {value: results[self._numbers[value]] for value in self.values}

    def run_soft(self, mask: Tensor) -> Tensor:
        """The output under a soft mask. What no soft mask changes is computed once."""
        results = list(self._steady or [None] * len(self._steps))
        output = self._continue(results, Masks(soft=mask))
        if self._steady is None:
            self._steady = [
                known if step.steady else None for known, step in zip(results, self._steps, strict=True)
            ]
        return output

    def _continue(self, results: list[Any], masks: Masks) -> Tensor:
        for number, (run, inputs, _) in enumerate(self._steps):
            if results[number] is None:
                results[number] = run([results[source] for source in inputs], masks)
        return results[-1]

    @cached_property
    def _steps(self) -> list[_Step]:
        steps: list[_Step] = []
        numbers = self._numbers

        def read(value: Value, index: np.ndarray | None) -> int:
            if index is None:
                return numbers[value]
            if (value, id(index)) not in numbers:
                rows = torch.from_numpy(index).to(self.device)
                numbers[value, id(index)] = len(steps)
                steps.append(
                    _Step(lambda inputs, _: inputs[0].index_select(0, rows), [numbers[value]], value.steady)
                )
            return numbers[value, id(index)]

        for value in dict.fromkeys([*self.features, *self.values]):
            inputs = [
                read(source.value, None if gathers_itself(value, place) else source.index)
                for place, source in enumerate(value.reads)
            ]
            numbers[value] = len(steps)
            steps.append(_Step(value.run, inputs, value.steady))
        read(self.output.value, self.output.index)
        return steps
