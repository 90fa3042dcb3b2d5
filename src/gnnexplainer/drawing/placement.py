"""Positions for a small graph, by stress majorisation (Gansner, Koren and North, 2004).

NetworkX's Kamada-Kawai layout lowers the same stress, but cannot favour the subgraph over its
surroundings, and a report needs thousands of layouts.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

SURROUNDING_LENGTH = 0.75  # an edge of the subgraph has length 1
SUBGRAPH_WEIGHT = 6.0  # how much more the distances within the subgraph count
STARTS, STEPS = 3, 50


def place(count: int, ends: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Positions [count, 2], wider than tall, for edges `ends` [2, m] of which `kept` [m] matter most."""
    if count < 2:
        return np.zeros((count, 2))
    lengths = np.zeros((count, count))
    lengths[tuple(ends)] = SURROUNDING_LENGTH
    lengths[tuple(ends[:, kept])] = lengths[tuple(ends[::-1, kept])] = 1
    distance = dijkstra(csr_array(lengths), directed=False)
    apart = np.isinf(distance)
    distance[apart] = distance[~apart].max() / 2 + 1.5

    inside = np.zeros(count, dtype=bool)
    inside[ends[:, kept]] = True
    weight = np.where(np.outer(inside, inside), SUBGRAPH_WEIGHT, 1) / (distance + np.eye(count)) ** 2
    np.fill_diagonal(weight, 0)
    solver = np.linalg.inv(np.diag(weight.sum(1)) - weight + 1).astype(np.float32)
    pull = (weight * distance).astype(np.float32)

    # Start from classical scaling, shaken more and more: it puts a hub's leaves on one point.
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(-centring @ distance**2 @ centring / 2)
    noise = (
        np.random.default_rng(0).normal(size=(STARTS, count, 2)) * np.linspace(0.05, 1, STARTS)[:, None, None]
    )
    points = (axes[:, -2:] * np.sqrt(sizes[-2:].clip(min=0)) + noise).astype(np.float32)
    for _ in range(STEPS):
        force = pull / _gaps(points)
        points = solver @ (force.sum(2, keepdims=True) * points - force @ points)
    best = points[(weight * (_gaps(points) - distance) ** 2).sum((1, 2)).argmin()].astype(np.float64)
    best -= best.mean(0)
    return best @ np.linalg.eigh(best.T @ best)[1][:, ::-1]


def _gaps(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return np.sqrt((x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2 + 1e-6)
