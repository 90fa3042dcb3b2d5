"""How one column becomes numbers: as it is, or as categories."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnexplainer.tables.cells import holds_numbers, read_numbers
from gnnexplainer.tables.limits import MAX_CATEGORIES, MAX_CLASSES, require_memory
from gnnexplainer.tables.table import Table, is_empty, listing, positions

log = logging.getLogger(__name__)

MOST_NUMBERED_CLASSES = 20  # a label with more different numbers is a quantity
FEWEST_NAMES = 10  # this many rows of text that never repeats are names, not categories
NOT_A_FEATURE = "Correct it, or name the column after --categorical or --ignore."
NOT_A_QUANTITY = "Correct it, or pass --classes if the labels are classes."


@dataclass(frozen=True)
class Feature:
    """A column of numbers, or with `categories` one 0/1 feature for each."""

    column: str
    categories: Sequence[str] | None = None
    complete: bool = True  # False if rare categories were left out
    fill: float = 0.0  # what stands in for a missing number, if that is allowed

    @property
    def names(self) -> list[str]:
        """The names of the features that the column gives."""
        return [self.column] if self.categories is None else [f"{self.column}={c}" for c in self.categories]

    def write(self, table: Table, out: np.ndarray, fill_missing: bool) -> None:
        """Encode the column into `out` [len(names), rows], which is all zeros."""
        name = table.find(self.column, "The model was trained with that column.")
        if self.categories is None:
            values = read_numbers(table, name, "Correct it: the model takes numbers there.")
            missing = np.isnan(values)
            out[0] = np.where(missing, self.fill, values)
        else:
            cells = table.text(name)
            codes, missing = _codes(cells, self.categories), is_empty(cells)
            out[codes[codes >= 0], np.flatnonzero(codes >= 0)] = 1
            if self.complete and (new := (codes < 0) & ~missing).any():
                problem = f"in column {name!r} is new to the model, and counts as none of the categories."
                log.warning(table.complaint(new, problem, cells))
        if not fill_missing:
            remedy = "Fill it in, or pass --fill-missing to use the column's mean, or no category."
            table.require(~missing, f"the value in column {name!r} is missing. {remedy}")


@dataclass(frozen=True)
class Label:
    """The column to predict: one of `classes`, or without them a quantity."""

    column: str
    classes: Sequence[str] | None

    def read(self, table: Table) -> np.ndarray:
        """Each row's quantity or class number: NaN where it is missing, -1 for a class that is new."""
        name = table.find(self.column)
        if self.classes is None:
            return read_numbers(table, name, NOT_A_QUANTITY)
        cells = _class_names(table, name)
        return np.where(is_empty(cells), np.nan, _codes(cells, self.classes))


def fit_feature(table: Table, name: str, categorical: bool) -> Feature | None:
    """How to encode a column, or None if nothing could be learnt from it."""
    if not categorical and holds_numbers(table, name):
        values = read_numbers(table, name, NOT_A_FEATURE)
        if not np.isnan(values).all():
            return Feature(name, fill=float(np.nanmean(values)))
    categories, counts = _count(table.text(name))
    if not len(categories) or (not categorical and len(categories) >= FEWEST_NAMES and counts.max() == 1):
        reason = "no text occurs twice" if len(categories) else "all its values are missing"
        log.warning("%s: column %r is left out: %s.", table.origin, name, reason)
        return None
    complete = len(categories) <= MAX_CATEGORIES
    if not complete:
        common = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
        log.warning(
            f"{table.origin}: column {name!r} has {len(categories):,} different values; "
            f"only the {MAX_CATEGORIES} most common become features."
        )
        categories = categories.take(common)
    names = _in_order(categories.to_pylist())
    if twins := _twins(names):
        log.warning("%s: %s in column %r are different categories.", table.origin, listing(twins), name)
    return Feature(name, names, complete)


def fit_label(table: Table, name: str, regression: bool | None) -> Label:
    """Unless `regression` says otherwise, text and a few whole numbers are classes."""
    if regression is None and holds_numbers(table, name):
        values = read_numbers(table, name, NOT_A_QUANTITY)
        values = np.unique(values[~np.isnan(values)])
        regression = len(values) > MOST_NUMBERED_CLASSES or bool((values % 1).any())
    if regression:
        return Label(name, None)
    cells = _class_names(table, name)
    classes, _ = _count(cells)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(
            f"{table.origin}: the label {name!r} has {len(classes):,} different values, "
            f"but 2 to {MAX_CLASSES:,} classes are needed. Check --label."
        )
    names = _in_order(classes.to_pylist())
    if twins := _twins(names):
        rarer = min((positions(cells, [twin]) == 0 for twin in twins), key=np.count_nonzero)
        problem = f"in column {name!r} is one of several spellings of a class: {listing(twins)}. Use one."
        table.require(~rarer, problem, cells)
    return Label(name, names)


def encode(table: Table, features: Sequence[Feature], fill_missing: bool) -> np.ndarray:
    """The features [rows, d] as float32."""
    widths = [len(feature.names) for feature in features]
    what = f"Encoding {sum(widths):,} features for the {len(table):,} rows of {table.origin}"
    require_memory(8 * sum(widths) * len(table), what, "Leave out some columns with --ignore.")
    out = np.zeros((sum(widths), len(table)), dtype=np.float32)
    for feature, part in zip(features, np.split(out, np.cumsum(widths, dtype=int)), strict=False):
        feature.write(table, part, fill_missing)
    return np.ascontiguousarray(out.T)


def _class_names(table: Table, name: str) -> pa.Array:
    """The labels as text, with one spelling for each number: 1.0 is 1, and among numbers NaN is missing."""
    if holds_numbers(table, name):
        try:
            values = read_numbers(table, name, "")
        except ValueError:  # Classes such as 1, 2 and 3+.
            return table.text(name)
        cells = table.text(name)
        plain = pc.match_substring_regex(cells, r"^\d+$")  # A code such as 007 stays as it is.
        return pc.if_else(plain, cells, pa.array(values, from_pandas=True).cast(cells.type).fill_null(""))
    return table.text(name)


def _count(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The different texts, sorted, and how often each occurs."""
    counted = pc.value_counts(cells.filter(~is_empty(cells)))
    counted = counted.take(pc.sort_indices(counted.field("values")))
    return counted.field("values"), counted.field("counts").to_numpy()


def _codes(cells: pa.Array, known: Sequence[str]) -> np.ndarray:
    """Each cell's place in `known`, in another letter case if need be, or -1."""
    codes = positions(cells, known)
    if (codes < 0).any():
        codes = np.where(codes < 0, positions(pc.utf8_lower(cells), [k.lower() for k in known]), codes)
    return codes


def _in_order(names: list[str]) -> list[str]:
    whole = all(name.removeprefix("-").isdecimal() for name in names)
    return sorted(names, key=int) if whole else sorted(names)


def _twins(names: Sequence[str]) -> list[str]:
    """The first few names that differ in letter case, letter width or a final full stop alone."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(name)
    return next((group for group in groups.values() if len(group) > 1), [])
