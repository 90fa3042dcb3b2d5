"""Graphs to try explainers on: seeded generators, and public sets read from a folder.

A node task is one `Data`, and a graph task a list of them. Each has `y`, `train_mask`, `val_mask` and
`test_mask` (of length 1 for a graph of a list) and, where the truth is known, `edge_truth` [E].
"""

from gnnexplainer.datasets.large import power_law, star
from gnnexplainer.datasets.public import NAMES, load, read_arrays
from gnnexplainer.datasets.splits import hold_out_links
from gnnexplainer.datasets.synthetic import (
    GENERATORS,
    ba_2motifs,
    ba_community,
    ba_shapes,
    tree_cycles,
    tree_grid,
)

__all__ = [
    "GENERATORS",
    "NAMES",
    "ba_2motifs",
    "ba_community",
    "ba_shapes",
    "hold_out_links",
    "load",
    "power_law",
    "read_arrays",
    "star",
    "tree_cycles",
    "tree_grid",
]
