"""The one file format: a ZIP archive of `header.json` and an `.npy` file for each named array."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array, write_array

from gnnexplainer.storage.atomic import StrPath, replacing

FORMAT = "gnnexplainer"
HEADER = "header.json"

# What zipfile, json and NumPy raise on bad bytes, and what a wrong field raises in a reader.
_BAD_BYTES = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError)
_BAD_FIELDS = (LookupError, TypeError, ValueError)


def write_archive(
    path: StrPath, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write `header` (JSON values) and `arrays` (no objects) atomically, as `version` of a `kind` of file."""
    envelope = {"format": FORMAT, "kind": kind, "version": version, "arrays": [*arrays], "content": header}
    with replacing(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(HEADER, "w", force_zip64=True) as entry:
            entry.write(json.dumps(envelope, default=lambda number: number.tolist()).encode())
        for name, array in arrays.items():
            # Compression is slow, and pays only on arrays that are mostly zeros.
            archive.compression = ZIP_DEFLATED if np.count_nonzero(array) < array.size / 4 else ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                write_array(entry, array, allow_pickle=False)


def read_archive(path: StrPath, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays of a `kind` of file, up to `version`. Reading never runs code.

    Raises a ValueError that says whether the file is damaged, something else, or newer.
    """
    foreign = ValueError(f"{path} is not a gnnexplainer {kind} file. Check the path.")
    with Path(path).expanduser().open("rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise foreign
        with reporting_damage(path):
            archive = ZipFile(file)
            envelope = json.loads(archive.read(HEADER)) if HEADER in archive.namelist() else None
        if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
            raise foreign
        with reporting_damage(path):
            found, newer, header = envelope["kind"], envelope["version"] > version, envelope["content"]
        if found != kind:
            raise ValueError(f"{path} is a gnnexplainer {found} file, but the {kind} file is needed here.")
        if newer:
            raise ValueError(
                f"{path} has format version {envelope['version']}, newer than the version {version} "
                "that this release reads. Upgrade gnnexplainer."
            )
        with reporting_damage(path):
            return header, {name: _read_entry(archive, f"{name}.npy") for name in envelope["arrays"]}


@contextmanager
def reporting_damage(path: StrPath) -> Iterator[None]:
    """Turn the errors of reading a file, or of using what it holds, into one clear ValueError."""
    try:
        yield
    except _BAD_BYTES + _BAD_FIELDS as error:
        raise ValueError(
            f"{path} is truncated or damaged ({type(error).__name__}: {error}). Copy or save it again."
        ) from error


def _read_entry(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as entry:
        array = read_array(entry, allow_pickle=False)
        if entry.read(1):  # The checksum is only compared at the end of the entry.
            raise BadZipFile(f"{name} is longer than its shape")
    return array
