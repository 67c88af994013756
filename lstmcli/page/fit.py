"""From a mark's ink to 28×28, the way MNIST was made: fitted into 20×20 and centred by mass."""

import functools

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE
from lstmcli.page.filters import dilate, quantile

FITTED = 20
_THINNEST = 1.9  # stroke width in the fitted digit; MNIST's run from about 1.5 to 4
_DETAIL = (80, 400)  # strokes are thickened on a mark whose size is in this range


def stroke_width(ink: Floats) -> float:
    """In pixels: twice the area over the outline's length. Full ink is 1."""
    padded = np.zeros((ink.shape[0] + 2, ink.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = ink
    down, across = padded[1:, 1:] - padded[:-1, 1:], padded[1:, 1:] - padded[1:, :-1]
    return float(2 * ink.sum() / max(np.sqrt(down * down + across * across).sum(), 1e-6))


@functools.lru_cache(maxsize=512)
def _resampling(length: int, wanted: int, resample: Image.Resampling) -> Floats:
    """Pillow's resize as a (wanted, length) matrix, which is quicker to apply to a small mark."""
    identity = Image.fromarray(np.eye(length, dtype=np.float32))
    return np.asarray(identity.resize((length, wanted), resample))


def _resize(ink: Floats, longest: float, resample: Image.Resampling) -> Floats:
    scale = longest / max(ink.shape)
    size = (max(1, round(ink.shape[1] * scale)), max(1, round(ink.shape[0] * scale)))
    if max(ink.shape) > 5 * FITTED:
        return np.asarray(Image.fromarray(ink).resize(size, resample))
    down = _resampling(ink.shape[0], size[1], resample)
    return down @ ink @ _resampling(ink.shape[1], size[0], resample).T


def fit(ink: Floats) -> Floats:
    """`ink` is cut to the mark, from 0 (paper) to 1. The result is a whole number of 255ths,
    so that a saved copy reads the same."""
    missing = (_THINNEST * max(ink.shape) / FITTED - stroke_width(ink)) / (1 - _THINNEST / FITTED)
    if missing > 0.02 * max(ink.shape):
        longest = min(max(max(ink.shape), _DETAIL[0]), _DETAIL[1])
        if longest != max(ink.shape):
            missing *= longest / max(ink.shape)
            ink = _resize(ink, longest, Image.Resampling.BICUBIC).clip(0, 1)
        reach = round(missing / 2.3)  # a square brush is wider on the diagonal
        ink = dilate(np.pad(ink, reach), reach)
    shrinking = max(ink.shape) > 2 * FITTED
    small = _resize(
        ink, FITTED, Image.Resampling.HAMMING if shrinking else Image.Resampling.BICUBIC
    )
    small = (small / quantile(small[small >= 0.3 * small.max()], 0.75)).clip(0, 1)

    corner = []
    for profile in small.sum(axis=1), small.sum(axis=0):
        centre = float(profile @ np.arange(len(profile)) / profile.sum())
        corner.append(min(max(round(SIDE / 2 - centre), 0), SIDE - len(profile)))
    square = np.zeros((SIDE, SIDE), np.float32)
    square[corner[0] : corner[0] + small.shape[0], corner[1] : corner[1] + small.shape[1]] = small
    return np.rint(square * 255) / 255
