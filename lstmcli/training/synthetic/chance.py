"""Random choices and random fields."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from lstmcli.network.activations import Floats

Rng = np.random.Generator
Shape = tuple[int, int]  # height, width
Item = TypeVar("Item")


def chance(rng: Rng, share: float) -> bool:
    return rng.random() < share


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.random() * len(items))]


def pick_weighted(rng: Rng, weights: Mapping[Item, float]) -> Item:
    left = rng.random() * sum(weights.values())
    return next(item for item, weight in weights.items() if (left := left - weight) <= 0)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return low * math.exp(rng.random() * math.log(high / low))


@functools.lru_cache(maxsize=2048)
def _interpolation(length: int, knots: int) -> Floats:
    distance = np.linspace(0, knots - 1, length)[:, None] - np.arange(knots)
    weights = np.exp(-1.5 * distance**2)
    matrix: Floats = (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)
    return matrix


def smooth_noise(rng: Rng, shape: Shape, grain: float, stretch: float = 1.0) -> Floats:
    """Noise of unit variance whose blobs are `grain` pixels high, and `stretch` times as wide."""
    rows, columns = 2 + int(shape[0] / grain), 2 + int(shape[1] / grain / stretch)
    knots = rng.standard_normal((rows, columns), np.float32)
    return _interpolation(shape[0], rows) @ knots @ _interpolation(shape[1], columns).T


def coordinates(shape: Shape) -> tuple[Floats, Floats]:
    """x (1, width) and y (height, 1), in pixels."""
    y, x = (np.arange(length, dtype=np.float32) + 0.5 for length in shape)
    return x[None], y[:, None]
