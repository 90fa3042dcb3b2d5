"""Molecules, through the optional RDKit."""

import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

Colour = tuple[float, float, float]

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


def parse(smiles: str, atoms: int, ends: np.ndarray) -> Any:
    """The molecule with 2D coordinates; None, with a warning, if the graph cannot be drawn as one."""
    if find_spec("rdkit") is None:
        warnings.warn("Molecules are drawn as plain graphs without RDKit: pip install rdkit", stacklevel=1)
        return None
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdDepictor

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    if molecule is not None and molecule.GetNumAtoms() < atoms:
        molecule = Chem.AddHs(molecule)
    if (
        molecule is None
        or molecule.GetNumAtoms() != atoms
        or not (Chem.GetAdjacencyMatrix(molecule) + np.eye(atoms))[tuple(ends)].all()
    ):
        warnings.warn(
            "A graph's `smiles` does not match its nodes and edges, so it is drawn as a plain graph. "
            "The atoms must be in the order of the nodes.",
            stacklevel=1,
        )
        return None
    Chem.Kekulize(molecule)
    rdDepictor.Compute2DCoords(molecule)
    return molecule


def positions(molecule: Any) -> np.ndarray:
    """The atoms' places [n, 2], with bonds of length about 1."""
    return molecule.GetConformer().GetPositions()[:, :2] / 1.5


def symbols(molecule: Any) -> list[str]:
    """Each atom as a chemist labels it, such as "NH₂" or "O⁻"; a carbon in a chain has no label."""
    labels = []
    for atom in molecule.GetAtoms():
        hydrogens, charge = atom.GetTotalNumHs(), atom.GetFormalCharge()
        label = atom.GetSymbol() + {0: "", 1: "H"}.get(hydrogens, f"H{hydrogens}").translate(_LOWERED)
        label += {0: "", 1: "+", -1: "-"}.get(charge, f"{charge:+}"[::-1]).translate(_RAISED)
        labels.append("" if atom.GetSymbol() == "C" and atom.GetDegree() and not charge else label)
    return labels


def bonds(molecule: Any) -> list[tuple[int, int, int]]:
    """Each bond's two atoms, and its order: 1, 2 or 3."""
    return [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(np.clip(bond.GetBondTypeAsDouble(), 1, 3)))
        for bond in molecule.GetBonds()
    ]


def png(
    molecule: Any, colours: Mapping[tuple[int, int], Colour], pixels: tuple[int, int]
) -> tuple[bytes, np.ndarray]:
    """The structural formula over bonds in `colours`, and each atom's pixel [n, 2]. Later colours win."""
    from rdkit.Chem.Draw import rdMolDraw2D

    drawer = rdMolDraw2D.MolDraw2DCairo(*pixels)
    options = drawer.drawOptions()
    options.useBWAtomPalette()  # Red oxygen would vanish on a highlight.
    options.fixedBondLength = min(pixels) / 9
    options.maxFontSize, options.bondLineWidth, options.scaleBondWidth = -1, 2, True
    options.highlightBondWidthMultiplier = 12
    numbered = {
        molecule.GetBondBetweenAtoms(u, v).GetIdx(): colour for (u, v), colour in colours.items() if u != v
    }
    atoms = {atom: colour for pair, colour in colours.items() for atom in pair}
    drawer.DrawMolecule(
        molecule,
        highlightAtoms=list(atoms),
        highlightAtomColors=atoms,
        highlightBonds=list(numbered),
        highlightBondColors=numbered,
    )
    drawer.FinishDrawing()
    points = [drawer.GetDrawCoords(atom) for atom in range(molecule.GetNumAtoms())]
    return drawer.GetDrawingText(), np.array([(point.x, point.y) for point in points])
