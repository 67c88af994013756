"""Glyphs drawn from pen paths, with a hand's wobble: digits, letters and scribbles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lstmcli.network.activations import Floats
from lstmcli.page.fit import fit

Stroke = NDArray[np.float64]  # (points, 2): x to the right and y down, about 0 to 9


def _curve(points: Stroke) -> Stroke:
    """A Catmull-Rom spline through the points."""
    p = np.vstack([points[0], points, points[-1]])[:, None]  # (points + 2, 1, 2)
    t = np.linspace(0, 1, 8)[:, None]
    a, b, c, d = p[:-3], p[1:-2], p[2:-1], p[3:]
    curve: Stroke = (
        b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    )
    return curve.reshape(-1, 2)


def _hurried(stroke: Stroke, rng: np.random.Generator) -> Stroke:
    """A fast pen rounds its corners, shrinks its loops, and starts late or stops early."""
    reach = int(rng.integers(1, min(3, 1 + len(stroke) // 12) + 1))
    padded = np.pad(stroke, [(reach, reach), (0, 0)], "reflect", reflect_type="odd")
    rounded: Stroke = sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=-1)
    along = np.hypot(*np.diff(rounded, axis=0, prepend=rounded[:1]).T).cumsum()
    late, early = rng.uniform(-1, 1, 2) * min(1.3, along[-1] / 10)
    kept: Stroke = rounded[(along >= late) & (along <= along[-1] - early)]
    return kept if len(kept) > 1 else rounded


def write(
    path: str, rng: np.random.Generator, wobble: float = 1.0, in_haste: bool = False
) -> list[Stroke]:
    """The strokes of `path` as one hand might make them."""
    nudges = rng.normal(0, 0.33 * wobble, (100, 2))  # by grid point, so that corners stay joined
    strokes = []
    for lifted in path.split(","):
        drift, curves = rng.normal(0, 0.25 * wobble, 2), []
        for group in lifted.split("/"):
            codes = np.array(group.split(), int)
            curves.append(_curve(np.stack(np.divmod(codes, 10), 1) + nudges[codes] + drift))
        strokes += [_hurried(np.vstack(curves), rng)] if in_haste else curves
    width, slant = rng.uniform(0.45, 1.0), rng.normal(-0.08, 0.12 * wobble)
    return [stroke @ np.array([[width, 0], [slant, 1]]) for stroke in strokes]


def scribble(rng: np.random.Generator) -> Stroke:
    """A tangle, a zigzag or a coil over the whole grid."""
    count = int(rng.integers(7, 22))
    kind = rng.integers(4)
    if kind < 2:
        points = rng.uniform(0, 9, (count, 2))
        return _curve(points) if kind else points
    along = np.linspace(0, 9, count)
    if kind == 2:
        points = np.stack([9.0 * (np.arange(count) % 2), along], 1) + rng.normal(0, 0.8, (count, 2))
    else:
        turn = np.arange(count) * 2.0
        coil = np.stack([4.5 + 4 * np.cos(turn), 2 + along / 2 + 3 * np.sin(turn)], 1)
        points = _curve(coil + rng.normal(0, 0.6, (count, 2)))
    angle = rng.uniform(0, np.pi)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turned: Stroke = (points - 4.5) @ rotation + 4.5
    return turned


def draw(strokes: list[Stroke], size: int, width: float) -> Image.Image:
    """White strokes `width` pixels wide on black, cut tight, their longer side `size` pixels."""
    points = np.vstack(strokes)
    corner, scale = points.min(axis=0), size / np.ptp(points, axis=0).max()
    canvas = Image.new("L", (size + 2 * round(width) + 2,) * 2)
    pen = ImageDraw.Draw(canvas)
    for stroke in strokes:
        line = [(x, y) for x, y in ((stroke - corner) * scale + width + 1).tolist()]
        pen.line(line, 255, max(1, round(width)))
        for point in line:
            pen.circle(point, max(width / 2 - 0.5, 0), 255)
    return canvas.crop(canvas.getbbox())


def fitted(strokes: list[Stroke], rng: np.random.Generator) -> Floats:
    """The strokes as a 28×28 input, in a pen of some width."""
    return fit(np.asarray(draw(strokes, 60, rng.uniform(2, 9)), np.float32) / 255)
