"""A scene on Matplotlib axes, and the key to its marks."""

from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.image import imread
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree

from gnnexplainer.drawing import molecules
from gnnexplainer.drawing.scene import Scene
from gnnexplainer.drawing.style import COLOURS, INK, MUTED, SCORE_COLOURS, SHAPES, shorten
from gnnexplainer.plots.canvas import LITERAL, extent, figure_of, legend
from gnnexplainer.plots.labels import SIDES, arrange

SCORES = LinearSegmentedColormap.from_list("scores", SCORE_COLOURS)
FADED = 0.55  # the opacity of the surroundings
SHORT_NAME = 4  # characters that fit inside a node
MOST_NAMES = 30  # beyond this many nodes of the subgraph, only the best are named
DASHES = (0, (1.6, 1))
HALO = [withStroke(linewidth=2.2, foreground="white")]


def paint(ax: Axes, scene: Scene) -> None:
    """Draw a scene that fills the axes."""
    ax.set_axis_off()
    if scene.molecule is not None:
        _paint_molecule(ax, scene)
    elif len(scene.names):
        _paint_graph(ax, scene)
    else:
        ax.text(0.5, 0.5, "no edges", ha="center", color=MUTED, transform=ax.transAxes)
    if (shown := int(scene.kept.sum())) < scene.size:
        note = f"the best {shown} of {scene.size:,} edges"
        ax.text(1, 0, note, ha="right", fontsize=7, color=MUTED, transform=ax.transAxes)


