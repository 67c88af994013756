"""One mark on bare paper, which can be cut out without the ink finder."""

import numpy as np

from lstmcli.page.filters import Mask, is_one_piece, quantile
from lstmcli.page.geometry import Box
from lstmcli.page.marks import DUST_SIDE, Line
from lstmcli.page.picture import Picture

_LEAST_CONTRAST = 40  # of 255
_MARKED = 0.2  # of the way from the paper's shade to the darkest ink
_LEAST_HEIGHT = 10  # pixels
_SIDE, _STRAIGHT = 0.15, 0.9  # of the mark's height: how wide a side is, and how long if ruled


def _has_a_straight_side(is_ink: Mask) -> bool:
    """Only the ink finder can tell a box or a scrap of a line from a digit."""
    width = round(_SIDE * len(is_ink))
    sides = is_ink[:, :width], is_ink[:, -width:]
    return any(np.count_nonzero(x.any(axis=1)) > _STRAIGHT * len(x) for x in sides)


def bare_mark(picture: Picture) -> Line | None:
    """None unless the paper is even, and has one dark piece of ink on it, clear of its edges."""
    grey = np.asarray(picture.resized(Box(0, 0, *picture.size), picture.size, "L"), np.float32)
    paper = quantile(grey, 0.5)
    if (contrast := paper - grey.min()) < _LEAST_CONTRAST:
        return None
    darkness = (paper - grey) / contrast
    is_marked = np.abs(darkness) > _MARKED
    ys, xs = (is_marked.any(axis).nonzero()[0].tolist() for axis in (1, 0))
    left, top, right, bottom = box = Box(xs[0], ys[0], xs[-1] + 1, ys[-1] + 1)
    is_clear = min(left, top, picture.size[0] - right, picture.size[1] - bottom) > 1
    is_high = box.height >= max(_LEAST_HEIGHT, DUST_SIDE * min(picture.size))
    if not (is_clear and is_high and is_one_piece(is_marked)):
        return None
    ink = ((darkness[top:bottom, left:right] - _MARKED / 2) / (1 - 2 * _MARKED)).clip(0, 1)
    if _has_a_straight_side(ink > 0):
        return None
    step = np.full(3, contrast, np.float32)
    return Line(ink, ink, box, box, step, False, False, is_alone=True, is_by_shade=True)
