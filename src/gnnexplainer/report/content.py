"""What the page shows, as JSON values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from gnnexplainer.drawing import molecules, style
from gnnexplainer.drawing.scene import SURROUNDINGS, Scene, prototype_scene, scenes
from gnnexplainer.explanation import Explanation
from gnnexplainer.motifs import Prototype


def content(found: Sequence[Explanation], prototypes: Sequence[Prototype]) -> dict[str, Any]:
    """The classes with their prototypes, and the targets."""
    rows = {e: row for row, e in enumerate(found)}
    by_class = defaultdict(list)
    for p in prototypes:
        by_class[p.label, p.layout.class_name(p.label)].append(p)
    keys = [(e.label, e.layout.class_name(e.label)) for e in found]
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    classes = [
        {
            "name": name,
            "features": by_class[label, name][0].class_features if by_class[label, name] else [],
            "prototypes": [_prototype(p, rows) for p in by_class[label, name]],
        }
        for label, name in numbers
    ]
    targets = tqdm(found, "Drawing", unit="target", delay=2, disable=None, leave=False)  # on a terminal
    return {
        "look": {
            "scores": style.SCORE_COLOURS,
            "colours": style.COLOURS,
            "shapes": [s for _, s in style.SHAPES],
        },
        "classes": classes,
        "targets": [_target(e) | {"group": numbers[key]} for e, key in zip(targets, keys, strict=True)],
    }


def _target(e: Explanation) -> dict[str, Any]:
    measured = np.flatnonzero(np.isfinite(e.curve))
    full, kept, removed = _numbers([e.check.full, e.check.kept, e.check.removed])
    return {
        "name": e.name,
        "task": e.task,
        "predicted": e.layout.class_name(e.predicted) if e.predicted != e.label else None,
        "regression": e.output == "regression",
        "method": e.method,
        "size": int(e.size),
        "full": full,
        "kept": kept,
        "removed": removed,
        "ok": bool(e.check.ok),
        "sizes": measured.tolist(),
        "curve": _numbers(e.curve[measured].tolist()),
        "features": [(name, round(score, 3)) for name, score in e.named_features()],
        "edgeFeatures": [(name, round(score, 3)) for name, score in e.named_edge_features()],
        "scene": _scene(scenes([e], SURROUNDINGS // 2, reach=len(e.curve) - 1)[0]),
    }


def _prototype(p: Prototype, rows: dict[Explanation, int]) -> dict[str, Any]:
    return {
        "coverage": p.coverage,
        "caption": style.occurrence(p),
        "count": len(p.members),
        "members": [rows[member] for member in p.members if member in rows],
        "scene": _scene(prototype_scene(p)),
    }


def _scene(scene: Scene) -> dict[str, Any]:
    """Columns for the nodes and the edges. One that holds only zeros or "" is left out."""
    optional = {
        "kinds": scene.kinds.tolist(),
        "kindNames": scene.kind_names,
        "hidden": scene.hidden.tolist(),
        "directed": scene.directed.astype(int).tolist(),
        "against": scene.against.astype(int).tolist(),
        "relations": scene.relations,
    }
    columns = {
        "names": scene.names,
        "positions": np.round(scene.positions * 100 / scene.spacing).astype(int).tolist(),
        "anchors": scene.anchors,
        "ends": scene.ends.T.tolist(),
        "scores": np.round(scene.scores.astype(float), 3).tolist(),
        "ranks": scene.ranks.tolist(),
    }
    if scene.molecule is not None:
        columns["atoms"] = molecules.symbols(scene.molecule)
        columns["bonds"] = molecules.bonds(scene.molecule)
    return columns | {name: column for name, column in optional.items() if any(column)}


def _numbers(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.6g}") if isfinite(value) else None for value in values]
