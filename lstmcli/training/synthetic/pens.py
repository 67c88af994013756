"""From writing to the pixels that its ink covers."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lstmcli.network.activations import Floats
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    coordinates,
    log_uniform,
    pick,
    smooth_noise,
)
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import Writing

_OVERSAMPLING = 3
_COLOURS = (
    *[(20, 20, 25)] * 4,
    *((25, 40, 140), (25, 40, 140), (60, 70, 170), (70, 50, 140), (40, 45, 80), (30, 110, 210)),
    *((190, 35, 45), (220, 60, 70), (150, 50, 50), (20, 160, 130), (30, 120, 50), (230, 120, 30)),
    *((80, 80, 85), (80, 80, 85), (200, 50, 160)),
)


class Placement(NamedTuple):
    """From the writing's units to pixels: `points @ matrix + offset`."""

    matrix: Stroke
    offset: Stroke

    def __call__(self, points: Stroke) -> Stroke:
        placed: Stroke = points @ self.matrix + self.offset
        return placed


IN_PIXELS = Placement(np.eye(2), np.zeros(2))


def leaning(slant: float, tilt: float) -> Stroke:
    """A matrix that leans the writing to the right, and turns it clockwise by `tilt` radians."""
    cos, sin = math.cos(tilt), math.sin(tilt)
    return np.array([[cos, sin], [-slant * cos - sin, cos - slant * sin]])


def cover(writing: Writing, place: Placement, shape: Shape, width: float, nib: float = 1) -> Floats:
    """The share of each pixel that is inked, by a pen `width` pixels wide. A `nib` above 1 makes
    the level strokes that much thinner than the upright ones."""
    scale = np.array([_OVERSAMPLING, round(_OVERSAMPLING * nib)])
    size = (shape[1] * int(scale[0]), shape[0] * int(scale[1]))
    canvas = Image.new("L", size)
    if writing.picture:
        _paste_picture(canvas, writing, Placement(place.matrix * scale, place.offset * scale))
    pen, thickness = ImageDraw.Draw(canvas), max(1, round(width * _OVERSAMPLING))
    for stroke in writing.strokes:
        points = (place(stroke) * scale).tolist()
        pen.line([tuple(point) for point in points], 255, thickness)
        if thickness > 2:  # round the ends, and fill the notches that a wide line leaves at bends
            for point in points if thickness > 6 else (points[0], points[-1]):
                pen.circle(point, (thickness - 1) / 2, 255)
    return np.asarray(canvas.reduce((int(scale[0]), int(scale[1]))), np.float32) / 255


def _paste_picture(canvas: Image.Image, writing: Writing, place: Placement) -> None:
    assert writing.picture
    corners = place(np.array(writing.picture_box)[[[0, 1], [2, 1], [0, 3], [2, 3]]])
    origin = np.maximum(corners.min(axis=0), 0).astype(int)
    size = np.minimum(corners.max(axis=0) + 1, canvas.size).astype(int) - origin
    if size.min() > 0:
        sides = (corners[1:3] - corners[0]) / np.array(writing.picture.size)[:, None]
        back = np.linalg.inv(sides)
        start = (origin - corners[0]) @ back
        numbers = (*back[:, 0], start[0], *back[:, 1], start[1])
        part = writing.picture.transform(
            tuple(size.tolist()), Image.Transform.AFFINE, numbers, Image.Resampling.BILINEAR
        )
        canvas.paste(part, tuple(origin.tolist()))


def pressure(rng: Rng, shape: Shape, size: float) -> Floats:
    """How much ink the pen gives at each pixel: uneven, grainy or skipping. `size` is a digit's
    height in pixels."""
    flow = 1 + smooth_noise(rng, shape, max(2, size * rng.uniform(0.15, 0.6))) * rng.uniform(
        0, 0.28
    )
    if chance(rng, 0.25):
        flow *= 1 + rng.standard_normal(shape, np.float32) * rng.uniform(0.05, 0.3)
    if chance(rng, 0.1):
        flow *= (smooth_noise(rng, shape, max(1.5, size * 0.06)) + 1.5).clip(0.15, 1)
    return flow.clip(0.12, 1.15)


def dot_matrix(rng: Rng, shape: Shape, pitch: float) -> Floats:
    """1 at the pins of a dot-matrix printer, and 0 between them."""
    x, y = ((axis / pitch + rng.random()) % 1 - 0.5 for axis in coordinates(shape))
    dots: Floats = ((rng.uniform(0.28, 0.45) - np.hypot(x, y)) * pitch + 0.5).clip(0, 1)
    return dots


def absorption(rng: Rng) -> Floats:
    """(3, 1, 1): the share of red, green and blue that a pen's ink takes."""
    colour = np.array(pick(rng, _COLOURS)) * log_uniform(rng, 0.7, 1.2) + rng.normal(0, 10, 3)
    taken: Floats = (1 - colour.clip(0, 255) / 255).astype(np.float32)[:, None, None]
    return taken
