"""Glyphs drawn from pen paths, with a hand's wobble: digits, letters and scribbles."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lstmcli.imaging.fit import fit
from lstmcli.network.activations import Floats

Stroke = NDArray[np.float64]  # (points, 2): x to the right and y down, about 0 to 9

# A point is two digits, x then y, on a 10×10 grid. A curve runs through each group of points,
# "/" is a corner at which the pen stays down, and "," lifts the pen.
DIGIT_PATHS = {
    0: [
        "40 12 05 18 49 78 95 81 40",
        "60 21 05 29 68 94 71 40 21",
        "50 12 06 39 78 94 71",
        "31 04 18 49 87 93 60 31 23",
    ],
    1: [
        "50 49",
        "23 60/60 69",
        "05 33 60/60 69",
        "07 34 60/60 65 79",
        "22 50/50 59,19 99",
        "14 50/50 59,29 89",
        "31 50/50 59",
        "04 23 70/70 49",
        "25 34 60/60 59",
    ],
    2: [
        "12 30 70 82 55 09/09 99",
        "12 40 81 74 38 09 07 37 69 98",
        "23 11 50 82 56 19/19 48 99",
        "11 50 72 46 19/19 59 97",
        "22 40 71 64 29 08 27 59 89",
    ],
    3: [
        "11 40 71 63 34/34 75 87 59 18",
        "10 80/80 34/34 75 87 59 08",
        "21 50 81 44/44 86 68 39 17",
        "10 60 72 34/34 84 97 59 19",
        "22 40 71 63 44/44 75 77 49 18 16 36",
        "12 10/10 80/80 44/44 76 68 39 07 16",
        "31 60 71 44/44 65 67 48 19",
    ],
    4: [
        "60 06/06 96,60 69",
        "20 15/15 95,71 69",
        "40 06/06 96,63 69",
        "10 14 35 74,70 79",
        "69 60/60 06/06 96",
        "50 24 07/07 97,65 59",
        "20 05/05 75,70 75 69",
        "60 33 05/05 75,60 69",
        "50 14/14 74,63 49",
    ],
    5: [
        "80 20/20 14/14 53 86 68 39 08",
        "20 14/14 54 76 59 18,20 90",
        "31 24/24 54 76 58 29 07,31 60 90",
        "90 30 22 34 65 77 49 08",
        "10 13/13 44 56 48 19 08,10 90",
        "80 20/20 15/15 44 75 77 59 39",
        "20 15/15 53 86 59 28 27,20 80",
    ],
    6: [
        "70 31 05 18 49 87 75 45 17",
        "60 23 17 39 78 76 46 28",
        "81 50 12 06 39 78 86 54 15",
        "50 14 07 39 88 85 45 06",
    ],
    7: [
        "00 90/90 39",
        "00 80/80 39,25 85",
        "12 10/10 80/80 54 49",
        "01 30 51 80/80 49,15 94",
        "10 80/80 69",
        "12 10/10 80/80 49,35 85",
        "10 70/70 64 59,25 95",
    ],
    8: [
        "71 40 11 23 66 78 49 18 26 63 71",
        "40 11 23 44 73 71 40,44 16 18 49 88 76 44",
        "80 53 16 19 59 77 44 21 40 71",
        "50 21 33 54 72 50,54 15 08 49 88 85 54",
    ],
    9: [
        "71 40 11 13 44 72/71 79",
        "71 40 11 13 44 72/71 76 68 39 08",
        "81 50 12 24 54 81/81 49",
        "70 30 12 34 72/70 77 59 29 17",
        "74 35 03 20 60 83 76 58 19",
        "71 40 21 23 53 71/71 75 68 49 18",
        "81 60 41 52 81/81 85 78 49 08 07",
    ],
}
# Letters that people write just like a digit (O, I, S, Z, b, g, l, q) are left out.
OTHER_PATHS = {
    "A": ["09 40/40 99,26 76", "19 23 50 73 89,15 85", "09 50/50 79,06 95"],
    "B": ["10 19,00 60 72 34/34 85 87 59 09"],
    "C": ["81 50 12 05 28 59 88"],
    "D": ["20 29,00 51 84 77 49 09"],
    "E": ["80 10/10 19/19 89,14 74", "10 19,10 90,15 75,19 99", "81 40 11 23 54/54 16 18 49 88"],
    "F": ["90 10/10 19,14 74"],
    "G": ["81 50 12 06 39 78 85,45 95/95 99"],
    "H": ["10 19,80 89,15 85", "20 19,80 79,05 94"],
    "J": ["60 67 49 18,20 90"],
    "K": ["10 19,80 15/15 89", "20 29,80 25,34 99", "10 19,72 16/16 79"],
    "L": ["10 19/19 89"],
    "M": ["09 10/10 46/46 80/80 99", "09 20/20 59/59 70/70 99", "19 10/10 44/44 80/80 89"],
    "N": ["19 10/10 89/89 80"],
    "P": ["19 10,10 60 82 64 15"],
    "Q": ["40 12 05 28 58 85 71 40,46 99"],
    "R": ["19 10,10 60 82 64 15/15 89"],
    "T": ["00 90,50 49"],
    "U": ["10 16 39 69 86 80", "10 17 39 77 80/80 88 99"],
    "V": ["00 49/49 90"],
    "W": ["00 29/29 43/43 79/79 90", "00 17 29 48 54/54 68 79 97 90", "00 29/29 50/50 79/79 90"],
    "X": ["00 99,90 09"],
    "Y": ["00 44,90 44/44 49"],
    "a": ["72 41 14 18 48 72/72 78 99"],
    "d": ["75 44 16 29 58 75,70 79"],
    "e": ["15 74 72 41 13 17 49 88"],
    "f": ["81 60 42 49,14 74"],
    "h": ["10 19/17 44 75 79"],
    "m": ["02 09/05 22 44 49/45 72 94 99"],
    "n": ["11 19/14 41 83 89"],
    "r": ["21 29/25 52 82"],
    "t": ["40 47 69 88,13 83"],
    "+": ["05 95,50 59"],
    "-": ["05 95", "03 93,06 96", "06 24 46 64 95"],
    "#": ["30 29,70 69,03 93,06 96"],
    "?": ["12 40 72 45 46,49 49"],
    "tick": ["05 39/39 90"],
    "shapes": ["09 40/40 99/99 09", "19 40/40 89/89 03/03 93/93 19", "00 09/09 99/99 90"],
}


def _curve(points: Stroke) -> Stroke:
    """A Catmull-Rom spline through the points."""
    p = np.vstack([points[0], points, points[-1]])[:, None]  # (points + 2, 1, 2)
    t = np.linspace(0, 1, 8)[:, None]
    a, b, c, d = p[:-3], p[1:-2], p[2:-1], p[3:]
    curve: Stroke = (
        b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    )
    return curve.reshape(-1, 2)


def write(path: str, rng: np.random.Generator, wobble: float = 1.0) -> list[Stroke]:
    """The strokes of `path` as one hand might make them."""
    nudges = rng.normal(0, 0.33 * wobble, (100, 2))  # by grid point, so that corners stay joined
    strokes = []
    for lifted in path.split(","):
        drift = rng.normal(0, 0.25 * wobble, 2)
        for group in lifted.split("/"):
            codes = np.array(group.split(), int)
            strokes.append(_curve(np.stack(np.divmod(codes, 10), 1) + nudges[codes] + drift))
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
