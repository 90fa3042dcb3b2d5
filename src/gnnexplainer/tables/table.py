"""Named columns that know which file and row each cell came from."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are text, as typed, or whatever type a binary format gave them."""

    origin: str  # the file
    columns: Mapping[str, pa.Array]
    rows: np.ndarray  # each row's number in the file
    unit: str = "row"
    decimal: str | None = "."  # the decimal mark; None where a comma may be one
    grouped: bool = False  # whether the other mark separates thousands

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, row: int) -> str:
        """A row's place in words, to begin a message with."""
        return f"{self.origin}, {self.unit} {self.rows[row]}"

    def lookup(self, name: str) -> str | None:
        """The column of that name, in any letter case if that leaves one."""
        name = clean(name)
        if name in self.columns:
            return name
        alike = [other for other in self.columns if other.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, remedy: str = "") -> str:
        """As `lookup`, for a column that must be there."""
        if (found := self.lookup(name)) is None:
            options = list(self.columns)
            message = f"{self.origin} has no column {name!r}. {suggest(name, options)}Its columns are"
            raise ValueError(f"{message} {listing(options)}. {remedy}".strip())
        return found

    def text(self, name: str) -> pa.Array:
        """A column as text, each cell as `clean` gives it. A missing cell is ""."""
        try:
            cells = self.columns[name].cast(pa.large_string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise ValueError(
                f"{self.origin}: column {name!r} holds {self.columns[name].type}, not one number or text "
                "in each cell. Split it into columns, or pass it to --ignore."
            ) from None
        cells = pc.utf8_trim_whitespace(cells.fill_null(""))
        return cells if pc.all(pc.string_is_ascii(cells)).as_py() else pc.utf8_normalize(cells, "NFC")

    def ids(self, name: str) -> pa.Array:
        """A column that must name each row once."""
        ids = self.text(name)
        self.require(~is_empty(ids), f"the id in column {name!r} is missing.")
        codes = pc.dictionary_encode(ids).indices.to_numpy()
        if len(repeats := np.flatnonzero(codes != np.arange(len(codes)))):
            row = repeats[0]
            raise ValueError(
                f"{self.where(row)}: the id {ids[row].as_py()!r} in column {name!r} repeats {self.unit} "
                f"{self.rows[codes[row]]}. Give each row its own id, or name another column with --id."
            )
        return ids

    def require(self, good: np.ndarray, problem: str, cells: pa.Array | None = None) -> None:
        """Raise at the first row that is not `good`. With `cells`, its cell's text leads the `problem`."""
        if not good.all():
            raise ValueError(self.complaint(~good, problem, cells))

    def complaint(self, bad: np.ndarray, problem: str, cells: pa.Array | None = None) -> str:
        """A message on the first of the `bad` rows that counts the others."""
        row, others = int(bad.argmax()), int(bad.sum()) - 1
        value = "" if cells is None else f"{quote(str(cells[row].as_py()))} "
        more = f" (and {others:,} more)" if others else ""
        return f"{self.where(row)}{more}: {value}{problem}"

    def without(self, names: Iterable[str | None]) -> "Table":
        """The table less some columns."""
        dropped = set(names)
        return replace(self, columns={k: cells for k, cells in self.columns.items() if k not in dropped})

    def take(self, rows: np.ndarray) -> "Table":
        """The table of some rows."""
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])


def numbered(origin: object, unit: str, count: int, columns: Mapping[str, object], start: int = 1) -> Table:
    """A table of lists or NumPy arrays whose rows count from `start`."""
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    return Table(str(origin), arrays, np.arange(start, start + count), unit)


def clean(text: str) -> str:
    """Text without the spaces around it, and with its accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def is_empty(cells: pa.Array) -> np.ndarray:
    """Which cells of a text column are ""."""
    return pc.binary_length(cells).to_numpy() == 0


def positions(cells: pa.Array | Sequence[str], known: pa.Array | Sequence[str]) -> np.ndarray:
    """Where each text stands in `known`, or -1."""
    cells, known = (pa.array(texts, pa.large_string()) for texts in (cells, known))
    return pc.index_in(cells, value_set=known).fill_null(-1).to_numpy().astype(np.int64)


def quote(text: str) -> str:
    """A user's text for a message: short, and without control characters."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listing(names: Sequence[str]) -> str:
    """Some names for a message: the first few and the last."""
    if len(names) > 12:
        return f"{listing(names[:8])}, ... {quote(names[-1])}"
    return ", ".join(map(quote, names)) or "none"


def suggest(name: str, options: Sequence[str]) -> str:
    """A sentence that offers the closest of `options`, if one is close."""
    return "".join(f"Did you mean {quote(near)}? " for near in difflib.get_close_matches(name, options, 1))
