"""Cuts out of a program just the rows that some outputs need, in a copy of their own for each."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np
import torch

from gnnexplainer.engine.program import (
    Concat,
    Features,
    Masks,
    Program,
    Read,
    Reduce,
    Table,
    Value,
    gathers_itself,
)
from gnnexplainer.engine.segments import Groups
from gnnexplainer.sets import distinct, lookup, spread

# What the indices and weights of one entry of a reduction cost, in numbers held.
ENTRY_COST = 8


class TooLarge(Exception):
    """The slice would hold at least `cost` numbers, which is over the limit."""

    def __init__(self, cost: int) -> None:
        self.cost = cost


@dataclass(eq=False, slots=True)
class Rows:
    """A list of (copy, row) pairs."""

    copy: np.ndarray
    row: np.ndarray
    unique: bool


class Slice(NamedTuple):
    program: Program
    slots: np.ndarray  # the place in the new mask -> copy * units + the place in the old one
    cost: int


def cut(
    program: Program, wanted: Rows, units: int, keep: np.ndarray | None = None, limit: float = np.inf
) -> Slice:
    """The program for some (copy, output row) pairs, whose masks have `units` places.

    With `keep`, a list of slots, all other edges are deleted. Without, the slots are those that
    can reach the outputs, in ascending order.
    """
    cutter = _Cutter(units, int(wanted.copy.max(initial=0)) + 1, keep, limit)
    request = cutter.ask(program.output, wanted)
    for value in reversed(program.values):
        cutter.walk(value)
    slots = cutter.number_slots()
    for value in program.values:
        cutter.build(value)
    return Slice(Program(cutter.answer(program.output.value, request), program.device), slots, cutter.cost)


class _Cutter:
    """Walks a program backwards to find each value's rows, then forwards to build the slice."""

    def __init__(self, units: int, copies: int, keep: np.ndarray | None, limit: float) -> None:
        self.cost = 0
        self._units, self._copies, self._keep, self._limit = units, copies, keep, limit
        self._find_slot = None if keep is None else lookup(keep, copies * units)
        self._requests: dict[Value, dict[Rows, np.ndarray | None]] = defaultdict(dict)  # and where they land
        self._rows: dict[Value, Rows] = {}
        self._asked: dict[Value, list[Rows]] = {}
        self._shuffles: dict[Value, np.ndarray] = {}
        self._built: dict[Value, Value] = {}
        self._indexed: dict[tuple[int, Rows], Rows] = {}
        self._expanded: dict[tuple[Groups, Rows], tuple[Rows, Groups]] = {}
        self._merged: list[Rows] = []

    def ask(self, read: Read, rows: Rows) -> Rows:
        if read.index is not None:
            key = id(read.index), rows
            if key not in self._indexed:
                self._indexed[key] = Rows(rows.copy, read.index.take(rows.row), False)
            rows = self._indexed[key]
        self._requests[read.value][rows] = None
        return rows

    def walk(self, value: Value) -> None:
        if isinstance(value, Table):
            return
        rows = self._rows[value] = self._merge(value)
        self._charge(len(rows.row) * prod(value.shape))
        if isinstance(value, Concat):
            starts = np.cumsum([0, *value.sizes])
            part = np.searchsorted(starts, rows.row, side="right") - 1
            order = np.argsort(part, kind="stable")
            self._shuffles[value] = np.argsort(order)
            chosen = np.split(order, np.bincount(part, minlength=len(value.sizes)).cumsum()[:-1])
            wants = [
                Rows(rows.copy[at], rows.row[at] - start, True)
                for at, start in zip(chosen, starts, strict=False)
            ]
        else:
            wants = [self._expand(value.groups, rows)[0] if isinstance(value, Reduce) else rows] * len(
                value.reads
            )
        self._asked[value] = [self.ask(read, want) for read, want in zip(value.reads, wants, strict=True)]
        for place, (read, want) in enumerate(zip(value.reads, wants, strict=True)):
            if not gathers_itself(value, place):
                self._charge(
                    len(want.row) * prod(read.value.shape) * (read.index is not None or not read.value.live)
                )

    def number_slots(self) -> np.ndarray:
        if self._keep is not None:
            return self._keep
        masked = [(entries, groups) for entries, groups in self._expanded.values() if groups.unit is not None]
        # Each copy gets one more place, in front, for the entries that are no edge.
        width = self._units + 1
        keys = [
            entries.copy * width + (groups.unit + 1) for entries, groups in masked if groups.unit is not None
        ]
        found, places = distinct(keys, self._copies * width)
        copy, unit = np.divmod(found, width)
        slot = np.where(unit > 0, np.cumsum(unit > 0) - 1, -1)
        for (_, groups), place in zip(masked, places, strict=True):
            groups.unit = slot.take(place)
        return (copy * self._units + unit - 1)[unit > 0]

    def build(self, value: Value) -> None:
        if isinstance(value, Table):
            self._built[value] = value
            return
        rows = self._rows[value]
        reads = []
        for place, (read, asked) in enumerate(zip(value.reads, self._asked[value], strict=True)):
            reads.append(self.answer(read.value, asked, gathers_itself(value, place)))
        changes: dict[str, object] = {}
        if isinstance(value, Reduce):
            changes = {"groups": self._expand(value.groups, rows)[1]}
        elif isinstance(value, Concat):
            changes = {"sizes": [len(asked.row) for asked in self._asked[value]]}
        elif isinstance(value, Features):
            changes = {"owner": rows.copy, "source": rows.row}
        built = replace(value, rows=len(rows.row), reads=reads, **changes)  # type: ignore[arg-type]
        if not value.live:
            built = Table.of(built.run([read.value.run([], Masks()) for read in reads], Masks()))
        self._built[value] = built

    def answer(self, value: Value, asked: Rows, fused: bool = False) -> Read:
        """How the slice reads the rows that were asked of a value. Constants are gathered now."""
        built = self._built[value]
        index = asked.row if isinstance(value, Table) else self._requests[value][asked]
        if value in self._shuffles:
            index = self._shuffles[value] if index is None else self._shuffles[value][index]
        if isinstance(built, Table) and index is not None and not (fused and built.data.is_contiguous()):
            return Read(Table.of(built.data.index_select(0, torch.from_numpy(index).to(built.data.device))))
        in_place = index is not None and len(index) == built.rows and (index[1:] > index[:-1]).all()
        return Read(built, None if in_place else index)

    def _merge(self, value: Value) -> Rows:
        """One list of rows that serves all that was asked of a value."""
        requests = self._requests[value]
        last = next(reversed(requests))
        if len(requests) == 1 and last.unique and (value.live or self._copies == 1):
            return last
        # All copies share the rows of a constant.
        size = max(value.rows, 1)
        keys = [rows.copy * size + rows.row if value.live else rows.row for rows in requests]
        found, places = distinct(keys, size * (self._copies if value.live else 1))
        if value.live and last.unique and len(last.row) == len(found):
            position = np.empty(len(found), dtype=np.int64)
            position[places[-1]] = np.arange(len(found))
            requests.update(
                {rows: position.take(at) for rows, at in zip(requests, places[:-1], strict=False)}
            )
            return last
        requests.update(zip(requests, places, strict=True))
        merged = Rows(*np.divmod(found, size), True)
        # Equal lists become one list, so that the reductions over them share their entries.
        for known in self._merged:
            if np.array_equal(known.row, merged.row) and np.array_equal(known.copy, merged.copy):
                return known
        self._merged.append(merged)
        return merged

    def _expand(self, groups: Groups, rows: Rows) -> tuple[Rows, Groups]:
        """The entries that feed some rows of a reduction, and their groups among those rows."""
        if (groups, rows) not in self._expanded:
            self._charge(int(groups.sizes.take(rows.row).sum()) * ENTRY_COST)
            group, entry = spread(groups.starts, rows.row)
            entry = entry if groups.ordered else groups.order.take(entry)
            copy, unit = rows.copy.take(group), None if groups.unit is None else groups.unit.take(entry)
            if unit is not None and self._find_slot is not None:
                slot = np.where(unit < 0, -1, self._find_slot(copy * self._units + np.maximum(unit, 0)))
                left = ((unit < 0) | (slot >= 0)).nonzero()[0]
                group, entry, copy, unit = group[left], entry[left], copy[left], slot[left]
            sliced = Groups(group, len(rows.row), unit, groups.device, True)
            self._expanded[groups, rows] = Rows(copy, entry, True), sliced
            self._merged.append(rows)
        return self._expanded[groups, rows]

    def _charge(self, numbers: int) -> None:
        self.cost += numbers
        if self.cost > self._limit:
            raise TooLarge(self.cost)
