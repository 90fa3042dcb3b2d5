"""Axes to draw on, and users' text on them."""

from collections.abc import Sequence
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from gnnexplainer.drawing.style import INK, MUTED, shorten

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # "$x$" is a name, not a formula
MOST_PANELS = 100


def panels(axes: Any, count: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    """`count` of the user's `axes`, or of a new figure's in `columns`, each of about `size` inches."""
    if count == 0:
        raise ValueError("There is nothing to draw: the list is empty.")
    if axes is not None:
        given = list(np.ravel(axes))
        if len(given) < count:
            raise ValueError(f"This picture has {count} panels, but only {len(given)} axes were given.")
        return given[:count]
    if count > MOST_PANELS:
        raise ValueError(
            f"{count:,} panels would be unreadable; the limit is {MOST_PANELS}. "
            "Draw a slice such as found[:8], or see all with found.report(path)."
        )
    if columns < 1:
        raise ValueError(f"columns must be at least 1, not {columns}.")
    return subplots(plt.figure(), count, columns, size)


def subplots(figure: Figure, count: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    """Size an empty figure for `count` panels and a key, and add the panels' axes."""
    columns = min(columns, count)
    rows = -(-count // columns)
    width, height = size[0] * columns + 0.8, size[1] * rows + 0.4
    figure.set_size_inches(width, height)
    # About where the layout engine will put the axes: marks and text are sized before it runs.
    figure.subplots_adjust(0.1 / width, 0.4 / height, 1 - 0.7 / width, 1 - 0.5 / height, 0.03, 0.5 / size[1])
    figure.set_layout_engine("constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also of axes in a subfigure."""
    return cast(Figure, ax.figure.figure)


def caption(ax: Axes, title: str, subtitle: str = "") -> None:
    """A title with a quieter line below it, both smaller on narrow axes."""
    size = float(
        np.clip(extent(ax)[0] / (0.56 * max(*map(len, title.splitlines()), 0.85 * len(subtitle), 1)), 6, 11)
    )
    ax.set_title(title, fontsize=size, color=INK, pad=size + 7 if subtitle else 6, **LITERAL)
    style = {"ha": "center", "va": "bottom", "fontsize": 0.85 * size, "color": MUTED, **LITERAL}
    ax.annotate(subtitle, (0.5, 1), (0, 3), xycoords="axes fraction", textcoords="offset points", **style)


def legend(owner: Any, entries: Sequence[tuple[Any, str]], **options: Any) -> Legend:
    """A legend of (handle, name) entries on axes or a figure."""
    made = owner.legend(
        [handle for handle, _ in entries], [" "] * len(entries), frameon=False, fontsize=8, **options
    )
    for text, (_, name) in zip(made.get_texts(), entries, strict=True):
        text.set(text=shorten(name, 48), **LITERAL)  # Set late, as some releases drop "_name".
    return made


def extent(ax: Axes) -> np.ndarray:
    """The axes' width and height in points."""
    return np.array([ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
