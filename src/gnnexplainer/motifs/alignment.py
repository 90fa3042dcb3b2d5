"""Map one shape's nodes into many others so that the most edges coincide.

This is the paper's `min |P' A P - A*| + |P' X - X*|` over hard assignments P, solved by a beam search
that places the centre's nodes one at a time, in all the other shapes at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnexplainer.motifs.canonical import Arc
from gnnexplainer.motifs.shape import Shape, is_directed

BEAM = 24  # partial assignments kept for each shape
BATCH_CELLS = 2**18  # shapes x nodes x (beam + adjacency row) in one batch

# Scores are integers, so that ties break alike on every machine.
EDGE = 2**10  # for a matched edge
PROMISE = EDGE * 3 // 5  # for an edge that may yet be matched
PIN = 4 * EDGE  # for a target on a target
FEATURES = EDGE // 2  # for equal features on all nodes together: they only choose among equal structures
RING = 1  # for nodes that both lie on rings, and again if these are equally long: it steers the beam
NEVER = -(2**17)  # with up to 64 edges, a score and its place fit into 32 bits together


@dataclass(frozen=True)
class Alignment:
    """A centre of n nodes and m edges, placed in each of S shapes in `BEAM` equally good ways.

    Where fewer were found, the first is repeated.
    """

    images: np.ndarray  # [S, BEAM, n]: the shape's node for each of the centre's, or -1
    matched: np.ndarray  # [S, BEAM, m] bool: whether the shape has each of the centre's edges
    ways: np.ndarray  # [S]: how many of the ways differ

    @property
    def common(self) -> np.ndarray:
        """[S]: how many edges each shape shares with the centre."""
        return self.matched[:, 0].sum(1)


def align(centre: Shape, shapes: Sequence[Shape], likeness: Sequence[np.ndarray] | None = None) -> Alignment:
    """Place the centre in each shape. A shape's result does not depend on the others.

    `likeness` has for each shape a matrix [centre's nodes, shape's nodes] of values in [0, 1].
    """
    images = np.empty((len(shapes), BEAM, len(centre.colours)), dtype=np.int16)
    matched = np.empty((len(shapes), BEAM, len(centre.edges)), dtype=bool)
    ways = np.empty(len(shapes), dtype=np.int64)
    by_width = defaultdict(list)
    for number, shape in enumerate(shapes):
        by_width[max(16, 1 << len(shape.colours).bit_length())].append(number)
    for limit, numbers in by_width.items():
        step = max(1, BATCH_CELLS // (limit * (BEAM + limit)))
        for start in range(0, len(numbers), step):
            rows = numbers[start : start + step]
            batch = _Batch(centre, [shapes[row] for row in rows])
            if likeness is not None:
                batch.reward([likeness[row] for row in rows])
            images[rows], matched[rows], ways[rows] = batch.search()
    return Alignment(images, matched, ways)


def extra_edges(centre: Shape, shapes: Sequence[Shape], images: np.ndarray) -> tuple[list[Arc], np.ndarray]:
    """The edges that touch the centre and that it lacks, and which shapes have each [S, edges].

    A shape has an edge if it does under any of its `images` [S, ways, n]. An end that the centre
    lacks is numbered -1 - its colour, and is never a target.
    """
    colours, owner, (u, v, kinds) = _stacked(shapes)
    place = np.repeat(-1 - colours[:, None], images.shape[1], axis=1)
    np.put_along_axis(place, images + 1, np.arange(images.shape[2]), axis=2)
    u, v, owner, kinds = np.broadcast_arrays(place[owner, :, u].T, place[owner, :, v].T, owner, kinds)
    wanted = (np.maximum(u, v) >= 0) & ((u <= v) | is_directed(kinds))
    wanted &= ~np.isin(
        np.minimum(u, v), [-1 - pin for shape in shapes for pin in shape.colours[: shape.pins]]
    )
    low = -1 - colours.max()
    triples = np.array([u[wanted] - low, v[wanted] - low, kinds[wanted]])
    box = triples.max(1, initial=0) + 1
    codes, column = np.unique(np.ravel_multi_index(tuple(triples), box), return_inverse=True)
    has = np.zeros((len(shapes), len(codes)), dtype=bool)
    has[owner[wanted], column] = True
    edges = [(u + low, v + low, kind) for u, v, kind in zip(*np.unravel_index(codes, box), strict=True)]
    new = [number for number, edge in enumerate(edges) if edge not in centre.edges]
    return [(int(u), int(v), int(kind)) for u, v, kind in map(edges.__getitem__, new)], has[:, new]


def _stacked(shapes: Sequence[Shape]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The colours [S, w], each arc's shape [a] and the arcs [3, a]. Node 0 is added, for "no node"."""
    size = max(len(shape.colours) for shape in shapes)
    colours = np.array([(-1, *shape.colours) + (-1,) * (size - len(shape.colours)) for shape in shapes])
    owner = np.repeat(np.arange(len(shapes)), [len(shape.arcs) for shape in shapes])
    return colours, owner, (np.concatenate([shape.arc_array for shape in shapes]) + np.array([1, 1, 0])).T


