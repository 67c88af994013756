"""Places on a page, in pixels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Quad = NDArray[np.float64]  # (4, 2): x and y of each corner, clockwise from the top left


class Box(NamedTuple):
    """`right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: NDArray[np.float64], size: tuple[int, int]) -> "Box":
        """Around `points` (..., 2), cut to at least one pixel of a picture of that `size`."""
        (xs, ys), (width, height) = points.reshape(-1, 2).T.tolist(), size
        left = min(max(0, math.floor(min(xs))), width - 1)
        top = min(max(0, math.floor(min(ys))), height - 1)
        right, bottom = min(math.ceil(max(xs)), width), min(math.ceil(max(ys)), height)
        return cls(left, top, max(right, left + 1), max(bottom, top + 1))

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def grown(self, across: float, down: float) -> "Box":
        x, y = round(across), round(down)
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def turned(self, degrees: int, size: tuple[int, int]) -> "Box":
        """Where it lies once its page, of that `size`, is turned clockwise."""
        box, (width, height) = self, size
        for _ in range(degrees // 90):
            box = Box(height - box.bottom, box.left, height - box.top, box.right)
            width, height = height, width
        return box

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
