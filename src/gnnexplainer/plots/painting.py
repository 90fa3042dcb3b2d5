"""A scene on Matplotlib axes."""

from collections import defaultdict
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.image import imread
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.patheffects import withStroke

from gnnexplainer.drawing import molecules
from gnnexplainer.drawing.molecules import Colour
from gnnexplainer.drawing.scene import Scene
from gnnexplainer.drawing.style import COLOURS, INK, MUTED, SCORE_COLOURS, SHAPES, shorten
from gnnexplainer.plots.canvas import LITERAL, extent
from gnnexplainer.plots.labels import SIDES, arrange

SCORES = LinearSegmentedColormap.from_list("scores", SCORE_COLOURS)
SHORT_NAME = 4  # characters that fit inside a node
MOST_NAMES = 30  # written beside nodes
DASHES = (0, (1.6, 1))  # an edge that speaks against the label
LINK: dict[str, Any] = {"color": INK, "linewidth": 1.2, "linestyle": ":"}  # the explained link
CENTRED: dict[str, Any] = {
    "ha": "center",
    "va": "center_baseline",
    "zorder": 6,
    "in_layout": False,
    **LITERAL,
}
HALOED: dict[str, Any] = CENTRED | {
    "va": "center",
    "color": INK,
    "path_effects": [withStroke(linewidth=2.2, foreground="white")],
}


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
        ax.text(0.5, 0, note, ha="center", fontsize=7, color=MUTED, transform=ax.transAxes)


def look(kind: int) -> tuple[str, Colour, str]:
    """A node type's marker, its fill, which is light enough to write on, and its rim."""
    colour = COLOURS[kind % len(COLOURS)]
    return SHAPES[kind % len(SHAPES)][0], _lighten(colour, 0.68), colour


def _lighten(colour: Any, share: float) -> Colour:
    red, green, blue = (share + (1 - share) * float(part) for part in to_rgb(colour))
    return red, green, blue


def _paint_molecule(ax: Axes, scene: Scene) -> None:
    kept = np.flatnonzero(scene.kept)
    kept = kept[np.argsort(scene.scores[kept])]
    bonds = {tuple(scene.ends[:, i].tolist()): _lighten(SCORES(scene.scores[i]), 0.2) for i in kept}
    width, height = np.maximum(extent(ax) * 4, 200).astype(int).tolist()
    image, points = molecules.png(scene.molecule, bonds, (width, height))
    ax.imshow(imread(BytesIO(image)))
    ax.set_adjustable("datalim")  # The axes keep their box, so that titles stay in line.
    ax.autoscale()
    for anchor in scene.anchors:
        ax.add_patch(Circle(points[anchor], min(width, height) / 24, fill=False, color=INK, linewidth=2))
    for i in kept[scene.against[kept]]:
        ax.plot(*points[scene.ends[:, i]].T, color="white", linewidth=3, linestyle=DASHES, alpha=0.8)
    if len(scene.anchors) == 2:
        ax.plot(*points[list(scene.anchors)].T, **LINK)


def _paint_graph(ax: Axes, scene: Scene) -> None:
    """Marks are sized in points, of which `unit` make an edge's length."""
    low, high, room = scene.positions.min(0), scene.positions.max(0), extent(ax)
    long_names = any(len(name) > SHORT_NAME for name in scene.names)
    margin = np.minimum([56 if long_names else 30, 40], room / 2)
    unit = float(np.min((room - margin) / np.maximum(high - low, 2.2)))
    ax.update_datalim([(low + high - room / unit) / 2, (low + high + room / unit) / 2])
    ax.margins(0)
    ax.set_aspect("equal", adjustable="datalim")

    full = float(np.clip(0.52 * unit * scene.spacing, 4, 13 if long_names else 21))
    letters = all(len(name) <= 2 and not name.isdigit() for name in scene.names)  # such as atoms
    diameters = np.where(scene.inside, full, full * (0.8 if letters else 0.42))
    diameters[list(scene.anchors)] = max(full * 1.15, 11)
    _paint_edges(ax, scene, diameters, unit, thickness=float(np.clip(full / 4.5, 1.2, 3.6)))
    _paint_nodes(ax, scene, diameters)
    labels = _paint_short_names(ax, scene, diameters, long_names)
    _paint_labels(ax, scene, labels, diameters, unit, font=7.5 if long_names else 6.5)


