"""Laying a page over its form: a homography from matched SIFT points, and then a smooth shift for
each part of the page, which follows a bend or a fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lstmcli.layout.forms.bending import carried, shifts_between
from lstmcli.layout.forms.matching import Points, homographies
from lstmcli.layout.forms.shades import (
    FAINT_INK,
    INK,
    Array,
    darkness,
    grid,
    grown,
    resized,
    sampled,
    scale_to,
)
from lstmcli.page.geometry import Box

# Lengths are in the pixels of a working copy of this area.
AREA = 1_100_000
_STROKE = 15  # what is wider is shading, and no print
_TILE = 24
_STRAIGHT = 0.05  # how much a tile's edges may differ in direction, of at most 0.25
_CORRELATION = 0.5  # of a tile that is the same on both
_ENOUGH_WORDS = 0.45  # the share of its tiles of words that must be the same
_SLANT = 0.6  # a page that does not match is tried again as if seen from this steeply
# Of `_overall_fit`, which is 1 if all of the form's print is found in its place.
_GOOD_FIT, _LEAST_FIT = 0.85, 0.45


@dataclass(frozen=True)
class Reference:
    """The form, as pages are aligned to it."""

    scale: float  # from the form's pixels to the working copy's
    dark: Array
    is_fixed: Array  # false within the fields, where pages differ
    points: Points
    corners: Array  # (count, 2): of the fields

    @classmethod
    def of(cls, image: Array, size: tuple[int, int], fields: Sequence[Box] = ()) -> "Reference":
        """`image` shows the form, whose own pixels are `size`."""
        dark = darkness(resized(image, scale_to(AREA, image)), _STROKE)
        scale, is_fixed = dark.shape[1] / size[0], np.ones(dark.shape, bool)
        boxes = (scale * np.reshape(fields, (-1, 4))).round().astype(int)
        for left, top, right, bottom in boxes:
            edge = round(0.15 * min(right - left, bottom - top))  # a printed frame is fixed
            is_fixed[top + edge : bottom - edge, left + edge : right - edge] = False
        corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
        return cls(scale, dark, is_fixed, Points.of(dark, is_fixed.astype(np.uint8)), corners)


@dataclass(frozen=True)
class Alignment:
    scale: float  # the reference's
    homography: Array  # from the reference's working copy to the page's image
    shifts: Array  # that follow its bend
    is_print: Array  # the form's print that is in view, in the working copy
    is_found: Array  # where the page has ink there or close by
    fit: float

    def on_page(self, places: Array) -> Array:
        """(rows, columns, 2) from the form's pixels to the image's. A pixel's middle is whole."""
        working = ((places + 0.5) * self.scale - 0.5).astype(np.float32)
        return carried(working, self.shifts, self.homography)

    def zoomed(self, across: float, down: float) -> "Alignment":
        """Onto the same page in an image that is so many times as large."""
        return replace(self, homography=_zoom(across, down) @ self.homography)

    def fit_around(self, box: Box, reach: float) -> float:
        """How much is found of the print within `reach` of a box. It is 1 if there is none."""
        left, top, right, bottom = (
            max(0, round(edge * self.scale)) for edge in box.grown(reach, reach)
        )
        near = np.s_[top:bottom, left:right]
        count = np.count_nonzero(self.is_print[near])
        return _fit(self.is_print[near], self.is_found[near]) if count > right - left else 1.0


def _fit(is_print: Array, is_found: Array) -> float:
    """The share of the print that is found, beyond what chance would find."""
    by_chance = np.count_nonzero(is_found) / is_found.size
    found = np.count_nonzero(is_print & is_found) / max(1, int(np.count_nonzero(is_print)))
    return float((found - by_chance) / max(1 - by_chance, 0.1))


