"""Where to write names beside their nodes, so that they cover no other name and little else."""

from collections.abc import Mapping

import numpy as np

LETTER, LINE = 0.65, 1.2  # a typical character's width and a line's height, in font sizes
SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


def arrange(
    labels: Mapping[int, str],
    font: float,
    points: np.ndarray,
    radii: np.ndarray,
    avoid: np.ndarray,
    room: np.ndarray,
) -> dict[int, np.ndarray]:
    """The offset of each label's centre from its node. A label that finds no free side is left out.

    `labels` come most important first. All lengths are in points: the nodes' `points` [n, 2] and `radii`,
    the places to `avoid` [k, 2], and the `room`'s width and height, with the origin at its centre.
    """
    centres, halves = np.zeros((0, 2)), np.zeros((0, 2))
    offsets = {}
    for node, label in labels.items():
        lines = label.splitlines()
        half = np.array([LETTER * max(map(len, lines)), LINE * len(lines)]) * font / 2
        options = SIDES * (half + (radii[node] + 1.5) / np.linalg.norm(SIDES, axis=1, keepdims=True))
        middle = points[node] + options[:, None]
        clashes = (np.abs(middle - centres) < half + halves + (font, 0)).all(2).any(1)
        covered = (np.abs(middle - avoid) < half + 2).all(2).sum(1)
        outside = (np.abs(middle[:, 0]) + half - room / 2).clip(min=0).sum(1)
        if not clashes.all():
            best = np.where(clashes, np.inf, covered + outside).argmin()
            offsets[node] = options[best]
            centres, halves = np.vstack([centres, middle[best]]), np.vstack([halves, half])
    return offsets
