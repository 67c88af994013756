"""A smooth shift for each part of a page, which follows a bend or a fold. Lengths are in the pixels
of a working copy."""

from collections.abc import Sequence

import cv2
import numpy as np

from lstmcli.layout.forms.shades import Array, grid, grown, sampled

_MOST_BEND = 30  # that a match may show
_CELL = 16  # the spacing of the shifts
# For each round of shifting: the image's reduction, its blur, and how far a shift reaches in cells.
_ROUNDS = [(8, 1.5, 9), (8, 1.2, 6), (8, 1.0, 4), (4, 1.5, 4), (4, 1.2, 3), (4, 1.0, 2.5)]
_ROUNDS += [(2, 1.2, 2), (2, 0.9, 1.3)]


def carried(places: Array, shifts: Array, homography: Array) -> Array:
    moved = places + sampled(shifts, (places + 0.5) / _CELL - 0.5)
    return cv2.perspectiveTransform(moved, homography)


def _spread(cells: Array, reach: float) -> Array:
    return cv2.GaussianBlur(cells, (0, 0), reach, borderType=cv2.BORDER_CONSTANT)


def _shifts_of_matches(matches: Array, homography: Array, shape: Sequence[int]) -> Array:
    """A weighted mean of how far the nearby matches lie from where the homography has them."""
    back = cv2.perspectiveTransform(matches[None, :, 1], np.linalg.inv(homography))[0]
    misses, shifts = back - matches[:, 0], np.zeros((*shape, 2), np.float32)
    columns, rows = (matches[:, 0] // _CELL).astype(int).T
    for tolerance, reach in (_MOST_BEND, 12), (_MOST_BEND / 2, 7), (_MOST_BEND / 5, 4):
        left = misses - shifts[rows, columns]
        weights = (1 - (left**2).sum(axis=1, keepdims=True) / tolerance**2).clip(0) ** 2
        sums = np.zeros((*shape, 3), np.float32)
        np.add.at(sums, (rows, columns), np.hstack([weights * left, weights]))
        sums = _spread(sums, reach)
        shifts += sums[..., :2] / (sums[..., 2:] + 0.3 / reach**2)  # as if two matches said 0
    return shifts


def _outline(dark: Array, blur: float) -> Array:
    """Blurred, and of one strength, so that a faint copy's lines are like a bold one's."""
    soft = cv2.GaussianBlur(dark, (0, 0), blur)
    level: Array = soft / (cv2.blur(grown(soft, round(3 * blur)), (7, 7)) + 0.04)
    return level


def _refined(form: Array, is_fixed: Array, page: Array, homography: Array, shifts: Array) -> Array:
    """Lucas and Kanade's steps, from coarse to fine. A ruled line tells only the shift across it,
    and bare paper none, so each keeps what a wider round found."""
    rows, columns = shifts.shape[:2]
    for reduction, blur, reach in _ROUNDS:
        side = _CELL // reduction
        places = grid(columns * side, rows * side) * reduction + (reduction - 1) / 2
        ours, theirs = (
            _outline(sampled(cv2.blur(dark, (reduction - 1 | 1,) * 2), where, 0), blur)
            for dark, where in [
                (form, places),
                (page, carried(places, shifts, homography)),
            ]
        )
        # What only one of the two has, such as writing, has no say.
        shared = np.minimum(grown(ours, 3), grown(theirs, 3)) * sampled(
            is_fixed.astype(np.float32), places
        )
        dx, dy = (
            cv2.Sobel(ours + theirs, -1, *way, scale=1 / 16) * shared for way in [(1, 0), (0, 1)]
        )
        gap = (ours - theirs) * shared
        xx, xy, yy, x, y = (
            _spread(cv2.resize(each, (columns, rows), interpolation=cv2.INTER_AREA), reach)
            for each in (dx * dx, dx * dy, dy * dy, dx * gap, dy * gap)
        )
        xx, yy = xx + 1e-4, yy + 1e-4
        step = np.dstack([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy**2)[..., None]
        shifts = shifts + reduction * step.clip(-2, 2)
    return shifts


def shifts_between(
    form: Array, is_fixed: Array, page: Array, matches: Array, homography: Array
) -> Array:
    """(rows, columns, 2): for each cell of the form, what is added before the homography."""
    height, width = form.shape
    shifts = _shifts_of_matches(matches, homography, (height // _CELL + 1, width // _CELL + 1))
    return _refined(form, is_fixed, page, homography, shifts)
