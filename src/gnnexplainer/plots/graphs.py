"""Pictures of subgraphs: one explanation, many, several methods side by side, and prototypes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnnexplainer.drawing import style
from gnnexplainer.drawing.scene import SURROUNDINGS, Scene, prototype_scene, scenes
from gnnexplainer.explanation import Explanation
from gnnexplainer.plots.canvas import caption, figure_of, panels
from gnnexplainer.plots.key import add_key
from gnnexplainer.plots.painting import paint

if TYPE_CHECKING:
    from gnnexplainer.motifs import Prototype

ALONE, PANEL, SMALL = (5.6, 4.2), (3.3, 3.0), (2.8, 2.3)  # inches
SCORE, SUPPORT = "edge score", "share of members"

Panel = tuple[Scene, str, str]  # with its title and subtitle


def explanation(
    e: Explanation, ax: Axes | None = None, *, surroundings: int = SURROUNDINGS, key: bool = True
) -> Figure:
    """Draw one explanation: thick edges coloured by score from 0 to 1, and the target ringed.

    Args:
        e: The explanation. A graph with a `smiles` string is drawn as a molecule.
        ax: The axes to draw on; by default those of a new figure.
        surroundings: How many other edges to draw, faded. A hub says how many of its own are left out.
        key: Whether to add the colour bar and the legend.
    """
    if not isinstance(e, Explanation):
        raise TypeError("This draws one explanation, such as found[0]. For several, use plots.grid(found).")
    return _draw(panels(ax, 1, 1, ALONE), [_panel(e, surroundings)], SCORE, key)


def grid(
    explanations: Sequence[Explanation],
    axes: Any = None,
    *,
    columns: int = 4,
    surroundings: int = SURROUNDINGS // 2,
    key: bool = True,
) -> Figure:
    """Draw up to 100 explanations, one a panel, on `axes` (any array of them) or in `columns`."""
    axes = panels(axes, len(explanations), columns, PANEL)
    return _draw(axes, [_panel(e, surroundings) for e in explanations], SCORE, key)


def compare(
    explanations: Mapping[str, Any] | Sequence[Any],
    axes: Any = None,
    *,
    surroundings: int = SURROUNDINGS // 2,
    key: bool = True,
) -> Figure:
    """Draw several explanations of the same targets side by side, with the nodes in the same places.

    Args:
        explanations: A column for each item, which is an `Explanation`, or `Explanations` for a row
            per target. A dict's keys name the columns; otherwise the methods do.
    """
    items = explanations.values() if isinstance(explanations, Mapping) else explanations
    columns = [[item] if isinstance(item, Explanation) else list(item) for item in items]
    if len({tuple(e.target for e in column) for column in columns}) > 1:
        raise ValueError(
            "compare needs explanations of the same targets in the same order. "
            "For different targets, use plots.grid."
        )
    axes = panels(axes, sum(map(len, columns)), len(columns), PANEL)
    names = (
        list(explanations) if isinstance(explanations, Mapping) else [column[0].method for column in columns]
    )
    drawn = [
        (scene, f"{style.shorten(str(name))}\n{style.headline(e)}", style.verdict(e))
        for row in zip(*columns, strict=True)
        for name, e, scene in zip(names, row, scenes(row, surroundings), strict=True)
    ]
    return _draw(axes, drawn, SCORE, key)


def prototype(p: "Prototype", ax: Axes | None = None, *, key: bool = True) -> Figure:
    """Draw one prototype, each edge coloured by the share of the members that have it."""
    return prototypes([p], panels(ax, 1, 1, PANEL), key=key)


def prototypes(
    found: Sequence["Prototype"], axes: Any = None, *, columns: int = 4, key: bool = True
) -> Figure:
    """Draw up to 100 prototypes, one a panel, on `axes` (any array of them) or in `columns`."""
    axes = panels(axes, len(found), columns, SMALL)
    drawn = [
        (prototype_scene(p), style.shorten(p.title[0].upper() + p.title[1:], 60), style.occurrence(p))
        for p in found
    ]
    return _draw(axes, drawn, SUPPORT, key)


def _panel(e: Explanation, surroundings: int) -> Panel:
    return scenes([e], surroundings)[0], style.headline(e), style.verdict(e)


def _draw(axes: Sequence[Axes], drawn: Sequence[Panel], scale: str, key: bool) -> Figure:
    for ax, (scene, title, subtitle) in zip(axes, drawn, strict=True):
        paint(ax, scene)
        caption(ax, title, subtitle)
    if key:
        add_key(axes, [scene for scene, _, _ in drawn], scale)
    return figure_of(axes[0])
