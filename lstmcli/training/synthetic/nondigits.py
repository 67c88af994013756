"""Examples of what is not a digit: letters, scribbles, crossed-out digits and pairs."""

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER, SIDE
from lstmcli.page.fit import fit
from lstmcli.training.examples import Examples
from lstmcli.training.synthetic import letterforms, pen_paths

_PATHS = [path for paths in letterforms.OTHER_PATHS.values() for path in paths]


def _enlarged(digit: Floats, height: int) -> Floats:
    """A 28×28 digit cut to its ink and scaled to `height`."""
    image = Image.fromarray(digit)
    image = image.crop(Image.fromarray(digit > 0.2).getbbox())
    size = (max(1, round(image.width * height / max(image.size))), height)
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))


def _overlay(first: Floats, second: Floats, left: int, top: int) -> Floats:
    """`second` laid on `first`, its corner at (left, top) from the first's."""
    x, y = max(0, -left), max(0, -top)
    height = max(y + len(first), y + top + len(second))
    canvas = np.zeros((height, max(x + first.shape[1], x + left + second.shape[1])), np.float32)
    canvas[y : y + len(first), x : x + first.shape[1]] = first
    under = canvas[y + top : y + top + len(second), x + left : x + left + second.shape[1]]
    np.maximum(under, second, out=under)
    return canvas


def _letter(digits: Floats, rng: np.random.Generator) -> Floats:
    wider = np.array([rng.uniform(1, 1.6), 1])
    return pen_paths.fitted(
        [stroke * wider for stroke in pen_paths.write(rng.choice(_PATHS), rng)], rng
    )


def _scribble(digits: Floats, rng: np.random.Generator) -> Floats:
    return pen_paths.fitted([pen_paths.scribble(rng)], rng)


def _pair(digits: Floats, rng: np.random.Generator) -> Floats:
    first = _enlarged(rng.choice(digits), 48)
    second = _enlarged(rng.choice(digits), int(rng.integers(40, 57)))
    overlap = min(first.shape[1], second.shape[1]) // 4
    gap = int(rng.integers(-overlap, 12)) if overlap > 3 else int(rng.integers(1, 14))
    return fit(_overlay(first, second, first.shape[1] + gap, int(rng.integers(-7, 8))))


def _crossed_out(digits: Floats, rng: np.random.Generator) -> Floats:
    digit = _enlarged(rng.choice(digits), 48)
    strokes = [pen_paths.scribble(rng)]
    if rng.random() < 0.3:  # struck through, in place of scribbled over
        strokes = pen_paths.write(
            rng.choice(["00 99,90 09", "00 99,90 09", "07 91,09 93,05 90"]), rng
        )
        strokes = [stroke * [1.3, 1] for stroke in strokes]
    over = np.asarray(
        pen_paths.draw(strokes, int(rng.integers(38, 66)), rng.uniform(1.5, 6)), np.float32
    )
    top, left = (np.subtract(digit.shape, over.shape) // 2 + rng.integers(-4, 5, 2)).tolist()
    return fit(_overlay(digit, over / 255, left, top))


def _no_strokes(digits: Floats, rng: np.random.Generator) -> Floats:
    """Blots, specks, noise and nothing at all."""
    cells = int(rng.integers(3, SIDE))
    noise = Image.fromarray(rng.random((cells, cells), np.float32))
    field = np.asarray(noise.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    kind = rng.integers(4)
    if kind == 0:
        haze: Floats = np.clip(field * rng.choice([0, 0.2, 1]), 0, 1)
        return haze
    if kind == 1:  # dark ink on white, taken raw
        inverted: Floats = 1 - rng.choice(digits)
        return inverted
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    blot = np.hypot(x, y * rng.uniform(1, 1.5)) + 0.4 * field < 1.1
    specks = field >= min(field.max(), rng.uniform(0.6, 0.9))
    return fit((specks if kind == 2 and cells > 8 else blot).astype(np.float32))


_KINDS = (_letter, _scribble, _pair, _crossed_out, _no_strokes)
_SHARES = (0.42, 0.08, 0.27, 0.19, 0.04)


def make(count: int, digits: Floats, rng: np.random.Generator) -> Examples:
    """Pairs and crossings-out are built from `digits` (any, 28, 28)."""
    digits = digits[digits.max(axis=(1, 2)) > 0.2]
    made = np.zeros((count, SIDE, SIDE), np.float32)
    for index, kind in enumerate(rng.choice(len(_KINDS), count, p=_SHARES)):
        made[index] = _KINDS[kind](digits, rng) if len(digits) else _letter(digits, rng)
    return Examples(made, np.full(count, OTHER))
