"""Files: atomic writes, the archive format, and saved explanations."""

from gnnexplainer.storage.archive import read_archive, write_archive
from gnnexplainer.storage.atomic import StrPath, replacing
from gnnexplainer.storage.explanations import load, save

__all__ = ["StrPath", "load", "read_archive", "replacing", "save", "write_archive"]
