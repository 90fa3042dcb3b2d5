"""Numbers from a column's cells. A spelling that could mean two things is an error, never a guess."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnexplainer.tables.table import Table

MISSING = r"(?i)^(|-|\?|na|n/a|nan|null|none|<na>|\\n|#[a-z/0]+[!?]?)$"  # the last: a spreadsheet's errors
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
NEARLY_A_NUMBER = r"^[-+\x{2212}(]?\p{Sc}?\s?[.,]?\p{Nd}[\p{Nd}.,'\p{Zs}]*([eE][-+]?\d+)?[-)%\p{Sc}]?$"
THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}([{group}'\p{{Zs}}]\d{{3}})+([{decimal}]\d*)?$"
LARGEST = float(np.finfo(np.float32).max)


def holds_numbers(table: Table, name: str) -> bool:
    """Whether at least half of a column's values look like numbers, so that any other is a mistake."""
    if _plain_numbers(table.columns[name]) is not None:
        return True
    cells = table.text(name)
    numbers, present = _matches(cells, NEARLY_A_NUMBER).sum(), (~_matches(cells, MISSING)).sum()
    return bool(numbers and 2 * numbers >= present)


def read_numbers(table: Table, name: str, remedy: str) -> np.ndarray:
    """A column as float64, NaN where a value is missing. `remedy` ends the error for a cell of text."""
    commas_are_decimal = table.decimal == "," and not _is_typed(table.columns[name])
    values = None if commas_are_decimal else _plain_numbers(table.columns[name])
    if values is None:
        cells = table.text(name)
        missing = _matches(cells, MISSING)
        plain = _with_points(table, name, pc.replace_substring(cells, "\N{MINUS SIGN}", "-"))
        good = missing | _matches(plain, NUMBER)
        if not good.all():
            if _matches(cells[int(good.argmin()) :][:1], r"^[-+]?[\d.,'\p{Zs}]+$").all():
                remedy = f"If it has a decimal comma or groups of thousands, pass --decimal. {remedy}"
            table.require(good, f"in column {name!r} is not a number. {remedy}", cells)
        values = _plain_numbers(pc.if_else(missing, "nan", plain))
    assert values is not None
    table.require(~(np.abs(values) > LARGEST), f"the number in column {name!r} is infinite or too large.")
    if table.decimal is None:
        _refuse_doubtful_points(table, name, values)
    return values


def _with_points(table: Table, name: str, cells: pa.Array) -> pa.Array:
    """The cells with a decimal point and no groups of thousands, as far as their spelling is certain."""
    decimal = table.decimal
    if decimal is None:
        certain = _matches(cells, ",") & ~_matches(cells, THOUSANDS.format(group=",", decimal="."))
        decimal = "," if certain.any() else "."
    group = "." if decimal == "," else ","
    if table.grouped:
        grouped = _matches(cells, THOUSANDS.format(group=group, decimal=decimal))
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, rf"[{group}'\p{{Zs}}]", ""), cells)
    if decimal == ".":
        return cells
    problem = f"in column {name!r} has a point, but the decimal mark is a comma."
    remedy = "Use one mark throughout, or pass --decimal , if points separate thousands."
    table.require(~_matches(cells, r"\d\.\d"), f"{problem} {remedy}", cells)
    return pc.replace_substring(cells, ",", ".")


def _refuse_doubtful_points(table: Table, name: str, values: np.ndarray) -> None:
    """Beside 950, and with no 0.5 or 1.25 to settle it, 1.200 may well be twelve hundred."""
    broken = values[values % 1 > 0]
    if len(broken) and (np.abs(broken) > 1).all() and (broken.round(3) == broken).all():
        cells = table.text(name)
        pointed = _matches(cells, r"\.")
        if not pointed.all() and (pointed == _matches(cells, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")).all():
            problem = f"in column {name!r} has a point that may mark decimals or thousands."
            table.require(~pointed, f"{problem} Pass --decimal . or --decimal , to say which.", cells)


def _is_typed(cells: pa.Array) -> bool:
    return not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _plain_numbers(cells: pa.Array) -> np.ndarray | None:
    if pa.types.is_boolean(cells.type):  # A category, as it is when written as text.
        return None
    try:
        # Arrow is slow to fail, so a few cells go first.
        cells[:100].cast(pa.float64(), safe=False)
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)
