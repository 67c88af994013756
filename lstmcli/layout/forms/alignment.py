"""Laying a page over its form: a homography from matched SIFT points, and then a smooth shift for
each part of the page, which follows a bend or a fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lstmcli.layout.forms.shades import FAINT_INK, INK, Array, darkness, grown, resized, scale_to
from lstmcli.page.geometry import Box

# Lengths are in the pixels of a working copy of this area.
AREA = 1_100_000
_STROKE = 15  # what is wider is shading, and no print
_POINTS = 3000
_RATIO = 0.8  # of a match's distance to the next best's
_TOLERANCE = 5  # of a match, from where the homography puts it
_FEWEST_MATCHES = 8
_MOST_BEND = 30  # that a match may show
_CELL = 16  # the spacing of the shifts
# For each round of shifting: the image's reduction, its blur, and how far a shift reaches in cells.
_ROUNDS = [(8, 1.5, 9), (8, 1.2, 6), (8, 1.0, 4), (4, 1.5, 4), (4, 1.2, 3), (4, 1.0, 2.5)]
_ROUNDS += [(2, 1.2, 2), (2, 0.9, 1.3)]
_TILE = 24
_STRAIGHT = 0.05  # how much a tile's edges may differ in direction, of at most 0.25
_CORRELATION = 0.5  # of a tile that is the same on both
_ENOUGH_WORDS = 0.45  # the share of its tiles of words that must be the same
_SLANT = 0.6  # a page that does not match is tried again as if seen from this steeply
# Of `_overall_fit`, which is 1 if all of the form's print is found in its place.
_GOOD_FIT, _LEAST_FIT = 0.85, 0.45


@dataclass(frozen=True)
class Points:
    places: Array  # (count, 2)
    looks: Array  # (count, 128), each of length 1

    @classmethod
    def of(cls, dark: Array, mask: Array | None = None) -> "Points":
        image = cv2.convertScaleAbs(
            dark, alpha=255 / max(float(np.quantile(dark[::3, ::3], 0.995)), INK)
        )
        found, looks = cv2.SIFT.create(_POINTS).detectAndCompute(image, mask)
        if not found:
            return cls(np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32))
        # RootSIFT (Arandjelović and Zisserman, 2012).
        looks = np.sqrt(looks / np.maximum(looks.sum(axis=1, keepdims=True), 1))
        return cls(np.array([each.pt for each in found], np.float32), looks.astype(np.float32))

    def matches(self, other: "Points") -> Array:
        """(count, 2, 2): a place of ours, and the place of theirs that looks like it."""
        if min(len(self.places), len(other.places)) < _FEWEST_MATCHES:
            return np.zeros((0, 2, 2), np.float32)
        alike = self.looks @ other.looks.T
        rows, best = np.arange(len(alike)), alike.argmax(axis=1)
        nearest, alike[rows, best] = alike[rows, best], 0
        kept = np.flatnonzero(1 - nearest < _RATIO**2 * (1 - alike.max(axis=1)))
        kept = kept[np.argsort(-nearest[kept], kind="stable")]
        kept = kept[np.unique(best[kept], return_index=True)[1]]  # each of theirs only once
        return np.stack([self.places[kept], other.places[best[kept]]], axis=1)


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
    shifts: Array  # (rows, columns, 2): added before the homography, for each `_CELL`
    is_print: Array  # the form's print that is in view, in the working copy
    is_found: Array  # where the page has ink there or close by
    fit: float

    def on_page(self, places: Array) -> Array:
        """(rows, columns, 2) from the form's pixels to the image's. A pixel's middle is whole."""
        working = ((places + 0.5) * self.scale - 0.5).astype(np.float32)
        return _carried(working, self.shifts, self.homography)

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


def grid(width: int, height: int) -> Array:
    """(height, width, 2): each pixel's x and y."""
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in (width, height))))


def sampled(image: Array, places: Array, outside: float | None = None) -> Array:
    """Beyond the image lies `outside`, or else its edge."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    beyond = (outside or 0,) * 3
    return cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, border, beyond)


def _carried(places: Array, shifts: Array, homography: Array) -> Array:
    moved = places + sampled(shifts, (places + 0.5) / _CELL - 0.5)
    return cv2.perspectiveTransform(moved, homography)


def _is_a_view_of_paper(homography: Array, places: Array) -> bool:
    """Not mirrored, collapsed or seen from behind, anywhere among the matches."""
    depths = places @ homography[2, :2] + homography[2, 2]
    zooms = np.linalg.det(homography) / depths**3
    return bool(zooms.min() > 0.005 and zooms.max() < min(100, 12 * zooms.min()))


def _homographies(matches: Array) -> Iterator[tuple[Array, Array]]:
    """The two that most matches agree on, each with those matches' places on the form. The first
    may be that of the desk, if the form's own photo was taken on it too."""
    for _ in range(2):
        if len(matches) < _FEWEST_MATCHES:
            return
        homography, agree = cv2.findHomography(
            matches[:, 0],
            matches[:, 1],
            cv2.USAC_MAGSAC,
            _TOLERANCE,
            maxIters=20_000,
            confidence=0.9999,
        )
        if homography is None or np.count_nonzero(agree) < _FEWEST_MATCHES:
            return
        places, matches = matches[agree.ravel() > 0, 0], matches[agree.ravel() == 0]
        if _is_a_view_of_paper(homography, places):
            yield homography, places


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


def _refined(reference: Reference, page: Array, homography: Array, shifts: Array) -> Array:
    """Lucas and Kanade's steps, from coarse to fine. A ruled line tells only the shift across it,
    and bare paper none, so each keeps what a wider round found."""
    rows, columns = shifts.shape[:2]
    for reduction, blur, reach in _ROUNDS:
        side = _CELL // reduction
        places = grid(columns * side, rows * side) * reduction + (reduction - 1) / 2
        ours, theirs = (
            _outline(sampled(cv2.blur(dark, (reduction - 1 | 1,) * 2), where, 0), blur)
            for dark, where in [
                (reference.dark, places),
                (page, _carried(places, shifts, homography)),
            ]
        )
        # What only one of the two has, such as writing, has no say.
        shared = np.minimum(grown(ours, 3), grown(theirs, 3)) * sampled(
            reference.is_fixed.astype(np.float32), places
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
    shifts = _shifts_of_matches(matches, homography, (height // _CELL + 1, width // _CELL + 1))
    shifts = _refined(reference, page, homography, shifts)
    laid = sampled(page, _carried(grid(width, height), shifts, homography), -1)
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
    for homography, agreeing in _homographies(matches):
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