def _overall_fit(reference: Reference, laid: Array, is_found: Array, is_paper: Array) -> float:
    """Nearly all of the form's lines must be found, but only some of its words, since those of
    a filled-in form differ from page to page. Any words cover any others, so words are compared
    by the correlation of their edges, a tile at a time."""
    height, width = laid.shape

    def tiled(image: Array) -> Array:
        size = max(1, width // _TILE), max(1, height // _TILE)
        return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    ours, theirs = (cv2.GaussianBlur(each, (0, 0), 1.2) for each in (reference.dark, laid))
    dx, dy = cv2.Sobel(ours, -1, 1, 0), cv2.Sobel(ours, -1, 0, 1)
    xx, xy, yy = tiled(dx * dx), tiled(dx * dy), tiled(dy * dy)
    is_straight = xx * yy - xy**2 < _STRAIGHT * (xx + yy) ** 2
    is_print = (reference.dark > INK) & reference.is_fixed & is_paper
    is_line = is_print & (
        cv2.resize(is_straight.astype(np.uint8), (width, height), interpolation=0) > 0
    )
    is_words = (
        ~is_straight & (tiled(is_print) > 0.03) & (tiled(reference.is_fixed & is_paper) > 0.95)
    )
    agree = np.ones_like(is_words)
    for own, way in (dx, (1, 0)), (dy, (0, 1)):
        other = cv2.Sobel(theirs, -1, *way)
        agree &= tiled(own * other) > _CORRELATION * np.sqrt(tiled(own**2) * tiled(other**2))
    words = float(agree[is_words].mean()) if is_words.any() else 0
    has_lines = np.count_nonzero(is_line) > width
    lines = max(0, _fit(is_line[is_paper], is_found[is_paper])) ** 2 if has_lines else words
    return float(lines * min(1, words / _ENOUGH_WORDS))


def _fitted(
    reference: Reference, page: Array, matches: Array, homography: Array, agreeing: Array
) -> Alignment:
    """Onto `page`, which is a working copy too."""
    height, width = reference.dark.shape
    shifts = shifts_between(reference.dark, reference.is_fixed, page, matches, homography)
    laid = sampled(page, carried(grid(width, height), shifts, homography), -1)
    is_print = (reference.dark > INK) & reference.is_fixed & (laid >= 0)
    is_found = grown(laid > np.maximum(FAINT_INK, 0.25 * grown(laid, 4)), 2)
    # Beyond the matches and the fields may lie a desk.
    hull = cv2.convexHull(np.concatenate([agreeing, reference.corners]).astype(np.int32))
    is_paper = (cv2.fillConvexPoly(np.zeros(laid.shape, np.uint8), hull, 1) > 0) & (laid >= 0)
    fit = _overall_fit(reference, laid.clip(0), is_found, is_paper)
    return Alignment(reference.scale, homography, shifts, is_print, is_found, fit)


def _zoom(across: float, down: float) -> Array:
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _best_in_view(
    reference: Reference, image: Array, view: Array, size: Sequence[int]
) -> Alignment | None:
    """`view` is a homography from a working copy of that `size` to the image."""
    middle = np.array([[[0, 0], [1, 0], [0, 1]]], np.float32) + np.array(size, np.float32) / 2
    step = float(
        np.sqrt(abs(np.linalg.det(np.diff(cv2.perspectiveTransform(middle, view)[0], axis=0))))
    )
    small = resized(image, 1 / max(1.0, step))  # or thin lines would fall between samples
    into_small = _zoom(*np.divide(small.shape[::-1], image.shape[::-1])) @ view
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    page = darkness(
        cv2.warpPerspective(small, into_small, size, None, flags, cv2.BORDER_REPLICATE), _STROKE
    )
    matches, best = reference.points.matches(Points.of(page)), None
    for homography, agreeing in homographies(matches):
        found = _fitted(reference, page, matches, homography, agreeing)
        best = found if not best or found.fit > best.fit else best
        if best.fit >= _GOOD_FIT:
            break
    return best and replace(best, homography=view @ best.homography)


def align(reference: Reference, image: Array) -> Alignment | None:
    """None if the grey `image` does not show the form."""
    height, width = reference.dark.shape
    best = None
    for across, down in (1, 1), (_SLANT, 1), (1, _SLANT):
        scale = scale_to(AREA / (across * down), image)
        size: Array = np.maximum(
            np.round(scale * np.multiply(image.shape[::-1], [across, down])), 16
        )
        view = _zoom(*np.divide(image.shape[::-1], size))
        found = _best_in_view(reference, image, view, size.astype(int).tolist())
        if found and found.fit < _GOOD_FIT:  # far more points match once it is roughly straight
            again = _best_in_view(reference, image, found.homography, (width, height))
            found = again if again and again.fit > found.fit else found
        best = found if found and (not best or found.fit > best.fit) else best
        if best and best.fit >= _LEAST_FIT:
            return best
    return None