def add_key(axes: Sequence[Axes], scenes: Sequence[Scene], scale: str) -> None:
    """One colour bar, always from 0 to 1, and one legend for all the axes."""
    figure, height = figure_of(axes[0]), sum(extent(ax)[1] for ax in axes if ax.bbox.x0 == axes[0].bbox.x0)
    bar = figure.colorbar(
        ScalarMappable(Normalize(0, 1), SCORES), ax=axes, shrink=min(0.6, 130 / height), aspect=16, pad=0.01
    )
    bar.set_ticks([0, 0.5, 1], labels=["0", "0.5", "1"], fontsize=7, color=MUTED)
    bar.set_label(scale, fontsize=8, color=MUTED)
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)

    entries: list[tuple[Any, str]] = []
    if any(scene.anchors for scene in scenes):
        entries.append((Line2D([], [], ls="", marker="o", ms=9, mfc="white", mec=INK, mew=2), "target"))
    kinds = {
        (kind, scene.kind_names[kind])
        for scene in scenes
        if scene.kind_names
        for kind in scene.kinds.tolist()
    }
    for kind, name in sorted(kinds):
        marker, fill, rim = _look(kind)
        entries.append((Line2D([], [], ls="", marker=marker, ms=8, mfc=fill, mec=rim), name))
    if any(not scene.kept.all() and scene.molecule is None for scene in scenes):
        entries.append((Line2D([], [], lw=3, color=SCORES(0.85)), "explanation"))
        entries.append((Line2D([], [], lw=1, color=SCORES(0.0)), "surroundings"))
    if any((scene.against & scene.kept).any() for scene in scenes):
        entries.append((Line2D([], [], lw=3, color=SCORES(0.85), ls=DASHES), "speaks against"))
    if any(len(scene.anchors) == 2 for scene in scenes):
        entries.append((Line2D([], [], lw=1.2, color=INK, ls=":"), "explained link"))
    if entries and len(axes) == 1:
        columns = max(1, int(extent(axes[0])[0] // 75))
        legend(
            axes[0], entries, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, columnspacing=1.2
        )
    elif entries:
        legend(figure, entries, loc="outside lower center", ncols=int(figure.get_figwidth() / 1.2) or 1)


def _look(kind: int) -> tuple[str, tuple[float, ...], str]:
    """A node type's marker, its fill, which is light enough to write on, and its rim."""
    colour = COLOURS[kind % len(COLOURS)]
    return SHAPES[kind % len(SHAPES)][0], tuple(0.68 + 0.32 * part for part in to_rgb(colour)), colour


def _paint_molecule(ax: Axes, scene: Scene) -> None:
    kept = np.flatnonzero(scene.kept)
    kept = kept[np.argsort(scene.scores[kept])]
    # Lightened a little, so that the black bonds and letters stand out.
    bonds = {
        tuple(scene.ends[:, i].tolist()): (*(0.2 + 0.8 * np.array(SCORES(scene.scores[i])[:3])),)
        for i in kept
    }
    width, height = np.maximum(extent(ax) * 4, 200).astype(int).tolist()
    image, points = molecules.png(scene.molecule, bonds, (width, height))
    ax.imshow(imread(BytesIO(image)))
    for anchor in scene.anchors:
        ax.add_patch(Circle(points[anchor], min(width, height) / 24, fill=False, color=INK, linewidth=2))
    for i in kept[scene.against[kept]]:
        ax.plot(*points[scene.ends[:, i]].T, color="white", linewidth=3, linestyle=DASHES, alpha=0.8)
    if len(scene.anchors) == 2:
        ax.plot(*points[list(scene.anchors)].T, color=INK, linewidth=1.2, linestyle=":")


def _paint_graph(ax: Axes, scene: Scene) -> None:
    points, room = scene.positions, extent(ax)
    low, high = points.min(0), points.max(0)
    long_names = any(len(name) > SHORT_NAME for name in scene.names)
    margin = np.minimum([56 if long_names else 30, 40], room / 2)
    unit = float(np.min((room - margin) / np.maximum(high - low, 2.2)))  # points to an edge's length
    ax.update_datalim([(low + high - room / unit) / 2, (low + high + room / unit) / 2])
    ax.margins(0)
    ax.set_aspect("equal", adjustable="datalim")

    inside = scene.inside | scene.kept.all()
    gaps = KDTree(points[inside]).query(points[inside], [2])[0].clip(max=1)  # to the nearest other node
    full = float(
        np.clip(0.7 * unit * min(np.median(gaps) if gaps.size else 1, 0.75), 4, 13 if long_names else 21)
    )
    faded = full * (0.7 if all(len(name) <= 2 and not name.isdigit() for name in scene.names) else 0.42)
    diameters = np.where(inside, full, faded)
    diameters[list(scene.anchors)] = max(full * 1.15, 11)
    _paint_edges(ax, scene, diameters, unit)

    is_anchor = np.isin(np.arange(len(points)), scene.anchors)
    for kind in np.unique(scene.kinds).tolist():
        marker, fill, rim = _look(kind)
        for members, style in [
            (~inside, {"edgecolors": rim, "linewidths": 0.6, "alpha": FADED, "zorder": 2}),
            (inside & ~is_anchor, {"edgecolors": rim, "linewidths": 1.1, "zorder": 4}),
            (is_anchor, {"edgecolors": INK, "linewidths": 2.4, "zorder": 5}),
        ]:
            own = members & (scene.kinds == kind)
            ax.scatter(
                *points[own].T, s=diameters[own] ** 2, marker=marker, color=fill, clip_on=False, **style
            )
    _paint_names(ax, scene, diameters, unit, beside=long_names)


def _paint_edges(ax: Axes, scene: Scene, diameters: np.ndarray, unit: float) -> None:
    bundles = defaultdict(list)
    for i, pair in enumerate(scene.ends.T.tolist()):
        bundles[min(pair), max(pair)].append(i)
    thick, kept = float(np.clip(diameters[scene.inside].min(initial=21) / 4.5, 1.2, 3.6)), scene.kept
    for bundle in bundles.values():
        for place, i in enumerate(bundle):
            u, v = scene.ends[:, i]
            start, stop = scene.positions[u], scene.positions[v]
            style: dict[str, Any] = {
                "color": SCORES(scene.scores[i]),
                "linewidth": thick if kept[i] else 0.9,
                "alpha": 1 if kept[i] else FADED + 0.2,
                "zorder": 3 if kept[i] else 1,
                "linestyle": DASHES if scene.against[i] and kept[i] else "-",
                "capstyle": "butt",
            }
            if u == v:
                radius = diameters[u] * (0.45 + 0.15 * place) / unit
                ax.add_artist(Circle(start + radius * 0.8, radius, fill=False, clip_on=False, **style))
                continue
            bend = (place - (len(bundle) - 1) / 2) * min(0.36, 1.2 / len(bundle)) * (1 if u < v else -1)
            head = {"arrowstyle": "-|>", "shrinkB": diameters[v] / 2 + 1.5} if scene.directed[i] else {}
            shape = {
                "arrowstyle": "-",
                "shrinkA": 0,
                "shrinkB": 0,
                "connectionstyle": f"arc3,rad={bend}",
            } | head
            ax.add_artist(
                FancyArrowPatch(start, stop, mutation_scale=thick * (3 if kept[i] else 2.4), **shape, **style)
            )
            if scene.relations[i] and kept[i]:
                dx, dy = stop - start
                x, y = (start + stop + bend * np.array([dy, -dx])) / 2
                angle = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
                text = {"ha": "center", "va": "center", "rotation": angle, "path_effects": HALO, **LITERAL}
                ax.text(x, y, shorten(scene.relations[i], 16), fontsize=6.5, color=INK, zorder=6, **text)
    if len(scene.anchors) == 2:
        start, stop = scene.positions[list(scene.anchors)]
        line = {"arrowstyle": "-", "connectionstyle": "arc3,rad=0.3", "linestyle": ":", "linewidth": 1.2}
        ax.add_artist(FancyArrowPatch(start, stop, color=INK, zorder=3, **line))


def _paint_names(ax: Axes, scene: Scene, diameters: np.ndarray, unit: float, beside: bool) -> None:
    """Short names go inside their nodes; long ones, and a hub's count, where there is room."""
    inside, labels = scene.inside, {}
    centred = {"ha": "center", "va": "center_baseline", "zorder": 6, "in_layout": False, **LITERAL}
    for node in dict.fromkeys([*scene.anchors, *scene.ends.T.ravel().tolist(), *range(len(scene.names))]):
        name, lines = shorten(scene.names[node]), []
        fitting = min(9, 0.62 * diameters[node], 1.45 * diameters[node] / max(len(name), 1))
        if not beside and fitting >= 5 and (inside[node] or not name.isdigit()):
            ax.text(
                *scene.positions[node], name, size=fitting, color=INK if inside[node] else MUTED, **centred
            )
        elif inside[node] and name and len(labels) < MOST_NAMES:
            lines.append(name)
        if inside[node] and scene.hidden[node]:
            lines.append(f"+{scene.hidden[node]:,} edges")
        if lines:
            labels[node] = "\n".join(lines)

    points = (scene.positions - (scene.positions.min(0) + scene.positions.max(0)) / 2) * unit
    along = np.linspace(*points[scene.ends[:, scene.kept]], 9).reshape(-1, 2)
    around = [points[inside] + side * diameters[inside, None] / 3 for side in SIDES]
    font, avoid = 7.5 if beside else 6.5, np.concatenate([points, along, *around])
    centred |= {
        "va": "center",
        "size": font,
        "color": INK,
        "path_effects": HALO,
        "textcoords": "offset points",
    }
    for node, offset in arrange(labels, font, points, diameters / 2, avoid, extent(ax)).items():
        weight = "bold" if node in scene.anchors and beside else "normal"
        ax.annotate(labels[node], scene.positions[node], tuple(offset), weight=weight, **centred)