def _paint_nodes(ax: Axes, scene: Scene, diameters: np.ndarray) -> None:
    """In three layers: the surroundings, the subgraph, the target."""
    layers = scene.inside.astype(int)
    layers[list(scene.anchors)] = 2
    for kind, layer in sorted(set(zip(scene.kinds.tolist(), layers.tolist(), strict=True))):
        marker, fill, rim = look(kind)
        own = (scene.kinds == kind) & (layers == layer)
        ax.scatter(
            scene.positions[own, 0],
            scene.positions[own, 1],
            diameters[own] ** 2,
            marker=marker,
            color=fill if layer else _lighten(fill, 0.5),
            edgecolors=INK if layer == 2 else _lighten(rim, 0 if layer else 0.5),
            linewidths=(0.6, 1.1, 2.4)[layer],
            zorder=(2, 4, 5)[layer],
            clip_on=False,
        )


def _paint_edges(ax: Axes, scene: Scene, diameters: np.ndarray, unit: float, thickness: float) -> None:
    bundles = defaultdict(list)  # Edges between the same two nodes fan out.
    for i, pair in enumerate(scene.ends.T.tolist()):
        bundles[min(pair), max(pair)].append(i)
    for bundle in bundles.values():
        for place, i in enumerate(bundle):
            (u, v), kept = scene.ends[:, i], scene.kept[i]
            start, stop = scene.positions[u], scene.positions[v]
            line: dict[str, Any] = {
                "color": SCORES(scene.scores[i]),
                "linewidth": thickness if kept else 0.9,
                "alpha": 1 if kept else 0.75,
                "zorder": 3 if kept else 1,
                "linestyle": DASHES if scene.against[i] and kept else "-",
                "capstyle": "butt",
            }
            if u == v:
                radius = diameters[u] * (0.45 + 0.15 * place) / unit
                ax.add_artist(Circle(start + radius * 0.8, radius, fill=False, clip_on=False, **line))
                continue
            bend = (place - (len(bundle) - 1) / 2) * min(0.36, 1.2 / len(bundle)) * (1 if u < v else -1)
            if scene.directed[i]:
                line |= {
                    "arrowstyle": "-|>",
                    "shrinkB": diameters[v] / 2 + 1.5,
                    "mutation_scale": 3 * thickness,
                }
            ax.add_artist(_arc(start, stop, bend, line))
            if scene.relations[i] and kept:
                dx, dy = stop - start
                x, y = (start + stop + bend * np.array([dy, -dx])) / 2
                upright = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
                ax.text(x, y, shorten(scene.relations[i], 16), size=6.5, rotation=upright, **HALOED)
    if len(scene.anchors) == 2:
        start, stop = scene.positions[list(scene.anchors)]
        ax.add_artist(_arc(start, stop, 0.3, LINK | {"zorder": 3}))


def _arc(start: Any, stop: Any, bend: float, line: dict[str, Any]) -> FancyArrowPatch:
    line = {"arrowstyle": "-", "shrinkB": 0, **line}
    return FancyArrowPatch(start, stop, connectionstyle=f"arc3,rad={bend}", shrinkA=0, **line)


def _paint_short_names(ax: Axes, scene: Scene, diameters: np.ndarray, long_names: bool) -> dict[int, str]:
    """Write the names that fit inside their nodes. Return what must go beside nodes, best first."""
    inside = scene.inside
    labels: dict[int, str] = {}
    for node in dict.fromkeys([*scene.anchors, *scene.ends.T.ravel().tolist(), *range(len(scene.names))]):
        name, lines = shorten(scene.names[node]), []
        font = min(9, 0.68 * diameters[node], 1.35 * diameters[node] / max(len(name), 1))
        if not long_names and font >= 4.5 and (inside[node] or not name.isdigit()):
            x, y = scene.positions[node]
            ax.text(x, y, name, size=font, color=INK if inside[node] else MUTED, **CENTRED)
        elif inside[node] and name and len(labels) < MOST_NAMES:
            lines.append(name)
        if inside[node] and scene.hidden[node]:
            lines.append(f"{scene.hidden[node]:,}+ more")
        if lines:
            labels[node] = "\n".join(lines)
    return labels


def _paint_labels(
    ax: Axes, scene: Scene, labels: dict[int, str], diameters: np.ndarray, unit: float, font: float
) -> None:
    inside = scene.inside
    points = (scene.positions - (scene.positions.min(0) + scene.positions.max(0)) / 2) * unit
    starts, stops = points[scene.ends[:, scene.kept]]
    rims = [points[inside] + side * diameters[inside, None] / 3 for side in SIDES]
    avoid = np.concatenate([points, *np.linspace(starts, stops, 9), *rims])
    for node, offset in arrange(labels, font, points, diameters / 2, avoid, extent(ax)).items():
        text = ax.annotate(labels[node], scene.positions[node], tuple(offset), textcoords="offset points")
        text.set(size=font, weight="bold" if node in scene.anchors else "normal", **HALOED)
