"""A page as how much darker than its paper each pixel is, and filters for such pictures."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lstmcli.page.geometry import Box

Array = NDArray[Any]

INK = 0.3  # darkness; a pixel past this is print or pen
FAINT_INK = 0.12  # and past this it may be a thin line, or pencil


def resized(image: Array, scale: float) -> Array:
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def scale_to(area: float, image: Array) -> float:
    return math.sqrt(area / math.prod(image.shape[:2]))


def grown(image: Array, across: int, down: int | None = None) -> Array:
    """Each pixel takes the largest value within that many pixels."""
    window = np.ones((2 * (across if down is None else down) + 1, 2 * across + 1), np.uint8)
    return (
        cv2.dilate(image.astype(np.uint8), window) > 0
        if image.dtype == bool
        else cv2.dilate(image, window)
    )


def paper_under(image: Array, stroke: int) -> Array:
    """The image without what is narrower than `stroke` pixels. Shadows keep their edges."""
    window = np.ones((stroke | 1, stroke | 1), np.uint8)
    return cv2.blur(cv2.morphologyEx(cv2.blur(image, (3, 3)), cv2.MORPH_CLOSE, window), (5, 5))


def darkness(image: Array, stroke: int) -> Array:
    """(height, width) from 0 to 1, of a grey or an RGB image."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    paper = paper_under(grey, stroke).astype(np.float32)
    dark: Array = ((paper - grey) / np.maximum(paper, 40)).clip(0, 1)
    return dark


def pieces_of(mask: Array) -> tuple[Array, list[Box], Array]:
    """Each pixel's piece, from 1, and each piece's box and area."""
    _, labels, facts, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return labels, [Box(x, y, x + w, y + h) for x, y, w, h, _ in facts[1:].tolist()], facts[1:, 4]


def part(image: Array, box: Box) -> Array:
    return image[max(0, box.top) : max(0, box.bottom), max(0, box.left) : max(0, box.right)]


def has_a_hole(mask: Array) -> bool:
    _, _, areas = pieces_of(np.pad(~mask, 1, constant_values=True))
    return bool(areas[1:].max(initial=0) > mask.size / 10)


def runs(mask: Array, across: float, down: float) -> Array:
    """The pixels that lie in a straight run of that size."""
    window = np.ones((round(down) | 1, round(across) | 1), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, window) > 0


def grid(width: int, height: int) -> Array:
    """(height, width, 2): each pixel's x and y."""
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in (width, height))))


def sampled(image: Array, places: Array, outside: float | None = None) -> Array:
    """Beyond the image lies `outside`, or else its edge."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    beyond = (outside or 0,) * 3
    return cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, border, beyond)
