"""One table from a file of delimited text or Parquet."""

import csv
import io
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gnnexplainer.tables.limits import COMPRESSED_GROWTH, TABLE_GROWTH, require_memory_for_file
from gnnexplainer.tables.table import Table, clean, is_empty, quote

log = logging.getLogger(__name__)

SEPARATORS = "\t;,|"  # where several fit equally well, the first
SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 5
USUAL_HEADERS = (("source", "target"), ("src", "dst"), ("from", "to"))
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Dialect:
    """What a text file cannot say of itself."""

    encoding: str = "utf-8-sig"
    header: bool = True  # without one, the columns are named 1, 2, ...
    decimal: str | None = None


def read_table(path: Path, dialect: Dialect, has_header: Callable[[Rows], bool] = lambda rows: True) -> Table:
    """The file's table. `has_header` judges the first rows of text, below any title."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name one table, or pass a TU folder as --graph.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV.")
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError(f"{path} is a pipe or a device. Save the table to a file first.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(path)
    compressed = path.suffix in (".gz", ".bz2", ".zst", ".lz4")
    require_memory_for_file(path, size * (COMPRESSED_GROWTH if compressed else TABLE_GROWTH))
    try:
        return _read_text(path, dialect, has_header)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {dialect.encoding.removesuffix('-sig')} text. Save it as UTF-8, "
            "or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (csv.Error, pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as a table: {error}") from error


def is_usual_header(cells: Sequence[str]) -> bool:
    """Whether a row begins with the usual names for an edge's ends."""
    return tuple(cell.casefold() for cell in cells[:2]) in USUAL_HEADERS


def _read_parquet(path: Path) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(path)
        require_memory_for_file(path, 16 * file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from error
    # pandas stores its index last. It holds the ids, unless it is mere unnamed row numbers.
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    names = sorted(stored.column_names, key=lambda name: name not in index)
    _require_names(path, "header", [clean(name) for name in names])
    columns = {
        clean(name): stored[name].combine_chunks()
        for name in names
        if not (name.startswith("__index_level_") and pa.types.is_integer(stored[name].type))
    }
    return Table(str(path), columns, np.arange(1, len(stored) + 1))


def _read_text(path: Path, dialect: Dialect, has_header: Callable[[Rows], bool]) -> Table:
    with io.TextIOWrapper(pa.input_stream(path), dialect.encoding, newline="") as file:
        lines = list(islice(file, SAMPLE_ROWS))
    separator = _separator(lines)
    sample = _split(lines, separator)
    if not sample:
        raise ValueError(f"{path} is empty.")

    # A title or a note above the table stops short of the table's last column.
    needed = median_low([_filled(cells) for cells in sample.values()][len(sample) // 2 :])
    start = next(row for row, cells in sample.items() if _filled(cells) >= needed)
    if len(sample[start]) == 2:  # In a list of edges, a title with a comma is as wide as the table.
        start = next((row for row in list(sample)[:MOST_TITLE_ROWS] if is_usual_header(sample[row])), start)
    if start > min(sample):
        log.warning("%s: the table starts in row %d; the text above is left out.", path, start)
    rows = [cells for row, cells in sample.items() if row >= start]
    headed = dialect.header and has_header(rows)
    widths = Counter(len(cells) for cells in rows[headed:] or rows)
    width = len(rows[0]) if len(rows[0]) in widths else widths.most_common(1)[0][0]

    table = _read_body(path, dialect.encoding, separator, width, start + headed)
    decimal = dialect.decimal or ("." if separator == "," else None)
    table = replace(table, decimal=decimal, grouped=bool(dialect.decimal))
    if headed and _filled(rows[0]) > width and len(table):
        raise ValueError(f"{table.where(0)}: {width} fields, but the header has {_filled(rows[0])}.")
    return _name_columns(table, rows[0] if headed else None, f"row {start}")


def _separator(lines: list[str]) -> str:
    """The separator that gives the most rows the same number of fields."""

    def agreement(separator: str) -> float:
        widths = Counter(len(cells) for cells in _split(lines, separator).values())
        return max((count for width, count in widths.items() if width > 1), default=0) / (widths.total() or 1)

    best = max(SEPARATORS, key=agreement)
    return " " if agreement(best) < 0.3 and agreement(" ") > 0.5 else best if agreement(best) else ","


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that hold something, by their number."""
    rows = enumerate(([clean(cell) for cell in row] for row in csv.reader(lines, delimiter=separator)), 1)
    return {row: cells for row, cells in rows if any(cells) and not (separator == " " and cells[0] == "#")}


def _filled(cells: Sequence[str]) -> int:
    """The number of fields up to the last that holds something."""
    return max(column for column, cell in enumerate(cells, 1) if cell)


def _read_body(path: Path, encoding: str, separator: str, width: int, start: int) -> Table:
    """The rows from number `start` on that are not blank, as text in columns named 1, 2, ..."""
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.number < start or not row.text.replace(separator, "").strip():
            skipped.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(column + 1) for column in range(width)]
    try:
        body = pyarrow.csv.read_csv(
            path,
            # With threads, Arrow cannot number a bad row.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=1 << 24, column_names=names, encoding=encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise ValueError(
            f"{path}, row {row.number}: {row.actual_columns} fields, but the table has {width}: "
            f"{quote(row.text)}. Fill in or delete the row, and put quotes around text with {separator!r}."
        ) from None
    rows = np.delete(np.arange(1, len(body) + len(skipped) + 1), np.array(skipped, dtype=int) - 1)
    table = Table(str(path), {name: body[name].combine_chunks() for name in names}, rows)
    if len(table) and table.columns[names[-1]][-1].as_py().endswith(("\n", "\r")):
        raise ValueError(f"{table.where(-1)}: a quote is opened and never closed.")
    return _without_blank_rows(table, rows >= start)


def _without_blank_rows(table: Table, kept: np.ndarray) -> Table:
    suspects = np.flatnonzero(is_empty(table.text("1")))
    if len(suspects):
        some = table.take(suspects)
        kept[suspects[np.all([is_empty(some.text(name)) for name in some.columns], axis=0)]] = False
    first = int(kept.argmax()) if kept.any() else len(kept)
    if kept[first:].all():  # The usual case needs no copy.
        columns = {name: cells[first:] for name, cells in table.columns.items()}
        return replace(table, columns=columns, rows=table.rows[first:])
    return table.take(np.flatnonzero(kept))


def _name_columns(table: Table, header: Sequence[str] | None, place: str) -> Table:
    """Give the columns their names, and drop those that have neither a name nor a value."""
    given = dict(zip(table.columns, header or (), strict=False))
    kept = [name for name in table.columns if given.get(name) or not is_empty(table.text(name)).all()]
    names = kept if header is None else [given.get(name, "") for name in kept]
    if "" in names[1:]:  # pandas and R leave the first column unnamed.
        raise ValueError(
            f"{table.origin}, {place}: column {kept[names.index('', 1)]} has values but no name. "
            "Name it in the header, or pass --no-header if there is none."
        )
    _require_names(table.origin, place, names)
    return replace(table, columns={new: table.columns[old] for new, old in zip(names, kept, strict=True)})


def _require_names(path: object, place: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(
                f"{path}, {place}: {count} columns are named {quote(name)}. Rename them, "
                "or pass --no-header if that row is no header: the columns are then named 1, 2, ..."
            )