class _Batch:
    """The search in B shapes, padded to w nodes."""

    def __init__(self, centre: Shape, shapes: Sequence[Shape]) -> None:
        self.centre = centre
        self.rows = np.arange(len(shapes))[:, None]
        colours, owner, (u, v, kinds) = _stacked(shapes)
        self.width = width = colours.shape[1]

        self.adjacency = {}  # [B, w, w] for each kind of edge that the centre has
        self.touching = np.zeros((len(shapes), width, width), dtype=np.int16)
        for kind in {kind for _, _, kind in centre.edges}:
            own = kinds == kind
            self.adjacency[kind] = adjacency = np.zeros_like(self.touching)
            adjacency[owner[own], u[own], v[own]] = 1
            self.touching |= adjacency | adjacency.swapaxes(1, 2)

        # [n, B, w]: the score for each placement in itself. Using up a node costs a little.
        alike = np.array(centre.colours, dtype=np.int64)[:, None, None] == colours
        self.own = np.where(alike, -1, NEVER).astype(np.int32)
        rings = np.array([[0, *shape.rings] + [0] * (width - 1 - len(shape.rings)) for shape in shapes])
        ours = np.array(centre.rings, dtype=np.int64)[:, None, None]
        self.own += RING * ((rings > 0) & (rings <= ours)) + RING * ((rings > 0) & (rings == ours))
        self.own[: centre.pins] += PIN
        self.own[:, :, 0] = 0

    def reward(self, likeness: Sequence[np.ndarray]) -> None:
        """Prefer placements between nodes with like features."""
        for row, matrix in enumerate(likeness):
            share = FEATURES // max(1, len(matrix))
            self.own[:, row, 1 : 1 + matrix.shape[1]] += np.rint(matrix * share).astype(np.int32)

    def search(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best assignments found, as the fields of `Alignment`."""
        centre, rows, width = self.centre, self.rows, self.width
        joined = np.zeros((len(centre.colours),) * 2, dtype=bool)
        joined[centre.arc_array[:, 0], centre.arc_array[:, 1]] = True
        joined |= joined.T
        waiting = np.ones(len(joined), dtype=bool)

        # The beam: [B, beam] scores, with the images so far and each node's unused neighbours.
        score = np.zeros((len(rows), 1), dtype=np.int32)
        images = np.zeros((len(rows), 1, len(joined)), dtype=np.int16)
        spare = self.touching.sum(2, dtype=np.int16)[:, None]
        used = np.zeros(spare.shape, dtype=bool)

        for node in _placing_order(joined, centre.pins):
            waiting[node] = False
            pending = (joined & waiting).sum(1).astype(np.int16)
            gain = self._gain(node, images, waiting)
            promise = np.minimum(spare, pending[node])
            total = score[..., None] + self.own[node][:, None] + gain * np.int32(EDGE)
            useless = used | (gain + promise == 0) if node >= centre.pins else used.copy()
            useless[..., 0] = False
            np.putmask(total, useless, NEVER)

            opened = np.flatnonzero(~waiting & (pending > 0))
            room = np.take_along_axis(spare, images[..., opened], 2)
            promise += np.minimum(room, pending[opened]).sum(2, dtype=np.int16, keepdims=True)
            parent, image = np.divmod(_best(total + promise * np.int32(PROMISE)), width)

            score = total[rows, parent, image].clip(NEVER)
            images, used = images[rows, parent], used[rows, parent]
            images[..., node] = image
            used[rows, np.arange(image.shape[1]), image] = True
            spare = spare[rows, parent] - self.touching[rows, image]

        ways = np.zeros((len(rows), BEAM), dtype=np.int64)
        ways[:, : score.shape[1]] = np.arange(score.shape[1]) * (score > score[:, :1] - EDGE // 4)
        images = images[rows, ways]
        matched = np.empty((len(rows), BEAM, len(centre.edges)), dtype=bool)
        for number, (u, v, kind) in enumerate(centre.edges):
            matched[..., number] = self.adjacency[kind][rows, images[..., u], images[..., v]]
        return images - 1, matched, 1 + np.count_nonzero(ways, axis=1)

    def _gain(self, node: int, images: np.ndarray, waiting: np.ndarray) -> np.ndarray:
        """[B, beam, w]: how many edges to nodes already placed each image of `node` would match."""
        gain = np.zeros((*images.shape[:2], self.width), dtype=np.int16)
        for u, v, kind in self.centre.edges:
            if u == v == node:
                gain += self.adjacency[kind].diagonal(axis1=1, axis2=2)[:, None]
            elif v == node and not waiting[u]:
                gain += self.adjacency[kind][self.rows, images[..., u]]
            elif u == node and not waiting[v]:
                gain += self.adjacency[kind].swapaxes(1, 2)[self.rows, images[..., v]]
        return gain


def _best(scores: np.ndarray) -> np.ndarray:
    """The flat places [B, beam] of each row's highest scores, best first, and the earlier of equals."""
    scores = scores.reshape(len(scores), -1)
    bits = scores.shape[1].bit_length()
    keys = np.arange(scores.shape[1], dtype=np.int32) - (scores << bits)
    if keys.shape[1] > BEAM:
        keys.partition(BEAM)
    return np.sort(keys[:, :BEAM]) & ((1 << bits) - 1)


def _placing_order(joined: np.ndarray, pins: int) -> list[int]:
    """The targets, then always the node with the most edges to those before it, or else the most edges."""
    order: list[int] = []
    priority = joined.sum(1) / (len(joined) + 1)
    for place in range(len(joined)):
        order.append(place if place < pins else int(priority.argmax()))
        priority += joined[order[-1]]
        priority[order[-1]] = -np.inf
    return order
