"""The key to painted scenes: one colour bar, and one legend of the marks that occur."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from gnnexplainer.drawing.scene import Scene
from gnnexplainer.drawing.style import INK, MUTED
from gnnexplainer.plots.canvas import extent, figure_of, legend
from gnnexplainer.plots.painting import DASHES, LINK, SCORES, look

BAR_LENGTH, ENTRY_WIDTH = 130, 80  # points


def add_key(axes: Sequence[Axes], scenes: Sequence[Scene], scale: str) -> None:
    """Add the key beside and below the axes. The bar, named `scale`, always runs from 0 to 1."""
    figure = figure_of(axes[0])
    height = sum(extent(ax)[1] for ax in axes if ax.bbox.x0 == axes[0].bbox.x0)
    colours = ScalarMappable(Normalize(0, 1), SCORES)
    bar = figure.colorbar(colours, ax=axes, shrink=min(0.6, BAR_LENGTH / height), aspect=16, pad=0.01)
    bar.set_ticks([0, 0.5, 1], labels=["0", "0.5", "1"], fontsize=7, color=MUTED)
    bar.set_label(scale, fontsize=8, color=MUTED)
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)

    entries = _entries(scenes)
    if entries and len(axes) == 1:
        columns = max(1, int(extent(axes[0])[0] / ENTRY_WIDTH))
        legend(axes[0], entries, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns)
    elif entries:
        columns = max(1, int(figure.get_figwidth() * 72 / ENTRY_WIDTH))
        legend(figure, entries, loc="outside lower center", ncols=columns)


def _entries(scenes: Sequence[Scene]) -> list[tuple[Line2D, str]]:
    entries = []
    if any(scene.anchors for scene in scenes):
        entries.append((Line2D([], [], ls="", marker="o", ms=9, mfc="white", mec=INK, mew=2), "target"))
    kinds = {(kind, s.kind_names[kind]) for s in scenes if s.kind_names for kind in s.kinds.tolist()}
    for kind, name in sorted(kinds):
        marker, fill, rim = look(kind)
        entries.append((Line2D([], [], ls="", marker=marker, ms=8, mfc=fill, mec=rim), name))
    if any(not scene.kept.all() and scene.molecule is None for scene in scenes):
        entries.append((Line2D([], [], lw=3, color=SCORES(0.85)), "explanation"))
        entries.append((Line2D([], [], lw=1, color=SCORES(0.0)), "surroundings"))
    if any((scene.against & scene.kept).any() for scene in scenes):
        entries.append((Line2D([], [], lw=3, color=SCORES(0.85), ls=DASHES), "speaks against"))
    if any(len(scene.anchors) == 2 for scene in scenes):
        entries.append((Line2D([], [], **LINK), "explained link"))
    return entries
