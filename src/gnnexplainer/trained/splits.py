"""Which examples are for training, for choosing the best step, and for the held-out score."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gnnexplainer.tables.table import Table, positions

HELD_OUT = 0.15  # the share for each of validation and test
FEWEST_EXAMPLES = 3
PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2, "": -1}


class Split(NamedTuple):
    """The examples' numbers, sorted."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def random_split(known: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Split:
    """Split the `known` examples so that each part has its share of every group, such as a class."""
    if len(known) < FEWEST_EXAMPLES:
        raise ValueError(f"There are {len(known)} labelled examples, but training needs {FEWEST_EXAMPLES}.")
    shuffled = rng.permutation(known)
    ordered = shuffled[np.argsort(groups[shuffled], kind="stable")]
    count = max(1, round(HELD_OUT * len(known)))
    held = ((np.arange(2 * count) + 0.5) * len(known) / (2 * count)).astype(int)
    return Split(np.sort(np.delete(ordered, held)), np.sort(ordered[held[::2]]), np.sort(ordered[held[1::2]]))


def given_split(
    table: Table, column: str, known: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Split:
    """The split in a column. Without validation rows, some of the training rows serve."""
    column = table.find(column)
    cells = table.text(column)
    codes = positions(pc.utf8_lower(cells), list(PARTS))
    table.require(codes >= 0, f"in column {column!r} is not train, val or test.", cells)
    parts = np.array(list(PARTS.values()))[codes]
    train, validation, test = (known[parts[known] == part] for part in range(3))
    if not len(train) or not len(test):
        raise ValueError(f"{table.origin}: column {column!r} needs labelled rows for both train and test.")
    if not len(validation):
        validation = random_split(train, groups, rng).validation
        train = np.setdiff1d(train, validation)
    return Split(train, validation, test)
