"""A collection of molecules from a table with a column of SMILES strings."""

import logging
from collections.abc import Collection as Names
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gnnexplainer.tables.files import Dialect, read_table
from gnnexplainer.tables.source import Collection, Keys, Source, counting
from gnnexplainer.tables.table import Table, is_empty, positions

log = logging.getLogger(__name__)


def read_smiles(
    path: Path,
    dialect: Dialect,
    keys: Keys,
    label: str | None = None,
    skip_bad: bool = False,
    wanted: Names[str] = (),
) -> Source:
    """Atoms have an element and a charge, and bonds a type; hydrogens are implicit.

    The ids are the first column; if that is the SMILES or the label, the molecules count from 1.
    `skip_bad` leaves out what is no molecule, unless its id is `wanted`.
    """
    table = read_table(path, dialect)
    if not len(table):
        raise ValueError(f"{path} has no rows of data.")
    alike = [name for name in table.columns if "smiles" in name.casefold()]
    smiles_column = keys.smiles_column or (alike[0] if len(alike) == 1 else "smiles")
    smiles_column = table.find(smiles_column, "Name the one with the molecules with --smiles-column.")
    first = next(iter(table.columns))
    if keys.id:
        ids = table.ids(table.find(keys.id))
    elif first in (smiles_column, label and table.lookup(label)):
        ids = counting(len(table), 1)
    else:
        ids = _distinct(table, first)

    cells = table.text(smiles_column)
    atoms: list[tuple[int, str, int, str]] = []  # the molecule's row, element, charge, name
    bonds: list[tuple[int, int, int, str]] = []  # the molecule's row, two atoms, type
    for row, text in enumerate(cells.to_pylist()):
        if (molecule := _parse(text)) is not None:
            _add(molecule, row, atoms, bonds)
    rows, elements, charges, names = _transpose(atoms, 4)
    good = np.bincount(np.array(rows, dtype=int), minlength=len(table)) > 0
    problem = "is not a valid SMILES string."
    if not skip_bad or not good.any():
        table.require(good, f"{problem} Correct it, or pass --skip-bad-smiles.", cells)
    table.require(good | (positions(ids, list(wanted)) < 0), problem, cells)
    if not good.all():
        log.warning(table.complaint(~good, f"{problem} It is left out.", cells))

    bond_rows, begins, ends, types = _transpose(bonds, 4)
    columns = {"element": pa.array(elements), "charge": pa.array(charges)}
    nodes = Table(str(path), columns, table.rows[rows])
    edges = Table(str(path), {"bond": pa.array(types, pa.string())}, table.rows[bond_rows])
    kept = np.flatnonzero(good)
    of_node = np.searchsorted(kept, rows)
    graphs = Collection(table.take(kept), ids.take(kept), of_node, cells.take(kept).to_pylist())
    return Source("smiles", nodes, pa.array(names), edges, np.array([begins, ends], dtype=np.int64), graphs)


def _distinct(table: Table, name: str) -> pa.Array:
    """Nothing refers to a molecule's name, so one that is missing or repeated only gains its row's number."""
    ids = table.text(name)
    if not (unclear := is_empty(ids) | (positions(ids, ids) != np.arange(len(ids)))).any():
        return ids
    problem = f"in column {name!r} is a repeated or missing id, so '@' and the row's number are added to it."
    log.warning(table.complaint(unclear, problem, ids))
    marked = zip(ids.to_pylist(), table.rows, unclear, strict=True)
    return pa.array([f"{text}@{row}" if mark else text for text, row, mark in marked], ids.type)


def _parse(text: str) -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise ImportError("Reading SMILES needs RDKit: pip install 'gnnexplainer[chem]'") from None
    # RDKit stops at a space or a letter outside ASCII, and would give part of the molecule.
    if not text.isascii() or len(text.partition(" |")[0].split()) != 1:
        return None
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(text)


def _add(molecule: Any, row: int, atoms: list[Any], bonds: list[Any]) -> None:
    start = len(atoms)
    for number in range(molecule.GetNumAtoms()):  # Twice as fast as RDKit's iterators.
        atom = molecule.GetAtomWithIdx(number)
        element = atom.GetSymbol()
        atoms.append((row, element, atom.GetFormalCharge(), f"{element}{number}"))
    for number in range(molecule.GetNumBonds()):
        bond = molecule.GetBondWithIdx(number)
        ends = start + bond.GetBeginAtomIdx(), start + bond.GetEndAtomIdx()
        bonds.append((row, *ends, bond.GetBondType().name.lower()))


def _transpose(records: list[Any], width: int) -> list[list[Any]]:
    return [[record[field] for record in records] for field in range(width)]
