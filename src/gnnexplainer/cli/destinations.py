"""Checks, before any long work, that the results can be written and will replace nothing of the user's."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

SAVED = "explanations.gx"
REPORT = "report.html"
TABLES = ("targets.csv", "edges.csv", "features.csv")


def check_model_path(path: Path) -> None:
    """A model replaces only an earlier model."""
    from gnnexplainer.trained import load_model

    if path.is_dir():
        raise ValueError(f"--out {path} is a folder. Name the model's file, such as {path / 'my.model'}.")
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            load_model(path)
        except ValueError:
            raise ValueError(
                f"--out {path} exists and is no model that this release reads. Choose another name."
            ) from None
    _check_writable(path.parent)


def check_results_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Results replace only earlier results, and never a file that is being read."""
    _check_writable(folder)
    for path in (folder / name for name in (SAVED, REPORT, *TABLES)):
        if path.exists() and (_is_among(path, inputs) or not (folder / SAVED).exists()):
            raise ValueError(f"--out {folder} would replace your file {path}. Choose another folder.")


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is a file, but --out needs it to be a folder. Choose another name.")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"The folder {nearest} cannot be written to. Choose another with --out.")
