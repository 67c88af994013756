"""Images for tests, drawn here so that no test needs outside data."""

import numpy as np
from PIL import Image, ImageDraw

# Polylines in a unit square, independent of the pen paths that the model trains on.
_RING = [(0.5 + 0.33 * np.sin(t), 0.5 - 0.5 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 40)]
SHAPES = {
    0: [_RING],
    1: [[(0.53, 0), (0.47, 1)]],
    2: [[(0.2, 0.2), (0.3, 0.04), (0.5, 0), (0.7, 0.08), (0.74, 0.3), (0.2, 1), (0.85, 1)]],
    4: [[(0.35, 0), (0.12, 0.62), (0.9, 0.62)], [(0.68, 0.15), (0.66, 1)]],
    5: [
        [(0.3, 0.1), (0.25, 0.45), (0.55, 0.42), (0.75, 0.6), (0.72, 0.85), (0.5, 1), (0.2, 0.92)],
        [(0.42, 0.02), (0.85, 0)],
    ],
    7: [[(0.15, 0), (0.85, 0), (0.4, 1)]],
    "A": [[(0.1, 1), (0.5, 0), (0.9, 1)], [(0.25, 0.65), (0.75, 0.65)]],
    "H": [[(0.15, 0), (0.15, 1)], [(0.85, 0), (0.85, 1)], [(0.15, 0.5), (0.85, 0.5)]],
    "W": [[(0, 0), (0.25, 1), (0.5, 0.2), (0.75, 1), (1, 0)]],
}


def write(page, shape, left=50, top=50, size=100, ink="black", width=7):
    for stroke in SHAPES[shape]:
        points = [(left + x * size, top + y * size) for x, y in stroke]
        ImageDraw.Draw(page).line(points, ink, width, joint="curve")
    return page


def sheet(shape=None, paper="white", size=(200, 200), mode="RGB", **how):
    page = Image.new(mode, size, paper)
    return page if shape is None else write(page, shape, **how)


def rule(page, spacing, squared=False, colour=(150, 170, 210), width=2, start=0):
    draw = ImageDraw.Draw(page)
    for at in range(0, max(page.size), spacing):
        draw.line([(start, at), (page.width, at)], colour, width)
        if squared:
            draw.line([(at, 0), (at, page.height)], colour, width)
    return page
