"""Measurements as cells of tables, and the tables as Markdown and JSON."""

import json
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch

from gnnexplainer.storage.atomic import replacing


@dataclass(frozen=True)
class Cell:
    """One figure, measured once or for each of several seeds."""

    table: str
    row: str
    column: str
    values: Sequence[float]

    def __str__(self) -> str:
        mean = fmean(self.values)
        counted = all(isinstance(value, int) for value in self.values)
        digits = 0 if counted or abs(mean) >= 100 else 3 if abs(mean) <= 1 else 2 if abs(mean) < 10 else 1
        spread = f" ± {stdev(self.values):,.{digits}f}" if len(self.values) > 1 else ""
        return f"{mean:,.{digits}f}{spread}"


def row_of(table: str, row: str, figures: Mapping[str, float | None]) -> Iterator[Cell]:
    """The cells of one row, without those that were not measured."""
    return (Cell(table, row, column, [value]) for column, value in figures.items() if value is not None)


def markdown(cells: Iterable[Cell]) -> str:
    """The tables, each cell as its mean and standard deviation. A later cell replaces one in its place."""
    tables: dict[str, dict[str, dict[str, str]]] = {}
    for cell in cells:
        tables.setdefault(cell.table, {}).setdefault(cell.row, {})[cell.column] = str(cell)
    return "\n\n".join(f"**{title}**\n\n{_grid(rows)}" for title, rows in tables.items())


def machine(device: str) -> dict[str, Any]:
    """What the figures were measured with."""
    return {
        "device": torch.cuda.get_device_name(device) if device.startswith("cuda") else platform.machine(),
        "threads": torch.get_num_threads(),
        "python": platform.python_version(),
        **{package: version(package) for package in ("torch", "torch-geometric", "gnnexplainer")},
    }


def write(path: Path, cells: Iterable[Cell], about: Mapping[str, Any]) -> None:
    """Writes the cells as JSON, each with its values, their mean and their standard deviation."""
    rows = [
        asdict(cell) | {"mean": fmean(cell.values), "std": stdev(cell.values) if cell.values[1:] else None}
        for cell in cells
    ]
    with replacing(path) as file:
        file.write(json.dumps({"about": about, "cells": rows}, indent=1).encode())


def read(path: Path) -> list[Cell]:
    """The cells of a file that `write` made."""
    try:
        rows = json.loads(path.read_bytes())["cells"]
        cells = [Cell(row["table"], row["row"], row["column"], row["values"]) for row in rows]
        markdown(cells)  # fails on values that are not numbers
        return cells
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} holds no results of gnnexplainer benchmark. Name another file.") from error


def _grid(rows: Mapping[str, Mapping[str, str]]) -> str:
    # The fullest row sets the order of the columns.
    columns = list(
        dict.fromkeys(column for row in sorted(rows.values(), key=len, reverse=True) for column in row)
    )
    lines = [
        ["", *columns],
        *([name, *(row.get(column, "") for column in columns)] for name, row in rows.items()),
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
