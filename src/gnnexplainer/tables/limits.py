"""The size limits of the readers."""

import psutil

MAX_CLASSES = 1000
MAX_CATEGORIES = 100  # of one text column; rarer values get no feature

# Bytes of memory that reading takes for each byte of a file.
TABLE_GROWTH = 6
COMPRESSED_GROWTH = 30
GRAPHML_GROWTH = 25


def require_memory(needed: int, what: str, remedy: str) -> None:
    """Refuse, before it starts, work that would not fit into the free memory."""
    free = psutil.virtual_memory().available
    if needed > free:
        raise MemoryError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB are free. {remedy}"
        )


def require_memory_for_file(path: object, needed: int) -> None:
    """Refuse a file that is too large to read."""
    require_memory(needed, f"Reading {path}", "Export fewer rows or columns, or use a larger machine.")
